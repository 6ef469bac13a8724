"""All that a project's notes say of its present state. It depends on the notes alone, so two machines agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vault_sync.memory.briefing.decisions import decisions_of
from vault_sync.memory.briefing.items import Item, PastSession, item_from, key_of, shortened
from vault_sync.memory.briefing.routine import commands_of, habits_of
from vault_sync.memory.briefing.threads import threads_of
from vault_sync.memory.briefing.words import coverage, sentences_of, terms_of
from vault_sync.memory.format.literal import as_span
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.offers import cures_to_offer
from vault_sync.memory.projects.page import Edits, PageLine, Section
from vault_sync.vault.records import MistakeStatus, short_id

ON_THE_PAGE = {
    Section.PURPOSE: 1,
    Section.COMMANDS: 12,
    Section.DECISIONS: 20,
    Section.THREADS: 12,
    Section.PITFALLS: 8,
    Section.RECENT: 10,
}
_SUMMARY_BYTES = 260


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
        Section.RECENT: [recent_item(session) for session in sessions],
    }
    items = {section: [item for item in each if item.key not in edits.removed] for section, each in found.items()}
    return Overview(items, decisions.withdrawn | edits.removed)


def recent_item(session: PastSession) -> Item:
    """Returns the session's title, followed by as much of its summary as fits and says more than the title."""
    title, told = session.note.title.rstrip(".") or "A session", ""
    for sentence in sentences_of(session.note.summary):
        if coverage(terms_of(sentence), terms_of(title)) < 0.8:
            if told and len(told) + len(sentence) > _SUMMARY_BYTES:
                break
            told = f"{told} {sentence}".strip()
    text = f"{title} — {shortened(told, _SUMMARY_BYTES)}" if told else title
    return item_from(session, Section.RECENT, text, "it is recent work", 0, short_id("recent", session.note.session))


def pitfall_item(mistake: Mistake) -> Item | None:
    """Returns the mistake as a pitfall, or None if it is closed or says nothing of what to do."""
    cures = cures_to_offer(mistake)
    if mistake.status == MistakeStatus.CLOSED or not (mistake.rule or cures):
        return None
    count, is_confirmed = len(mistake.occurrences), mistake.status != MistakeStatus.CANDIDATE
    text = mistake.rule or f"{shortened(mistake.title, 140).rstrip('.')} — {_without_fences(cures[0].text)}"
    reason = "you confirmed it" if is_confirmed else f"it happened {count} times" if count > 1 else "it happened once"
    key, score = key_of(Section.PITFALLS, mistake.id), count + 2 * is_confirmed + 0.5 * bool(mistake.rule)
    return Item(Section.PITFALLS, key, shortened(text, 300), mistake.path, reason, mistake.last_seen, score=score)


def _without_fences(markdown: str) -> str:
    return " ".join(line for line in markdown.split("\n") if not line.startswith(("```", "~~~")))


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
