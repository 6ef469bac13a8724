"""Whether a trigger's pattern matches a command or a path."""

import os
import re
from fnmatch import fnmatchcase

from vault_hook.bash import KEYWORDS
from vault_hook.command import Command
from vault_hook.options import operands_and_options, takes_options_anywhere, without_global_options
from vault_hook.shell import Invocation, read_script

_MAX_CHAIN = 20  # how far back a pattern such as `curl * | sh` looks
# Their quoted arguments are messages or search terms, which may mention a command without running it.
_TAKING_MESSAGES = ("git", "gh", "glab", "jj", "hg")
_TAKING_TEXT = (*_TAKING_MESSAGES, "echo", "printf", "grep", "rg", "write-output", "write-host")
_HIDDEN = "\x1f"  # stands for characters that a pattern must not match


def read_pattern(pattern: str, is_powershell: bool) -> list[Command]:
    """Read a pattern as a command line, so that quotes and spacing do not matter."""
    if pattern.partition(" ")[0] in KEYWORDS:  # The reader drops a keyword, so `while *` would match everything.
        return []
    # Claude Code's own permission rules may end in `:*`.
    commands = read_script(pattern[:-2] + "*" if pattern.endswith(":*") else pattern, is_powershell)
    return [command for command in commands if not command.is_substituted]


def matches_command(pattern: list[Command], invocation: Invocation) -> bool:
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
    command = invocation.command
    if pattern.operator not in ("", command.operator):
        return False
    for wanted in pattern.redirections:
        if not any(_matches_text(wanted, redirection) for redirection in command.redirections):
            return False
    wanted_words, spellings = pattern.words or ["*"], invocation.spellings
    if invocation.is_powershell:
        wanted_words, spellings = _lowercase(wanted_words), [_lowercase(words) for words in spellings]
    if any(_matches_in_order(wanted_words, words) for words in spellings):
        return True
    return any(_matches_in_any_order(wanted_words, words) for words in spellings[invocation.innermost :] if words)


def _matches_in_order(pattern: list[str], words: list[str]) -> bool:
    """Compare the words as one text. A last ` *` also matches no argument at all."""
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
    """Compare the options as a set, so that `git push --force*` also matches `git push origin -f`."""
    if pattern[0] != words[0]:
        return False
    if len(pattern) > 1 and not pattern[1].startswith("-"):
        pattern = without_global_options(pattern)[0]  # for `npm i`, which is `npm install`
    wanted_operands, wanted_options = operands_and_options(pattern)
    if "--" in pattern or not takes_options_anywhere(pattern):
        return _matches_in_order(pattern, words)
    operands, options = operands_and_options(words)
    if not pattern[-1].endswith("*") and len(options) != len(wanted_options):
        return False
    if pattern[-1].endswith("*") and not wanted_operands[-1].endswith("*"):
        wanted_operands.append("*")
    return _matches_in_order(wanted_operands, operands) and all(
        any(_matches_text(wanted, option) for option in options) for wanted in wanted_options
    )


def _matches_text(pattern: str, text: str) -> bool:
    # Most texts differ in their first characters, and `fnmatchcase` would compile a regular expression to find that.
    if not text.startswith(pattern.partition("*")[0].partition("?")[0].partition("[")[0]):
        return False
    # Brackets are a set of characters, or plain text as in app/[id]/page.tsx.
    return fnmatchcase(text, pattern) or ("[" in pattern and fnmatchcase(text, pattern.replace("[", "[[]")))


def _lowercase(words: list[str]) -> list[str]:
    """PowerShell ignores letter case, but the programs that it starts tell `-d` from `-D`."""
    return [word if re.fullmatch(r"-\w\*?", word) else word.lower() for word in words]
