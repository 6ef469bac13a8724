"""A rule's trigger, such as `Bash(npm install*)`: how it is written, and whether a tool call matches it."""

import os
import re
from fnmatch import fnmatchcase

from vault_hook import Json
from vault_hook.bash import KEYWORDS
from vault_hook.command import LINKS, Command, list_files
from vault_hook.options import split_operands_and_options, strip_global_options, takes_options_anywhere
from vault_hook.shell import Invocation, list_invocations, read_script
from vault_hook.shell_files import list_files_changed, list_files_read

SHELL_TOOLS = ("Bash", "PowerShell")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
FORM = "Bash(npm install*), Edit(*.lock) or Read(.env)"
_FAMILIES = {tool.lower(): family for family in (SHELL_TOOLS, EDIT_TOOLS, ("Read",)) for tool in family}
_NEXT_TOOL = r"(?=(?:[A-Z]\w*|mcp__\w+|bash|powershell|edit|write|read) ?\()"

Subject = Invocation | str  # what a pattern is tried on: a command, or a file's path
_MAX_CHAIN = 20  # how far back a pattern such as `curl * | sh` looks
# Their quoted arguments are messages or search terms, which may mention a command without running it.
_TAKING_MESSAGES = ("git", "gh", "glab", "jj", "hg")
_TAKING_TEXT = (*_TAKING_MESSAGES, "echo", "printf", "grep", "rg", "write-output", "write-host")
_HIDDEN = "\x1f"  # stands for characters that a pattern must not match


def split_triggers(text: str) -> list[str]:
    """Return each trigger in a text such as `Bash(npm i*), Bash(yarn*)`."""
    return [part.strip() for part in re.split(rf"(?<=\))(?:\s*[,;|]\s*|\s+)(?:or\s+|and\s+)?{_NEXT_TOOL}", text)]


def parse_trigger(trigger: str) -> tuple[tuple[str, ...], str] | None:
    """Return the tools that one trigger watches and its pattern, or None if it is not of the form `Tool(pattern)`."""
    clauses = _parse_clauses(trigger)
    if not clauses or clauses[0][0] not in _FAMILIES:
        return None
    tool, pattern = clauses[0]
    return tuple(dict.fromkeys((*_FAMILIES[tool], *SHELL_TOOLS))), pattern  # A command can act on a file too.


def find_trigger_problem(text: str) -> str:
    """Return why the first invalid trigger in a text can never match, or "" if all are valid."""
    for trigger in split_triggers(text):
        if reason := _find_clause_problem(_parse_clauses(trigger)):
            return f"the trigger {trigger!r} cannot fire: {reason}"
    return ""


def group_subjects_by_folder(tool: str, tool_input: Json, cwd: str) -> dict[str, list[Subject]]:
    """Return the commands or the paths of a tool call, by the folder in which each acts."""
    subjects: dict[str, list[Subject]] = {}
    if tool in SHELL_TOOLS:
        for invocation in list_invocations(str(tool_input.get("command", "")), cwd, is_powershell=tool == "PowerShell"):
            subjects.setdefault(invocation.folder, []).append(invocation)
    else:
        for path in (os.path.join(cwd, file) for file in list_files(tool_input)):
            for form in (os.path.normpath(path), os.path.realpath(path)):
                subjects.setdefault(os.path.dirname(form), []).append(form)
    return subjects


def matches_trigger(trigger: str, tool: str, subjects: list[Subject], root: str) -> bool:
    """Return whether any command or path of a call matches a trigger. `root` is their project's top folder."""
    return find_matching_subject(trigger, tool, subjects, root) is not None


def find_matching_subject(trigger: str, tool: str, subjects: list[Subject], root: str) -> Subject | None:
    """Return the first command or path that matches a trigger's pattern and none of its exceptions."""
    clauses = _parse_clauses(trigger)
    family = _FAMILIES.get(clauses[0][0], ()) if clauses else ()
    if not family or tool not in (*family, *SHELL_TOOLS):
        return None
    # What was not read may be the very thing that the rule forbids.
    if too_deep := [each for each in subjects if isinstance(each, Invocation) and each.is_too_deep]:
        return too_deep[0]
    if family is not SHELL_TOOLS:
        for subject in subjects:
            for path in _list_paths(subject, are_changed=family is EDIT_TOOLS):
                is_met, *are_excepted = (matches_path(pattern, path, root) for _, pattern in clauses)
                if is_met and not any(are_excepted):
                    return subject
        return None
    wanted, *exceptions = (_parse_pattern(pattern, name == "powershell") for name, pattern in clauses)
    for subject in subjects:
        if wanted and isinstance(subject, Invocation) and _matches_command(wanted, subject):
            callers = _list_with_callers(subject)
            if not any(_matches_command(each, caller) for each in exceptions if each for caller in callers):
                return subject
    return None


