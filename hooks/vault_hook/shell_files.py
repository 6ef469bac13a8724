"""Which files a shell command reads or changes, as far as its words show. Rules on files watch these too."""

import os
import re

from vault_hook.command import list_patched_files
from vault_hook.options import split_operands_and_options
from vault_hook.shell import Invocation, resolve_path

_READING = {"cat", "head", "tail", "less", "more", "bat", "nl", "tac", "sort", "cut", "diff", "source", ".", "base64"}
_READING |= {"strings", "xxd", "od", "get-content"}
_CHANGING = {"tee", "rm", "touch", "truncate", "set-content", "add-content", "out-file", "remove-item"}
_CHANGING |= {"git rm"}
_MOVING = {"mv", "git mv", "move-item"}
_COPYING = {"cp", "copy-item"}
_TAKING_A_PATTERN = {"grep", "rg", "sed", "awk", "jq"}  # The first operand is a pattern or a script, and no file.
_BRACES = re.compile(r"([^{}$]*)\{([^{}\s]*,[^{}\s]*)\}([^{}]*)")
_REDIRECTION = re.compile(r"[\d&*]*(>>|>\||>|<)(?![<&(])(.+)", re.DOTALL)


def list_files_read(invocation: Invocation) -> list[str]:
    """Return the absolute paths of the files whose content the command takes in."""
    program, files, _ = _split_command(invocation)
    if program in _COPYING:
        files = files[:-1]
    elif program not in _READING and program not in _TAKING_A_PATTERN:
        files = []
    return _resolve_paths(invocation, files + _list_redirected_files(invocation, "<"))


def list_files_changed(invocation: Invocation) -> list[str]:
    """Return the absolute paths of the files that the command writes, moves or deletes."""
    program, files, options = _split_command(invocation)
    is_in_place = program in ("sed", "perl") and any(option.startswith(("-i", "--in-place")) for option in options)
    if program in _COPYING or program in _MOVING:
        sources = files[:-1] if program in _MOVING else []
        files = sources + _list_destinations(files, invocation.folder)
    elif program == "apply_patch":
        files = list_patched_files("\n".join([invocation.command.input, *files]))
    elif program not in _CHANGING and not is_in_place:
        files = []
    return _resolve_paths(invocation, files + _list_redirected_files(invocation, ">"))


def _split_command(invocation: Invocation) -> tuple[str, list[str], set[str]]:
    """Return the command's program, those of its operands that may be files, and its options."""
    if not invocation.words:
        return "", [], set()
    operands, options = split_operands_and_options(invocation.words)
    program, files = invocation.words[0], operands[1:]
    if program == "git" and files:
        program, files = f"git {files[0]}", files[1:]
    if program == "sed" and files[:1] == [""]:  # macOS wants `-i ''`.
        files = files[1:]
    has_pattern_as_option = any(option.startswith(("-e=", "-f=")) for option in options)
    if program in _TAKING_A_PATTERN and not has_pattern_as_option:
        files = files[1:]
    return program, [each for file in files for each in _expand_braces(file)], options


def _expand_braces(word: str) -> list[str]:
    """Return `a.js` and `a.ts` for `a.{js,ts}`."""
    found = _BRACES.fullmatch(word) if len(word) < 1000 else None
    return [found[1] + each + found[3] for each in found[2].split(",")] if found else [word]


def _list_destinations(operands: list[str], folder: str) -> list[str]:
    """Return what a copy or a move writes: its last operand or, if that is a folder, the files put into it."""
    target = "".join(operands[-1:])
    is_folder = target.endswith("/") or os.path.isdir(resolve_path(target, folder))
    inside = [os.path.join(target, os.path.basename(source.rstrip("/"))) for source in operands[:-1]]
    return inside if is_folder and inside else operands[-1:]


def _list_redirected_files(invocation: Invocation, direction: str) -> list[str]:
    """Return the files of the command's input (`<`) or output (`>`) redirections."""
    matches = filter(None, map(_REDIRECTION.fullmatch, invocation.command.redirections))
    return [match[2] for match in matches if match[1].startswith(direction)]


def _resolve_paths(invocation: Invocation, words: list[str]) -> list[str]:
    """Return the absolute paths that these words name, without those that only running the line could tell."""
    paths = (resolve_path(word, invocation.folder) for word in words)
    return [path for path in paths if path != invocation.folder]  # That is the answer for a word that is not known.
