"""Names that macOS or Windows cannot hold. The other machine is this one, told that its disk is of that kind."""

import sys

import pytest

from tests.machines import converge, git
from vault_sync.backup import names
from vault_sync.backup.restoring import clone
from vault_sync.locations import VaultPaths

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test's own disk has to hold these names")
TWINS = {"Todo.md": "upper\n", "todo.md": "lower\n"}
FORBIDDEN = {"a: b.md": "colon\n", "CON.md": "device\n", "why?/c.md": "folder\n", "dot./d.md": "dot\n"}


@pytest.fixture
def folding(monkeypatch):
    """The vaults whose names start with "folding" ignore case."""
    monkeypatch.setattr(names, "ignores_case", lambda repository: repository.top.name.startswith("folding"))


def warning_of(machine):
    return machine.status()["backup"]["warning"]


def test_each_such_name_is_warned_of_until_it_is_renamed(machine):
    a = machine(TWINS | FORBIDDEN | {"CONTENTS.md": "", "a.b/c d.md": "", ".obsidian/app.json": "{}"})
    assert all(path in warning_of(a) for path in TWINS | FORBIDDEN)
    for number, path in enumerate([*FORBIDDEN, "todo.md"]):
        (a.vault / path).rename(a.vault / f"{number}.md")
    a.sync()
    assert warning_of(a) == ""


def test_a_disk_that_ignores_case_keeps_one_twin_and_loses_neither(machine, folding):
    a, b = machine({"todo.md": "lower\n"}), machine(name="folding")
    a.save({"Todo.md": "upper\n", "other.md": "other\n"})
    converge(a, b)
    assert b.files() == {"todo.md": "lower\n", "other.md": "other\n"} and b.git("status", "--porcelain") == ""
    a.save({"Todo.md": "upper 2\n"})
    b.save({"todo.md": "lower 2\n"})
    converge(a, b)
    assert a.files() == {"Todo.md": "upper 2\n", "todo.md": "lower 2\n", "other.md": "other\n"}
    assert "Todo.md" not in b.files() and b.status()["faults"] == {}


@pytest.mark.parametrize("deleter", [0, 1])
def test_a_twin_appears_when_the_other_is_deleted(machine, folding, deleter):
    machines = machine(TWINS), machine(name="folding")
    (machines[deleter].vault / "Todo.md").unlink()
    converge(*machines)
    assert [each.files() for each in machines] == [{"todo.md": "lower\n"}] * 2
    machines[1].save({"todo.md": "edited\n"})
    converge(*machines)
    assert machines[0].files() == {"todo.md": "edited\n"}


def test_windows_syncs_the_rest_and_deletes_nothing(machine, remote, folding, monkeypatch, tmp_path):
    a = machine(TWINS | FORBIDDEN | {"fine.md": "fine\n"})
    with monkeypatch.context() as windows:
        windows.setattr(names, "IS_WINDOWS", True)
        clone(str(remote), VaultPaths.of(tmp_path.resolve() / "folding restored"))
        for b in (machine(name="folding merged"), machine(name="folding restored")):
            assert b.files().keys() == {"Todo.md", "fine.md"}
            b.save({"fine.md": b.read("fine.md") + b.vault.name + "\n"})
            (b.vault / ".git/index").write_bytes(b"")
            b.sync()
            assert b.status()["faults"] == {} and "CON.md" in warning_of(b)
    a.sync()
    assert a.files().items() > (TWINS | FORBIDDEN).items() and "folding restored" in a.read("fine.md")
    assert len(git(remote, "ls-tree", "-r", "main").splitlines()) == 7