def _list_paths(subject: Subject, are_changed: bool) -> list[str]:
    """Return a file tool's path, or the files that a command changes or else reads."""
    if isinstance(subject, str):
        return [subject]
    return list_files_changed(subject) if are_changed else list_files_read(subject)


def _list_with_callers(invocation: Invocation | None) -> list[Invocation]:
    """Return an invocation, the command that starts it, the one that starts that, and so on."""
    return [invocation, *_list_with_callers(invocation.caller)] if invocation else []


def _parse_clauses(trigger: str) -> list[tuple[str, str]]:
    """Return the tool, in lower case, and the pattern of a trigger and of each `except` after it; [] if malformed."""
    clauses = []
    for clause in re.split(r"(?<=\)),? except ", trigger.strip()) if " except " in trigger else [trigger]:
        tool, _, rest = clause.strip().partition("(")
        if not rest.endswith(")") or not rest[:-1].strip():
            return []
        clauses.append((tool.strip().lower(), rest[:-1].strip()))
    return clauses


def _find_clause_problem(clauses: list[tuple[str, str]]) -> str:
    """Return why a trigger with these clauses can never match, or ""."""
    if not clauses:
        return f"it must be a tool and a shell-style pattern, such as {FORM}"
    if clauses[0] in clauses[1:]:
        return "its exception is the same as its pattern"
    for tool, pattern in clauses:
        if tool not in _FAMILIES:
            return f"rules watch only commands and files, as in {FORM}"
        if _FAMILIES[tool] is not _FAMILIES[clauses[0][0]]:
            return "an exception must name the same tool as the trigger"
        unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", pattern)
        if re.search(r"^\^|\\[sdwS][+*]|^\\b|\w\\b$|[\w*)]\$$|\(\?|(?<!\$)\([\w -]+\|[\w |-]+\)", unquoted):
            return "it is a regular expression, but a pattern knows only * for any text and ? for one character"
        if re.search(r"\*, |\{[\w.*-]+,[\w.*,-]+\}", unquoted):
            return "it lists alternatives. Write a trigger for each, as in Bash(npm *), Bash(yarn *)"
        is_command = _FAMILIES[tool] is SHELL_TOOLS
        if (
            reason := _find_command_problem(pattern, tool == "powershell")
            if is_command
            else _find_path_problem(pattern)
        ):
            return reason
    return ""


def _find_command_problem(pattern: str, is_powershell: bool) -> str:
    """Return why a command pattern can never match, or ""."""
    commands = _parse_pattern(pattern, is_powershell)
    if not commands:
        return "it must start with a program's name or with *, not with a keyword or a comment"
    if any(command.operator not in LINKS for command in commands[:-1]):
        return "a pattern is one command, or commands joined by |, && or ||. Write a trigger for each"
    if "".join(commands[0].words[:1]).startswith(("-", "command:")):
        return "it must start with a program's name or with *, as in Bash(git push --force*)"
    return ""


def _find_path_problem(pattern: str) -> str:
    """Return why a path pattern can never match, or ""."""
    if ".." in re.split(r"[/\\]", pattern) or pattern.startswith(("$", "!")):
        return "a path must be relative to the project without .., or start with / or ~"
    return ""


def _parse_pattern(pattern: str, is_powershell: bool) -> list[Command]:
    """Parse a pattern as a command line, so that quotes and spacing do not matter."""
    if pattern.partition(" ")[0] in KEYWORDS:  # The reader drops a keyword, so `while *` would match everything.
        return []
    # Claude Code's own permission rules may end in `:*`.
    commands = read_script(pattern[:-2] + "*" if pattern.endswith(":*") else pattern, is_powershell)
    return [command for command in commands if not command.is_substituted]


