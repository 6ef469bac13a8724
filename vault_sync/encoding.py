"""Turning a file's bytes into text, and changed text back into bytes of the same encoding."""

import codecs
import json
import re
from dataclasses import dataclass
from functools import lru_cache

from vault_sync.errors import NoteError

# What editors save. Left to choose among all that it knows, chardet takes some plain notes for UTF-7 or EBCDIC.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Decoded:
    """A file's text. `exact` keeps its line ends, and `encode` turns it back into the very same bytes."""

    exact: str
    encoding: str
    mark: str = ""  # the byte order mark, if the file has one

    @property
    def text(self) -> str:
        """The text for reading, with LF line ends."""
        return _LINE_END.sub("\n", self.exact)

    @property
    def warning(self) -> str:
        """What to tell the owner of a file in a code page. Which one it is can only be guessed from its letters."""
        if self.encoding.startswith("utf"):
            return ""
        return f"it is not UTF-8, and is read as {self.encoding}, which is a guess; save it as UTF-8"

    def encode(self, exact: str) -> bytes:
        """Returns the file's bytes with this text in place of the old. Refuses text that would not read back."""
        try:
            data = (self.mark + exact).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise NoteError(
                f"it is saved as {self.encoding}, which cannot hold {error.object[error.start]!r}; "
                "save it as UTF-8 first"
            ) from None
        if self.warning and decode(data).exact != exact:
            raise NoteError("it is not UTF-8, and its letters would be misread after the edit; save it as UTF-8 first")
        return data


def decode(data: bytes) -> Decoded:
    """Returns the text of a file that a person may have saved in any usual encoding."""
    encoding = _codec_for(data)
    try:
        text = data.decode(encoding)
        is_sound = text.count("\0") <= max(1, len(text) // 50) and text.encode(encoding) == data
    except UnicodeError:
        is_sound = False
    if not is_sound:
        raise NoteError("it is binary or damaged; save it as UTF-8, or give it another extension")
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    return Decoded(text.removeprefix(mark), encoding, mark)


def decode_unicode(data: bytes) -> str:
    """Returns the text of a TOML or JSON file, formats that allow Unicode alone, without loading chardet."""
    try:
        return _LINE_END.sub("\n", data.decode(json.detect_encoding(data)))
    except UnicodeError:
        raise NoteError("it is not UTF-8; save it as UTF-8") from None


@lru_cache(maxsize=8)  # One edit reads the same bytes several times.
def _codec_for(data: bytes) -> str:
    """Returns the name of the codec that reads these bytes, and writes them again in the same byte order."""
    import chardet  # With its models it takes longer to load than most commands take to run.

    found = chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False, max_bytes=len(data) + 1)["encoding"]
    if found in ("utf-16", "utf-32"):
        return f"{found}-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else f"{found}-le"
    if found is None or data.startswith(codecs.BOM_UTF8) or (data.isascii() and not found.startswith("utf")):
        return "utf-8"  # A marked file keeps its mark, and what is added to a plain one is written as UTF-8.
    return found
