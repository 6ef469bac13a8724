"""Adds, replaces, ends and rewords records. The tools, the summary model, the page and the library all use this."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from vault_hook.records import PERSON, RecordKind, unescape
from vault_sync.errors import InputError, NoteError
from vault_sync.journal import EventKind
from vault_sync.memory.format import citations
from vault_sync.memory.format.literal import escape_line, format_wikilink, shorten_to_line
from vault_sync.memory.projects.page import add_recipe_comment
from vault_sync.memory.records import lessons, lines
from vault_sync.memory.records.history import add_to_history
from vault_sync.memory.records.lessons import choose_lesson_path, read_lesson
from vault_sync.memory.records.lines import escape_text, new_id
from vault_sync.memory.records.origin import Origin
from vault_sync.memory.records.store import RecordStore, Scope
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.note import add_record_links
from vault_sync.notes.writer import OpenChange, Postpone
from vault_sync.operations.records import MOST_CHARACTERS, AddedRecords, NewKind, NewRecord, Record
from vault_sync.redaction import PRIVATE, redact_for_storage
from vault_sync.vault.stored_values import MistakeStatus

_MAY_HOLD_EVERYWHERE = (NewKind.RULE, NewKind.LESSON)
_NOTICE_BYTES = 160


@dataclass(frozen=True)
class Ending:
    """A record that is to be ended, with the records that replace it."""

    record: Record
    successors: tuple[Record, ...] = ()
    remark: str = ""  # the text of the `done` item


@dataclass
class Plan:
    """The records that one call will add and end. Nothing is written until `RecordWriter` applies it."""

    records: list[Record] = field(default_factory=list)  # one for each item but `done`
    new: list[Record] = field(default_factory=list)  # those of them that do not stand yet
    endings: dict[str, Ending] = field(default_factory=dict)  # by id

    @property
    def ended(self) -> list[Record]:
        """The records that the plan ends."""
        return [ending.record for ending in self.endings.values()]


def plan_items(store: RecordStore, scopes: Sequence[Scope], items: Sequence[NewRecord], origin: Origin) -> Plan:
    """Work out which records the items add and end, without writing. Raise InputError if any item is invalid."""
    standing = {record.id: record for record in store.standing(scopes)}
    plan = Plan()
    if origin.project and any(item.replaces for item in items):
        team = store.team.combine([*standing.values()], origin.project.name, origin.root)
        # The history keeps the text of one that is ended, so that is redacted like any other.
        named = {_normalize_id(id_) for item in items for id_ in item.replaces}
        standing |= {
            each.id: replace(each, text=clean_text(each.text)) for each in team if not each.path and each.id in named
        }
    for number, item in enumerate(items, 1):
        try:
            replaced = [_find_standing(store, scopes, standing, id_) for id_ in item.replaces]
            if item.kind is NewKind.DONE:
                _plan_done(plan, item, replaced)
            else:
                _plan_record(plan, store, standing, _make_record(store, scopes, item, replaced, origin), replaced)
        except InputError as error:
            raise InputError(f"{f'Item {number}: ' if items[1:] else ''}{error} Nothing was stored.") from None
    if repeated := [record.id for record in plan.records if record.id in plan.endings]:
        raise InputError(f"The record {repeated[0]} is both repeated and ended. Nothing was stored.")
    return plan


def clean_text(text: str) -> str:
    """Return a record's text as it is stored and read back: redacted, and on one line."""
    return unescape(escape_text(redact_for_storage(text)))


def _plan_done(plan: Plan, item: NewRecord, replaced: Sequence[Record]) -> None:
    """Add to the plan the ending of each record that a `done` item names."""
    if not replaced:
        raise InputError("`done` ends a standing record, so give that record's id in `replaces`.")
    for record in replaced:
        plan.endings.setdefault(record.id, Ending(record, remark=clean_text(item.text)))


def _plan_record(
    plan: Plan, store: RecordStore, standing: dict[str, Record], record: Record, replaced: Sequence[Record]
) -> None:
    """Add a record to the plan, unless one with the same text stands already, and end those that it replaces."""

    def is_duplicate(other: Record) -> bool:
        """Whether another record of the same text already stands for the new one."""
        # Replacing a record by its own words changes its kind or its reach, if either differs.
        is_changed = other in replaced and (other.kind, other.project) != (record.kind, record.project)
        return other.project in ("", record.project) and other.id not in plan.endings and not is_changed

    same_text = [other for other in (*standing.values(), *plan.new) if other.text == record.text]
    if repeated := next(store.visible(filter(is_duplicate, same_text)), None):
        record = repeated
    else:
        plan.new.append(record)
    plan.records.append(record)
    for old in replaced:
        if old.id != record.id:
            earlier = plan.endings.get(old.id, Ending(old))
            plan.endings[old.id] = Ending(old, (*earlier.successors, record))


