"""What a session came to, and how each piece of it is written as one line of the note and read back.

A line's origin stands in a comment at its end, which Obsidian hides and search leaves out:

    - Keep prices in cents, as floats round. %% approved, plan 1e3f4ce9 | src/prices.py | src/cart.py %%
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from vault_sync.memory.format.literal import as_line, as_span, one_line

MOST_FILES = 8
FINDING_BYTES = 230  # 60 tokens, with room for the backslashes that keep it plain text
_ITEM_BYTES = 4000


class Speaker(StrEnum):
    """Who said something. The values are written into notes."""

    PERSON = "you"
    APPROVED = "approved"  # Claude wrote it, and the person approved it
    CLAUDE = "claude"


class Place(StrEnum):
    """Where in a session something was said. The values are written into notes."""

    PROMPT = "prompt"
    ANSWER = "answer"  # to a question or to options of Claude's
    PLAN = "plan"
    COMMIT = "commit"  # or a pull request
    DOCUMENT = "document"
    TASK = "task"
    REPLY = "reply"
    SUMMARY = "summary"  # a recap or a compaction's summary


class Purpose(StrEnum):
    """What a command is run for. The values are written into notes."""

    BUILD = "build"
    TEST = "test"
    CHECK = "check"  # linting, formatting and type checking
    RUN = "run"  # any other script or task of the project


@dataclass(frozen=True)
class Finding:
    """A decision or an open thread."""

    text: str  # one line of markdown
    source: str = ""  # the start of its transcript line's id; "" if it has none, as when the person typed it in
    speaker: Speaker = Speaker.CLAUDE
    place: Place = Place.REPLY
    files: tuple[str, ...] = ()  # that it concerns, relative to the repository
    is_ticked: bool = False


@dataclass(frozen=True)
class Gist:
    """What a writer makes of a session."""

    summary: str
    decisions: tuple[Finding, ...] = ()
    open_threads: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Commit:
    """A commit or a pull request."""

    subject: str
    reason: str = ""
    reference: str = ""  # the commit's hash or the pull request's address, where the session showed it
    source: str = ""
    files: tuple[str, ...] = ()
    is_pull_request: bool = False


@dataclass(frozen=True)
class Command:
    """A command that succeeded, as it is typed at the repository's root, without pipes and redirections."""

    purpose: Purpose
    text: str
    runs: int = 1


_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +(?:\[(.)\] +)?(.*)")
_ORIGIN = re.compile(rf" ?%% ({'|'.join(Speaker)}), ({'|'.join(Place)})(?: ([\w-]+))?((?: \| [^|%]+?)*) %%")
_COMMIT = re.compile(r"(?:`([0-9a-f]+)` |(Pull request)(?: (https://\S+))?: )?\*\*(.*?)\*\*(?: — (.*))?")
_COMMAND = re.compile(rf"({'|'.join(Purpose)}): `(.*)`(?: \((\d{{1,9}}) times\))?")


def source_of(id_: str) -> str:
    """Return enough of a line's or call's id to find it in the transcript."""
    safe = re.sub(r"[^\w-]", "", id_)
    return safe[:8] if re.match(r"[0-9a-f]{8}-", safe) else safe[:16]


def finding_line(finding: Finding, is_task: bool = False) -> str:
    """Return a finding as a list item, with a checkbox if `is_task`."""
    box = f"[{'x' if finding.is_ticked else ' '}] " if is_task else ""
    return f"- {box}{as_line(finding.text, _ITEM_BYTES)}{_origin(finding)}"


def commit_line(commit: Commit) -> str:
    """Return a commit as a list item."""
    if commit.is_pull_request:
        lead = f"Pull request {commit.reference}: " if commit.reference else "Pull request: "
    else:
        lead = f"`{commit.reference}` " if commit.reference else ""
    reason = f" — {commit.reason}" if commit.reason else ""
    text = f"{lead}**{commit.subject.replace('**', '')}**{reason}"
    return finding_line(Finding(text, commit.source, Speaker.CLAUDE, Place.COMMIT, commit.files))


def command_line(command: Command) -> str:
    """Return a command as a list item."""
    runs = f" ({command.runs} times)" if command.runs > 1 else ""
    return f"- {command.purpose}: {as_span(command.text)}{runs}"


def read_finding(line: str, default: Speaker = Speaker.CLAUDE) -> Finding | None:
    """Return the finding in a list item, or None for any other line. One with no origin is by `default`."""
    if not (item := _ITEM.fullmatch(line.rstrip())):
        return None
    origin = _ORIGIN.search(item[2])
    text = " ".join(re.sub(r"%%.*?(?:%%|$)", "", item[2]).split())
    is_ticked = (item[1] or " ") != " "
    if not text:
        return None
    if not origin:
        return Finding(text, speaker=default, is_ticked=is_ticked)
    return Finding(
        text, origin[3] or "", Speaker(origin[1]), Place(origin[2]), tuple(origin[4].split(" | ")[1:]), is_ticked
    )


def read_commit(line: str) -> Commit | None:
    """Return the commit in a list item, or None for any other line."""
    finding = read_finding(line)
    if not finding or not (match := _COMMIT.fullmatch(finding.text)):
        return None
    return Commit(match[4], match[5] or "", match[1] or match[3] or "", finding.source, finding.files, bool(match[2]))


def read_command(line: str) -> Command | None:
    """Return the command in a list item, or None for any other line."""
    finding = read_finding(line)
    match = _COMMAND.fullmatch(finding.text) if finding else None
    return Command(Purpose(match[1]), match[2], int(match[3] or 1)) if match else None


def _origin(finding: Finding) -> str:
    # A path that could end the comment, or act as a link, a tag or a template, is left out.
    safe = [file for file in finding.files if file == one_line(file) and not re.search(r"[|%<`]|\[\[|(?<!\S)#", file)]
    if not (finding.source or safe):
        return ""
    return f" %% {' | '.join([f'{finding.speaker}, {finding.place} {finding.source}'.strip(), *safe[:MOST_FILES]])} %%"
