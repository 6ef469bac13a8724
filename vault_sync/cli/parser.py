"""The commands and their options."""

import argparse
from typing import NoReturn

from vault_sync import __version__, operations
from vault_sync.operations import Operation

_MEMORY_COMMANDS: tuple[tuple[str, Operation, str, str, *tuple[str, ...]], ...] = (
    ("sessions", operations.LIST_SESSIONS, "list the session notes", "--project api --since 7d"),
    ("forget", operations.FORGET, "remove a session's note for good", "7acd37a8", "session"),
    ("fact", operations.RECORD_FACT, "record a preference or a fact", '"package manager" pnpm', "key", "value"),
    ("mistakes", operations.MISTAKES, "list the notebook of mistakes", "--status rule"),
    ("reflect", operations.REVIEW, "print the material for a review", "--days 30"),
    (
        "curate",
        operations.CURATE,
        "carry out a review",
        'promote "Used npm" --trigger "Bash(npm *)"',
        "action",
        "paths",
    ),
    ("stats", operations.STATS, "show what the memory has done for you", "--weeks 12"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        hint = " Text that starts with a dash goes after `--`." if self.prog.endswith(("search", "write")) else ""
        self.exit(2, f"{self.prog}: {message}.{hint} See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    """Each command's `run` is "module:function" in this package, so that only the chosen one is imported."""
    root = _Parser(
        prog="vault-sync",
        description="A local, lasting memory for Claude, kept in a markdown vault.",
        epilog="Start with: vault-sync init ~/Notes",
        allow_abbrev=False,
    )
    root.add_argument("--version", action="version", version=f"vault-sync {__version__}")
    _add_common(root, reports=True)
    root.set_defaults(vault=None, json=False, run=None)
    commands = root.add_subparsers(title="commands", metavar="COMMAND")

    def add(
        group: "argparse._SubParsersAction[_Parser]",
        name: str,
        run: str,
        about: str,
        example: str,
        reports: bool = True,
    ) -> _Parser:
        parser = group.add_parser(
            name, help=about, description=about, epilog=f"example: vault-sync {example}", allow_abbrev=False
        )
        parser.set_defaults(run=run)
        _add_common(parser, reports)
        return parser

    init = add(commands, "init", "init:init", "create a vault, or adopt a folder of notes", "init ~/Notes")
    init.add_argument("path", nargs="?", metavar="PATH", help="by default the current vault, or else ~/Vault")
    init.add_argument("--model", metavar="NAME", help="see `vault-sync models list`; by default the best that fits")

    init.add_argument(
        "--folder", metavar="NAME", help="keep sessions, projects and mistakes under this folder of the vault"
    )

    index = add(commands, "index", "index:index", "return when the index is current", "index --keywords-only")
    _add_operation(index, operations.REINDEX)
    index.add_argument("--keywords-only", action="store_true", help="do not wait for the vectors")

    search = add(commands, "search", "calls:call", "find passages", 'search "why did we drop Redis?" --project api')
    _add_operation(search, operations.RETRIEVE, "query")
    read = add(commands, "read", "calls:call", "show a note with its links", "read wiki/Redis.md --section Setup")
    _add_operation(read, operations.READ_NOTE, "path")
    example = 'write wiki/Redis.md "Port 6380." --mode append'
    write = add(commands, "write", "calls:write", "create or edit a note; CONTENT - reads standard input", example)
    _add_operation(write, operations.WRITE_NOTE, "path", "content")
    status = add(commands, "status", "calls:call", "show the state of the index and the model", "status --json")
    _add_operation(status, operations.INDEX_STATUS)

    example = "backup --remote git@HOST:me/vault.git"
    backup = add(commands, "backup", "backup:backup", "commit, merge and push now, or set that up", example)
    backup.add_argument("--remote", metavar="URL", help="back up to this git remote from now on")
    backup.add_argument("--on", action="store_true", help="make commits, also in a repository of your own")
    backup.add_argument("--off", action="store_true", help="stop committing and pushing")
    _add_operation(backup, operations.BACKUP)
    example = "restore git@HOST:me/vault.git ~/Notes"
    restore = add(commands, "restore", "backup:restore", "make a vault from a backup, and keep it in sync", example)
    restore.add_argument("url", metavar="URL")
    restore.add_argument("path", metavar="PATH", help="a new or empty folder")
    restore.add_argument("--model", metavar="NAME", help="as for init")
    history = add(commands, "history", "calls:call", "show or bring back a note's versions", "history wiki/Redis.md")
    _add_operation(history, operations.HISTORY, "note")
    _add_operation(add(commands, "undo", "calls:call", "revert Claude's last change", "undo"), operations.UNDO)

    for name, about in (("install", "connect a client of Claude"), ("uninstall", "disconnect it again")):
        client = add(commands, name, f"install:{name}", about, f"{name} claude-code")
        client.add_argument("client", choices=("claude-code", "desktop", "cowork"))
        client.add_argument("--output", metavar="FOLDER", help="for cowork: where the bundle is")
        if name == "install":
            client.add_argument("--allow-reads", action="store_true", help="for claude-code: never ask before a read")
    past = add(commands, "import", "past:import_past", "make notes of past Claude Code sessions", "import")
    past.add_argument("folder", nargs="?", metavar="FOLDER", help="a folder per project; by default Claude Code's own")
    for name, operation, about, example, *positional in _MEMORY_COMMANDS:
        _add_operation(add(commands, name, "calls:call", about, f"{name} {example}"), operation, *positional)

    example = "eval ~/my-set --model built-in --model multilingual"
    score = add(commands, "eval", "evaluate:evaluate", "score retrieval on a question set", example)
    score.add_argument("set", metavar="SET", help="a folder with vault/ and questions.jsonl, or a questions file")
    score.add_argument("--model", action="append", metavar="NAME", help="repeat it to compare; by default the vault's")
    score.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")

    doctor = add(
        commands, "doctor", "doctor:doctor", "try each part, and give the remedy for each fault", "doctor --fix"
    )
    doctor.add_argument("--fix", action="store_true", help="mend what is safe to mend")

    log = add(commands, "log", "log:log", "show the journal of changes (L0)", "log --follow")
    log.add_argument("-n", "--limit", type=int, default=20, metavar="N", help="the last N events; 20 by default")
    log.add_argument("-f", "--follow", action="store_true", help="go on showing events as they happen")
    log.add_argument("--kind", default="", help="only kinds that start with this, such as note or note.moved")

    watch = add(commands, "watch", "service:watch", "run the service in the foreground", "watch")
    watch.add_argument("--quiet", action="store_true", help="do not print events")
    service = add(commands, "service", "", "run the service in the background, or at log-in", "service start")
    actions = service.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, about in (
        ("start", "start the service in the background"),
        ("stop", "stop the service and its model"),
        ("install", "start the service now and at every log-in"),
        ("uninstall", "no longer start the service at log-in"),
    ):
        add(actions, name, f"service:{name}", about, f"service {name}")

    models = add(
        commands, "models", "models:list_models", "choose the embedding and chat models", "models use multilingual"
    )
    actions = models.add_subparsers(title="actions", metavar="ACTION")
    add(actions, "list", "models:list_models", "show the presets and the model in use", "models list")
    use = add(actions, "use", "models:use", "fetch and test a model, then embed with it", "models use multilingual")
    use.add_argument("name", metavar="NAME", help="a preset, llama:OWNER/NAME, llama:FILE.gguf, a URL, or none")
    use.add_argument("--chat", action="store_true", help="as the chat model, which summarises sessions")
    add(actions, "stop", "models:stop", "unload the model to free its memory", "models stop")

    example = "config qdrant_url http://127.0.0.1:6333"
    config = add(commands, "config", "config:config", "show or change this vault's settings", example)
    config.add_argument("key", nargs="?", metavar="KEY", help="by default, show all")
    config.add_argument("value", nargs="?", metavar="VALUE", help="by default, show the value")
    config.add_argument("--unset", action="store_true", help="go back to the default")

    add(commands, "mcp", "mcp:serve", "run the MCP server on standard input and output", "mcp", reports=False)
    return root


def _add_common(parser: argparse.ArgumentParser, reports: bool) -> None:
    # Suppressed defaults, so that an option given before the command is not reset by the command's parser.
    parser.add_argument("--vault", metavar="PATH", default=argparse.SUPPRESS, help="by default the last initialised")
    if reports:
        parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def _add_operation(parser: argparse.ArgumentParser, operation: Operation, *positional: str) -> None:
    parser.set_defaults(operation=operation)
    for argument in operation.arguments:
        flag = "--" + argument.name.replace("_", "-")
        if not argument.help:
            parser.set_defaults(**{argument.name: None})  # It is the program's, not the user's.
        elif argument.name in positional:
            words = "+" if argument.name in ("query", "paths") else None if argument.required else "?"
            parser.add_argument(argument.name, nargs=words, metavar=argument.name.upper(), help=argument.help)
        elif argument.kind == "boolean":
            parser.add_argument(flag, action="store_true", help=argument.help)
        else:
            parser.add_argument(flag, action="append" if argument.kind == "array" else "store", help=argument.help)
