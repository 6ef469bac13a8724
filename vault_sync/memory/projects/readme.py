"""What a project says of itself, for the Purpose of a new page."""

import re
from contextlib import suppress
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.format.literal import as_line
from vault_sync.redaction import storable
from vault_sync.vault.inline import plain_text
from vault_sync.vault.note import read_bytes

_NAMES = ("README.md", "readme.md", "Readme.md", "README.rst", "README.txt", "README")
_LOOKED_AT, _SHORTEST, _LONGEST = 8000, 25, 220
# Headings, badges, HTML, lists, tables, code, properties and directives.
_NO_PROSE = re.compile(r"\s*(?:#|\[?!\[|<|[-*+] |\d+\. |\||```|~~~|---|\.\. |> \[!)|.*\n[=-]{3,}", re.DOTALL)


def purpose_in(folder: str) -> str:
    """Returns the start of the first paragraph of prose in the folder's README, as one inert line, or ""."""
    for name in _NAMES:
        with suppress(OSError, NoteError):
            text = storable(decode(read_bytes(Path(folder, name))).text[: 4 * _LOOKED_AT])[:_LOOKED_AT]
            text = re.sub(r"(?ms)^```.*?^```|^# [^\n]*", "", text)
            for paragraph in re.split(r"\n\s*\n", text.partition("\n## ")[0]):
                if not _NO_PROSE.match(paragraph) and len(prose := plain_text(paragraph)) >= _SHORTEST:
                    sentences = re.match(rf".{{{_SHORTEST},{_LONGEST}}}[.!。](?= |$)", prose)
                    return as_line(sentences[0] if sentences else prose, _LONGEST + 2)
    return ""
