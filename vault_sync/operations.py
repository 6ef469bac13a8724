"""The operations, declared once. The service checks calls against this; MCP and the CLI are built from it."""

from vault_sync.arguments import Argument, Json, Operation, Outcome, check_arguments

__all__ = ["Json", "Operation", "Outcome", "check_arguments"]

CWD = "_cwd"  # Beside the declared arguments, a client may say which folder it works in.

_PATH = Argument("path", "string", "Path in the vault, such as wiki/Topic.md", required=True)

RETRIEVE = Operation(
    "retrieve",
    "Search the user's memory vault (notes, past sessions, decisions) by keywords and meaning. "
    "Returns the few passages that answer, verbatim, with their paths; or says that none does.",
    (
        Argument("query", "string", "A question, words or an identifier; always literal text", True, most=20_000),
        Argument("limit", "integer", "Return this many notes; by default, as few as answer", most=50),
        Argument("max_tokens", "integer", "Size of the whole reply; by default about 500", least=50, most=10_000),
        Argument("project", "string", "Only this project's notes; . is the current one"),
        Argument(
            "layer",
            "string",
            "Only L1 facts, L2 topic pages, L3 overviews, L4 sessions, or mistakes",
            choices=("L1", "L2", "L3", "L4", "mistakes"),
        ),
        Argument("tags", "array", "Only notes with all of these tags", most=20),
        Argument("since", "string", "Only from this day: 2026-05-17, 2026-05, 2026, or 7d"),
        Argument("until", "string", "Only up to this day"),
        Argument("include_archive", "boolean", "Also search the archive and superseded notes"),
    ),
    read_only=True,
)
READ_NOTE = Operation(
    "read_note",
    "Read a note, whole or in part, with its links. A name or alias will do as the path.",
    (
        _PATH,
        Argument("section", "string", "Only this section: 'Heading' or 'Parent > Heading'"),
        Argument("lines", "string", "Only these lines: '12', '12-40' or '12-'"),
    ),
    read_only=True,
)
WRITE_NOTE = Operation(
    "write_note",
    "Create a markdown note in the vault, append to one, or replace one section. Creating never overwrites.",
    (
        _PATH,
        Argument("content", "string", "Markdown; for a section, the text under its heading", True, most=2_000_000),
        Argument(
            "mode",
            "string",
            "create (the default); append, to the note or to `section`; replace_section, subsections included",
            choices=("create", "append", "replace_section"),
        ),
        Argument("section", "string", "'Heading' or 'Parent > Heading'"),
        Argument("version", "string", "From read_note; the edit is refused if the note has changed since"),
    ),
)
INDEX_STATUS = Operation(
    "index_status",
    "Show the state of the index, the model and the backup, with any fault.",
    read_only=True,
)
REINDEX = Operation(
    "reindex",
    "Scan the vault now, and retry a failed model. Seldom needed.",
    (Argument("full", "boolean", "Read every note again, changed or not"),),
)
SHUTDOWN_MODELS = Operation("shutdown_models", "Unload the models to free their memory, until next needed.")

_PROJECT = Argument("project", "string", "Its name, or . for the current one; by default global")
_ONLY_PROJECT = Argument("project", "string", "Only this project; . is the current one")

