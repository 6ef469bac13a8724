"""Keeps files in excluded folders, and the vault's hidden and private notes, out of a session that touches them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from vault_sync.errors import NoteError
from vault_sync.memory.transcripts.steps import WITHHELD_REPLY, Step, StepKind
from vault_sync.vault.visibility import is_hidden_file, load_visibility

EXCLUDED = "[excluded path]"
# In quotes a path may have spaces.
_PATH = re.compile(
    r"""(?<=["'`])(?:[~/]|\.\.|[A-Za-z]:\\)[^\n"'`]{1,500}(?=["'`])"""
    r"|(?<![\w./\\~:@+-])(?:[A-Za-z]:)?[\w.~@+-]{0,100}+[/\\](?:\\ |[\w./\\~@+-]){1,500}(?<!\.)"
)
_TELLS_OF_THE_CONTENT = (StepKind.CALL, StepKind.DOCUMENT, StepKind.FAILURE, StepKind.DOUBT)
_WRITTEN_BY_CLAUDE = (StepKind.PLAN, StepKind.QUESTION, StepKind.DOCUMENT, StepKind.TODOS, StepKind.TASK)


class ExcludedPaths:
    """Judges the paths in steps. It remembers its verdicts, so make one for each read of a transcript."""

    def __init__(self, vault: Path, patterns: Sequence[str], excludes_project_at: Callable[[str], bool]) -> None:
        self._vault, self._has_patterns = vault, bool(patterns)
        folders = (os.path.expanduser(each) for each in patterns if each.startswith("~") or os.path.isabs(each))
        self._folders = [_normalize_folder(os.path.realpath(folder)) + "*" for folder in folders]
        self._excludes_project_at = excludes_project_at
        self._visibility = cache(lambda: load_visibility(vault))
        self._is_excluded = cache(self._is_excluded_path)
        self._real_folder = cache(os.path.realpath)
        self.is_turn_excluded = False  # Claude has worked on such a file since the last prompt.

    def cleaned(self, step: Step) -> Step | None:
        """Return a step as it may be stored, or None. After work on such a file, Claude's words in that turn go too."""
        if step.kind in (StepKind.PROMPT, StepKind.COMMAND):
            self.is_turn_excluded = False
        kept = None if self._excludes_project_at(step.cwd) else self._remove_paths(step)
        self.is_turn_excluded |= kept is None and step.kind == StepKind.CALL
        if not (kept and self.is_turn_excluded):
            return kept
        if step.kind == StepKind.REPLY:
            return replace(kept, text=WITHHELD_REPLY)
        return None if step.kind in _WRITTEN_BY_CLAUDE else kept

    def _remove_paths(self, step: Step) -> Step | None:
        """Return None for a call that works on such a file, and any other step with a marker for each such path."""
        if not self._has_patterns and self._vault.name not in step.cwd + step.text + step.detail:
            return step
        whole = step.detail if step.kind == StepKind.DOCUMENT else step.text
        is_a_file_call = step.kind in (StepKind.CALL, StepKind.DOCUMENT) and "\n" not in whole and os.path.isabs(whole)
        if is_a_file_call and self._is_excluded(whole):
            return None
        text, detail = (self._mask_paths(each, step.cwd) for each in (step.text, step.detail))
        if (text, detail) == (step.text, step.detail):
            return step
        return None if step.kind in _TELLS_OF_THE_CONTENT else replace(step, text=text, detail=detail)

    def _mask_paths(self, text: str, cwd: str) -> str:
        """Return the text with a marker in place of each excluded path."""

        def mask(path: re.Match[str]) -> str:
            given = os.path.expanduser(path[0].replace("\\ ", " "))
            return EXCLUDED if self._is_excluded(os.path.join(cwd, given)) else path[0]

        return _PATH.sub(mask, text)

    def _is_excluded_path(self, path: str) -> bool:
        """Whether a path is a hidden note of the vault, or lies in an excluded folder or project."""
        if not os.path.isabs(path):
            return False
        folder, name = os.path.split(os.path.normpath(path))
        real = Path(self._real_folder(folder), name)
        if real.is_relative_to(self._vault) and self._is_hidden_note(real):
            return True
        if any(fnmatchcase(_normalize_folder(str(real)), pattern) for pattern in self._folders):
            return True
        return self._has_patterns and self._excludes_project_at(str(real if os.path.isdir(real) else real.parent))

    def _is_hidden_note(self, file: Path) -> bool:
        try:
            return is_hidden_file(self._visibility(), file.relative_to(self._vault).as_posix())
        except NoteError:
            return True


def _normalize_folder(path: str) -> str:
    """Return a path in lower case, with forward slashes and one at its end."""
    return path.replace(os.sep, "/").casefold().rstrip("/") + "/"
