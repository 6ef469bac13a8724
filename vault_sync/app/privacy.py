"""The privacy filters that every call passes through: one for its arguments, and one for its result."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from vault_sync.errors import NoteError
from vault_sync.index import graph
from vault_sync.index.lookup import NoteFinder
from vault_sync.memory.format.literal import SessionLabel
from vault_sync.memory.transcripts.private_values import mask_values_in_entry
from vault_sync.memory.transcripts.transcript import read_private_values
from vault_sync.operations import Json
from vault_sync.vault.filetypes import is_private_file

Result = TypeVar("Result")

NOT_SHOWN = "(a session that is not shown)"
# These say where to write, and must match what is there.
_LOCATING_ARGUMENTS = ("old", "section", "version", "mode")
# A session note is named by its date, its title and a hash. One that the user has renamed is known by its folder, or by
# the label that we give to a link.
_OWN_NAME = r"\d{4}-\d\d-\d\d [^\[\]|/\n]{1,100} \([0-9a-f]{8}\)"
_IN_THE_FOLDER = r"sessions/\d{4}/[^\[\]|#/\n]{1,255}(?<!\.md)"
_LABEL = "|".join(SessionLabel)
_LABELLED = rf"[^\[\]|#\n]{{1,500}}(?=\|(?:{_LABEL})\]\])"
_SESSION_NOTE = rf"(?:[^\[\]|\n]{{0,300}}/)?(?:{_OWN_NAME}|{_IN_THE_FOLDER})"
_LINK = re.compile(rf"\[\[({_SESSION_NOTE}|{_LABELLED})(?:[#|][^\[\]\n]{{0,500}})?\]\]")
# A quick first test. A note's own path ends in .md, and does not count.
_SIGN_OF_A_LINK = re.compile(rf" \([0-9a-f]{{8}}\)(?!\.md$)|sessions/\d{{4}}/(?!.*\.md$)|(?:{_LABEL})\]\]")


def mask_private_arguments(arguments: Json, transcript: str) -> Json:
    """Return a call's arguments with the values masked that the session's transcript has in `<private>` tags."""
    if not os.path.isfile(transcript):
        return arguments
    # What the text that an edit replaces has already is the note's own.
    present = str(arguments.get("old", "")).lower()
    values = {value for value in read_private_values(Path(transcript)) if value not in present}
    return {
        name: given if name in _LOCATING_ARGUMENTS else mask_values_in_entry(given, values)
        for name, given in arguments.items()
    }


def mask_hidden_session_links(result: Result, finder: NoteFinder) -> Result:
    """Return a result with each link to a hidden or deleted session note replaced, as the link has its title."""
    if not _has_possible_link(result):
        return result
    may_show = cache(lambda target: _is_visible(finder, target))

    def mask_links(text: str) -> str:
        if not _SIGN_OF_A_LINK.search(text):
            return text
        if re.fullmatch(_SESSION_NOTE, text):  # a link's target, as `read_note` lists those that lead nowhere
            return text if may_show(text) else NOT_SHOWN
        return _LINK.sub(lambda link: link[0] if may_show(link[1]) else NOT_SHOWN, text)

    shown: Result = _map_strings(result, mask_links)
    return shown


def _has_possible_link(result: object) -> bool:
    """Return whether any string in a result may name a session note. Few do, and looking is quicker than copying."""
    waiting = [result]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if _SIGN_OF_A_LINK.search(value):
                return True
        elif isinstance(value, (list, tuple)):
            waiting += value
        elif isinstance(value, dict):
            waiting += value.values()
        elif is_dataclass(value):
            waiting += vars(value).values()
    return False


def _is_visible(finder: NoteFinder, target: str) -> bool:
    """Return whether a link's target is a note that exists and is not hidden."""
    # The disk comes first, since the index may be behind.
    for path in (f"{target}.md", graph.find_link_target(finder.catalog, "", target)):
        with suppress(OSError, NoteError):
            if path and not finder.visibility().hides(path):
                return not is_private_file(finder.vault / path)
    return False


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of a nested value, with `change` applied to each string in it."""
    if isinstance(value, str) and not isinstance(value, Enum):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(_map_strings(item, change) for item in value)
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _map_strings(getattr(value, each.name), change) for each in fields(value)})
    return value
