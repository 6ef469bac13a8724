"""A project's page as its sections, each with the person's text and its derived lines."""

import re

from vault_sync.memory.projects.page import Section, keyed_lines
from vault_sync.operations.ui import ShownLine, ShownSection
from vault_sync.vault.derived import SOURCE_LINK, read_marked_line
from vault_sync.vault.inline import WIKILINK, wikilink
from vault_sync.vault.markdown import parse_document
from vault_sync.vault.properties import read_properties

_BOX = re.compile(r"\s*[-*+] +\[.\] ")
_KINDS = {section.mark: section.value for section in Section}


def sections_of(page_text: str) -> tuple[ShownSection, ...]:
    """Returns the sections that have something to show. The first has no heading if text comes before any."""
    keyed = keyed_lines(page_text)
    text = "\n".join(line for _, line in keyed) + "\n"
    document = parse_document(text, read_properties(text).lines)
    without_comments = document.text.split("\n")
    heads = [section for section in document.sections if section.level in (1, 2)]
    # A heading of the first level is the page's title, which the reader has already.
    titles = ["", *(head.path[-1] if head.level == 2 else "" for head in heads)]
    starts = [document.sections[0].start, *(head.body for head in heads)]
    ends = [*(head.start for head in heads), len(keyed)]
    sections = []
    for title, start, end in zip(titles, starts, ends, strict=True):
        body = list(zip(keyed[start:end], without_comments[start:end], strict=True))
        kind = next((_KINDS[line.strip()] for (_, line), _ in body if line.strip() in _KINDS), "")
        own = "\n".join(shown for (key, _), shown in body if not key).strip()
        lines = [derived for (key, line), shown in body if key and shown.strip() and (derived := _line(key, line))]
        if own or lines:
            sections.append(ShownSection(title, kind, own, tuple(lines)))
    return tuple(sections)


def _line(key: str, line: str) -> ShownLine | None:
    """Returns None for a line that the person has struck through."""
    marked = read_marked_line(line)
    if not marked or (marked.text.startswith("~~") and marked.text.endswith("~~")):
        return None
    source = SOURCE_LINK.search(line)
    link = wikilink(found) if source and (found := WIKILINK.search(source[0])) else None
    path, label = (f"{link.target}.md", link.label) if link else ("", "")
    return ShownLine(key, marked.text, path, label, bool(_BOX.match(line)), marked.is_ticked, not marked.is_unedited)
