"""Escaping users' text, so that it stays text: in a note's body, in one line, in a file name, in a link."""

import re
import unicodedata
from enum import StrEnum

from vault_hook.signatures import TERMINAL_CODE
from vault_sync.tokens import truncate, truncate_with_ellipsis
from vault_sync.vault.markdown import parse_document
from vault_sync.vault.paths import RESERVED

_CONTROL = re.compile(TERMINAL_CODE.pattern + r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FENCE = re.compile(r"([ \t>]*)(`{3,}|~{3,})(.*)")
# Outside inline code: a comment, a link, an embed that would fetch a URL, HTML, a tag, display maths, a block id.
_ACTIVE = re.compile(
    r"(?<!`)(`++)[^`]{1,1000}?\1|(%(?=%)|\[(?=\[)|(?<=!)\[|<(?=[\w/!?%])|(?<!\S)#(?=[^\s#])|\$(?=\$)|(?<= )\^(?=\w+$))"
)
# Plugins run a block in these languages, or inline code that starts so.
_RUNS = re.compile(
    r"dataview|datacore|templater|js-engine|meta-bind|button|^run-|^(?:query|tasks|base)$", re.IGNORECASE
)


class SessionLabel(StrEnum):
    """The labels of our links to a session's note. They show that a link leads to one, even after a rename."""

    OWN = "session"  # that a record or an occurrence comes from
    PREVIOUS = "previous"
    EARLIER = "earlier session"  # that a fork continues


def strip_control_codes(text: str) -> str:
    """Return the text with LF line ends, and without control characters and terminal escape codes."""
    if text.replace("\n", "").replace("\t", "").isprintable():  # Most text is, and this is quicker than the pattern.
        return text
    return _CONTROL.sub("", re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode())


def escape_markdown(markdown: str) -> str:
    """Return markdown in which nothing starts a section, hides text or runs on. Lists, emphasis and code stay."""
    text = strip_control_codes(markdown).strip()
    lines, fence = [], ""
    for line in text.split("\n"):
        match = _FENCE.fullmatch(line)
        if fence:
            fence = "" if match and match[2].startswith(fence) and not match[3].strip() else fence
        elif match and "`" not in match[3]:
            fence, line = match[2], f"{match[1]}{match[2]}text" if _RUNS.search(match[3].strip()) else line
        elif heading := re.fullmatch(r" {0,3}#{1,6}(?:\s+(.*))?", line):
            line = f"**{_escape_markup(heading[1].strip('*# '))}**" if heading[1] else ""
        else:
            line = "" if re.fullmatch(r" {0,3}(?:=+|-+)\s*", line) else _escape_markup(line)
        lines.append(line)
    result = "\n".join([*lines, fence]).strip("\n").replace("<%", "<\u200b%")
    if re.search(r"```|~~~|%%|(?m:^[^\w\n]*[#<])", result):
        document = parse_document((probe := f"{result}\n\n# end\n") + "%% a later comment %%", 0)
        if document.text != probe or [section.start for section in document.sections[1:]] != [probe.count("\n") - 1]:
            return format_code_block(text)
    return result


def format_code_block(text: str) -> str:
    """Return the text in a fenced code block that it cannot break out of."""
    text = strip_control_codes(text).strip("\n").replace("<%", "<\u200b%")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def format_inline_code(text: str, size: int = 300) -> str:
    """Return the text as inline code, in at most `size` bytes."""
    return escape_line("`" + shorten_to_line(text, size).replace("`", "'") + "`", size + 2)


def escape_line(text: str, size: int = 400) -> str:
    """Return the text as one line of about `size` bytes at most, escaped so that it is safe in a list item."""
    line = _escape_markup(shorten_to_line(text, size)).replace("<%", "<\u200b%")
    return "\\" + line if line.startswith(("#", "```", "~~~")) else line


def shorten_to_line(text: str, size: int = 400) -> str:
    """Return the text on one line, cut to `size` bytes. Markdown in it is not escaped."""
    return truncate_with_ellipsis(" ".join(strip_control_codes(text[: size * 8]).split()), size)


def make_file_name(text: str, size: int = 70) -> str:
    """Return the text as a file name that is valid on every system, and inside a wikilink."""
    name = " ".join(
        re.sub(r'[<>:"/\\|?*#^\[\]`%]', " ", unicodedata.normalize("NFC", strip_control_codes(text))).split()
    )
    name = truncate(name.strip(". "), size).rstrip(". ") or "Untitled"
    return f"_{name}" if RESERVED.match(name) else name


def format_wikilink(path: str, label: str = "") -> str:
    """Return a wikilink to the note, labelled with `label` or else with the note's name."""
    return f"[[{path.removesuffix('.md')}|{label or path.rpartition('/')[2].removesuffix('.md')}]]"


def _escape_markup(line: str) -> str:
    """Escape what Obsidian would act on in a line: comments, wikilinks, embeds, HTML, tags and block ids."""

    def escaped(match: re.Match[str]) -> str:
        before = line[: match.start()] if match[2] == "<" and line.endswith("\\", 0, match.start()) else ""
        if (len(before) - len(before.rstrip("\\"))) % 2:
            return match[0]  # It is escaped already, and another backslash would undo that.
        if match[2]:
            return match[2] + "\\" if match[2] in "%[$" and line.startswith(match[2], match.end()) else "\\" + match[2]
        return re.sub(r"^(`+)\s*(?=\$?=)", "\\1\u200b", match[0].replace("%%", "%\u200b%\u200b"))

    return _ACTIVE.sub(escaped, line)