def _make_record(
    store: RecordStore, scopes: Sequence[Scope], item: NewRecord, replaced: Sequence[Record], origin: Origin
) -> Record:
    """Validate an item, and return it as a record with a new id, in the scope where it belongs."""
    text = clean_text(item.text)
    if not re.search(r"\w", text.replace(PRIVATE, "")):
        raise InputError("The text is empty. Give one sentence that stands alone.")
    if item.everywhere and item.kind not in _MAY_HOLD_EVERYWHERE:
        raise InputError("Only a rule or a lesson can hold everywhere.")
    # Otherwise rewording a rule for all projects would take it away from all the others.
    is_inherited = item.kind in _MAY_HOLD_EVERYWHERE and any(not old.project for old in replaced)
    scope = scopes[-1] if item.everywhere or is_inherited else scopes[0]
    if not (scope.project or item.everywhere or is_inherited):
        raise InputError("There is no current project. Name one in `project`.")
    record = Record(
        id=new_id(),
        kind=RecordKind(item.kind),
        text=text,
        author=origin.author,
        date=origin.time[:10],
        project=scope.project,
        branch=origin.branch if scope.project else "",
        files=origin.choose_files(item) if scope.project else (),
        path=scope.path,
    )
    if record.kind is RecordKind.LESSON:
        return replace(record, path=choose_lesson_path(store.notes.root, record))
    return record


def _normalize_id(given: str) -> str:
    return given.strip("[]^\"'").lower()


def _find_standing(store: RecordStore, scopes: Sequence[Scope], standing: dict[str, Record], given: str) -> Record:
    """Return the standing record with the given id, or raise InputError that says why it cannot be changed."""
    id_ = _normalize_id(given)
    if record := next(store.visible([standing[id_]] if id_ in standing else []), None):
        return record
    if any(each.status == MistakeStatus.RULE and read_lesson(each).id == id_ for each in store.notebook.as_indexed()):
        raise InputError(f"{id_} is a hard rule, which only the user can change.")
    for ended in store.visible(each for each in store.ended(scopes) if each.id == id_):
        raise InputError(f"The record {id_} no longer stands. {ended.ending}")
    raise InputError(f"No standing record of this project has the id {given!r}. `retrieve` gives each record's id.")


