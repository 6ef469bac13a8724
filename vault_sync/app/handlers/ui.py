"""What the local page shows and does. Each list comes in pages, so that its cost does not grow with the history."""

import posixpath
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import TypeVar

from vault_hook.records import PERSON
from vault_hook.triggers import split_triggers
from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.app.handlers.backup import carry_out_undo
from vault_sync.app.handlers.mistakes import apply_review_action
from vault_sync.app.handlers.notes import read_note_text
from vault_sync.backup.status import get_backup_status
from vault_sync.errors import InputError
from vault_sync.index import graph
from vault_sync.journal import EventKind, Totals, count_by_week
from vault_sync.memory.briefing import timeline
from vault_sync.memory.briefing.snapshot import list_hard_rules
from vault_sync.memory.format.literal import escape_line
from vault_sync.memory.mistakes import notebook
from vault_sync.memory.mistakes.inbox import filter_hidden_notes
from vault_sync.memory.mistakes.recording import check_trigger
from vault_sync.memory.mistakes.review import days_ago
from vault_sync.memory.projects import page
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.projects.page import Section
from vault_sync.memory.records.lessons import make_wording, read_lesson
from vault_sync.memory.records.store import sort_by_kind, sort_newest_first
from vault_sync.memory.records.titles import make_change_title
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.tasks import tick_task
from vault_sync.notes.changes import Author
from vault_sync.notes.diffs import list_shown_changes, make_diff, show_change
from vault_sync.notes.keys import Value, update_properties
from vault_sync.notes.undo import undo_change
from vault_sync.operations import ui as ops
from vault_sync.operations.backup import Undone
from vault_sync.operations.mistakes import Curate, CurateAction, ReviewItem
from vault_sync.operations.notes import NoteText, ReadNote
from vault_sync.redaction import redact_for_storage
from vault_sync.vault.conflicts import find_original_path
from vault_sync.vault.derived import SOURCE_LINK
from vault_sync.vault.filetypes import is_private_file
from vault_sync.vault.names import is_note_name
from vault_sync.vault.note import Note, compute_version, read_bytes
from vault_sync.vault.stored_values import MistakeStatus

Item = TypeVar("Item")

_PROJECTS, _SESSIONS, _ITEMS, _CHANGES = 12, 15, 10, 10  # on one page
_RECORDS, _MOST_NEW, _NEW_DAYS = 100, 20, 7
_WEEKS = 12


@handles(ops.ShowProjects)
def show_projects(app: Application, request: ops.ShowProjects, caller: Caller) -> ops.ShownProjects:
    """Return one page of the projects, the latest worked on first, or else one project with its records."""
    app.refresh_snapshot()
    memory = app.memory
    projects = [memory.projects.require(request.project)] if request.project else memory.projects.all()
    dated = sorted(
        ((_find_last_session_date(app, each), each) for each in projects), key=lambda pair: pair[0], reverse=True
    )
    chosen, pages = _cut_page(dated, request.page, _PROJECTS)
    shown = (_show_project(app, each, day, request.page if request.project else 0) for day, each in chosen)
    return ops.ShownProjects(tuple(shown), pages)


@handles(ops.ShowProjectNames, needs_index=False)
def show_project_names(app: Application, request: ops.ShowProjectNames, caller: Caller) -> ops.ProjectNames:
    return ops.ProjectNames(tuple(sorted(project.name for project in app.memory.projects.all())))


@handles(ops.ChangeLine)
def change_line(app: Application, request: ops.ChangeLine, caller: Caller) -> ops.Changed:
    """Reword or strike out a generated line on a project's page. Refuse if it has changed since it was shown."""
    if request.words is not None and not request.words.strip():
        raise InputError("The new wording is empty. To take the line out, strike it.")

    def replace_line(text: str) -> str:
        for line, marked in (each for section in Section for each in page.find_derived_lines(text, section)):
            if (marked.id, marked.text) == (request.key, request.seen):
                words = escape_line(redact_for_storage(request.words), 4000) if request.words else f"~~{marked.text}~~"
                return text.replace(line, line.replace(marked.text, words, 1), 1)
        raise InputError("That line has changed meanwhile, so nothing was done.")

    project = app.memory.projects.require(request.project)
    message = f"{'Reword' if request.words else 'Strike'} a line on the page of {project.name}"
    with app.memory.lock, app.writer.change(Author.PERSON, message) as change:
        change.revise(project.path, replace_line)
    app.refresh_snapshot()
    return ops.Changed(project.path)


