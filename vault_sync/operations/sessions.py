"""Session notes: writing, listing, reading, forgetting and importing them."""

from dataclasses import dataclass
from enum import StrEnum

from vault_sync.operations.declaring import Command, Operation, argument
from vault_sync.operations.notes import NoteText
from vault_sync.operations.results import declare_text_only_field


@dataclass(frozen=True)
class Crystallized:
    path: str
    session: str
    hint: str = declare_text_only_field()


class CrystallizeSession(Operation[Crystallized]):
    name = "crystallize_session"
    description = (
        "Write this session's summary and a hand-off into its note. Its decisions and open threads become records."
    )

    summary: str = argument("What was asked and what came of it", most=20_000)
    decisions: tuple[str, ...] = argument("Each with its reason; added to earlier ones", (), most=100)
    open_threads: tuple[str, ...] | None = argument(
        "All that is unfinished; replaces this session's earlier ones", None, most=100
    )
    handoff: str = argument("What the next session should do first", "", most=20_000)
    title: str = argument("A few words", "")
    project: str = argument("By default the current one", "")
    session_id: str = argument("Only if an earlier reply gave one", "")

    def format_result(self, result: Crystallized) -> str:
        return f"Saved to {result.path}. {result.hint}".rstrip()


@dataclass(frozen=True)
class SessionEntry:
    """One past session."""

    session: str  # its id
    path: str
    title: str
    date: str
    project: str
    open_threads: tuple[str, ...]
    result: str = ""  # what came of it, in a line
    branch: str = ""

    def format_text(self) -> str:
        lines = (
            f"{self.date}  {self.session}  {self.project}: {self.title}",
            self.result,
            *(f"Open: {thread}" for thread in self.open_threads),
            self.path,
        )
        return "\n    ".join(filter(None, lines))


@dataclass(frozen=True)
class SessionList:
    sessions: tuple[SessionEntry, ...]
    hint: str = declare_text_only_field()


class ListSessions(Operation[SessionList]):
    name = "list_sessions"
    description = "List past sessions with their results, the latest first."
    command = Command("sessions", "list the session notes", "--project api --since 7d")
    read_only = True

    project: str = argument("Only this project; . is the current one", "")
    since: str = argument("From this day: 2026-05-17, or 7d", "")
    until: str = argument("To this day", "")
    file: str = argument("Only those that changed this path", "", most=1000)
    limit: int = argument("10 by default", 10, most=100_000)
    branch: str = argument("Only this branch; . is the current one", "")

    def format_result(self, result: SessionList) -> str:
        if not result.sessions:
            is_narrowed = self.project or self.since or self.until or self.file or self.branch
            return "There are no such session notes." if is_narrowed else "There are no session notes."
        return "\n".join([*(session.format_text() for session in result.sessions), result.hint]).rstrip()


@dataclass(frozen=True)
class SessionText:
    path: str
    text: str  # the whole note
    without_dialogue: str = declare_text_only_field()


class GetSessionNote(Operation[NoteText | SessionText]):
    name = "get_l4_node"
    description = "Read one session's note: summary, ending, commits, files and links."
    read_only = True

    session_id: str = argument("The id, its start, or the note's path")
    dialogue: bool = argument("With the dialogue", False)

    def format_result(self, result: NoteText | SessionText) -> str:
        return result.format_text() if isinstance(result, NoteText) else f"## {result.path}\n{result.without_dialogue}"


@dataclass(frozen=True)
class Forgotten:
    session: str
    removed: tuple[str, ...]
    in_git_history: bool
    staying: tuple[str, ...]  # notes that Claude wrote in it, entries that it shared, and the user's that link to it
    shared_in: tuple[str, ...] = declare_text_only_field()  # the projects whose team's file has records of it
    other_states: tuple[str, ...] = declare_text_only_field()  # state folders of other vaults that have it
    obstacle: str = declare_text_only_field()  # why git's history was not rewritten
    is_history_clean: bool = declare_text_only_field()
    remote: str = declare_text_only_field()