@dataclass(frozen=True)
class RecordWriter:
    """Writes records to the vault. Hold the projects' lock while using it."""

    store: RecordStore
    saver: SessionSaver

    def write(self, items: Sequence[NewRecord], origin: Origin, postpone: Postpone | None = None) -> AddedRecords:
        """Add and end the records that the items ask for, as one change. If any item is invalid, write nothing."""
        plan = self.plan_changes(items, origin)
        if plan.new or plan.endings:
            message = f"Record {_join_ids(plan.new)}" if plan.new else f"End {_join_ids(plan.ended)}"
            if plan.new and plan.endings:
                message += f" and end {_join_ids(plan.ended)}"
            note = self.create_missing_notes(plan, origin)
            # Records are read from the disk, so nothing waits for the index. Only the notebook is found through it.
            has_lessons = any(each.kind is RecordKind.LESSON for each in (*plan.new, *plan.ended))
            with self.saver.writer.change(origin.change_author, message, wait=has_lessons, postpone=postpone) as change:
                self.write_plan(change, plan, origin, note)
        return describe_plan(plan, origin)

    def plan_changes(self, items: Sequence[NewRecord], origin: Origin) -> Plan:
        """Work out which records the items add and end, without writing. Raise InputError if recording is off."""
        if not (self.store.projects.settings().recording or origin.is_from_page):
            raise InputError(
                "Recording is turned off, so nothing was stored. `vault-sync config recording true` turns it on."
            )
        return plan_items(self.store, self._list_scopes(origin), items, origin)

    def create_missing_notes(self, plan: Plan, origin: Origin, note: str = "") -> str:
        """Create the project's page and the session's note if missing, and link the plan's records to that note.

        Returns the note's path, or "". These are changes of their own, so that `undo` takes back only the records.
        """
        projects = self.store.projects
        needs_page = origin.session or note or any(record.project for record in (*plan.new, *plan.ended))
        if origin.project and needs_page and not os.path.lexists(projects.notes.vault / origin.project.path):
            projects.write_page(origin.project)
        if origin.session and not note:
            note = self.saver.ensure_note(origin.session, origin.project)
        linked = {record.id: replace(record, session=note) for record in plan.new}
        plan.new[:] = linked.values()
        plan.records[:] = [linked.get(record.id, record) for record in plan.records]
        return note

    def write_plan(self, change: OpenChange, plan: Plan, origin: Origin, note: str) -> None:
        """Write a plan's new and ended records into the vault, and link them from the session's `note` if given.

        Successors are written before what they replace is removed, so that a crash loses neither.
        """
        scopes = sorted(self._list_scopes(origin), key=lambda scope: all(new.path != scope.path for new in plan.new))
        drafts = [self._draft_edit(scope, plan, origin) for scope in scopes]  # Each may raise.
        for record in plan.new:
            if record.kind is RecordKind.LESSON:
                cited = citations.cite_files(origin.root, record.files) or list(record.files)
                project_link = origin.project.link if origin.project and record.project else ""
                lessons.write_lesson(change, record, project_link=project_link, time=origin.time, cited=cited)
        for draft in drafts:
            draft.write(change, self.store)
        for record in plan.ended:
            if record.kind is RecordKind.LESSON and record.path:
                lessons.close_lesson(change, record, origin.time[:10])
        if note and (links := self.format_record_links(plan, origin)):
            change.revise(note, lambda text: text and add_record_links(text, links))
        events = [(EventKind.RECORD_ADDED, each) for each in plan.new]
        events += [(EventKind.RECORD_ENDED, each) for each in plan.ended]
        # A lesson's own path would put its text into the journal.
        pages = {scope.project: scope.path for scope in scopes}
        self.saver.journal.record_all(
            (kind, pages[each.project], {"id": each.id, "by": origin.author}) for kind, each in events
        )

    def reword(self, record: Record, words: str, origin: Origin) -> None:
        """Replace a record's text with the user's. It keeps its id and its session, and the user becomes its author."""
        text, most = clean_text(words), max(MOST_CHARACTERS, 2 * len(record.text))
        if not text or len(text) > most:
            raise InputError(f"Give a wording of at most {most} characters. To take the record out, strike it.")
        scope = next(scope for scope in self._list_scopes(origin) if scope.project == record.project)
        with self.saver.writer.change(origin.change_author, f"Reword the record {record.id}") as change:
            if record.kind is RecordKind.LESSON:
                lessons.reword_lesson(change, record, words)
            else:
                reworded = partial(lines.reword, words=text, author=PERSON)
                change.revise(scope.path, lambda text: lines.replace_line(text, scope.layout, [record.id], reworded))

    def _list_scopes(self, origin: Origin) -> list[Scope]:
        """Return the scopes that a call may change: its project's, if any, and then the one for all projects."""
        return [*([self.store.get_scope(origin.project)] if origin.project else []), self.store.get_scope(None)]

    def _draft_edit(self, scope: Scope, plan: Plan, origin: Origin) -> "_ScopeEdit":
        """Return the edit that a plan makes to one scope. Raise NoteError if its notes cannot be written."""
        new = [lines.make_entry(record) for record in plan.new if record.path == scope.path]
        endings = [ending for ending in plan.endings.values() if ending.record.project == scope.project]
        draft = _ScopeEdit(scope, new, {each.record.id: _describe_ending(each, origin) for each in endings})
        ended = (ending.record for ending in endings)
        draft.ended_elsewhere = [lines.make_entry(each) for each in ended if each.path != scope.path]
        if new or endings:
            notes = self.store.notes
            for path in (scope.path, *([self.store.find_history_path(scope)] if endings else [])):
                file = notes.vault / path
                if not notes.text_of(path) and os.path.lexists(file) and os.path.getsize(file):
                    raise NoteError(f"Cannot write {path}: it is private, hidden or unreadable. Nothing was stored.")
            draft.revise(notes.text_of(scope.path))
        return draft

    def format_record_links(self, plan: Plan, origin: Origin) -> list[str]:
        """Return a list item for the session's note that links to each record that a plan adds or ends."""
        after = f", after you said: “{escape_line(origin.prompt)}”" if origin.prompt else ""
        made = [f"- {record.kind.capitalize()} {_format_link(record)}{after}" for record in plan.new]
        histories = {scope.project: scope for scope in self._list_scopes(origin)}
        for ending in plan.endings.values():
            if not ending.successors:
                history = self.store.find_history_path(histories[ending.record.project])
                remark = f" ({escape_line(ending.remark, 2000)})" if ending.remark else ""
                made.append(
                    f"- Ended {format_wikilink(f'{history[:-3]}#^{ending.record.id}', ending.record.id)}{remark}{after}"
                )
        return made


