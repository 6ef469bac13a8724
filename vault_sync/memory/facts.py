"""Reads and records facts and preferences, a line each in a facts.md. `vault.facts` has the line's format."""

from vault_sync.errors import InputError
from vault_sync.memory.format.literal import escape_line, shorten_to_line
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.notes.writer import NoteWriter
from vault_sync.operations.facts import Remembered
from vault_sync.redaction import redact_for_storage
from vault_sync.vault import stored_values
from vault_sync.vault.facts import (
    SESSION_DIGITS,
    Fact,
    add_facts,
    format_fact,
    normalize_fact_key,
    read_current_facts,
    read_facts,
)
from vault_sync.vault.layers import Layer
from vault_sync.vault.note import Note

_MARKUP_AS_SPACES = str.maketrans(dict.fromkeys(":`#>%|[]<", " "))


def list_facts(notes: MemoryNotes, project: str) -> dict[str, list[Fact]]:
    """Return the current facts of a project, or with "" the global ones, by the path of their note."""
    paths = notes.catalog.notes(Layer.FACTS, project, archived=False)
    return {path: facts for path in paths if (facts := notes.read(path, _read_current_facts))}


def record_fact(writer: NoteWriter, path: str, key: str, value: str, agent: str, session: str) -> Remembered:
    """Append a fact to the note at `path`, unless it has that value already. An empty value withdraws the fact."""
    key = " ".join(shorten_to_line(redact_for_storage(key), 80).translate(_MARKUP_AS_SPACES).split()).lstrip("-*+ ")
    if not key:
        raise InputError("The key is empty. Give a few words, such as `package manager`.")
    # Redacted together with its key, since that may be what shows it to be a password.
    value = escape_line(redact_for_storage(f"{key}: {value}").removeprefix(f"{key}: "), 1000)
    old: Fact | None = None

    def with_fact(text: str) -> str:
        nonlocal old
        known, old = read_facts(text), read_current_facts(text).get(normalize_fact_key(key))
        if (old.value if old else "") == value:
            return text
        time = max(stored_values.format_now(), old.time if old else "")  # Another machine's clock may be ahead.
        id_ = stored_values.short_id(key, value, time, str(len(known)))  # A repeated value gets its own id.
        if session:
            id_ = _make_session_fact_id(session, id_, {fact.id for fact in known})
        return add_facts(text, [format_fact(key, value, time, id_)])

    # The message has no key, since it would outlast a forgotten fact.
    with writer.change(agent, "Record a fact") as change:
        change.revise(path, with_fact)
    changed = bool(change.paths)
    return Remembered(path, key, value, old.value if old and changed else None, changed)


def _make_session_fact_id(session: str, wanted: str, taken: set[str]) -> str:
    """Return an unused id that starts with the session's hash, and ends as `wanted` does if it can."""
    start = stored_values.short_id(session)[:SESSION_DIGITS]
    for ending in (wanted[SESSION_DIGITS:], *(f"{number:02x}" for number in range(256))):
        if start + ending not in taken:
            return start + ending
    raise InputError("One session can add at most 256 facts to a note. Put more into a note of their own.")


def _read_current_facts(note: Note, text: str) -> list[Fact]:
    return list(read_current_facts(note.document.text).values())
