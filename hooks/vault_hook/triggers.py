"""Whether a tool call meets a rule's trigger: a shell-style pattern on a command or a path."""

import os
import re
from fnmatch import fnmatchcase

from vault_hook import Json
from vault_hook.shell import OPERATOR, parse, unwrapped

SHELL_TOOLS = ("Bash", "PowerShell")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_FAMILIES = {tool.lower(): family for family in (SHELL_TOOLS, EDIT_TOOLS, ("Read",)) for tool in family}
_LINKS = [OPERATOR + link for link in ("|", "&&", "||")]
_LONGEST_CHAIN = 3
FORM = "Bash(npm install*), Edit(*.lock) or Read(.env)"


def parse_trigger(trigger: str) -> tuple[tuple[str, ...], str] | None:
    """The tools that it watches, and its pattern."""
    match = re.fullmatch(r"(\w+) ?\((.*\S.*)\)", trigger.strip())
    tools = _FAMILIES.get(match[1].lower()) if match else None
    return (tools, match[2].strip()) if match and tools else None


def subjects_of(tool: str, given: Json, cwd: str) -> dict[str, list[str]]:
    """What a pattern is tried on, by the folder in which it acts: a path, or each command in each of its forms."""
    if tool not in SHELL_TOOLS:
        path = os.path.join(cwd, str(given.get("file_path") or given.get("notebook_path") or ""))
        return {os.path.dirname(form): [form] for form in (os.path.normpath(path), os.path.realpath(path))}
    subjects: dict[str, list[str]] = {}
    chain: list[list[str]] = []
    for words in parse(str(given.get("command", ""))):
        ends_chain = words[-1] not in _LINKS
        own = words if ends_chain else words[:-1]
        plain = [word for word in own if not word.startswith(OPERATOR)]
        joined = [[word for link in chain[start:] for word in link] + own for start in range(len(chain) + 1)]
        forms = {" ".join(form) for each in (plain, *joined) for form in (each, unwrapped(each))}
        subjects.setdefault(cwd, []).extend(forms)
        chain = [] if ends_chain else [*chain, words][-_LONGEST_CHAIN:]
        if plain[:1] == ["cd"] and os.path.isdir(moved := os.path.join(cwd, os.path.expanduser(plain[-1]))):
            cwd = os.path.normpath(moved)
    return subjects


def meets(trigger: str, tool: str, subjects: list[str], root: str) -> bool:
    tools, pattern = parse_trigger(trigger) or ((), "")
    if tool not in tools:
        return False
    if tools is SHELL_TOOLS:
        # It is read as a command is, so that quotes and spacing do not matter. Claude Code's own rules may end in `:*`.
        patterns = [" ".join(word for words in parse(re.sub(r":\*$", "*", pattern), depth=0) for word in words)]
    else:
        pattern = os.path.expanduser(pattern).replace("\\", "/").removeprefix("./") + "*" * pattern.endswith("/")
        start = "" if os.path.isabs(pattern) else "*/"
        patterns = [start + pattern.replace("**/", folders) for folders in ("", "*/")]
        # A relative pattern is looked for inside the project, at any depth, and not in the folders above it.
        above = root.replace("\\", "/").rstrip("/") if start else ""
        subjects = [path.replace("\\", "/").removeprefix(above) for path in subjects]
    patterns += [each.replace("[", "[[]") for each in patterns if "[" in each]  # as in app/[id]/page.tsx
    return any(fnmatchcase(subject, each) for each in patterns for subject in subjects)
