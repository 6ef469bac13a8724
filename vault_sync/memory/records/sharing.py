"""Writes a project's records into the team's file in its repository. `vault_hook.team` reads that file."""

import os
import re
from pathlib import Path

from vault_hook.records import ID, TEAM, RecordKind, derive_id
from vault_hook.state import TEAM_FILE
from vault_hook.team import MOST_BYTES, REMOVED, SHARED_NOTE, TeamFile, fold_text, list_shared, read_repository_file
from vault_hook.where import locate_checkout
from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, naming_note
from vault_sync.memory.format.literal import format_inline_code
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.records.lessons import read_lesson
from vault_sync.memory.records.lines import escape_text, new_id
from vault_sync.memory.records.store import RecordStore
from vault_sync.notes import edit
from vault_sync.notes.changes import Author
from vault_sync.operations.records import Record, Shared
from vault_sync.redaction import redact_for_storage
from vault_sync.vault.stored_values import MistakeStatus, format_now

_OPENING = """# Team memory

This project's decisions, rules and lessons, one to a line. Each line ends with its id. A line no longer holds once
another says that it replaces that id. Add to the list by hand, or with `vault-sync share`.

"""
_SHARED_OPENING = """`vault-sync share` adds none of these records again. Each line has a record's id, its id in the
team's file, and a hash of its text. Delete a line to have that record shared again.

"""
_ENDED = "ended"  # in place of the hash, once the team's file has been told that the record ended
_CODE = r"`[^`]*`"
_VAULT_LINK = re.compile(rf"({_CODE})|!?\[\[.*?\]\]|\[[^\[\]]*\]\(obsidian:[^)]*\)|obsidian://\S+")
_MARKDOWN_LINK = re.compile(r"!?\[[^\[\]]*\]\(<?([^()#>]+)[^()]*\)")
_PERSONAL_FOLDER = r"~[/\\]|\$HOME/|file://|[A-Za-z]:[/\\]|\\\\\w|/(?:home|Users|root|mnt|media|Volumes|var/folders)/"
_REST_OF_PATH = r"[^\s`'\")]*(?: [^\s`/\\]+[/\\][^\s`'\")]*)*(?<![.,;:])"  # A folder's name may have a space.
_SYSTEM_FOLDERS = ("bin", "dev", "etc", "lib", "proc", "sbin", "sys", "usr", "var")  # the same on a teammate's machine


def find_checkout(projects: Projects, project: Project, cwd: str) -> Path:
    """Return the caller's checkout if it is the project's, or else the project's only one on this machine."""
    folders = [cwd] if projects.find_name_at(cwd) == project.name else map(os.path.expanduser, project.folders)
    own = (
        locate_checkout(each) for each in folders if os.path.isdir(each) and projects.find_name_at(each) == project.name
    )
    roots = {checkout.root for checkout in own if checkout.is_repository}
    if len(roots) != 1:
        problem = "several checkouts" if roots else "no git repository"
        raise InputError(
            f"{project.name} has {problem} here. Run `vault-sync share` in the one that is to get the file."
        )
    return Path(roots.pop())


