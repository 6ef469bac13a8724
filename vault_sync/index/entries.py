"""What the index keeps of a note, worked out before any lock is taken."""

import hashlib
from dataclasses import dataclass, replace

from vault_sync.index import sequence, terms
from vault_sync.index.property_labels import property_labels
from vault_sync.vault.chunks import Chunk, chunk_note
from vault_sync.vault.filetypes import file_type
from vault_sync.vault.inline import plain_text
from vault_sync.vault.layers import Layer
from vault_sync.vault.note import Note, name_of
from vault_sync.vault.ownership import is_session_note
from vault_sync.vault.sources import Source, source_of
from vault_sync.vault.visibility import fold_name

_MAX_CONTEXT = 160
_MAX_NAME_TOKENS = 60


@dataclass(frozen=True)
class ChunkEntry:
    chunk: Chunk
    length: int
    terms: bytes
    vector_key: int


@dataclass(frozen=True)
class Cut:
    """The settings that a note's content depends on."""

    root: str  # the folder that has the layers' folders
    chunk_tokens: int
    templates: tuple[str, ...] = ()  # folders whose notes are searched only with the archive
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Content:
    title: str
    layer: str
    project: str
    archived: bool
    date: str
    labels: tuple[tuple[str, str], ...]
    targets: frozenset[str]  # of its links
    chunks: tuple[ChunkEntry, ...]
    warning: str


@dataclass(frozen=True)
class Entry:
    """A file that is private or unreadable has no content: only its stamp is kept, to know when to look again."""

    path: str
    stamp: str
    digest: str
    modified: float
    content: Content | None = None
    warning: str = ""


def content_of(path: str, data: bytes, cut: Cut) -> Content | None:
    """Return what the index keeps of a file, or None for a private one."""
    source = source_of(path, cut.sources)
    note = _source_note(source, path, data) if source else file_type(path).read(path, data, cut.root)
    if note.properties.private:
        return None
    tags, aliases = (("tag", tag) for tag in note.tags), (("alias", fold_name(alias)) for alias in note.aliases)
    return Content(
        title=note.title,
        layer=note.layer,
        project=note.project,
        archived=note.archived or fold_name(path).startswith(cut.templates),
        date=note.date,
        labels=(*tags, *aliases, *_own_labels(note, data), *property_labels(note.properties)),
        targets=frozenset(link.target for link in note.links if link.target),
        chunks=_chunk_entries(note, cut.chunk_tokens),
        warning=note.warning,
    )


def _own_labels(note: Note, data: bytes) -> list[tuple[str, str]]:
    """Return the note's labels. A `session` property counts only in a note that we made for that session."""
    is_ours = is_session_note(note.path, data, note.properties)
    return [(key, value) for key, value in note.labels if key != "session" or is_ours]


def _source_note(source: Source, path: str, data: bytes) -> Note:
    """Return a source's document as a plain topic page: nothing in it can pose as one of the vault's own notes."""
    # The folders above the source are no part of what the document is about.
    note = file_type(path).read(f"{source.folder.name}/{path.removeprefix(source.prefix)}", data, "")
    return replace(note, layer=Layer.TOPIC, project="", archived=False, labels=(), links=())


def _chunk_entries(note: Note, max_tokens: int) -> tuple[ChunkEntry, ...]:
    chunks = chunk_note(note, max_tokens)
    names = terms.tokenize("\n".join(dict.fromkeys([name_of(note.path), note.title, *note.aliases])))[:_MAX_NAME_TOKENS]
    named = dict.fromkeys([*names, *terms.tokenize(note.path.rpartition("/")[0].replace("/", " "))])
    titles = [section.path[-1] for section in note.document.sections if section.path]
    stemmers = terms.languages_of_parts(" ".join([*names, *titles]), [chunk.text for chunk in chunks])
    # A heading that repeats the title must not count twice.
    heading_words = {
        headings: [word for word in dict.fromkeys(terms.tokenize(" ".join(headings))) if word not in named]
        for headings in {chunk.headings for chunk in chunks}
    }
    entries = []
    for chunk, of_chunk in zip(chunks, stemmers, strict=True):
        packed = sequence.pack(named, heading_words[chunk.headings], chunk.text, of_chunk)
        key = vector_key(note.title, chunk.headings, chunk.text)
        entries.append(ChunkEntry(chunk, sequence.length_of(packed), packed, key))
    return tuple(entries)


def embedding_text(title: str, headings: tuple[str, ...], text: str) -> str:
    context = plain_text(": ".join(dict.fromkeys([title, *headings])))[:_MAX_CONTEXT]
    return f"{context}\n{plain_text(text)}"


def vector_key(title: str, headings: tuple[str, ...], text: str) -> int:
    """Names a vector by its text. It has 63 bits, to suit both SQLite and Qdrant."""
    digest = hashlib.blake2b("\0".join([title, *headings, text]).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
