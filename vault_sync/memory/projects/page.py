"""The text of a project's page: putting derived lines into it, and reading what the person did to them.

A comment under a heading marks where a section's lines go. All other text is the person's and never moves. A comment
at the end records which lines were shown, which is how a deleted line is told from a new one. Every line that we
change is a record line, so that two machines' pages merge without a conflict.
"""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from vault_sync.errors import InputError
from vault_sync.memory.format.literal import as_line, link
from vault_sync.vault.derived import SOURCE_LINK, MarkedLine, line_id, read_marked_line
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import short_id

# Raise it when the same notes give other lines. An older release then leaves the page as it is.
RECIPE = 1
MARK_START = "%% vault-sync keeps the linked lines here:"
_RECORD_START = "%% vault-sync's record of this page. Delete this comment to bring back the lines that you took out."
_RECORD_END = "%%"
_SHOWN = re.compile(r"- recipe (\d{1,6}) shows((?: [0-9a-f:]+)*) \^[0-9a-f]{8}\s*")
_TAKEN_OUT = re.compile(r"- taken out \^([0-9a-f]{8})\s*")
_HEADING = re.compile(r"#{1,2} +(.*)")


class Section(StrEnum):
    """A part of the page, in its order there. The values stand in the marks."""

    PURPOSE = "purpose"
    COMMANDS = "commands"
    DECISIONS = "decisions"
    THREADS = "threads"
    PITFALLS = "pitfalls"
    RECENT = "recent"

    @property
    def mark(self) -> str:
        return f"{MARK_START} {self} %%"


HEADINGS = {
    Section.PURPOSE: "Purpose",
    Section.COMMANDS: "How to build, test and run it",
    Section.DECISIONS: "Standing decisions",
    Section.THREADS: "Open threads",
    Section.PITFALLS: "Known pitfalls",
    Section.RECENT: "Recent work",
}
_MARKS = {section.mark: section for section in Section}


@dataclass(frozen=True)
class PageLine:
    section: Section
    key: str  # eight hex digits that stand for the item, even if its text changes
    text: str  # one line of markdown that is already safe to show
    source: str  # the path of the note that it comes from
    label: str  # of the link to that note

    def rendered(self, is_ticked: bool = False) -> str:
        box = ("[x] " if is_ticked else "[ ] ") if self.section is Section.THREADS else ""
        return f"- {box}{self.text} ({link(self.source, self.label)}) ^{line_id(self.text)}"


@dataclass(frozen=True)
class Edits:
    """What the person did to derived lines, by the lines' keys."""

    removed: frozenset[str] = frozenset()
    ticked: frozenset[str] = frozenset()
    reworded: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Record:
    recipe: int
    shown: frozenset[str]
    keys: Mapping[str, str]  # by line id
    taken_out: frozenset[str]

    def key_of(self, line: MarkedLine) -> str:
        return self.keys.get(line.id, line.id)


def has_derived_sections(text: str) -> bool:
    return MARK_START in text or _RECORD_START in text


def read_edits(text: str) -> Edits:
    """Returns the lines that the person has deleted, struck through, ticked or reworded."""
    lines, record = _without_record(text)
    present = [(record.key_of(line), line) for line in map(read_marked_line, lines) if line]
    struck = {key for key, line in present if line.text.startswith("~~") and line.text.endswith("~~")}
    return Edits(
        removed=record.taken_out | (record.shown - {key for key, _ in present}) | struck,
        ticked=frozenset(key for key, line in present if line.is_ticked),
        reworded={key: line.text for key, line in present if not line.is_unedited and key not in struck},
    )