def share_records(store: RecordStore, project: Project, root: Path) -> Shared:
    """Bring the team's file in a checkout up to date with the project's records. Hold the projects' lock."""
    vault, file = store.notes.vault, root / TEAM_FILE
    text, attributes = _read_checked(file), _read_checked(root / ".gitattributes")
    team = _parse_team_file(text)
    history = list_shared(str(vault / project.folder))
    shared = {own_id: (line_id, mark) for own_id, line_id, mark in history}
    records = {record.id: record for record in _list_shareable(store, project)}
    ended = {record.id: record for record in store.ended([store.get_scope(project)])}
    present = {line.id: line for line in team.lines}

    def list_line_ids(own_id: str) -> set[str]:
        """Return the ids that a record has had in the team's file, and those that its lines replaced."""
        ids = {line_id for each, line_id, _ in history if each == own_id}
        ids |= {own_id} if own_id in present or (own_id in ended and ended[own_id].author == TEAM) else set()
        return ids.union(*(present[id_].replaces for id_ in ids if id_ in present))

    added, notes, deleted = list[str](), list[str](), 0
    texts = {fold_text(line.text) for line in team.standing.values()}
    for record in records.values():
        words, mark = _remove_personal(record.text, root, vault, project), derive_id(record.text)
        line_id, old_mark = shared.get(record.id, ("", ""))
        if line_id and line_id not in team.standing and old_mark != REMOVED:
            deleted += line_id not in team.ended
        elif old_mark != mark and fold_text(words) not in texts:
            is_unused = ID.fullmatch(record.id) and record.id not in team.ended and not list_line_ids(record.id)
            line_id = record.id if is_unused else new_id()
            earlier = [*_list_predecessors(record.id, ended), *([record.id] if old_mark else [])]
            added.append(_format_line(record, words, set().union(*map(list_line_ids, earlier)), line_id))
            notes.append(f"- {record.id} {line_id} {mark}\n")
            texts.add(fold_text(words))

    replaced = team.ended | TeamFile("\n".join(added)).ended
    # What the user has hidden, forgotten or deleted since is withdrawn too, since a merge can bring its line back.
    gone = {own_id: line_id for own_id, (line_id, _) in shared.items() if own_id not in records and own_id not in ended}
    for own_id in (*ended, *gone):
        line_id, mark = shared.get(own_id, (own_id, ""))
        if line_id in team.standing and line_id not in replaced and mark != _ENDED:
            named = " ".join(sorted(list_line_ids(own_id)))
            added.append(f"- Withdrawn: no longer holds. ({format_now()[:10]}, replaces {named}) ^{new_id()}")
            notes.append(f"- {own_id} {line_id} {REMOVED if own_id in gone else _ENDED}\n")
            replaced.add(line_id)
    removed = [line for line in team.lines if line.id in replaced.union(gone.values()) and not line.has_ended]

    lines = (text or _OPENING).split("\n")
    shown = tuple(lines[line.start] for line in removed)
    for line in reversed(removed):
        del lines[line.start : line.end]
    if added or removed:
        new_text = _append_lines("\n".join(lines), "".join(f"{line}\n" for line in added))
        if not _parse_team_file(new_text).standing.keys() >= TeamFile("\n".join(added)).standing.keys():
            raise InputError(f"A code block or a comment in {file} is never closed. Close it, and share again.")
        _write_if_unchanged(file, text, new_text)
    if file.exists() and not re.search(rf"(?m)^/?{re.escape(TEAM_FILE)}\s.*\bmerge=union\b", attributes):
        _write_if_unchanged(
            root / ".gitattributes", attributes, _append_lines(attributes, f"/{TEAM_FILE} merge=union\n")
        )
    with store.writer.change(Author.SERVICE, f"Note what was shared of {project.name}") as change:
        if notes:
            path = f"{project.folder}/{SHARED_NOTE}.md"
            change.revise(path, lambda old: _append_lines(old or _SHARED_OPENING, "".join(notes)))
    return Shared(str(file), tuple(added), shown, deleted)


def _list_shareable(store: RecordStore, project: Project) -> list[Record]:
    """Return the project's decisions, rules and lessons, the oldest first, without any from a hidden session."""
    entries = [each for each in store.notebook.as_indexed() if each.project == project.name]
    hidden = {
        entry.path
        for entry in entries
        if any(each.session and store.locate_session(each.session[:-3]) is None for each in entry.occurrences)
    }
    hard_rules = [read_lesson(each) for each in entries if each.status == MistakeStatus.RULE]
    records = store.visible([*store.standing([store.get_scope(project)]), *hard_rules])
    wanted = (each for each in records if each.kind is not RecordKind.OPEN and each.path not in hidden)
    return sorted(wanted, key=lambda record: record.date)


