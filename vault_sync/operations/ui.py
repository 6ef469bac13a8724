"""What the local page shows and does, beyond the operations that it shares with the commands. Pages count from 1."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from vault_sync.operations.backup import Undone
from vault_sync.operations.declaring import Operation, argument
from vault_sync.operations.mistakes import ReviewItem
from vault_sync.operations.notes import NoteText
from vault_sync.operations.records import Record
from vault_sync.tokens import truncate_with_ellipsis

TASK_KEY_PREFIX = "task-"  # of a briefing's line that is an unfinished task
_MOST = 999_999_999


def quote_start(text: str) -> str:
    """Return the start of a text, on one line and in quotation marks."""
    return f"“{truncate_with_ellipsis(' '.join(text.split()).rstrip('.'), 120)}”"


def replace_with_quotes(message: str, texts: Mapping[str, str]) -> str:
    """Return a message with the start of a text in place of each id or path that is a key of `texts`."""
    names = "|".join(re.escape(name) for name in texts if name in message)
    if not names:
        return message
    return re.sub(rf"(?<= )(?:{names})(?=[.,]?(?: |$))", lambda name: quote_start(texts[name[0]]), message)


@dataclass(frozen=True)
class ShownLine:
    """A derived line, as it stands on a project's page."""

    key: str
    text: str  # one line of markdown
    source: str  # the path of the note that it comes from, if it links to one
    label: str  # of that link
    is_reworded: bool


@dataclass(frozen=True)
class ShownRule:
    """A hard rule."""

    path: str
    version: str  # changes whenever its note does
    text: str  # as Claude is told it
    project: str  # "" if it holds in all projects
    triggers: tuple[str, ...]
    denies: bool


@dataclass(frozen=True)
class ShownProject:
    name: str
    path: str
    sessions: int
    last_session: str  # a date, or ""
    is_paused: bool
    counts: dict[str, int]  # of its own standing records, by kind
    new: tuple[Record, ...]  # those that a model has lately made, the newest first
    records: tuple[Record, ...]  # one page of the others, by kind; only if this project alone was asked for
    record_pages: int
    wordings: dict[str, str]  # by id, the markdown in which each of its lessons is edited
    hard_rules: tuple[ShownRule, ...]  # with those for all projects
    prose: tuple[str, ...]  # the user's other text on its page
    commands: tuple[ShownLine, ...]
    recent: tuple[ShownLine, ...]


@dataclass(frozen=True)
class ShownProjects:
    projects: tuple[ShownProject, ...]  # the latest worked on first
    pages: int


class ShowProjects(Operation[ShownProjects]):
    name = "show_projects"
    read_only = True

    project: str = argument("", "")  # only this one
    page: int = argument("", 1, most=_MOST)


@dataclass(frozen=True)
class Changed:
    path: str


class ChangeLine(Operation[Changed]):
    """Reword a derived line or, without `words`, strike it. It is refused unless its text is still `seen`."""

    name = "change_line"

    project: str = argument("")
    key: str = argument("")
    seen: str = argument("", most=100_000)
    words: str | None = argument("", None)


class TickTask(Operation[Changed]):
    """Tick off an unfinished task in a session's note. `key` is that of its line in the briefing."""

    name = "tick_task"

    path: str = argument("")
    key: str = argument("")


@dataclass(frozen=True)
class TimelineEntry:
    session: str
    path: str  # of its note; "" if it has none yet, or was too slight for one
    title: str
    date: str
    project: str
    summary: str  # the start of it, as markdown. Without a note, a few words on its state
    version: str  # changes whenever its note does


@dataclass(frozen=True)
class Timeline:
    sessions: tuple[TimelineEntry, ...]  # the latest first
    pages: int


class ShowTimeline(Operation[Timeline]):
    name = "show_timeline"
    read_only = True

    project: str = argument("", "")
    session: str = argument("", "")  # only this one
    page: int = argument("", 1, most=_MOST)