@handles(ops.TickTask)
def tick_unfinished_task(app: Application, request: ops.TickTask, caller: Caller) -> ops.Changed:
    """Tick off a task in a session's note. Refuse if its words have changed since it was shown."""
    with app.memory.lock, app.writer.change(Author.PERSON, "Tick off a session's unfinished task") as change:
        change.revise(request.path, partial(tick_task, key=request.key))
    app.refresh_snapshot()
    return ops.Changed(request.path)


@handles(ops.ShowNote, needs_index=False)
def show_note(app: Application, request: ops.ShowNote, caller: Caller) -> NoteText:
    """Return a whole note, by its path or by a link in another note."""
    app.indexing.wait_for_names()
    linked = graph.find_link_target(app.catalog, request.source, request.path) if request.source else None
    is_relative = request.source and request.path.startswith(("./", "../"))
    path = posixpath.normpath(posixpath.join(request.source, "..", request.path)) if is_relative else request.path
    return read_note_text(app, ReadNote(linked or path), sys.maxsize)


@handles(ops.ShowTimeline)
def show_timeline(app: Application, request: ops.ShowTimeline, caller: Caller) -> ops.Timeline:
    """Return one page of the sessions, of one project or of all, or else the one requested session."""
    memory = app.memory
    if request.session:
        return ops.Timeline(timeline.find_entry(memory.saver, memory.told, request.session), 1)
    project = memory.projects.require(request.project) if request.project else None
    paths = _list_session_paths(app, project) if project else memory.sessions.latest_first()
    sessions = timeline.list_timeline(memory.saver, memory.told, paths, project.name if project else "")
    chosen, pages = _cut_page(sessions, request.page, _SESSIONS)
    return ops.Timeline(timeline.make_entries(memory.sessions, chosen), pages)


@handles(ops.ShowInbox)
def show_inbox(app: Application, request: ops.ShowInbox, caller: Caller) -> ops.Inbox:
    """Return one page of the review's items, with the backup's conflict copies."""
    items = [item for item in _drop_duplicate_promotions(app.memory.inbox.items()) if request.item in ("", item.id)]
    chosen, pages = _cut_page(items, request.page, _ITEMS)
    copies = (
        get_backup_status(app.backups).conflicts[:_ITEMS] if 1 in (request.page, pages) and not request.item else ()
    )
    conflicts = tuple(_describe_conflict(app, copy, is_whole=copy == request.conflict) for copy in copies)
    may_show = app.memory.records.privacy_filter()
    shown = tuple(_make_inbox_item(app, each) for item in chosen if (each := filter_hidden_notes(item, may_show)))
    return ops.Inbox(shown, len(items) - len(chosen) + len(shown), pages, conflicts)


@handles(ops.AnswerItem)
def answer_item(app: Application, request: ops.AnswerItem, caller: Caller) -> ops.InboxItem:
    """Accept, dismiss, reword or promote an inbox item as the user. Refuse if it has changed since it was shown."""
    person = Caller(agent=Author.PERSON)
    with app.memory.lock:
        item = next(iter(show_inbox(app, ops.ShowInbox(request.item), caller).items), None)
        if not item or item.version != request.version:
            raise InputError(f"That item has {'changed' if item else 'left the inbox'} meanwhile, so nothing was done.")
        review = item.review
        if request.answer is ops.Answer.DISMISS:
            apply_review_action(app, Curate(CurateAction.DISMISS, (review.id,)), person)
        elif request.answer is ops.Answer.ACCEPT:
            apply_review_action(app, Curate(review.action, review.paths), person)
        else:
            _edit_entry(app, item, request)
    app.refresh_snapshot()
    return item


