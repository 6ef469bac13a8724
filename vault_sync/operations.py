"""The operations, declared once. The service checks calls against this; MCP and the CLI are built from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from vault_sync.errors import InputError

Json = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Literal["string", "integer", "boolean", "array"]
    help: str
    required: bool = False
    choices: tuple[str, ...] = ()
    least: int = 1
    most: int = 1000  # an integer's value, a string's characters, an array's items

    def schema(self) -> Json:
        schema: Json = {"type": self.kind, "description": self.help}
        if self.choices:
            schema["enum"] = list(self.choices)
        if self.kind == "array":
            schema["items"] = {"type": "string"}
        return schema


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    arguments: tuple[Argument, ...] = ()
    read_only: bool = False
    is_tool: bool = True  # False for those that only the CLI or the hooks call

    def schema(self) -> Json:
        return {
            "type": "object",
            "properties": {argument.name: argument.schema() for argument in self.arguments},
            "required": [argument.name for argument in self.arguments if argument.required],
        }


@dataclass(frozen=True)
class Outcome:
    """Every operation's result: `text` for Claude and for people, `data` for programs."""

    text: str
    data: Json


_PATH = Argument("path", "string", "Path in the vault, such as wiki/Topic.md", required=True)

RETRIEVE = Operation(
    "retrieve",
    "Search the user's memory vault (notes, decisions, project knowledge) by keywords and meaning. "
    "Returns the few passages that answer, verbatim, with path, heading, lines and date; or says that none does.",
    (
        Argument("query", "string", "A question, words or an identifier; always literal text", True, most=20_000),
        Argument("limit", "integer", "Return this many notes; by default, as few as answer", most=50),
        Argument("max_tokens", "integer", "Size of the whole reply; by default about 500", least=50, most=10_000),
        Argument("project", "string", "Only this project's notes"),
        Argument(
            "layer",
            "string",
            "Only L1 facts, L2 topic pages, L3 overviews, L4 sessions, or mistakes",
            choices=("L1", "L2", "L3", "L4", "mistakes"),
        ),
        Argument("tags", "array", "Only notes with all of these tags; a tag includes those nested under it", most=20),
        Argument("since", "string", "Only notes dated from this day: 2026-05-17, 2026-05, 2026, or 7d for a week ago"),
        Argument("until", "string", "Only notes dated up to this day, in the same forms"),
        Argument("include_archive", "boolean", "Also search the retired notes in archive/"),
    ),
    read_only=True,
)
READ_NOTE = Operation(
    "read_note",
    "Read a note of the vault, whole or in part, with its links and backlinks. A name or alias will do as the path.",
    (
        _PATH,
        Argument("section", "string", "Only this section: 'Heading' or 'Parent > Heading'"),
        Argument("lines", "string", "Only these lines: '12', '12-40' or '12-'"),
    ),
    read_only=True,
)
WRITE_NOTE = Operation(
    "write_note",
    "Create a markdown note in the vault, append to one, or replace one section. It is searchable at once. "
    "Creating never overwrites, and an edit leaves the rest of the note as it is.",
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
    "Show the state of the vault's index and model, with any fault and any note that could not be read.",
    read_only=True,
)
REINDEX = Operation(
    "reindex",
    "Scan the vault for changes now, and retry a failed model. Seldom needed: saves are indexed as they happen.",
    (Argument("full", "boolean", "Read every note again, changed or not"),),
)
SHUTDOWN_MODELS = Operation(
    "shutdown_models", "Unload the models to free their memory. They load again when they are next needed."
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


def check_arguments(operation: Operation, given: Mapping[str, object]) -> Json:
    """The arguments in their declared types, without those that were left empty."""
    declared = {argument.name: argument for argument in operation.arguments}
    if unknown := sorted(given.keys() - declared.keys()):
        raise InputError(f"{operation.name} has no argument {unknown[0]!r}. It takes: {', '.join(declared) or 'none'}.")
    checked = {}
    for name, argument in declared.items():
        value = given.get(name)
        if value is None and argument.required:
            raise InputError(f"{operation.name} needs the argument {name}: {argument.help}.")
        if value is not None and (value != "" or argument.required):
            checked[name] = _checked(argument, value)
    return checked


def _checked(argument: Argument, value: object) -> object:
    """Models often send a number, a flag or a list as text. Where the meaning is plain, that is accepted."""
    name = argument.name
    if argument.kind == "integer":
        digits = str(value).removesuffix(".0")
        if digits.isdecimal() and len(digits) < 10 and argument.least <= int(digits) <= argument.most:
            return int(digits)
        raise InputError(f"{name} must be a whole number from {argument.least} to {argument.most}.")
    if argument.kind == "boolean":
        if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        raise InputError(f"{name} must be true or false.")
    if argument.kind == "array":
        items = value if isinstance(value, list) else [value]
        words = [word for item in items for word in _text(name, item, 1000).replace(",", " ").split()]
        if len(words) > argument.most:
            raise InputError(f"{name} may have at most {argument.most} items.")
        return words
    text = _text(name, value, argument.most)
    if not argument.choices:
        return text
    for choice in argument.choices:
        if choice.lower() == text.strip().lower():
            return choice
    raise InputError(f"{name} must be one of: {', '.join(argument.choices)}.")


def _text(name: str, value: object, most: int) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{name} must be text.")
    text = str(value)
    if len(text) > most:
        raise InputError(f"{name} has {len(text):,} characters, and the limit is {most:,}. Send less.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{name} is not valid Unicode. Send it as UTF-8.") from None
    return text
