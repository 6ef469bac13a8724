"""Catches up one session that made no records: one request to a summary model, for a summary and records."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, zip_longest

from vault_hook.records import PERSON, SUMMARY_MODEL, RecordKind, derive_id
from vault_sync.errors import InputError
from vault_sync.journal import EventKind
from vault_sync.memory.records.lessons import choose_lesson_path
from vault_sync.memory.records.origin import Origin, name_topic_branch
from vault_sync.memory.records.search import RecordSearch
from vault_sync.memory.records.store import RecordStore, sort_newest_first
from vault_sync.memory.records.writing import Plan, RecordWriter, clean_text
from vault_sync.memory.sessions.heading import update_extracted_title
from vault_sync.memory.sessions.note import CAUGHT_UP, add_record_links, set_model_summary
from vault_sync.memory.sessions.reading import SessionNote
from vault_sync.memory.sessions.store import Session
from vault_sync.memory.summaries.answers import CheckedAnswer, Claim, check_answer, make_request
from vault_sync.memory.summaries.digest import DIGEST_TOKENS, Digest, estimate_text_tokens, make_digest
from vault_sync.memory.transcripts.steps import Step, StepKind, drop_rewound_steps
from vault_sync.models.chat import Request, TooLongError
from vault_sync.notes.changes import Author
from vault_sync.notes.keys import update_properties
from vault_sync.operations.records import NewKind, NewRecord, Record
from vault_sync.vault.marks import SectionOwner

# The digest's tokens, and the number of standing records that are shown. With the instruction and the answer, these
# fit contexts of 16,384, 8,192 and 4,096 tokens.
_SIZES = ((DIGEST_TOKENS, 50), (4000, 20), (1400, 8))
_MAX_PROBES, _TELLING_WEIGHT = 12, 7
_SAMPLES = 12
_TOKENS_BESIDE_DIGEST = 3500  # of one call: the instruction, the schema, the standing records and the answer


class CatchUp:
    """Has a summary model write the summary and the records of a past session."""

    def __init__(self, writer: RecordWriter, search: RecordSearch) -> None:
        self._writer, self._search, self._records = writer, search, writer.store
        self.saver, self._projects = writer.saver, writer.store.projects

    def is_needed(self, session: Session, *, with_scripted: bool) -> bool:
        """Whether the session still lacks a summary or records, and may be shown to a summary model."""
        if not (note := self._find_note(session, with_scripted)):
            return False
        return self._projects.settings().recording or note.summary_writer == SectionOwner.EXTRACTION

    def estimate_tokens(self, sessions: Sequence[Session]) -> int:
        """Return about how many tokens it takes to catch up these sessions, going by a sample of all sizes."""
        by_size = sorted(sessions, key=lambda session: session.steps)
        count = min(len(by_size), _SAMPLES)
        sample = [by_size[(2 * at + 1) * len(by_size) // (2 * count)] for at in range(count)]
        tokens = sum(
            estimate_text_tokens(make_digest(drop_rewound_steps(self._read_steps(session))).text) for session in sample
        )
        return len(sessions) * (tokens // max(count, 1) + _TOKENS_BESIDE_DIGEST)

    def run(self, session: Session, ask: Callable[[Request], str], *, with_scripted: bool) -> bool:
        """Ask the model about one session, and store the supported parts of its answer. Return whether it was asked.

        No lock is held while it answers. A request that is too long is made again with a smaller digest.
        """
        for size in _SIZES[:-1]:
            with suppress(TooLongError):
                return self._run_at_size(session, ask, with_scripted, *size)
        return self._run_at_size(session, ask, with_scripted, *_SIZES[-1])

    def _run_at_size(
        self, session: Session, ask: Callable[[Request], str], with_scripted: bool, tokens: int, shown: int
    ) -> bool:
        """Catch up a session with a digest of at most `tokens`, and at most `shown` standing records."""
        with self._projects.lock:
            note, steps = self._find_note(session, with_scripted), self._read_steps(session)
        if not note or self.saver.pauses.is_paused_at(session.cwd):
            return False
        checked = CheckedAnswer(title="", summary="", claims=(), dropped=0)  # for a session in which nothing was said
        if (digest := make_digest(drop_rewound_steps(steps), tokens)).lines:
            changeable, fixed = self._choose_records(session, note, digest, shown)
            answer = ask(make_request(digest, changeable, fixed))
            checked = check_answer(answer, digest, {record.id: record.text for record in changeable})
        with self._projects.lock:
            now = self._find_note(session, with_scripted)
            # It may have gone on, or have been hidden, while the model answered.
            if now and now.updated == note.updated and len(self._read_steps(session)) == len(steps):
                self._store_answer(session, now, checked, steps)
        return bool(digest.lines)

    def _read_steps(self, session: Session) -> list[Step]:
        """Return the session's stored steps, up to the last one that its note has."""
        store = self.saver.store
        return store.steps(session.id)[: (store.find(session.id) or session).saved_steps]

    def _find_note(self, session: Session, with_scripted: bool) -> SessionNote | None:
        """Return the session's note, or None if the session needs no catch-up or may not be shown to a model."""
        saver = self.saver
        if saver.find_objection(session.id, session.cwd) or saver.pauses.has_met(session.id):
            return None
        if session.project and not saver.projects.named(session.project):
            return None  # The project's page is hidden or was deleted, so records have no place.
        path = saver.sessions.path_of(session.id)
        if not (note := saver.sessions.note_at(path) if path else None) or (note.is_scripted and not with_scripted):
            return None
        if note.summary_writer == SectionOwner.AGENT or (
            note.summary_writer == SectionOwner.MODEL and note.has_old_sections
        ):
            return None  # The second was summarised by release 0.3.0, and the migration makes its records.
        if note.caught_up:
            return note if note.caught_up < note.updated and not self._has_own_records(note) else None
        return None if note.has_used_records else note

    def _has_own_records(self, note: SessionNote) -> bool:
        """Whether an agent has recorded something in the session since it was caught up."""
        store = self._records
        known = [*store.standing(store.scopes()), *store.ended(store.scopes())]
        return any(record.id in note.records and record.author not in (SUMMARY_MODEL, PERSON) for record in known)

    def _choose_records(
        self, session: Session, note: SessionNote, digest: Digest, count: int
    ) -> tuple[list[Record], list[Record]]:
        """Return up to `count` standing records related to the session: those that it may end, and the others."""
        store = self._records
        visible = store.visible(store.standing(store.scopes(session.project)))
        standing = sort_newest_first([record for record in visible if not is_left_over(record, note)])
        if len(standing) > count:
            # The first line of each prompt, plan, commit and closing reply says what that is about.
            openings = {id(line.block): line for line in reversed(digest.lines) if line.block.weight >= _TELLING_WEIGHT}
            probes = [note.title, *(line.text for line in list(openings.values())[:_MAX_PROBES])]
            nearest = [[match.record for match in self._search.match_query(standing, probe)] for probe in probes]
            # Open work is what a later session most often ends, so the latest of it takes a third of the places.
            open_work = [record for record in standing if record.kind is RecordKind.OPEN][: count // 3]
            by_turns = filter(None, chain.from_iterable(zip_longest(*nearest)))
            standing = list(dict.fromkeys([*open_work, *by_turns, *standing]))[:count]
        changeable = [record for record in standing if may_change(store, record, note)]
        return changeable, [record for record in standing if record not in changeable]

    def _store_answer(self, session: Session, note: SessionNote, checked: CheckedAnswer, steps: Sequence[Step]) -> None:
        """Write the answer's records, and then its title and summary into the session's note.

        After a kill in between, the session is asked about again.
        """
        saver, projects = self.saver, self._projects
        project = projects.named(session.project) if session.project else None
        time = note.updated if note.caught_up else note.started
        origin = Origin(SUMMARY_MODEL, time, project, root=session.root)
        is_recording = projects.settings().recording
        plan, links = Plan(), []
        if project and is_recording and not note.is_scripted:  # A run by a script decides nothing.
            plan, left_over = plan_claims(self._writer, checked.claims, note, origin, steps)
            links = self._writer.format_record_links(Plan(new=[*left_over, *plan.new], endings=plan.endings), origin)
        is_named_by_person = any(step.kind == StepKind.TITLE and step.detail for step in drop_rewound_steps(steps))

        def update_note(text: str) -> str:
            if checked.title and not is_named_by_person:
                text = update_extracted_title(text, note.path, checked.title, steps)
            text = set_model_summary(text, checked.summary) if checked.summary else text
            text = add_record_links(text, links) if links else text
            # With recording off there is no mark, so that the session can still get its records later.
            return update_properties(text, {CAUGHT_UP: note.updated or note.started}) if is_recording else text

        with saver.writer.change(Author.SUMMARY_MODEL, "Catch up a session") as change:
            self._writer.write_plan(change, plan, origin, note="")
            change.revise(note.path, lambda text: text and update_note(text))
        saver.journal.record(EventKind.SESSION_SUMMARIZED, note.path, session=session.id, dropped=checked.dropped)


def may_change(store: RecordStore, record: Record, note: SessionNote) -> bool:
    """Whether a summary of this session may end the record: an older one of its project, and not the user's."""
    if record.author == PERSON or not record.project or not record.date:
        return False
    source = store.sessions.note_at(record.session) if record.session else None
    if source and record.author == SUMMARY_MODEL:
        return source.path == note.path or (source.started <= note.started and record.date <= note.started[:10])
    return record.date < note.started[:10] or bool(source and source.updated <= note.started)


def is_left_over(record: Record, note: SessionNote) -> bool:
    """Whether an interrupted catch-up of this session wrote the record, but did not link it from the note."""
    return record.author == SUMMARY_MODEL and record.session == note.path and record.id not in note.records


def plan_claims(
    writer: RecordWriter, claims: Sequence[Claim], note: SessionNote, origin: Origin, steps: Sequence[Step]
) -> tuple[Plan, list[Record]]:
    """Return the plan for a summary model's claims, and the records that an interrupted catch-up left unlinked."""
    store, scopes = writer.store, [writer.store.get_scope(origin.project)]
    standing = list(store.visible(store.standing(scopes)))
    changeable = {record.id for record in standing if may_change(store, record, note)}
    taken = {record.id for record in (*standing, *store.ended(scopes))}
    # What an earlier catch-up has read gives no second record, so one that was deleted does not come back.
    claims = [claim for claim in claims if not note.caught_up or claim.time > note.caught_up]
    ids = _derive_ids(claims, note)
    items: list[NewRecord] = []
    for claim in claims:
        item = replace(claim.item, replaces=tuple(id_ for id_ in claim.item.replaces if id_ in changeable))
        if ids[clean_text(item.text)] not in taken:
            with suppress(InputError):  # It contradicts an earlier item, or has nothing left to end.
                writer.plan_changes([*items, item], origin)
                items.append(item)
    # The model gives the most important first, and a briefing starts with a day's last line.
    plan = writer.plan_changes(items, origin)
    plan.new.reverse()
    # A session may have moved between branches.
    branches = {clean_text(claim.item.text): _find_branch(steps, claim.time) for claim in claims}
    plan.new[:] = [replace(record, branch=branches[record.text]) for record in plan.new]
    _set_ids(plan, ids, note, store.notes.root)
    return plan, [record for record in standing if is_left_over(record, note)]


def _find_branch(steps: Sequence[Step], time: str) -> str:
    """Return the branch that was checked out at this time, or "" for a trunk."""
    return name_topic_branch(next((step.branch for step in reversed(steps) if step.branch and step.time <= time), ""))


def _derive_ids(claims: Sequence[Claim], note: SessionNote) -> dict[str, str]:
    """Return an id for each claim's text, from its session, its kind and its place among those of that kind.

    A second try and another machine so give the same ids, even in other words, and their lines merge into one.
    A lesson is a note that is named after its text, so `delete_lesson_copies` does that for it.
    """
    ids: dict[str, str] = {}
    counts: Counter[NewKind] = Counter()
    for item in (claim.item for claim in sorted(claims, key=lambda claim: claim.position)):
        counts[item.kind] += 1
        ids.setdefault(
            clean_text(item.text), derive_id(note.session, note.caught_up, item.kind, str(counts[item.kind]))
        )
    return ids


def _set_ids(plan: Plan, ids: Mapping[str, str], note: SessionNote, root: str) -> None:
    """Give the plan's new records their derived ids, and link them to their session."""
    final = {}
    for record in plan.new:
        new = replace(record, id=ids[record.text], session=note.path)
        final[record.id] = replace(new, path=choose_lesson_path(root, new)) if new.kind is RecordKind.LESSON else new
    plan.new[:] = final.values()
    for id_, ending in plan.endings.items():
        plan.endings[id_] = replace(ending, successors=tuple(final.get(each.id, each) for each in ending.successors))
