"""Reading a PDF as a note with a section for each page. Its printed lines become whole words in paragraphs."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

from vault_sync.errors import NoteError
from vault_sync.vault.extracted import ExtractedSection, build_extracted_note
from vault_sync.vault.note import Note

MAX_BYTES = 100_000_000
_HEADING = "Page "
_CONTENTS_ENTRY = re.compile(r" \.\.\. ?(\d{1,4})(?:, \d+)*$")
_PAGES_NAMED = 10

_SOFT_HYPHEN = "\u00ad"
# PDFium joins two lines at a hyphen, and puts a mark of its own there.
_HYPHEN_AT_LINE_END = re.compile(r"(?<=\w)(?:[\x02\ufffe]|[-\u2010\xad] ?\r?\n)(?=\w)")
_BROKEN_WORD = re.compile(r"(?<!\w)(\w+)\xad(\w+)")
_UNPRINTED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
# Ligatures, the joined forms of Arabic letters, and the radicals that fonts share with Chinese characters.
_PRINTED_FORM = re.compile("[\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]")
# TeX's bitmap fonts do not name their letters, and have the ligatures at these codes.
_TEX_LIGATURES = {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
_TEX_LIGATURE = re.compile("[\x1b-\x1f](?=[a-z])|(?<=[a-z])\x1b")
# TeX prints an accent, and then the letter under it. Each accent is paired here with its combining form.
_COMBINING = {accent: unicodedata.normalize("NFKD", accent)[-1] for accent in "¨´˜˘˙˚˝¯¸˛"}
_COMBINING |= {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
# People also type ´ for an apostrophe, and ` around code.
_LOOSE_ACCENT = re.compile(
    r"([¨˜˘˙˚˝¯¸˛ˆˇ]|´(?!(?:s|m|ll|re)\b)|(?<=[^\W\d_])`(?=[aeiouı])|(?<!\S)`(?=[ae] [^`\n]*$))([A-Za-zı])",
    re.MULTILINE,
)
_DOT_LEADER = re.compile(r"(?: ?\.){6,}")
_SENTENCE_ENDS = (".", ":", "?", "!", "。")
_BULLETS = ("•", "◦", "▪", "●", "– ", "- ")
_SHORT_LINE = 0.85  # of a full line's length
# A line can end anywhere in these scripts: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
_BREAKS_ANYWHERE = re.compile("[\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")


def read_pdf(path: str, data: bytes, root: str) -> Note:
    """Return a note with a section for each page that has text. Pages count from 1, as a viewer counts them.

    A bad file can crash the libraries, so call this in a child process.
    """
    from vault_sync.vault.pdf_pages import Problem, read_pages  # The service itself never loads them.

    pages = dict(enumerate(read_pages(data), 1))
    lines = {number: split_lines(page.text) for number, page in pages.items()}
    words = find_words("\n".join(line for of_page in lines.values() for line in of_page))
    parts = []
    for number, page in pages.items():
        annotations = ("\n".join(split_lines(each.replace("\r", "\n"))) for each in dict.fromkeys(page.annotations))
        if text := "\n\n".join([join_lines(lines[number]), *annotations]).strip():
            parts.append(ExtractedSection(f"{_HEADING}{number}", rejoin_split_words(text, words)))
    if not parts and any(page.problem is Problem.DAMAGED for page in pages.values()):
        raise NoteError("it is damaged; download or export it again")
    if not parts:
        raise NoteError("it has no text, so it is probably scanned; run it through OCR")
    affected = {problem: [number for number, page in pages.items() if page.problem is problem] for problem in Problem}
    warning = ". ".join(f"{_format_page_list(numbers)}: {problem}" for problem, numbers in affected.items() if numbers)
    contents = frozenset(f"{_HEADING}{number}" for number in _find_contents_pages(lines))
    return replace(build_extracted_note(path, root, parts, warning=warning), unsearched_headings=contents)


def make_page_link(path: str, heading: str) -> str:
    """Return a link to the page with this heading: a wikilink in the vault, and a file's URL outside it."""
    page = heading.removeprefix(_HEADING)
    return f"{PurePath(path).as_uri()}#page={page}" if os.path.isabs(path) else f"[[{path}#page={page}]]"


def find_page_heading(path: str, section: str) -> str:
    """Return the heading that `page=12`, or a whole link with that, means in a PDF. Other text stays as it is."""
    page = re.search(r"(?:^|#)page=(\d+)", section) if path.lower().endswith(".pdf") else None
    return _HEADING + page[1] if page else section