CRYSTALLIZE_SESSION = Operation(
    "crystallize_session",
    "Write this session's summary into its note, for later sessions. Call it when a piece of work ends or something "
    "important is decided.",
    (
        Argument("summary", "string", "What was asked and what came of it", True, most=20_000),
        Argument("decisions", "lines", "Each with its reason; added to earlier ones", most=100),
        Argument("open_threads", "lines", "All that is unfinished; replaces earlier ones", most=100),
        Argument("handoff", "string", "What the next session should do first", most=20_000),
        Argument("title", "string", "A few words"),
        Argument("project", "string", "By default the current one"),
        Argument("session_id", "string", "Only if an earlier reply gave one"),
    ),
)
LIST_SESSIONS = Operation(
    "list_sessions",
    "List the notes of past sessions, the latest first.",
    (
        _ONLY_PROJECT,
        Argument("since", "string", "From this day: 2026-05-17, or 7d"),
        Argument("limit", "integer", "10 by default", most=100_000),
    ),
    read_only=True,
)
GET_L4_NODE = Operation(
    "get_l4_node",
    "Read one session's note: summary, decisions, open threads, files and links.",
    (
        Argument("session_id", "string", "The id, its start, or the note's path", True),
        Argument("dialogue", "boolean", "With the dialogue"),
    ),
    read_only=True,
)
RECORD_FACT = Operation(
    "record_fact",
    "Keep a preference of the user or a fact of a project, for every later briefing. A new value for a key "
    "supersedes the old.",
    (
        Argument("key", "string", "Such as: package manager", True),
        Argument("value", "string", "One line; empty withdraws the fact", True),
        _PROJECT,
    ),
)
RECORD_MISTAKE = Operation(
    "record_mistake",
    "Keep a mistake and its fix, so that it is caught next time. A known one gains an occurrence.",
    (
        Argument("title", "string", "A few words", True),
        Argument("problem", "string", "What went wrong", True, most=20_000),
        Argument("fix", "string", "What to do instead", True, most=20_000),
        _PROJECT,
        Argument("trigger", "string", "The call to watch for: Bash(npm install*), Edit(*.lock)"),
        Argument("rule", "string", "The lesson in one line"),
        Argument("error", "string", "The error's own text; the fix is offered when it recurs", most=100_000),
        Argument("files", "lines", "Source files that it depends on", most=30),
        Argument("same_as", "string", "The entry that this repeats, if known"),
    ),
)
MISTAKES = Operation(
    "mistakes",
    "List the notebook of mistakes and hard rules, with counts.",
    (_ONLY_PROJECT, Argument("status", "string", "Only these", choices=("candidate", "active", "rule", "closed"))),
    read_only=True,
)
REVIEW = Operation(
    "review",
    "Get the material for a review of the vault, or the changes made since to what Claude wrote.",
    (
        Argument("what", "string", "vault (the default) or rework", choices=("vault", "rework")),
        Argument("days", "integer", "7 by default", most=10_000),
    ),
    read_only=True,
)
CURATE = Operation(
    "curate",
    "Carry out a review. Mistakes: confirm, promote (to a hard rule; ask the user first), close, merge. Any notes: "
    "mark current or outdated, supersede, archive. For merge and supersede, the first path stays.",
    (
        Argument(
            "action",
            "string",
            "What to do",
            True,
            ("confirm", "promote", "close", "merge", "current", "outdated", "supersede", "archive"),
        ),
        Argument("paths", "lines", "The notes", True, most=200),
        Argument("trigger", "string", "For promote: the call to stop"),
        Argument("deny", "boolean", "For promote: refuse the call without asking"),
        Argument("confirmed", "boolean", "For archive: the user has agreed"),
    ),
)

FORGET = Operation(
    "forget",
    "Remove a session's note for good.",
    (Argument("session", "string", "its id, the start of that, or its note's path", True),),
    is_tool=False,
)
STATS = Operation(
    "stats",
    "Show what the memory has done.",
    (Argument("weeks", "integer", "this many weeks; 8 by default", most=520),),
    is_tool=False,
)
EXAMINE = Operation("examine", "", (Argument("fix", "boolean", ""),), is_tool=False)
_FILE, _CWD = Argument("file", "string", "", True, most=10_000), Argument("cwd", "string", "", most=10_000)
IMPORT_TRANSCRIPT = Operation(
    "import_transcript", "", (_FILE, Argument("session", "string", "", True), _CWD), is_tool=False
)
IMPORT_MEMORY = Operation("import_memory", "", (_FILE, _CWD), is_tool=False)
HOOK_EVENT = Operation(
    "hook_event",
    "",
    (*(Argument(name, "string", "", most=20_000) for name in ("event", "session", "project", "prompt")), _CWD),
    is_tool=False,
)
BACKUP = Operation(
    "backup",
    "Commit, merge and push.",
    (
        Argument("allow", "string", "the path of a held file whose likely secrets may be uploaded"),
        Argument("confirm_deletions", "boolean", "commit a mass deletion that is held"),
        Argument("undelete", "boolean", "bring back the files of a mass deletion that is held"),
        Argument("ticket", "integer", "", most=999_999_999),
    ),
    is_tool=False,
)
HISTORY = Operation(
    "history",
    "Show or bring back a note's versions.",
    (
        Argument("note", "string", "a path or a name, also of a deleted note; without one, list the deleted"),
        Argument("limit", "integer", "this many versions; 10 by default", most=10_000),
        Argument("show", "string", "print this version whole"),
        Argument("restore", "string", "bring this version back, by a new commit"),
    ),
    is_tool=False,
)
UNDO = Operation("undo", "Revert Claude's last change.", is_tool=False)

OPERATIONS = {value.name: value for value in list(globals().values()) if isinstance(value, Operation)}