class Forget(Operation[Forgotten]):
    name = "forget"
    command = Command("forget", "remove a session's note for good", "7acd37a8", ("session",))

    session: str = argument("its id, the start of that, or its note's path")

    def format_result(self, result: Forgotten) -> str:
        removed = "; ".join(result.removed)
        lines = [
            f"Removed {removed}.\nIts facts and records went too, with any comments under them."
            if removed
            else "No note has that id: check it, if you expected one.",
            "No import or other machine will bring it back.",
        ]
        if result.staying:
            lines.append(f"These stay, and may tell of it: {'; '.join(result.staying)}.")
        for project in result.shared_in:
            lines.append(f"Records of it are in your team's file. `vault-sync share {project}` takes them out.")
        for folder in result.other_states:
            lines.append(
                f"Another vault's state has it too: {folder}. If that is this vault from before you moved it, delete "
                "the folder. Otherwise forget the session in that vault too."
            )
        if result.in_git_history:
            remote = f" and at {result.remote}" if result.remote else ""
            lines.append(
                f"Its committed versions stay in git history, here{remote}, because {result.obstacle}. To erase them, "
                "rewrite it with git filter-repo, push that by force, and restore other machines' vaults afresh."
            )
        elif result.is_history_clean:
            subject = "Apart from those files, it" if result.staying else "It"
            lines.append(f"{subject} is in none of git's commits now, so no backup will have it.")
        lines.append("The client's own transcript and memory files are outside the vault, and stay.")
        return "\n".join(lines)


class ImportResult(StrEnum):
    """What became of one file. The values are the keys of `import --json`."""

    CREATED = "created"
    UPDATED = "updated"
    MEMORY_FILE = "memory_files"
    UNCHANGED = "unchanged"
    TRIVIAL = "trivial"
    EXCLUDED = "excluded"
    FORGOTTEN = "forgotten"


@dataclass(frozen=True)
class Imported:
    result: ImportResult
    project: str = ""  # that the session or the memory file belongs to
    count: int = 1  # of the memory files whose copies changed


class ImportTranscript(Operation[Imported]):
    """One file a call, so that `import` can show its progress."""

    name = "import_transcript"

    file: str = argument("", most=10_000)
    session: str = argument("")
    cwd: str = argument("", "", most=10_000)


class ImportMemory(Operation[Imported]):
    """Update the copies of a folder of Claude Code's own memory, as a session there would. `file` is the folder."""

    name = "import_memory"

    file: str = argument("", most=10_000)
    cwd: str = argument("", "", most=10_000)


class Speaker(StrEnum):
    PERSON = "person"
    ASSISTANT = "assistant"
    ATTACHMENT = "attachment"  # a file's name and text, which came with the message before it


_ANY_LENGTH = 1_000_000_000  # The size of a request is the limit.


@dataclass(frozen=True)
class ChatMessage:
    speaker: Speaker = argument("")
    id: str = argument("", most=_ANY_LENGTH)
    time: str = argument("")
    text: str = argument("", most=_ANY_LENGTH)


@dataclass(frozen=True)
class Chat:
    """The live branch of one conversation of an export, not yet redacted."""

    client: str = argument("")
    id: str = argument("", most=_ANY_LENGTH)
    title: str = argument("", most=_ANY_LENGTH)
    started: str = argument("")
    updated: str = argument("")
    messages: tuple[ChatMessage, ...] = argument("", most=_ANY_LENGTH)


@dataclass(frozen=True)
class ImportedChats:
    results: tuple[ImportResult, ...]
    problems: tuple[str, ...]  # one for each chat whose note could not be written


class ImportChats(Operation[ImportedChats]):
    """A few chats a call, so that no process holds a whole export."""

    name = "import_chats"

    chats: tuple[Chat, ...] = argument("")