class _ScopeEdit:
    """The edit that one plan makes to one scope's page and history note."""

    def __init__(self, scope: Scope, new: Sequence[lines.Entry], endings: dict[str, str]) -> None:
        self.ended_elsewhere: list[lines.Entry] = []  # lessons, and the team's records
        self._scope, self._new, self._endings = scope, new, endings
        self._before: str | None = None
        self._after, self._taken = "", list[lines.Entry]()

    def revise(self, text: str) -> str:
        """Return the page's text with this edit applied. The result is cached until the text differs."""
        if text != self._before:
            layout, after, self._taken = self._scope.layout, text, []
            if self._endings:
                after, self._taken = lines.take_entries(text, layout, lambda record: record.id in self._endings)
            if self._new and self._scope.project:
                after = add_recipe_comment(after)
            self._before, self._after = text, lines.add_entries(after, layout, self._new)
        return self._after

    def write(self, change: OpenChange, store: RecordStore) -> None:
        """Write the ended records to the history note, and then the edited page."""

        def write_history(entries: Sequence[lines.Entry]) -> None:
            ended = [lines.mark_ended(entry, self._endings[entry.record.id]) for entry in entries]
            add_to_history(change, store, self._scope, ended)

        taken = self._taken
        write_history([*taken, *self.ended_elsewhere])
        if self._new or taken:
            change.revise(self._scope.path, self.revise)
        if self._taken != taken:  # An editor saved the page meanwhile.
            write_history(self._taken)


def describe_plan(plan: Plan, origin: Origin) -> AddedRecords:
    """Return the reply for a plan that was written: the records added, repeated and ended, and any notices."""
    repeated = {record.id for record in plan.records} - {record.id for record in plan.new}
    return AddedRecords(
        tuple(plan.records), tuple(sorted(repeated)), tuple(plan.ended), (), _list_notices(plan, origin)
    )


def _describe_ending(ending: Ending, origin: Origin) -> str:
    """Return the history note's remark on when and by whom a record was ended.

    What an agent said in a session goes into that session's note instead, so that it is forgotten with the session.
    """
    when = f"on {origin.time[:10]} by {origin.author}"
    if ending.successors:
        # A lesson's file name has its text, which must go if its session is forgotten.
        names = (each.id if each.kind is RecordKind.LESSON else _format_link(each) for each in ending.successors)
        return f"Replaced {when} with {' and '.join(names)}."
    return (
        f"Ended {when}: {escape_line(ending.remark, 2000)}"
        if ending.remark and not origin.session
        else f"Ended {when}."
    )


def _format_link(record: Record) -> str:
    """Return a wikilink to a record, labelled with its id."""
    block = "" if record.kind is RecordKind.LESSON else f"#^{record.id}"
    return format_wikilink(record.path.removesuffix(".md") + block, record.id)


def _join_ids(records: Sequence[Record]) -> str:
    """Return the first five records' ids as text for a commit message."""
    return ", ".join(record.id for record in records[:5]) + (" and more" if records[5:] else "")


def _list_notices(plan: Plan, origin: Origin) -> tuple[str, ...]:
    """Return a notice for the user of each record of theirs that an agent ended, and of changes for all projects."""
    if origin.author == PERSON:
        return ()
    notices = [
        f"{origin.author} ended {'your' if each.author == PERSON else 'the'} {each.kind} record"
        f"{'' if each.project else ' for all projects'} “{shorten_to_line(each.text, _NOTICE_BYTES)}”. "
        f"`vault-sync bring-back {each.id}` restores it."
        for each in plan.ended
        if each.author == PERSON or not each.project
    ]
    notices += [
        f"{origin.author} recorded a {each.kind} for all projects: “{shorten_to_line(each.text, _NOTICE_BYTES)}”. "
        "`vault-sync undo` takes it back."
        for each in plan.new
        if not each.project
    ]
    return tuple(notices)