@dataclass(frozen=True)
class InboxItem:
    """An item of the review. The fields after `is_entry` are those of its note, if that is a notebook entry."""

    review: ReviewItem
    version: str  # changes whenever one of its notes does
    is_entry: bool  # whether it is about one notebook entry, which can be reworded or made a hard rule
    name: str  # its rule or title, in one line
    lesson: str = ""  # what Claude is told once it is confirmed, or a hard rule
    wording: str = ""  # the markdown in which that is edited
    triggers: tuple[str, ...] = ()
    denies: bool = False
    project: str = ""


@dataclass(frozen=True)
class DiffLine:
    sign: str  # "+", "-" or " "
    parts: tuple[str, ...]  # its text in pieces. The second, the fourth and so on are changed words.


@dataclass(frozen=True)
class Diff:
    lines: tuple[DiffLine, ...] = ()
    is_cut: bool = False


@dataclass(frozen=True)
class Conflict:
    copy: str
    original: str
    diff: Diff  # from the original to the copy; empty if they cannot be shown


@dataclass(frozen=True)
class Inbox:
    items: tuple[InboxItem, ...]
    total: int
    pages: int
    conflicts: tuple[Conflict, ...]  # on the first page


class ShowInbox(Operation[Inbox]):
    name = "show_inbox"
    read_only = True

    item: str = argument("", "")  # only the one with this id
    conflict: str = argument("", "")  # the copy whose diff is given whole
    page: int = argument("", 1, most=_MOST)


class Answer(StrEnum):
    ACCEPT = "accept"
    MAKE_RULE = "rule"
    REWORD = "reword"
    DISMISS = "dismiss"


class AnswerItem(Operation[InboxItem]):
    """Act on an item of the inbox as the user, and return it as it was. It is refused unless it has that version."""

    name = "answer_item"

    item: str = argument("")
    version: str = argument("")
    answer: Answer = argument("")
    words: str = argument("", "", most=100_000)  # the new wording, or all the triggers of a hard rule
    deny: bool = argument("", False)


@dataclass(frozen=True)
class FileDiff:
    path: str
    remark: str  # such as "new" or "moved"; "" for an edit
    diff: Diff


@dataclass(frozen=True)
class ShownChange:
    id: int
    time: str
    author: str  # as the change log has it
    title: str
    files: tuple[FileDiff, ...]
    files_left_out: int


@dataclass(frozen=True)
class Changes:
    changes: tuple[ShownChange, ...]  # the latest first
    pages: int


class ShowChanges(Operation[Changes]):
    """The changes that can be undone: Claude's, and those that the user asked for."""

    name = "show_changes"
    read_only = True

    page: int = argument("", 1, most=_MOST)
    change: int = argument("", 0, most=_MOST)  # only this one, and whole


@dataclass(frozen=True)
class ChangeId:
    id: int  # 0 if there is none


class FindLastChange(Operation[ChangeId]):
    """The user's latest change."""

    name = "find_last_change"
    read_only = True


class ShowNote(Operation[NoteText]):
    """A whole note, by its path or by a link in the note `source`."""

    name = "show_note"
    read_only = True

    path: str = argument("")
    source: str = argument("", "")


class UndoChange(Operation[Undone]):
    name = "undo_change"

    change: int = argument("", most=_MOST)


@dataclass(frozen=True)
class Week:
    start: str  # its Monday
    tokens: int  # that were added to sessions
    cures: int  # that were offered, and worked


@dataclass(frozen=True)
class Weeks:
    weeks: tuple[Week, ...]  # the earliest first


class ShowWeeks(Operation[Weeks]):
    name = "show_weeks"
    read_only = True


@dataclass(frozen=True)
class ProjectNames:
    names: tuple[str, ...]


class ShowProjectNames(Operation[ProjectNames]):
    """The projects that a search can be limited to."""

    name = "show_project_names"
    read_only = True