def with_lines(text: str, wanted: Sequence[PageLine], may_link: Callable[[str], bool] = lambda path: True) -> str:
    """Returns the page with exactly these derived lines, but for those that the person has deleted, moved or reworded.

    A reworded line loses its link when `may_link` refuses the note, since a link shows that note's title.
    """
    edits, (lines, record) = read_edits(text), _without_record(text)
    if record.recipe > RECIPE:
        return text
    lines = _with_sections(lines)
    wanted = [line for line in wanted if line.key not in edits.removed]
    marked = {number for section in Section for number in _region(lines, section)}
    moved_out = filter(None, (read_marked_line(line) for number, line in enumerate(lines) if number not in marked))
    taken_over = {*edits.reworded, *map(record.key_of, moved_out)}
    for section in Section:
        own = [line for line in wanted if line.section is section and line.key not in taken_over]
        lines = _with_section_lines(lines, section, [line.rendered(line.key in edits.ticked) for line in own])
    lines = _without_hidden_sources(lines, may_link)
    # A ticked line that leaves the page must not come back unticked.
    keys = {**record.keys, **{line_id(line.text): line.key for line in wanted}}
    shown = {line.id: keys.get(line.id, line.id) for line in map(read_marked_line, lines) if line}
    taken_out = (edits.removed | edits.ticked) - set(shown.values())
    return _with_record(lines, shown, taken_out)


def tick_thread(text: str, key: str) -> str:
    """Returns the page with that thread ticked off."""
    return _with_line_changed(text, key, lambda line, _: re.sub(r"\[ \]", "[x]", line, count=1))


def strike_line(text: str, key: str) -> str:
    """Returns the page without that line, which will not be derived again. The line need not be on the page."""
    if not re.fullmatch(r"[0-9a-f]{8}", key):
        raise InputError(f"{key!r} is not the key of a line, which has eight hex digits.")
    lines, record = _without_record(text)
    kept = [line for line in lines if not ((marked := read_marked_line(line)) and record.key_of(marked) == key)]
    shown = {id_: each for id_, each in record.keys.items() if each in record.shown and each != key}
    return _with_record(kept, shown, record.taken_out | {key})


def reword_line(text: str, key: str, words: str) -> str:
    """Returns the page with the person's words in that line, where they stay."""
    if not words.strip():
        raise InputError("The new wording is empty. To take the line out, strike it.")

    def reworded(line: str, marked: MarkedLine) -> str:
        box = re.match(r"\s*[-*+] +(\[.\] )?", line)
        source = SOURCE_LINK.search(line)
        return f"{box[0] if box else '- '}{as_line(words, 1000)}{source[0] if source else ''} ^{marked.id}"

    return _with_line_changed(text, key, reworded)


def persons_text(text: str, without_keys: Container[str] = ()) -> str:
    """Returns the page without our marks, our record, the lines that are still ours, and those with these keys."""
    lines, record = _without_record(text)
    kept = []
    for line in lines:
        marked = read_marked_line(line)
        is_left_out = marked and (marked.is_unedited or record.key_of(marked) in without_keys)
        if not (is_left_out or line.strip() in _MARKS):
            kept.append(line)
    return "\n".join(kept) + "\n"


def keyed_lines(text: str) -> list[tuple[str, str]]:
    """Returns each line of the page but our record, after its key. A line that was not derived has the key ""."""
    lines, record = _without_record(text)
    return [(record.key_of(marked) if (marked := read_marked_line(line)) else "", line) for line in lines]


def _with_line_changed(text: str, key: str, change: Callable[[str, MarkedLine], str]) -> str:
    lines, record = text.split("\n"), _without_record(text)[1]
    for number, line in enumerate(lines):
        marked = read_marked_line(line)
        if marked and record.key_of(marked) == key and not _TAKEN_OUT.fullmatch(line):
            return "\n".join([*lines[:number], change(line, marked), *lines[number + 1 :]])
    raise InputError("That line is no longer on the project's page. Look at the page again.")


def _is_ours(line: str) -> bool:
    marked = read_marked_line(line)
    return bool(marked and marked.is_unedited)


