"""A PDF's text is kept, and spelt as a person types it. Where that cannot be done, the note has a warning."""

import sys
from pathlib import Path

import pytest

from tests.documents import pdf
from vault_sync.optional_parts import PDF_INSPECTOR
from vault_sync.vault.chunks import chunk_note
from vault_sync.vault.pdf import join_lines, read_pdf, split_lines

# A page of short sentences in several scripts, made with `chromium --headless --print-to-pdf`.
PRINTED = Path(__file__).with_name("printed_by_chromium.pdf").read_bytes()


def read(data):
    return read_pdf("a.pdf", data, "")


def searched(data):
    return {chunk.headings[0]: chunk.text for chunk in chunk_note(read(data), 256)}


@pytest.mark.parametrize(
    "page",
    ["Invoice 2026-100{0}\nWork done\nTotal due: {0}0 EUR", "{0} 12 13\n14 15 16\n17 18 {0}", "Same\n{0}\n5 EUR"],
)
def test_the_first_and_last_lines_of_similar_pages_are_kept(page):
    texts = [page.format(number) for number in range(1, 7)]
    assert [text.split() for text in searched(pdf(*texts)).values()] == [text.split() for text in texts]


def test_filled_form_fields_and_comments_are_read():
    annotations = [
        r"/Subtype /Widget /FT /Tx /T (f1) /TU (Full name) /V (Zo\353 Heron)",
        "/Subtype /Widget /FT /Ch /T (Country) /V (Norway) /Opt [(Chad) (Norway)]",
        "/Subtype /Widget /FT /Tx /T (Empty)",
        "/Subtype /Widget /FT /Btn /T (Unticked) /V /Off /AS /Off",
        "/Subtype /Widget /FT /Tx /Ff 8192 /T (PIN) /V (4417)",
        r"/Subtype /Text /Contents (Ask\rthe otter)",
    ]
    text = searched(pdf("Form", annotations=annotations))["Page 1"]
    assert text == "Form\n\nFull name: Zoë Heron\n\nCountry: Norway\n\nAsk\nthe otter"


def test_a_page_that_cannot_be_loaded_costs_no_other_and_is_named():
    data = pdf("One", "Two", "Three").replace(b"[4 0 R 6 0 R 8 0 R]", b"[4 0 R 0 0 R 8 0 R]")
    assert searched(data) == {"Page 1": "One", "Page 3": "Three"}
    assert read(data).warning.startswith("Page 2: damaged and left out")


def test_each_page_that_may_be_a_scan_is_named_and_an_empty_one_is_not():
    stamped = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q BT /F1 9 Tf 9 9 Td (Scanned in May) Tj ET"
    assert read(pdf("a", "", "q Q", stamped, "b", "c")).warning.startswith("Pages 2, 4: a picture with no text")


def test_a_page_whose_font_does_not_name_its_letters_is_named():
    note = read(pdf("Plain", r"The certi\034cate is e\036cient"))
    assert "certificate is efficient" in note.document.text
    assert note.warning.startswith("Page 2: some letters may be wrong")


def test_a_word_that_a_line_end_split_is_spelt_as_elsewhere_in_the_file():
    broken = "Install the cert-\nmanager as an author-\nity in Baden-\nBaden on x86-\n64."
    text = searched(pdf(broken, "The cert-manager is an authority."))["Page 1"]
    assert text == "Install the cert-manager as an authority in Baden-Baden on x86-64."


@pytest.mark.parametrize(
    ("printed", "typed"),
    [
        ("M¨uller, Fran¸cois, Dvoˇr´ak, na¨ıve, ˚Angstr¨om", "Müller, François, Dvořák, naïve, Ångström"),
        ("cr`eme brˆul´ee `a Se˜nor Erd˝os", "crème brûlée à Señor Erdős"),
        ("it´s `echo` and `a b` or x^a ~n", "it´s `echo` and `a b` or x^a ~n"),
        ("o\ufb03ce \u2f45案 \ufedb\ufe98\ufe8e\ufe8f", "office 方案 كتاب"),
    ],
)
def test_printed_letters_become_typed_ones(printed, typed):
    assert split_lines(printed) == [typed]


def test_chinese_lines_are_joined_without_a_space_but_not_to_their_heading():
    assert join_lines(["概述", "我们今天讨论了数", "据库的迁移。"]) == "概述\n我们今天讨论了数据库的迁移。"


@pytest.mark.slow
@pytest.mark.skipif(not PDF_INSPECTOR.is_installed, reason=PDF_INSPECTOR.absence)
def test_a_page_that_chromium_printed_is_found_by_words_as_a_person_types_them(start):
    memory = start({"a.pdf": PRINTED, "b.md": "The heron nests."})
    for word in ("بالعالم", "مدرسة", "עולם", "विद्यालय", "数据", "cert-manager", "certmanager", "manager"):
        assert memory.paths(word) == ["a.pdf"], word
    text = memory.call("read_note", path="a.pdf").text
    assert "مرحبا بالعالم هذا كتاب جديد" in text and "数据库的迁移方案和备份" in text and "ตอนบ่ายเรื่อง" in text
    assert memory.status()["warnings"] == []


def test_without_pdf_inspector_a_page_in_arabic_is_named_as_untrusted(monkeypatch):
    monkeypatch.setitem(sys.modules, "pdf_inspector", None)
    note = read(PRINTED)
    assert "big school" in note.document.text and "some letters may be wrong" in note.warning


def test_a_table_of_contents_can_be_read_but_is_not_searched_and_a_menu_is_searched():
    listing = "Herons . . . . . . . . 2\nOtters ........ 3"
    manual = pdf(listing, "Herons", "Otters", "c", "d")
    assert "Page 1" not in searched(manual) and "Otters ... 3" in read(manual).document.text
    assert "Otters ... 3" in searched(pdf(listing, "a", "b", "c", "d"))["Page 1"]


BIRDS = "Herons ducks geese swans coots terns gulls rails grebes"


@pytest.mark.parametrize(
    "pages",
    [
        ("Herons ........ 2\nOtters ........ 5", "Herons and otters played.", "c", "d", "e"),
        ("Herons ........ 2\nOtters ........ 3\nHerons eat otters.", "Herons eat", "Otters", "d", "e"),
        (f"{BIRDS} ........ 2\nOtters ........ 3\nMoorhen", BIRDS, "Otters", "d", "e"),
    ],
)
def test_a_page_like_a_table_of_contents_is_searched_if_it_says_anything_of_its_own(pages):
    assert "Page 1" in searched(pdf(*pages))


def test_narrow_sideways_and_widely_spaced_text_that_chromium_printed_has_whole_words():
    narrow, sideways, spaced = searched(Path(__file__).with_name("scattered_by_chromium.pdf").read_bytes()).values()
    assert narrow.split() == ["Applicant", "Wolframite", "Needs", "a", "ramp", "Quarterly"]
    assert sideways == "Sideways gasket label"
    assert "WORK EXPERIENCE" in spaced and "Senior Engineer" in spaced and "A B C D E F" in spaced


@pytest.mark.parametrize("space", ["", "\u200c"])
def test_a_persian_word_is_found_with_or_without_its_half_space(start, space):
    memory = start({"a.md": f"دانش{space}آموزان به مدرسه رفتند", "b.md": "The heron nests."})
    for typed in ("", "\u200c", " "):
        assert memory.paths(f"دانش{typed}آموزان") == ["a.md"]