def _edit_entry(app: Application, item: ops.InboxItem, request: ops.AnswerItem) -> None:
    """Reword an entry, or make it a hard rule with just the triggers and the action that the form had."""
    path, words = item.review.paths[0], request.words.strip()
    if not item.is_entry:
        raise InputError("That item is not about one entry of the notebook.")
    if request.answer is ops.Answer.REWORD:
        with app.writer.change(Author.PERSON, "Reword a mistake") as change:
            change.revise(path, partial(notebook.replace_rule, markdown=words))
        return
    check_trigger(words)
    values: dict[str, Value] = {"status": MistakeStatus.RULE, "action": "deny" if request.deny else ""}
    if words != ", ".join(item.triggers):
        triggers = split_triggers(words)
        values |= {"trigger": triggers if triggers[1:] else words, "triggers": ""}
    with app.writer.change(Author.PERSON, "Make a hard rule of a mistake") as change:
        change.revise(path, partial(update_properties, values=values))
    app.journal.record(EventKind.NOTE_CURATED, path, action=CurateAction.PROMOTE)


@handles(ops.ShowChanges, needs_index=False)
def show_changes(app: Application, request: ops.ShowChanges, caller: Caller) -> ops.Changes:
    """Return one page of the changes that can be undone, with their diffs."""
    log = app.writer.log
    places = list_shown_changes(log, app.journal, cache(app.memory.records.privacy_filter()))
    ids, pages = _cut_page([id_ for id_ in places if request.change in (0, id_)], request.page, _CHANGES)
    shown = (
        show_change(each, make_change_title(each, app.memory.notes.root), places[each.id], bool(request.change))
        for each in filter(None, map(log.find, ids))
    )
    return ops.Changes(tuple(shown), pages)


@handles(ops.FindLastChange, needs_index=False)
def find_last_change(app: Application, request: ops.FindLastChange, caller: Caller) -> ops.ChangeId:
    """Return the id of the user's latest change in the change log."""
    return ops.ChangeId(app.writer.log.find_last_id_by(Author.PERSON))


@handles(ops.UndoChange, needs_index=False)
def undo_chosen_change(app: Application, request: ops.UndoChange, caller: Caller) -> Undone:
    return carry_out_undo(app, partial(undo_change, id_=request.change))


@handles(ops.ShowWeeks, needs_index=False)
def show_weeks(app: Application, request: ops.ShowWeeks, caller: Caller) -> ops.Weeks:
    """Return, for each of the last weeks, the tokens added to sessions and the offered fixes that worked."""
    today = datetime.now(UTC).date()
    starts = [(today - timedelta(days=today.weekday(), weeks=ago)).isoformat() for ago in reversed(range(_WEEKS))]
    added = count_by_week(app.vault_paths.events, EventKind.SESSION_TOLD, starts[0])
    cured = count_by_week(app.vault_paths.events, EventKind.MISTAKE_FIX_WORKED, starts[0])
    weeks = (ops.Week(day, added.get(day, Totals()).tokens, cured.get(day, Totals()).events) for day in starts)
    return ops.Weeks(tuple(weeks))


def _show_project(app: Application, project: Project, last_session: str, record_page: int) -> ops.ShownProject:
    """Return what the local page shows of a project. With 0 for `record_page`, it has only the new records."""
    store, text = app.memory.records, app.memory.notes.text_of(project.path)
    standing = list(store.visible(store.standing(store.scopes(project.name))))
    recent = [
        each for each in sort_newest_first(standing) if each.author != PERSON and each.date >= days_ago(_NEW_DAYS)
    ]
    new = recent[:_MOST_NEW]
    records, pages = _cut_page(sort_by_kind([each for each in standing if each not in new]), record_page or 1, _RECORDS)
    entries = {each.path: each for each in app.memory.notebook.as_indexed()} if record_page else {}
    return ops.ShownProject(
        name=project.name,
        path=project.path,
        sessions=len(_list_session_paths(app, project)),
        last_session=last_session,
        is_paused=app.memory.pauses.is_project_paused(project.name),
        counts=Counter(record.kind.value for record in standing if record.project),
        new=tuple(new),
        records=tuple(records) if record_page else (),
        record_pages=pages,
        wordings={each.id: make_wording(entries[each.path], each) for each in standing if each.path in entries},
        hard_rules=_list_hard_rules(app, project),
        prose=tuple(page.list_own_prose(project.name, text)) if record_page else (),
        commands=_list_generated_lines(text, Section.COMMANDS),
        recent=_list_generated_lines(text, Section.RECENT),
    )