def _without_record(text: str) -> tuple[list[str], _Record]:
    """Returns the page's other lines, and the record. After a merge it may stand twice, or list two sets of lines."""
    lines: list[str] = []
    recipe, listings, taken_out, is_inside = 0, [], set(), False
    for line in text.split("\n"):
        if shown := _SHOWN.fullmatch(line):
            recipe = max(recipe, int(shown[1]))
            listings.append({entry[-8:]: entry[:8] for entry in shown[2].split()})
        elif out := _TAKEN_OUT.fullmatch(line):
            taken_out.add(out[1])
        elif line.strip() == _RECORD_START:
            is_inside = True
        elif is_inside and line.strip() == _RECORD_END:
            is_inside = False
        else:
            lines.append(line)
    while lines and not lines[-1].strip():
        lines.pop()
    # A line that only one machine showed may have been dropped by the other, and not by the person.
    shown_by_all = set.intersection(*(set(listing.values()) for listing in listings)) if listings else set()
    keys = {id_: key for listing in listings for id_, key in listing.items()}
    return lines, _Record(recipe, frozenset(shown_by_all), keys, frozenset(taken_out))


def _with_record(lines: list[str], shown: Mapping[str, str], taken_out: frozenset[str]) -> str:
    entries = "".join(f" {id_}" if id_ == key else f" {key}:{id_}" for id_, key in sorted(shown.items()))
    listing = f"- recipe {RECIPE} shows{entries} ^{short_id(entries)}"
    record = [_RECORD_START, listing, *(f"- taken out ^{key}" for key in sorted(taken_out)), _RECORD_END]
    return "\n".join(lines).rstrip("\n") + "\n\n" + "\n".join(record) + "\n"


def _with_sections(lines: list[str]) -> list[str]:
    """Returns the lines with each section's mark once: under the person's heading of that name, or under a new one."""
    lines = list(lines)
    for section in Section:
        places = [number for number, line in enumerate(lines) if line.strip() == section.mark]
        for number in reversed(places[1:]):  # Two machines each added the section.
            is_headed = lines[number - 1] == f"## {HEADINGS[section]}"
            end = next((n for n in range(number + 1, len(lines)) if not _is_ours(lines[n])), len(lines))
            del lines[number - 1 if is_headed else number : end]
        if places:
            continue
        first = read_properties("\n".join(lines) + "\n").lines
        titles = {
            match[1].strip().casefold(): n for n in range(first, len(lines)) if (match := _HEADING.match(lines[n]))
        }
        if (heading := titles.get(HEADINGS[section].casefold())) is None:
            lines += ["", f"## {HEADINGS[section]}", section.mark]
            continue
        end = min((number for number in titles.values() if number > heading), default=len(lines))
        while not lines[end - 1].strip():
            end -= 1
        lines[end:end] = [section.mark] if end == heading + 1 else ["", section.mark]
    return lines


def _region(lines: list[str], section: Section) -> range:
    """Returns the numbers of the lines from after the section's mark up to the next heading."""
    start = next(number for number, line in enumerate(lines) if line.strip() == section.mark) + 1
    ends = (n for n in range(start, len(lines)) if lines[n].strip() in _MARKS or _HEADING.match(lines[n]))
    return range(start, next(ends, len(lines)))


def _with_section_lines(lines: list[str], section: Section, new: list[str]) -> list[str]:
    """The new lines fill the places that ours had, so the person's lines keep their place among them."""
    region = _region(lines, section)
    places = [number for number in region if _is_ours(lines[number])]
    extra = max(len(new) - len(places), 0)
    filling = dict(zip(places, new[extra:], strict=False))
    body = [filling.get(number, lines[number]) for number in region if number in filling or number not in places]
    return [*lines[: region.start], *new[:extra], *body, *lines[region.stop :]]


def _without_hidden_sources(lines: list[str], may_link: Callable[[str], bool]) -> list[str]:
    """A line that the person has only moved goes with its source. One that they reworded loses just the link."""
    kept = []
    for line in lines:
        marked, source = read_marked_line(line), SOURCE_LINK.search(line)
        if not (marked and source) or may_link(f"{source[1]}.md"):
            kept.append(line)
        elif not marked.is_unedited:
            kept.append(line.replace(source[0], ""))
    return kept
