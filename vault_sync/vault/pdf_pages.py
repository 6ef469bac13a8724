"""Taking the text from each page of a PDF. A bad file can crash the libraries, so call this in a child process.

PDFium reads every page. It misspells scripts whose letters join or change places, such as Arabic, Hindi and Thai, so
pdf-inspector reads those pages again. It reads no others, as it mixes up columns and loses the text of some fonts.
"""

import ctypes
import io
import math
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import pypdfium2
from pypdfium2 import raw

from vault_sync.errors import NoteError
from vault_sync.optional_parts import PDF_INSPECTOR
from vault_sync.vault.note import MAX_NOTE_BYTES

MAX_PAGES = 3000
# Hebrew's vowel marks; the scripts from Arabic to Burmese; Khmer; and the joined forms of Arabic letters.
_SHAPED_SCRIPT = re.compile("[\u0591-\u05c7\u0600-\u109f\u1780-\u17ff\ufb50-\ufdff\ufe70-\ufefc]")
_UNKNOWN_LETTER = re.compile(r"[^\W\d_]{2}[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]+[^\W\d_]{2}")
_LINE_BREAK = re.compile(r"(?<=\S)\r\n(?=\S)")
_SHORT_PIECES = re.compile(r"(?m)^(?:[^\W\d_]{1,4} ){3,60}[^\W\d_]{1,4}(?=\r?$)")
_LETTER_GAP, _WORD_GAP = 0.1, 0.6  # the widest of each, in line heights
_WHOLE_PAGE = [-1e5, -1e5, 1e5, 1e5]
_STAMP_CHARACTERS = 60  # A scanner may print a date or a page number on its picture.


class Problem(StrEnum):
    """Why a page's text is missing or cannot be trusted, and what to do. It follows the pages' numbers."""

    DAMAGED = "damaged and left out; download or export the file again"
    NO_TEXT = "a picture with no text; if it is a scan, run the file through OCR"
    GARBLED = "some letters may be wrong or missing; export the file again, or run it through OCR"


@dataclass(frozen=True)
class Page:
    text: str = ""
    annotations: tuple[str, ...] = ()  # filled form fields, comments, and widely spaced headings as words
    problem: Problem | None = None


def read_pages(data: bytes) -> list[Page]:
    """Return every page, also one that cannot be read. Raises NoteError if the file as a whole cannot."""
    try:
        document = pypdfium2.PdfDocument(data)
        document.init_forms()
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise NoteError("it is encrypted; save a copy without the password") from None
        raise NoteError("it is damaged, or is not a PDF; download or export it again") from None
    with closing(document):
        if len(document) > MAX_PAGES:
            raise NoteError(f"it has more than {MAX_PAGES:,} pages; split it")
        pages, size = [], 0
        for index in range(len(document)):
            try:
                pages.append(_read_page(document, index))
            except pypdfium2.PdfiumError:
                pages.append(Page(problem=Problem.DAMAGED))
            size += len(pages[-1].text) + sum(map(len, pages[-1].annotations))
            if size > MAX_NOTE_BYTES:
                raise NoteError(f"it has more than {MAX_NOTE_BYTES // 1_000_000} MB of text; split it")
    return pages


def _read_page(document: pypdfium2.PdfDocument, index: int) -> Page:
    with closing(document[index]) as page:
        text_page, annotations = page.get_textpage(), tuple(_read_annotations(document, page))
        text = text_page.get_text_range()
        if _SHAPED_SCRIPT.search(text):
            shaped = _read_shaped_text(document, index)
            # PDFium repeats some letters of these scripts, so a right reading can be somewhat shorter.
            if _count_letters(shaped) < 0.7 * _count_letters(text):
                return Page(text, annotations, Problem.GARBLED)
            return Page(shaped, annotations, Problem.GARBLED if _UNKNOWN_LETTER.search(shaped) else None)
        annotations += tuple(_read_spaced_headings(text_page, text))
        text = _join_scattered_letters(text_page, text)
        if _is_picture(page, text):
            return Page(text, annotations, Problem.NO_TEXT)
        is_garbled = _UNKNOWN_LETTER.search(text) or _has_unmapped_font(text_page)
        return Page(text, annotations, Problem.GARBLED if is_garbled else None)


def _join_scattered_letters(text_page: pypdfium2.PdfTextPage, text: str) -> str:
    """Return the page's text without the line breaks that PDFium puts inside words.

    Browsers draw each letter by itself. PDFium then ends a line after most of them if the text is sideways, or if the
    page has only a narrow column.
    """

    def choose_separator(found: re.Match[str]) -> str:
        gap = _measure_gap(text_page, text, found.start() - 1, found.end())
        return "" if gap <= _LETTER_GAP else " " if gap < _WORD_GAP else found[0]

    return _LINE_BREAK.sub(choose_separator, text)


