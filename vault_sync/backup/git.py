"""Running git: local commands, and transfers that may wait on a remote."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vault_sync.children import start_child, stop_child
from vault_sync.errors import GitError
from vault_sync.settings import without_password

Environment = Mapping[str, str] | None
STALL_SECONDS = 90.0
_LOCAL_SECONDS = 600.0
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LFS_FORCE_PROGRESS": "1",  # A transfer that says nothing is given up.
    # No one is there to answer a prompt.
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_CONFIGURATION = (
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.fsyncMethod=batch",
    "core.safecrlf=false",
    "log.showSignature=false",
    "log.follow=false",
    "gc.autoDetach=false",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
)
_GIT = ["git", *(word for setting in _CONFIGURATION for word in ("-c", setting))]
_NO_HOOKS = ["-c", "core.hooksPath=/dev/null"]  # Git for Windows knows this name too.

# Started from a git hook or alias, we would inherit another repository's.
for _name in ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "NAMESPACE", "PREFIX"):
    os.environ.pop(f"GIT_{_name}", None)


def run_git(folder: Path, *words: str, stdin: bytes = b"", env: Environment = None, may_fail: bool = False) -> bytes:
    """Runs a local command and returns its output. With `may_fail`, a failure returns no output and raises nothing."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # Else the import fails where git is not installed.
    import git

    try:
        command = [*_GIT, *_NO_HOOKS, "-C", str(folder), *words]
        execute: Any = git.Git().execute  # Its overloads leave out `env` with `as_process`.
        running = execute(command, istream=subprocess.PIPE, as_process=True, env={**_ENVIRONMENT, **(env or {})})
        output, errors = running.proc.communicate(stdin, _LOCAL_SECONDS)
    except git.GitCommandNotFound:
        raise GitError("git was not found. Install it, or put it on the PATH.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {words[0]} did not finish in {folder}. Check that folder's disk.") from None
    if running.proc.returncode and not may_fail:
        raise GitError(f"git failed: {_cause(errors)}")
    return b"" if running.proc.returncode else bytes(output)


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    prefix: str = ""  # the vault's folder, with a slash at its end, when it is inside a larger repository

    @property
    def vault(self) -> Path:
        return self.top / self.prefix

    def raw(self, *words: str, stdin: bytes = b"", may_fail: bool = False, env: Environment = None) -> bytes:
        return run_git(self.top, *words, stdin=stdin, env={**self._location, **(env or {})}, may_fail=may_fail)

    def line(self, *words: str, stdin: bytes = b"", may_fail: bool = False, env: Environment = None) -> str:
        return os.fsdecode(self.raw(*words, stdin=stdin, may_fail=may_fail, env=env)).strip()

    def fields(self, *words: str, stdin: bytes = b"", env: Environment = None) -> list[str]:
        """Returns the output of a command that was given -z."""
        return os.fsdecode(self.raw(*words, stdin=stdin, env=env)).split("\0")[:-1]

    def resolve(self, name: str) -> str:
        """Returns the commit's id, or "" if there is none."""
        return self.line("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}", may_fail=True)

    def branch(self) -> str:
        return self.line("symbolic-ref", "--quiet", "HEAD", may_fail=True).removeprefix("refs/heads/")

    def merge_base(self, one: str, other: str) -> str:
        return self.line("merge-base", one, other, may_fail=True) if one and other else ""

    def transfer(self, *words: str, is_wanted: Callable[[], bool] = lambda: True, silence: float = 0) -> str:
        """Runs a command that reaches a remote. A push runs the user's hook, but none that a clone may bring."""
        is_trusted = words[0] == "push" and not self._has_hooks_among_its_files()
        return transfer(self.top, *words, env=self._location, is_wanted=is_wanted, silence=silence, hooks=is_trusted)

    def for_git(self, path: Path) -> str:
        """Returns the path, relative if it can be. Given an absolute one, git would remake a vault that has gone."""
        return (path.relative_to(self.top) if path.is_relative_to(self.top) else path).as_posix()

    def _has_hooks_among_its_files(self) -> bool:
        # The last is our own, which turns them off.
        *_, named, _ = ["", *self.line("config", "--path", "--get-all", "core.hooksPath").splitlines()]
        folder = Path(os.path.realpath(self.top / named))
        return bool(named) and folder.is_relative_to(self.top) and not folder.is_relative_to(self.git_dir)

    @property
    def _location(self) -> dict[str, str]:
        return {"GIT_DIR": self.for_git(self.git_dir), "GIT_WORK_TREE": "."}


def transfer(
    folder: Path,
    *words: str,
    env: Environment = None,
    is_wanted: Callable[[], bool] = lambda: True,
    silence: float = 0,
    hooks: bool = False,
) -> str:
    """Runs a command that may wait on a remote. It has no terminal, dies with us, and is ended if it falls silent."""
    command = [*_GIT, *([] if hooks else _NO_HOOKS), "-C", str(folder), *words]
    silence = silence or STALL_SECONDS
    with tempfile.TemporaryFile() as output:
        child = start_child(command, output, {**os.environ, **_ENVIRONMENT, **(env or {})})
        try:
            size, heard_at = 0, time.monotonic()
            while child.poll() is None:
                if (now := os.fstat(output.fileno()).st_size) != size:
                    size, heard_at = now, time.monotonic()
                if not is_wanted():
                    raise GitError(f"git {words[0]} was cut short, as the service is stopping.")
                if time.monotonic() > heard_at + silence:
                    raise GitError(f"git {words[0]} got no answer for {silence:.0f} s.")
                time.sleep(0.005)
        finally:
            stop_child(child)
        output.seek(0)
        said = output.read()
    if child.returncode:
        raise GitError(f"git {words[0]} failed: {_cause(said)}")
    return said.decode(errors="replace")


def _cause(errors: bytes) -> str:
    lines = [line.strip() for line in re.split(r"[\r\n]", errors.decode(errors="replace"))]
    progress = re.compile(r"hint:|To |Done|(remote: )?(\w+ (objects|deltas):|Total |Delta )|remote:$")
    return without_password(" ".join(line for line in lines if line and not progress.match(line)))[:400] or "no message"