def _list_predecessors(id_: str, ended: dict[str, Record]) -> list[str]:
    """Return the ids of the records that a record has replaced, directly or through others."""
    found = [id_]
    for successor in found:
        found += [each.id for each in ended.values() if successor in each.ending and each.id not in found]
    return found[1:]


def _format_line(record: Record, words: str, replaces: set[str], line_id: str) -> str:
    """Return a record's line for the team's file, with `words` as its text and the ids that it replaces."""
    files = [
        format_inline_code(redact_for_storage(file)) for file in record.files if not re.match(r"[/\\~]|\.\.|\w:", file)
    ]
    details = [
        record.date or format_now()[:10],
        *files,
        *([f"replaces {' '.join(sorted(replaces))}"] if replaces else []),
    ]
    return f"- {record.kind.capitalize()}: {escape_text(words)} ({', '.join(details)}) ^{line_id}"


def _remove_personal(text: str, root: Path, vault: Path, project: Project) -> str:
    """Return a record's text without secrets, links into the vault and paths of the user's machines."""
    text = _VAULT_LINK.sub(lambda found: found[1] or "(a note)", redact_for_storage(text))
    text = _MARKDOWN_LINK.sub(
        lambda found: found[0] if "://" in found[1] or os.path.exists(f"{root}/{found[1]}") else "(a note)", text
    )
    for checkout in (str(root), *project.folders, *map(os.path.expanduser, project.folders)):
        text = re.sub(rf"{re.escape(checkout)}[/\\](?=[\w.])", "", text)
    known = "|".join(re.escape(str(folder)) for folder in (root, vault, Path.home()))
    text = re.sub(rf"([`\"'])(?:{known}|{_PERSONAL_FOLDER}).*?\1", r"\1(a local path)\1", text)
    text = re.sub(rf"(?<![\w/])(?:{known}|{_PERSONAL_FOLDER}){_REST_OF_PATH}", "(a local path)", text)
    # Any other path is told from a route such as /api/orders by its being on this machine.
    return re.sub(
        rf"(?<![\w/.:])/([\w.-]+)/(?=[\w.]){_REST_OF_PATH}",
        lambda found: (
            "(a local path)" if found[1] not in _SYSTEM_FOLDERS and os.path.isdir(f"/{found[1]}") else found[0]
        ),
        text,
    )


def _append_lines(text: str, lines: str) -> str:
    """Return the text followed by `lines`, with a line break between them if the text lacks one."""
    return f"{text}\n{lines}" if text and not text.endswith("\n") else text + lines


def _parse_team_file(text: str) -> TeamFile:
    """Parse the text of the team's file. Raise InputError if it is past a limit."""
    try:
        if len(text.encode()) > MOST_BYTES:
            raise ValueError("it would be larger than 1 MB")
        return TeamFile(text)
    except ValueError as error:
        raise InputError(f"Cannot write {TEAM_FILE}: {error}. Delete some of its lines, and share again.") from None


def _read_checked(file: Path) -> str:
    """Return the text of a repository's file. Raise InputError if it is unreadable or has a merge conflict."""
    try:
        text = decode(read_repository_file(str(file))).text
    except (OSError, ValueError, NoteError) as error:
        raise InputError(f"Cannot use {file}: {error}. Nothing was shared.") from None
    if re.search(r"(?m)^<{7} ", text):
        raise InputError(f"{file} has a merge conflict. Resolve it, and share again.")
    return text


def _write_if_unchanged(file: Path, old: str, new: str) -> None:
    """Replace a file's text with `new`. Raise NoteError if it is no longer `old`."""

    def replace_text(text: str) -> str:
        if text != old:
            raise NoteError("it was saved meanwhile; share again")
        return new

    with naming_note("write", str(file)):
        edit.revise(file, replace_text)
