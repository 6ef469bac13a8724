"""Vaults whose .gitattributes names a filter: an encrypting one, or git-lfs."""

import os
import shutil
import subprocess

import pytest

from tests.machines import converge, everything_in, git
from vault_sync.backup.restoring import clone
from vault_sync.errors import GitError
from vault_sync.locations import VaultPaths

ROT13 = "tr a-z n-za-m"
LFS = {".gitattributes": "*.png filter=lfs diff=lfs merge=lfs -text\n"}
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20


@pytest.mark.parametrize(("command", "reason"), [("", "this clone lacks"), ("no-such-program", "fails here")])
def test_a_file_whose_filter_cannot_run_is_held_until_it_can(machine, remote, command, reason):
    a = machine({".gitattributes": "diary/** filter=crypt\n"})
    if command:
        a.git("config", "filter.crypt.clean", command)
    a.save({"diary/mine.md": "zebra\n", "open.md": "okapi\n"})
    a.call("write_note", path="diary/claude.md", content="zebra too")
    held = a.sync()["held"]
    assert sorted(hold["path"] for hold in held) == ["diary/claude.md", "diary/mine.md"]
    assert all("filter crypt" in hold["reason"] and reason in hold["reason"] for hold in held)
    assert "okapi" in everything_in(remote) and "zebra" not in everything_in(a.vault)
    a.git("config", "filter.crypt.clean", ROT13)
    assert a.sync()["held"] == []
    assert "mroen" in everything_in(remote) and "zebra" not in everything_in(remote)


@pytest.mark.survives("backup")
def test_plain_text_that_another_program_committed_is_not_pushed(machine, remote):
    a = machine({".gitattributes": "*.md filter=git-crypt\n"})
    a.save({"a.md": "zebra\n"})
    a.git("add", "a.md")
    a.git("commit", "-m", "By hand")
    with pytest.raises(GitError, match="git-crypt unlock"):
        a.sync()
    assert "zebra" not in everything_in(remote)


@pytest.fixture
def lfs():
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    subprocess.run(["git", "lfs", "install", "--skip-repo"], check=True, capture_output=True, cwd=os.environ["HOME"])


def test_lfs_files_reach_other_machines_and_a_restored_vault(lfs, machine, remote, tmp_path):
    a, b = machine(LFS | {"one.png": PICTURE}), machine()
    b.save({"sub/two.png": PICTURE + b"2"})
    converge(b, a)
    assert "git-lfs" in git(remote, "show", "main:one.png")
    clone(str(remote), VaultPaths.of(tmp_path / "restored"))
    for vault in (a.vault, b.vault, tmp_path / "restored"):
        assert [(vault / path).read_bytes() for path in ("one.png", "sub/two.png")] == [PICTURE, PICTURE + b"2"]
        assert git(vault, "status", "--porcelain") == ""


def test_a_vault_that_needs_lfs_is_not_restored_without_it(machine, remote, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    machine(LFS)
    with pytest.raises(GitError, match="git lfs install"):
        clone(str(remote), VaultPaths.of(tmp_path / "restored"))
