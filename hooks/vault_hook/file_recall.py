"""Recall by file: what the notes say of a file that Claude is about to read or edit."""

import os

from vault_hook import Json
from vault_hook.kinds import ToldKind
from vault_hook.session import HookSession, is_plain_below
from vault_hook.state import OF_FILES, SNAPSHOT, name_for
from vault_hook.where import locate, project_of

RECALL_BYTES = 480  # 120 tokens, at four bytes a token
_CHANGED = " (The file has changed since.)"
_LARGEST_FILE = 10_000_000


def recall_for_file(hook: HookSession, given_path: str) -> str:
    """Returns the lines on that file, the first time that this session or subagent opens it. Otherwise ""."""
    file = os.path.realpath(os.path.join(hook.cwd, given_path))
    checkout = locate(os.path.dirname(file))
    if checkout.root == hook.checkout.root or is_plain_below(checkout, hook.checkout.root):
        root, project = hook.checkout.root, hook.project
    else:
        root, project = checkout.root, project_of(checkout, hook.core.get("projects", {}))
    relative = file[len(root) :].replace("\\", "/").lstrip("/")
    lines = hook.state.read(SNAPSHOT, OF_FILES, name_for(project, relative)).get("lines")
    # A subagent has a context of its own, which has none of what the session was told.
    listener = [hook.session, hook.event.get("agent_id")]
    if not lines or not hook.state.claim(name_for(listener, project, relative)):
        return ""
    from vault_hook.told import item, keep_told
    from vault_hook.wording import framed, size_of, tagged

    told = [f"On {os.path.basename(file)[:40]}:"]
    items = []
    room = RECALL_BYTES - size_of(framed(told[0]))
    for line in lines:
        if line["session"] == hook.session or not hook.state.is_still_shown(line):
            continue
        text = tagged(line) + (_CHANGED if _has_changed(file, line) else "")
        # One commit concerns several files, and is told with the first of them.
        if size_of(text) <= room and hook.state.claim(name_for(listener, line["key"])):
            told.append(text)
            items.append(item(line, text, line.get("reason", "")))
            room -= size_of(text)
    whole = framed("\n".join(told)) if items else ""
    keep_told(hook, ToldKind.FILE, whole, items)
    return whole


def _has_changed(file: str, line: Json) -> bool:
    """Whether the file differs from its state when the note was written, taken as `citations.cite` takes it."""
    if not line["check"] or not os.path.isfile(file):
        return False
    from hashlib import sha256

    try:
        with open(file, "rb") as stream:
            data = stream.read(_LARGEST_FILE)
    except OSError:
        return False
    return bool(sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:8] != line["check"])
