"""Telling that two errors are the same, paths, numbers and hashes aside."""

import re

_LINES = 300
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_WORD = re.compile(r"[^\s:;,()\[\]{}<>=|]+")
_INCIDENTAL = re.compile(
    r".*[/\\].*|[#v]?\d.*|0x[0-9a-f]+|(?=.*\d)[0-9a-f-]{7,}|line|column|(?:ba|z|da)?sh|eval|\W+"
    r"|[\w.-]+\.(?:py|[cm]?[jt]sx?|json|ya?ml|toml|txt|md|rb|go|rs|exs?|[ch]|cpp|java|sh|html|css|log|lock|csv|sql|tmp)"
)
# A line of nothing but these could come from any failure.
_COMMON_WORDS = """
    a abort aborted access all an and argument assert assertion assertionerror at bad be build call can cannot check
    code command completed could denied details did directory done e err error errors exception exist exists exit exited
    expected fail failed failing fails failure failures false fatal file files finished for found in info invalid is job
    killed last make more most no non-zero not npm occurred of ok operation or os out pass passed permission permitted
    problem problems process ran recent returned run running script see segmentation fault session short signal skipped
    something starts status stderr stdout such summary terminated test tests the timed timeout to tool traceback true
    unexpected unknown usage warning warnings was went with wrong after occurs output log complete this it
    filenotfounderror errno enoent elifecycle
    tool_use_error syntax syntaxerror open read stat cat cd cp grep head ls mv rm sed tail find rg
"""
_GENERIC = frozenset(_COMMON_WORDS.split())
# Where it happened, the code that is quoted, what went well, and a summary of the real cause.
_CONTEXT = re.compile(r"^(?:File \"|at |\^|> |\d* *\|)|\bPASSED\b|failed to push some refs")
_CUES = (
    re.compile(r"^(?:E\s+)?[\w.]*(?:Error|Exception)\b.*:|command not found|not recognized as", re.ASCII),
    re.compile(
        r"\b(?:error|fatal|panic)\b(?:\[\w+\]| TS\d+)?[:!]|\bERR!|^\*\* \(|^(?-i:E {2,}|[A-Z]{1,4}\d{3,4} )",
        re.IGNORECASE,
    ),
    re.compile(
        r"\b(?:errors?|exception|fail(?:s|ed|ure)?|not found|no such|cannot|can't|could not|unable|denied|refused"
        r"|missing|undefined|invalid"
        r"|unknown|not (?:a|be|exist)|rejected|must|no rule)\b|❌",
        re.IGNORECASE,
    ),
    re.compile(""),
)


def lines_of(error: str) -> list[str]:
    lines = [line.strip()[:500] for line in _COLOUR.sub("", error).splitlines() if line.strip()]
    return lines if len(lines) <= _LINES else lines[: _LINES // 2] + lines[-_LINES // 2 :]


def signature(line: str) -> str:
    words = (word.strip("'\"`‘’“”.!?*") for word in _WORD.findall(_keeping_names(line).lower()))
    return " ".join(word for word in words if word and not _INCIDENTAL.fullmatch(word))


def key_line(error: str) -> str:
    """The line that says most about what went wrong, or "" if none says anything particular."""
    every_line = lines_of(error)
    lines = list(filter(_is_particular, every_line))
    for rank, cue in enumerate(_CUES):
        if found := [line for line in lines if cue.search(line) and not re.match(r"\W*warn", line, re.IGNORECASE)]:
            # Of chained exceptions the last counts. Without any cue, only a short output can be the message itself.
            if rank == len(_CUES) - 1 and len(every_line) > 4:
                return ""
            return found[-1] if rank == 0 and "Traceback" in error else found[0]
    return ""


def known_error(error: str, signatures: list[str]) -> str:
    """The most exact of the signatures that the error holds."""
    lines = [f" {signature(line)} " for line in lines_of(error)]
    return max((known for known in signatures if any(f" {known} " in line for line in lines)), key=len, default="")


def _is_particular(line: str) -> bool:
    return not _GENERIC.issuperset(signature(line).split()) and not _CONTEXT.search(line)


def _keeping_names(line: str) -> str:
    """A package's name may look like a path, and shells differ in where they name a missing program."""
    line = re.sub(r"""(?<=['"`])(@[\w.-]+)/([\w.-]+)(?=['"`])""", r"\1.\2", line)
    line = re.sub(r"\b[A-Za-z]:(?=\\)", "", line)
    return re.sub(r"command not found: (\S+)", r"\1 command not found", line)
