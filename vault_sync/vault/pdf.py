"""The text of a PDF, page by page, through PDFium. A bad file can crash that library, so call this in a child."""

import os
import re
import unicodedata
from collections import Counter
from pathlib import PurePath

from vault_sync.errors import NoteError
from vault_sync.vault.extracted import Part, extracted_note
from vault_sync.vault.note import MAX_NOTE_BYTES, Note

MAX_BYTES = 100_000_000
MAX_PAGES = 3000
_HEADING = "Page "
# Control characters, and what PDFium puts for a hyphen that only splits a word between two lines.
_UNPRINTED = re.compile(r"[\x00-\x08\x0b-\x1f\xad\ud800-\udfff\ufffe\uffff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_DOT_LEADER = re.compile(r"(?: ?\.){6,}")
_SENTENCE_ENDS = (".", ":", "?", "!", "。")
_BULLETS = ("•", "◦", "▪", "●", "– ", "- ")
_SHORT_LINE = 0.85  # of a full line's length
_RUNNING_PAGES = 5
_CONTENTS_LINE = re.compile(r" \.\.\. ?(\d{1,4})(?:, \d+)*$")
_MOST_CONTENTS = 0.2  # of the pages


def read_pdf(path: str, data: bytes, root: str) -> Note:
    """Return a note with a section for each page that has text. Pages count from 1, as a viewer counts them."""
    pages = _without_running_lines([_lines(text) for text in _page_texts(data)])
    contents = {number for number, lines in enumerate(pages, 1) if _is_contents(lines, len(pages))}
    if len(contents) > len(pages) * _MOST_CONTENTS:
        contents = set()  # It is a list of prices, or the like.
    kept = ((number, lines) for number, lines in enumerate(pages, 1) if lines and number not in contents)
    parts = [Part(f"{_HEADING}{number}", _paragraphs(lines)) for number, lines in kept]
    if not parts:
        raise NoteError("it has no text, so it is probably scanned; run it through OCR")
    blank = pages.count([])
    warning = f"{blank} of its {len(pages)} pages have no text; if they are scanned, run it through OCR"
    return extracted_note(path, root, parts, warning=warning if blank * 2 >= len(pages) else "")


def page_link(path: str, heading: str) -> str:
    """Return a link to the page with this heading: a wikilink in the vault, and a file's URL outside it."""
    page = heading.removeprefix(_HEADING)
    return f"{PurePath(path).as_uri()}#page={page}" if os.path.isabs(path) else f"[[{path}#page={page}]]"


def page_heading(path: str, section: str) -> str:
    """Return the heading that `page=12`, or a whole link with that, means in a PDF. Other text stays as it is."""
    page = re.search(r"(?:^|#)page=(\d+)", section) if path.lower().endswith(".pdf") else None
    return _HEADING + page[1] if page else section


def _page_texts(data: bytes) -> list[str]:
    import pypdfium2

    texts: list[str] = []
    size = 0
    try:
        document = pypdfium2.PdfDocument(data)
        if len(document) > MAX_PAGES:
            raise NoteError(f"it has more than {MAX_PAGES:,} pages; split it")
        for page in document:
            texts.append(page.get_textpage().get_text_range())
            page.close()
            size += len(texts[-1])
            if size > MAX_NOTE_BYTES:
                raise NoteError(f"it has more than {MAX_NOTE_BYTES // 1_000_000} MB of text; split it")
        document.close()
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise NoteError("it is encrypted; save a copy without the password") from None
        raise NoteError("it is damaged, or is not a PDF; download or export it again") from None
    return texts


def _lines(text: str) -> list[str]:
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _UNPRINTED.sub("", text))
    return [line for line in map(str.strip, _DOT_LEADER.sub(" ...", text).split("\n")) if line]


def _without_running_lines(pages: list[list[str]]) -> list[list[str]]:
    """Drop a header or footer that most pages repeat, page number aside. It would match every search for the title."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "", line)

    counts = Counter(edge for lines in pages if len(lines) > 2 for edge in {shape(lines[0]), shape(lines[-1])})
    running = {edge for edge, count in counts.items() if count >= max(_RUNNING_PAGES, len(pages) / 2)}
    return [
        [line for at, line in enumerate(lines) if 0 < at < len(lines) - 1 or shape(line) not in running]
        if len(lines) > 2
        else lines
        for lines in pages
    ]


def _is_contents(lines: list[str], page_count: int) -> bool:
    """Whether a page is a table of contents or an index. It names every subject, and so would win most searches."""
    entries = filter(None, map(_CONTENTS_LINE.search, lines))
    return sum(int(entry[1]) <= page_count for entry in entries) > len(lines) / 2


def _paragraphs(lines: list[str]) -> str:
    """Join the lines that only the page's width broke. A short line that ends a sentence also ends a paragraph."""
    full = sorted(map(len, lines))[len(lines) * 3 // 4]
    text = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if len(line) >= _SHORT_LINE * full and not following.startswith(_BULLETS):
            text.append(line + " ")
        else:
            text.append(line + ("\n\n" if line.endswith(_SENTENCE_ENDS) else "\n"))
    return "".join(text).strip()
