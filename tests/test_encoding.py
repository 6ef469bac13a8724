import codecs
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vault_sync.encoding import decode, decode_unicode
from vault_sync.errors import NoteError

TEXT = "# Café\n\nA “naïve” résumé costs 5 €.\n"
UNICODE_FORMS = [
    TEXT.encode(),
    TEXT.encode("utf-8-sig"),
    TEXT.replace("\n", "\r\n").encode(),
    TEXT.replace("\n", "\r").encode(),
    TEXT.encode("utf-16"),
    codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    TEXT.encode("utf-16-le"),
    TEXT.encode("utf-16-be"),
    TEXT.encode("utf-32"),
    codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
]


@pytest.mark.parametrize("data", UNICODE_FORMS)
def test_every_unicode_form_reads_alike_and_writes_back_the_same(data):
    decoded = decode(data)
    assert decoded.text == decode_unicode(data) == TEXT
    assert decoded.encode(decoded.exact) == data
    assert not decoded.warning


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Meeting with Zoë and José about the piñata\n", "cp1252"),
        ("It costs £5 – that’s fine\n", "cp1252"),
        ("Größe der Tür\n", "cp1252"),
        ("Spotkanie w środę o piątej\n", "cp1250"),
        ("Příliš žluťoučký kůň\n", "cp1250"),
        ("Купить молоко\n", "cp1251"),
        ("明天下午开会\n", "gbk"),
        ("明日の会議のメモ\n", "cp932"),
        ("내일 회의 메모\n", "cp949"),
    ],
)
def test_a_short_note_in_a_code_page_is_read_and_reported(text, encoding):
    decoded = decode(text.encode(encoding))
    assert decoded.text == text and "save it as UTF-8" in decoded.warning
    assert decoded.encode(text + text) == (text + text).encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "A stray \0 in a sentence\n",
        "BM25 ranks words\n",
        "%PDF-1.4 is the header\n",
        "log \x1b[31mred\x1b[0m\n",
        'Use `<meta charset="windows-1251">`\n',
        "# -*- coding: cp1251 -*-\n",
        "+/v8- ~{ab~} +ZeVnLIqe-\n",
    ],
)
def test_a_plain_note_stays_utf8_whatever_it_talks_about(text):
    decoded = decode(text.encode())
    assert (decoded.text, decoded.warning) == (text, "")
    assert decoded.encode(text + "Привет") == (text + "Привет").encode()


def test_a_damaged_utf8_note_is_reported():
    assert decode("Café “x” and caf".encode() + b"\xe9 ok\n").warning


def test_a_damaged_note_with_a_mark_is_refused_since_its_frontmatter_would_be_missed():
    with pytest.raises(NoteError, match="damaged"):
        decode(codecs.BOM_UTF8 + b"---\nprivate: true\n---\ncaf\xe9 ok\n")


def test_text_that_a_code_page_cannot_hold_is_refused():
    with pytest.raises(NoteError, match="cannot hold '明'"):
        decode("Купить молоко\n".encode("cp1251")).encode("明")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)), bytes(512)])
def test_binary_is_refused(data):
    with pytest.raises(NoteError, match="binary"):
        decode(data)


def test_reading_the_settings_does_not_load_chardet(vault):
    script = "import sys; from vault_sync import settings; settings.chosen_vault(None); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@settings(deadline=None)
@given(st.binary(max_size=60))
def test_whatever_decodes_encodes_back(data):
    try:
        decoded = decode(data)
    except NoteError:
        return
    assert decoded.encode(decoded.exact) == data
    assert decoded.text.encode().decode() == decoded.text


@pytest.mark.slow
@settings(deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=40))
@example("é")
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()).exact == text
