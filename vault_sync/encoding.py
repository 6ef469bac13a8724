"""Text as people's editors save it, and back to the same bytes."""

import codecs
import re
from dataclasses import dataclass

from vault_sync.errors import NoteError

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_LINE_END = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Decoded:
    """`exact` encodes back to the very bytes: it keeps line ends, and stray bytes as lone surrogates."""

    exact: str
    encoding: str
    mark: bytes = b""

    @property
    def text(self) -> str:
        """The text for reading, with LF line ends."""
        text = _LINE_END.sub("\n", self.exact)
        return text.translate(_STRAY_BYTES) if re.search("[\udc80-\udcff]", text) else text

    @property
    def is_doubtful(self) -> bool:
        """Western text has an accent here and there. Whole words of them mean another code page."""
        return self.encoding == "cp1252" and len(re.findall(r"[^\x00-\x7f]{4}", self.exact)) >= 3

    def encode(self, exact: str) -> bytes:
        try:
            return self.mark + exact.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise NoteError(
                f"it is saved as Windows-1252, which cannot hold {exact[error.start]!r}; save it as UTF-8 first"
            ) from None


def decode(data: bytes) -> Decoded:
    mark, encoding = next(((m, e) for m, e in _MARKS if data.startswith(m)), (b"", _unmarked_encoding(data)))
    try:
        exact = data[len(mark) :].decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError:
        raise NoteError(f"it is binary or damaged {encoding.upper()}; save it as UTF-8") from None
    if len(re.findall("[\x00-\x06]", exact[:4096])) > max(1, len(exact[:4096]) // 50):
        raise NoteError("it is binary, not text; give it another extension")
    if encoding == "utf-8" and not mark and _is_legacy(exact):
        return Decoded(data.decode("cp1252", "surrogateescape"), "cp1252")
    return Decoded(exact, encoding, mark)


def _unmarked_encoding(data: bytes) -> str:
    # In UTF-16, spaces and line ends put zeros on one side of their byte pairs, whatever the script.
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > max(4 * min(even, odd), len(data[:4096]) // 40, 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _is_legacy(as_utf8: str) -> bool:
    """More stray bytes than valid sequences: a UTF-8 file with one bad byte stays UTF-8."""
    stray = len(re.findall("[\udc80-\udcff]", as_utf8))
    return stray > 0 and stray > len(re.findall("[^\x00-\x7f\udc80-\udcff]", as_utf8))