def _list_hard_rules(app: Application, project: Project) -> tuple[ops.ShownRule, ...]:
    """Return the hard rules that hold in a project, as their notes are on the disk now."""
    rules = list_hard_rules(app.memory.notebook.as_indexed())
    paths = [rule.path for rule in rules if rule.project in ("", project.name)]
    return tuple(app.memory.notes.read_all(paths, _read_hard_rule))


def _read_hard_rule(note: Note, text: str) -> ops.ShownRule:
    rule, version = notebook.parse_mistake(note, text), _hash_note_text(note, text)
    return ops.ShownRule(rule.path, version, read_lesson(rule).text, rule.project, rule.triggers, rule.action == "deny")


def _list_generated_lines(text: str, section: Section) -> tuple[ops.ShownLine, ...]:
    """Return the generated lines in one section of a project's page, but for those that are struck out."""
    shown = []
    for line, marked in page.find_derived_lines(text, section):
        source, label = found.groups() if (found := SOURCE_LINK.search(line)) else ("", "")
        if not marked.text.startswith("~~"):
            shown.append(
                ops.ShownLine(marked.id, marked.text, source and f"{source}.md", label, not marked.is_unedited)
            )
    return tuple(shown)


def _cut_page(items: Sequence[Item], number: int, size: int) -> tuple[Sequence[Item], int]:
    """Return the items on that page, or on the last if there are fewer pages, and the number of pages."""
    starts = range(0, max(len(items), 1), size)
    start = starts[min(number, len(starts)) - 1]
    return items[start : start + size], len(starts)


def _list_session_paths(app: Application, project: Project) -> list[str]:
    """Return the paths of a project's session notes, also of those under its former names."""
    names = dict.fromkeys((project.name, *project.former_names))
    return [path for name in names for path in app.memory.sessions.latest_first(name)]


def _find_last_session_date(app: Application, project: Project) -> str:
    notes = (app.catalog.note(path) for path in app.memory.sessions.latest_first(project.name)[:1])
    return next((note.date for note in notes if note), "")


def _drop_duplicate_promotions(items: Sequence[ReviewItem]) -> list[ReviewItem]:
    """Return the items without offers to promote a candidate, since a candidate's own card has that button."""
    candidates = {item.paths for item in items if item.action is CurateAction.CONFIRM}
    return [item for item in items if item.action is not CurateAction.PROMOTE or item.paths not in candidates]


def _make_inbox_item(app: Application, item: ReviewItem) -> ops.InboxItem:
    """Return a review item with a version of its notes and, if it is about one notebook entry, that entry's fields."""
    version = compute_version("".join(app.memory.notes.read_all(item.paths, _hash_note_text)).encode())
    entry = app.memory.notes.read(item.paths[0], notebook.parse_mistake)
    if not entry or len(item.paths) > 1:
        name = entry.in_short if entry and item.action is CurateAction.MERGE else item.paths[0]
        return ops.InboxItem(item, version, is_entry=False, name=name)
    lesson = read_lesson(replace(entry, status=MistakeStatus.ACTIVE))
    return ops.InboxItem(
        item,
        version,
        is_entry=True,
        name=entry.in_short,
        lesson=lesson.text,
        wording=make_wording(entry, lesson),
        triggers=entry.triggers,
        denies=entry.action == "deny",
        project=entry.project,
    )


def _hash_note_text(note: Note, text: str) -> str:
    return compute_version(text.encode())


def _describe_conflict(app: Application, copy: str, is_whole: bool) -> ops.Conflict:
    """Return a conflict copy with its diff from the original. The diff is empty if either is hidden."""
    original, vault = find_original_path(copy), app.vault_paths.vault
    # A copy is not always indexed, so it is judged by its own properties and by its original.
    if not is_note_name(copy) or not app.finder.privacy_filter()(original) or is_private_file(vault / copy):
        return ops.Conflict(copy, original, ops.Diff())
    return ops.Conflict(copy, original, make_diff(read_bytes(vault / original), read_bytes(vault / copy), is_whole))