def _matches_command(pattern: list[Command], invocation: Invocation) -> bool:
    """Return whether a pattern's last command matches this one, and its others match commands joined before it."""
    *earlier, last = pattern
    if not _matches_one(last, invocation):
        return False
    candidate = invocation.previous
    for _ in range(_MAX_CHAIN):
        if not earlier or not candidate:
            break
        if _matches_one(earlier[-1], candidate):
            earlier.pop()
        candidate = candidate.previous
    return not earlier


def matches_path(pattern: str, path: str, root: str) -> bool:
    """Return whether a path matches. A relative pattern is looked for at any depth below `root`, and not above it."""
    pattern = os.path.expanduser(pattern).replace("\\", "/").removeprefix("./")
    path, root = path.replace("\\", "/"), root.replace("\\", "/")
    if os.name == "nt":
        pattern, path, root = pattern.lower(), path.lower(), root.lower()
    if pattern.endswith("/"):
        pattern += "*"
    if pattern.startswith("//") and not path.startswith("//"):  # Claude Code's way to write an absolute path
        pattern = pattern[1:]
    if not os.path.isabs(pattern):
        pattern, path = "*/" + pattern, path.removeprefix(root.rstrip("/"))
    return any(_matches_text(pattern.replace("**/", folders), path) for folders in ("", "*/"))


def _matches_one(pattern: Command, invocation: Invocation) -> bool:
    """Return whether one command of a pattern matches an invocation's operator, redirections and words."""
    command = invocation.command
    if pattern.operator not in ("", command.operator):
        return False
    for wanted in pattern.redirections:
        if not any(_matches_text(wanted, redirection) for redirection in command.redirections):
            return False
    wanted_words, spellings = pattern.words or ["*"], invocation.spellings
    if invocation.is_powershell:
        wanted_words, spellings = _lowercase_words(wanted_words), [_lowercase_words(words) for words in spellings]
    if any(_matches_in_order(wanted_words, words) for words in spellings):
        return True
    return any(_matches_in_any_order(wanted_words, words) for words in spellings[invocation.innermost :] if words)


def _matches_in_order(pattern: list[str], words: list[str]) -> bool:
    """Return whether the words, joined into one text, match the pattern. A last ` *` also matches nothing."""
    if words and words[0] in _TAKING_TEXT and not any(" " in word for word in pattern):
        # An option in a message never matches. Several words of it do if the pattern names the command: `git commit*`.
        head = " ".join(words[:2] if words[0] in _TAKING_MESSAGES else words[:1])
        space = " " if " ".join(pattern).startswith(head) else _HIDDEN
        words = [word.replace(" -", _HIDDEN).replace(" ", space) for word in words]
    text = " ".join(words)
    return _matches_text(" ".join(pattern), text) or (
        pattern[-1] == "*" and _matches_text(" ".join(pattern[:-1]), text)
    )


def _matches_in_any_order(pattern: list[str], words: list[str]) -> bool:
    """Return whether the words match, with options in any order: `git push --force*` and `git push x -f`."""
    if len(pattern) > 1 and not pattern[1].startswith("-"):
        pattern = strip_global_options(pattern)[0]  # for `npm i`, which is `npm install`
    if pattern[0] != words[0]:
        return False
    wanted_operands, wanted_options = split_operands_and_options(pattern)
    if "--" in pattern or not takes_options_anywhere(pattern):
        return _matches_in_order(pattern, words)
    operands, options = split_operands_and_options(words)
    if not pattern[-1].endswith("*") and len(options) != len(wanted_options):
        return False
    if pattern[-1].endswith("*") and not wanted_operands[-1].endswith("*"):
        wanted_operands.append("*")
    return _matches_in_order(wanted_operands, operands) and all(
        any(_matches_text(wanted, option) for option in options) for wanted in wanted_options
    )


def _matches_text(pattern: str, text: str) -> bool:
    """Return whether a text matches a glob pattern."""
    # Most texts differ in their first characters, and `fnmatchcase` would compile a regular expression to find that.
    if not text.startswith(pattern.partition("*")[0].partition("?")[0].partition("[")[0]):
        return False
    # Brackets are a set of characters, or plain text as in app/[id]/page.tsx.
    return fnmatchcase(text, pattern) or ("[" in pattern and fnmatchcase(text, pattern.replace("[", "[[]")))


def _lowercase_words(words: list[str]) -> list[str]:
    """Return the words in lower case, except short options: programs tell `-d` from `-D`."""
    return [word if re.fullmatch(r"-\w\*?", word) else word.lower() for word in words]