def _format_page_list(numbers: list[int]) -> str:
    more = f" and {len(numbers) - _PAGES_NAMED} more" if len(numbers) > _PAGES_NAMED else ""
    return f"{'Pages' if numbers[1:] else 'Page'} {', '.join(map(str, numbers[:_PAGES_NAMED]))}{more}"


def _find_contents_pages(pages: dict[int, list[str]]) -> list[int]:
    """Return the pages of a table of contents or an index. They name every subject, and so would win most searches.

    A page counts only if it has nothing of its own: no sentence, no word but its title that other pages lack, and
    entries that are found on the pages that they name.
    """
    listings = [number for number, lines in pages.items() if 2 * len(_list_entries(lines)) > len(lines)]
    if not listings:
        return []
    words_by_page = {number: _find_plain_words("\n".join(pages[number])) for number in pages.keys() - listings}
    elsewhere = set[str]().union(*words_by_page.values())
    return [
        number
        for number in listings
        if not any(re.search(r"[^\W\d][.。]$", line) for line in pages[number])
        and _find_plain_words("\n".join(pages[number][1:])) <= elsewhere
        and _leads_to_pages(_list_entries(pages[number]), words_by_page)
    ]


def _list_entries(lines: list[str]) -> list[tuple[set[str], int]]:
    """Return the words and the number of each line that ends in a row of dots and a number."""
    return [(_find_plain_words(line), int(entry[1])) for line in lines if (entry := _CONTENTS_ENTRY.search(line))]


def _leads_to_pages(entries: list[tuple[set[str], int]], words_by_page: dict[int, set[str]]) -> bool:
    """Return whether most entries' words are on the page that each names. Printed numbers may all be off by some."""
    offsets = Counter(
        page - number for words, number in entries for page, there in words_by_page.items() if words and words <= there
    )
    return max(offsets.values(), default=0) > 0.75 * len(entries)


def _find_plain_words(text: str) -> set[str]:
    """Return the text's words of three letters or more, in lower case."""
    return set(re.findall(r"[^\W\d_]{3,}", text.replace(_SOFT_HYPHEN, "").lower()))


def split_lines(text: str) -> list[str]:
    """Return a page's lines with their letters mended. A word that a hyphen split gets a soft hyphen there."""
    text = _HYPHEN_AT_LINE_END.sub(_SOFT_HYPHEN, text)
    text = _UNPRINTED.sub("", _TEX_LIGATURE.sub(lambda match: _TEX_LIGATURES[match[0]], text))
    text = _PRINTED_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _DOT_LEADER.sub(" ...", _LOOSE_ACCENT.sub(_compose_accent, text))
    return [line for line in map(str.strip, text.split("\n")) if line]


def find_words(text: str) -> set[str]:
    """Return the text's words in lower case, and each two that a hyphen joins."""
    lower = text.lower()
    return {*re.findall(r"[\w\xad]+", lower), *re.findall(r"(?<!\w)(?=(\w+-\w+))", lower)}


def rejoin_split_words(text: str, words: Collection[str]) -> str:
    """Spell each word that a line end split as it is spelt among `words`.

    Where that does not tell, as of "cert-" and "manager", the soft hyphen stays, and a search finds both spellings.
    """

    def spelling(match: re.Match[str]) -> str:
        hyphenated, joined = f"{match[1]}-{match[2]}", match[1] + match[2]
        if hyphenated.lower() in words or not joined.isalpha() or (match[2].istitle() and not match[1].isupper()):
            return hyphenated
        return joined if joined.lower() in words else match[0]

    return _BROKEN_WORD.sub(spelling, text)


def join_lines(lines: list[str]) -> str:
    """Join the lines that only the page's width broke. A short line that ends a sentence also ends a paragraph."""
    if not lines:
        return ""
    full = sorted(map(len, lines))[len(lines) * 3 // 4]
    text = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_heading = 2 * len(line.encode()) < len(following.encode())
        if following and _BREAKS_ANYWHERE.fullmatch(line[-1] + following[0]) and not is_heading:
            text.append(line)
        elif len(line) >= _SHORT_LINE * full and not following.startswith(_BULLETS):
            text.append(line + " ")
        else:
            text.append(line + ("\n\n" if line.endswith(_SENTENCE_ENDS) else "\n"))
    return "".join(text).strip()


def _compose_accent(match: re.Match[str]) -> str:
    """Return a matched accent and letter as one accented letter, if there is such a character."""
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _COMBINING[match[1]])
    return letter if len(letter) == 1 else match[0]