def _read_spaced_headings(text_page: pypdfium2.PdfTextPage, text: str) -> Iterator[str]:
    """Yield each line of widely spaced letters as words. The line itself stays, since it may be a row of a table."""
    for line in _SHORT_PIECES.finditer(text):
        if 2 * sum(len(piece) == 1 for piece in line[0].split()) <= len(line[0].split()):
            continue
        gaps = {at: _measure_gap(text_page, text, at - 1, at + 1) for at in range(*line.span()) if text[at] == " "}
        widest = min(statistics.median(gaps.values()) + _LETTER_GAP, _WORD_GAP)
        words = "".join(text[at] for at in range(*line.span()) if gaps.get(at, math.inf) >= widest)
        if words != line[0]:
            yield words


def _find_char_index(text_page: pypdfium2.PdfTextPage, text: str, at: int) -> int:
    """Return PDFium's number for the character at a place in the text, or -1. It counts places in UTF-16."""
    return int(raw.FPDFText_GetCharIndexFromTextIndex(text_page, len(text[:at].encode("utf-16-le")) // 2))


def _measure_gap(text_page: pypdfium2.PdfTextPage, text: str, first: int, second: int) -> float:
    """Return the room between two characters of the text, in line heights. It is infinite if they are not in line."""
    indexes = [_find_char_index(text_page, text, at) for at in (first, second)]
    if min(indexes) < 0:
        return math.inf
    boxes = [text_page.get_charbox(index, loose=True) for index in indexes]
    if abs(math.sin(raw.FPDFText_GetCharAngle(text_page, indexes[0]))) > 0.5:  # The line runs up or down the page.
        boxes = [(bottom, left, top, right) for left, bottom, right, top in boxes]
    (left, bottom, right, top), (next_left, next_bottom, next_right, next_top) = boxes
    if top <= bottom or max(abs(next_bottom - bottom), abs(next_top - top)) > _LETTER_GAP * (top - bottom):
        return math.inf
    return float((max(left, next_left) - min(right, next_right)) / (top - bottom))


def _read_shaped_text(document: pypdfium2.PdfDocument, index: int) -> str:
    """Return a page's text as pdf-inspector reads it, or "" if it cannot, or does not trust the result."""
    if not PDF_INSPECTOR.is_installed:
        return ""
    import pdf_inspector

    # It gets this page alone, since the two libraries may count the pages of a damaged file differently.
    with closing(pypdfium2.PdfDocument.new()) as single:
        single.import_pages(document, [index])
        single.save(saved := io.BytesIO())
    try:
        region = pdf_inspector.extract_text_in_regions_bytes(saved.getvalue(), [(0, [_WHOLE_PAGE])])[0].regions[0]
    except ValueError:
        return ""
    return "" if region.needs_ocr else region.text


def _count_letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _is_picture(page: pypdfium2.PdfPage, text: str) -> bool:
    """Return whether the page shows something but has no text, or has only a few words on an image that fills it."""
    if not text.strip():
        return bool(raw.FPDFPage_CountObjects(page))
    if len(text) > _STAMP_CHARACTERS:
        return False
    images = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    page_area = page.get_width() * page.get_height()
    return any((right - left) * (top - bottom) > 0.8 * page_area for left, bottom, right, top in images)


def _has_unmapped_font(text_page: pypdfium2.PdfTextPage) -> bool:
    """Return whether much of the page is in a font that does not name its letters, so that PDFium guesses them."""
    sample = range(0, text_page.count_chars(), 7)
    return 3 * sum(raw.FPDFText_HasUnicodeMapError(text_page, index) == 1 for index in sample) > len(sample)


def _read_annotations(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    """Yield each filled form field as "name: value", and the text of each comment."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            text = _read_field(document, annotation) if document.formenv else ""
        elif kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):  # These repeat other text.
            text = ""
        else:
            text = _read_string(partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        raw.FPDFPage_CloseAnnot(annotation)
        if text:
            yield text


def _read_field(document: pypdfium2.PdfDocument, annotation: object) -> str:
    """Return a form field as "label: value", or "" if it is empty, unticked or a password."""
    field = document.formenv, annotation
    value = _read_string(partial(raw.FPDFAnnot_GetFormFieldValue, *field))
    is_password = raw.FPDFAnnot_GetFormFieldFlags(*field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if value in ("", "Off") or is_password:  # "Off" is a box that is not ticked.
        return ""
    label = _read_string(partial(raw.FPDFAnnot_GetFormFieldAlternateName, *field))
    return f"{label or _read_string(partial(raw.FPDFAnnot_GetFormFieldName, *field))}: {value}"


def _read_string(fill: Callable[[object, int], int]) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16: first for the size, and then for the text."""
    buffer = ctypes.create_string_buffer(fill(None, 0))
    fill(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0").strip()
