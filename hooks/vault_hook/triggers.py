"""Whether a tool call meets a rule's trigger: a shell-style pattern on a command or a path."""

import os
import re
from fnmatch import fnmatchcase

from vault_hook import Json
from vault_hook.shell import simple_commands, unwrapped

SHELL_TOOLS = ("Bash", "PowerShell")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_FAMILIES = {tool.lower(): family for family in (SHELL_TOOLS, EDIT_TOOLS, ("Read",)) for tool in family}
FORM = "Bash(npm install*), Edit(*.lock) or Read(.env)"


def parse_trigger(trigger: str) -> tuple[tuple[str, ...], str] | None:
    """The tools that it watches, and its pattern."""
    match = re.fullmatch(r"(\w+) ?\((.*\S.*)\)", trigger.strip())
    tools = _FAMILIES.get(match[1].lower()) if match else None
    return (tools, match[2].strip()) if match and tools else None


def meets(trigger: str, tool: str, given: Json, root: str) -> bool:
    tools, pattern = parse_trigger(trigger) or ((), "")
    if tool not in tools:
        return False
    if tools is SHELL_TOOLS:
        pattern = " ".join(re.sub(r":\*$", "*", pattern).split())  # Claude Code's own rules may end in `:*`.
        command = str(given.get("command", ""))
        parts = [" ".join(form) for words in simple_commands(command) for form in (words, unwrapped(words))]
        is_compound = any(mark in pattern for mark in "|;&><")
        return any(fnmatchcase(part, pattern) for part in parts + [" ".join(command.split())] * is_compound)
    path = os.path.join(root, str(given.get("file_path") or given.get("notebook_path") or ""))
    pattern = os.path.expanduser(pattern).replace("\\", "/").removeprefix("./").replace("**/", "*")
    pattern += "*" * pattern.endswith("/")
    for form in (os.path.normpath(path), os.path.realpath(path)):
        full = form.replace("\\", "/")
        # A relative pattern is looked for inside the project, at any depth, and not in the folders above it.
        inside = full.removeprefix(root.replace("\\", "/").rstrip("/"))
        if fnmatchcase(full, pattern) if os.path.isabs(pattern) else fnmatchcase(inside, f"*/{pattern}"):
            return True
    return False
