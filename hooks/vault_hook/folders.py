"""Follows the changes of directory in a command line, to tell in which project each command acts."""

import os
import re

from vault_hook.command import Command

_CHANGING = ("cd", "chdir", "set-location", "sl")
_PUSHING = ("pushd", "push-location")
_POPPING = ("popd", "pop-location")


class WorkingFolder:
    """The directory of one shell. A subshell gets a copy, so that its `cd` ends with it."""

    def __init__(self, path: str) -> None:
        self.path = self.previous = path
        self.pushed: tuple[str, ...] = ()
        self.created: set[str] = set()  # by a `mkdir` in this line, so not on the disk yet

    def copy(self) -> "WorkingFolder":
        other = WorkingFolder(self.path)
        other.previous, other.pushed, other.created = self.previous, self.pushed, self.created
        return other

    def follow(self, words: list[str], command: Command) -> None:
        """Change the directory as the command would. Any other command than `cd` and its like changes nothing."""
        program = words[0]
        operands = [word for word in words[1:] if word == "-" or not (word.startswith("-") or word == "/d")]
        if program == "mkdir":
            self.created.update(resolved(operand, self.path) for operand in operands)
        elif command.operator in ("|", "&"):  # It runs in a subshell of its own.
            return
        elif program in _POPPING and self.pushed:
            self.previous, self.path, self.pushed = self.path, self.pushed[-1], self.pushed[:-1]
        elif program in _CHANGING or (program in _PUSHING and operands):
            target = self.previous if operands == ["-"] else resolved(operands[0] if operands else "~", self.path)
            # What follows `cd x &&` runs in x or not at all, but after `cd x;` it runs here if x is missing.
            if command.operator or target in self.created or os.path.isdir(target):
                self.pushed = (*self.pushed[-100:], self.path) if program in _PUSHING else self.pushed
                self.previous, self.path = self.path, target


def resolved(word: str, cwd: str) -> str:
    """Return the absolute path that a word names, or `cwd` if only running the line could tell."""
    if not word or "\0" in word:
        return cwd
    path = re.sub(r"(?i)^(?:\$PWD\b|\$\{PWD\}|\$\(pwd\))", ".", word.replace("\\", "/"))
    path = re.sub(r"(?i)^(?:\$(?:env:)?HOME\b|\$\{HOME\}|\$env:USERPROFILE\b)", "~", path)
    path = os.path.expandvars(os.path.expanduser(path.replace("$env:", "$")))
    if os.name == "nt":  # Git Bash writes C:\work as /c/work.
        path = re.sub(r"^/([a-zA-Z])(?:/|$)", r"\1:/", path)
    path = os.path.normpath(os.path.join(cwd, path)) if "$" not in path and "`" not in path else cwd
    return path if len(path) <= 4096 else cwd
