"""All that a project's notes say of its present state. It depends on the notes alone, so two machines agree."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vault_sync.memory.briefing.decisions import decisions_of
from vault_sync.memory.briefing.items import Item, PastSession, ages_of, item_from, key_of, shortened
from vault_sync.memory.briefing.routine import commands_of, habits_of
from vault_sync.memory.briefing.threads import threads_of
from vault_sync.memory.briefing.words import sentences_of, terms_of
from vault_sync.memory.format.literal import as_span
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.offers import cures_to_offer
from vault_sync.memory.projects.page import Edits, PageLine, Section
from vault_sync.vault.records import MistakeStatus, short_id

UNCONFIRMED = " (unconfirmed)"
ON_THE_PAGE = {
    Section.PURPOSE: 1,
    Section.COMMANDS: 12,
    Section.DECISIONS: 20,
    Section.THREADS: 12,
    Section.PITFALLS: 8,
    Section.RECENT: 10,
}
_SUMMARY_BYTES, _RECENT_HALF_LIFE = 260, 4
_NEW_TERMS = 3  # "Wrote <title>" or "Opened the pull request <title>" says no more than the title does.
_CHANGED_LINES = re.compile(r"(?<=`): (?:remove|add) `.*?(?=; then |$)")
_REQUEST, _LABEL = re.compile(r"(?m)^(?:Asked|Why): .*"), re.compile(r"(?m)^(?:Outcome|Also): ")


@dataclass(frozen=True)
class Overview:
    items: Mapping[Section, Sequence[Item]]  # the best first, without those that the person took out
    withdrawn: frozenset[str]  # the keys of decisions and pitfalls that must not be told any more

    def page_lines(self) -> list[PageLine]:
        """Returns the best of each section. Decisions and threads stand the latest first, and commands by purpose."""
        lines = []
        for section, items in self.items.items():
            shown = list(items[: ON_THE_PAGE[section]])
            if section in (Section.DECISIONS, Section.THREADS):
                shown.sort(key=lambda item: (item.date, item.source), reverse=True)
            elif section is Section.COMMANDS:
                shown.sort(key=lambda item: item.text.partition(":")[0])
            lines += [item.page_line for item in shown]
        return lines


def overview_of(sessions: Sequence[PastSession], pitfalls: Sequence[Item], edits: Edits) -> Overview:
    """Returns the overview of a project's substantial sessions, given the latest first, and its best pitfalls."""
    decisions, commands = decisions_of(sessions, edits), commands_of(sessions)
    found = {
        Section.PURPOSE: _layout(sessions),
        Section.COMMANDS: [*commands[:5], *habits_of(sessions), *commands[5:]],
        Section.DECISIONS: decisions.standing,
        Section.THREADS: threads_of(sessions),
        Section.PITFALLS: pitfalls,
        Section.RECENT: list(map(recent_item, sessions, ages_of(sessions))),
    }
    items = {section: [item for item in each if item.key not in edits.removed] for section, each in found.items()}
    return Overview(items, decisions.withdrawn | edits.removed)


def recent_item(session: PastSession, age: float) -> Item:
    """Returns the session's title, followed by as much of its outcome as fits and says more than the title.

    Unless a model summed it up, commits say best what a session came to. A title that has nothing in common
    with them is only how it began.
    """
    note, told = session.note, ""
    title, subjects = note.title.rstrip(".") or "A session", [commit.subject.rstrip(".") for commit in note.commits]
    if subjects and terms_of(title).isdisjoint(terms_of(" . ".join(subjects))):
        title = subjects[0]
    outcome = _LABEL.sub("", _REQUEST.sub("", note.summary))
    is_told_by_commits = len(subjects) > 1 and not (note.is_by_model or note.is_summary_claudes)
    for sentence in [f"{each}." for each in dict.fromkeys(subjects)] if is_told_by_commits else sentences_of(outcome):
        terms = terms_of(sentence)
        new_terms = len(terms - terms_of(title))
        is_mostly_new = len(terms) > 1 and 2 * new_terms >= len(terms) and not terms_of(title) <= terms
        if new_terms > _NEW_TERMS or is_mostly_new:
            if told and len(told) + len(sentence) > _SUMMARY_BYTES:
                break
            told = f"{told} {sentence}".strip()
    text = title.replace(" — ", ": ") + (f" — {shortened(told, _SUMMARY_BYTES)}" if told else "")
    score = session.size * 0.5 ** (age / _RECENT_HALF_LIFE)
    return item_from(session, Section.RECENT, text, "it is recent work", score, short_id("recent", note.session))


def pitfall_item(mistake: Mistake) -> Item | None:
    """Returns the mistake as a pitfall, or None if it says nothing of what to do in this project."""
    cures, is_confirmed = cures_to_offer(mistake), mistake.status != MistakeStatus.CANDIDATE
    if mistake.status == MistakeStatus.CLOSED or not (mistake.rule or cures):
        return None
    if mistake.is_machine_wide and not is_confirmed:  # such as an option that this machine's `cat` lacks
        return None
    count = len(mistake.occurrences)
    # The lines of an edit are offered with the error. Here its file is enough.
    cure = _CHANGED_LINES.sub("", _unmarked(cures[0].text)) if cures else ""
    only_names_a_file = not (is_confirmed or mistake.rule) and cure.startswith("Change `")
    text = shortened(mistake.rule or f"{shortened(mistake.title, 140).rstrip('.')} — {cure}", 300)
    reason = "you confirmed it" if is_confirmed else f"it happened {count} times" if count > 1 else "it happened once"
    return Item(
        Section.PITFALLS,
        key_of(Section.PITFALLS, mistake.id),
        text if is_confirmed else f"{text}{UNCONFIRMED}",
        mistake.path,
        reason,
        max((each.time[:10] for each in mistake.occurrences), default=mistake.created),
        score=0.5 if only_names_a_file else count + (2 if is_confirmed else 0) + (0.5 if mistake.rule else 0),
    )


def _unmarked(markdown: str) -> str:
    """Returns the text without its code fences and bullets."""
    return " ".join(line.removeprefix("- ") for line in markdown.split("\n") if not line.startswith(("```", "~~~")))


def _layout(sessions: Sequence[PastSession]) -> list[Item]:
    """Returns an item that names the folders in which most sessions changed files."""
    counts: Counter[str] = Counter()
    for session in sessions:
        inside = [file for file in session.note.files if "/" in file and not file.startswith(("/", "~", "."))]
        counts.update(sorted({"/".join(file.split("/")[:-1][:2]) for file in inside if ":" not in file}))
    common = [folder for folder, count in counts.most_common(5) if count > 1]
    folders = sorted(folder for folder in common if not any(other.startswith(f"{folder}/") for other in common))
    if not folders:
        return []
    text = f"Most work is in {', '.join(as_span(f'{folder}/') for folder in folders)}"
    return [item_from(sessions[0], Section.PURPOSE, text, "sessions changed files there", 0, short_id("layout"))]
