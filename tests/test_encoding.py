import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vault_sync.encoding import decode
from vault_sync.errors import NoteError

TEXT = "# Café\n\nA “naïve” résumé costs 5 €.\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.encode("cp1252"),
    ],
)
def test_every_usual_form_reads_alike_and_writes_back_the_same(data):
    decoded = decode(data)
    assert decoded.text == TEXT
    assert decoded.encode(decoded.exact) == data
    assert not decoded.is_doubtful


def test_one_stray_byte_does_not_garble_a_utf8_note():
    assert decode("Привет, caf".encode() + b"\xe9").text == "Привет, café"


def test_another_code_page_is_doubted():
    assert decode("Заметка о поездке на море".encode("cp1251")).is_doubtful


def test_binary_is_refused():
    with pytest.raises(NoteError, match="binary"):
        decode(b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)))


@given(st.binary(max_size=60))
def test_whatever_decodes_encodes_back(data):
    try:
        decoded = decode(data)
    except NoteError:
        return
    assert decoded.encode(decoded.exact) == data
    assert decoded.text.encode().decode() == decoded.text
