import os
import random
import re
import shutil
import subprocess

import pytest

from tests.machines import bare, converge, git
from tests.support import eventually
from vault_sync import settings
from vault_sync.app.workers import backup as backup_worker
from vault_sync.backup import advance, locks
from vault_sync.backup import git as git_seam
from vault_sync.errors import GitError

TEXT = "".join(f"line {n}\n" for n in range(8))


def test_different_lines_and_two_appends_merge_and_are_indexed(machine):
    a, b = machine({"a.md": TEXT}), machine()
    a.save({"a.md": TEXT.replace("line 1", "first") + "zebra\n"})
    b.save({"a.md": TEXT.replace("line 2", "second") + "okapi\n"})
    converge(a, b)
    assert a.files() == b.files() == {"a.md": TEXT.replace("line 1\nline 2", "first\nsecond") + "okapi\nzebra\n"}
    eventually(lambda: a.paths("okapi") == ["a.md"])


def test_a_clash_keeps_both_and_is_reported_until_the_copy_goes(machine):
    a, b = machine({"a.md": "old\n"}), machine()
    a.save({"a.md": "from a\n"})
    b.save({"a.md": "from b\n"})
    converge(a, b)
    (copy,) = a.status()["backup"]["conflicts"]
    assert a.files() == b.files() == {"a.md": "from b\n", copy: "from a\n"}
    assert copy in b.status()["faults"]["conflicts"]
    (a.vault / copy).unlink()
    assert a.status()["faults"] == {}
    converge(a, b)
    assert b.status()["faults"] == {}


@pytest.mark.parametrize("first", [0, 1])
def test_an_edit_beats_a_delete_and_follows_a_rename(machine, first):
    a, b = machine({"gone.md": "x\n", "old/n.md": TEXT, "both": "f\n"}), machine()
    (a.vault / "gone.md").unlink()
    (a.vault / "old").rename(a.vault / "new")
    (a.vault / "both").unlink()
    a.save({"both/in.md": "a folder now\n"})
    b.save({"gone.md": "x\ny\n", "old/n.md": TEXT + "more\n", "both": "f\ng\n"})
    converge(*((a, b) if first else (b, a)))
    assert a.files() == b.files() and not (b.vault / "old").exists()
    assert sorted(a.files().values()) == sorted(["x\ny\n", TEXT + "more\n", "a folder now\n", "f\ng\n"])
    assert a.read("new/n.md").endswith("more\n")


def test_the_workspace_is_never_a_conflict_even_if_it_is_tracked(machine):
    a = machine({".obsidian/workspace.json": "0", ".obsidian/workspace-mobile.json": "0"})
    assert a.git("ls-files") == ""
    a.git("add", "-A")
    a.git("commit", "-m", "by a plugin")
    a.sync()
    b = machine()
    for number, each in enumerate((a, b), 1):
        each.save({".obsidian/workspace.json": f'{{"n": {number}}}', ".obsidian/workspace-mobile.json": "{" * number})
    a.git("commit", "-am", "by a plugin")
    converge(a, b)
    assert a.files().keys() == b.files().keys() and len(b.files()) == 2
    assert b.read(".obsidian/workspace.json") == '{"n": 2}'


@pytest.mark.parametrize(("saved", "expected"), [("line 7\n", 1), ("line 0\n", 2)])
def test_a_save_during_a_merge_survives(machine, monkeypatch, saved, expected):
    a, b = machine({"a.md": TEXT}), machine()
    a.save({"a.md": TEXT.replace("line 0", "arrived")})
    a.sync()
    change_files = advance._change_files

    def save_first(*arguments):
        b.save({"a.md": TEXT.replace(saved, "saved\n")})
        change_files(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(advance, "_change_files", save_first)
        b.sync()
    converge(b, a)
    assert a.files() == b.files() and len(a.files()) == expected
    assert {"arrived", "saved"} <= set("".join(a.files().values()).splitlines())


@pytest.mark.survives("backup")
def test_links_modes_and_odd_names_arrive_and_nothing_lands_outside(machine, tmp_path):
    a, b = machine({'-a "b" *:\\.md': "x", "Заметка.md": "y", "run.sh": "z", "d/f.md": "f"}), machine()
    (a.vault / "run.sh").chmod(0o755)
    (a.vault / "link.md").symlink_to("Заметка.md")
    converge(a, b)
    assert a.files() == b.files() and (b.vault / "link.md").is_symlink() and os.access(b.vault / "run.sh", os.X_OK)
    (outside := tmp_path / "outside").mkdir()
    (b.vault / "out").symlink_to(outside)
    b.save({".gitignore": "out\n"})
    a.save({"out/x.md": "x"})
    a.sync()
    with pytest.raises(GitError, match="its folder is a link"):
        b.sync()
    assert not list(outside.iterdir())
    (b.vault / "out").unlink()
    b.sync()
    assert b.read("out/x.md") == "x"


@pytest.mark.survives("backup")
def test_staged_changes_are_left_alone(machine):
    a, b = machine({"a.md": "a\n", "b.md": "b\n"}), machine()
    a.save({"a.md": "staged\n"})
    a.git("add", "a.md")
    a.save({"a.md": "and more\n", "b.md": "B\n"})
    assert a.sync()["staged"] == ["a.md"]
    assert (a.git("status", "--porcelain"), a.git("show", ":a.md"), a.git("show", "HEAD:b.md")) == (
        "MM a.md",
        "staged",
        "B",
    )
    b.save({"a.md": "a\nb's\n"})
    b.sync()
    with pytest.raises(GitError, match="which you have staged"):
        a.sync()
    assert a.read("a.md") == "and more\n"


@pytest.mark.parametrize("state", ["merge", "rebase", "detached"])
@pytest.mark.survives("backup")
def test_a_repository_in_the_middle_of_something_is_left_alone(machine, state):
    a = machine({"a.md": "a\n"})
    a.git("checkout", "-b", "side")
    a.save({"a.md": "side\n"})
    a.git("commit", "-am", "side")
    a.git("checkout", "main")
    a.save({"a.md": "main\n"})
    a.git("commit", "-am", "main")
    a.git(*(("checkout", "--detach") if state == "detached" else (state, "side")), check=False)
    a.save({"new.md": "n"})
    before = a.git("status", "--porcelain"), a.git("rev-parse", "HEAD", "main"), a.files()
    with pytest.raises(GitError, match=f"{state}.*left alone"):
        a.sync()
    assert (a.git("status", "--porcelain"), a.git("rev-parse", "HEAD", "main"), a.files()) == before
    assert state in a.status()["faults"]["backup"]


@pytest.mark.survives("backup")
def test_another_branch_is_not_pushed(machine, remote):
    a = machine({"a.md": "a"})
    a.git("checkout", "-b", "draft")
    a.save({"draft.md": "d"})
    with pytest.raises(GitError, match="set up for main"):
        a.sync()
    assert git(remote, "ls-tree", "--name-only", "main") == "a.md"


def test_another_git_client_goes_on_working_in_the_same_repository(machine, remote):
    a, b = machine({"a.md": "a\n"}), machine()
    a.git("remote", "add", "origin", remote)
    for number in range(3):
        a.save({f"plugin{number}.md": "p"})
        b.save({f"b{number}.md": "b"})
        b.sync()
        a.git("add", "-A")
        a.git("commit", "-m", "by a plugin")
        a.git("pull", "--no-rebase", "origin", "main")
        a.git("push", "origin", "main")
        a.call("write_note", path="a.md", content=f"- {number}", mode="append")
        a.sync()
        assert a.git("status", "--porcelain") == a.git("diff", "origin/main") == ""
    b.sync()
    assert a.files() == b.files() and len(a.files()) == 7


@pytest.mark.survives("backup")
def test_a_leftover_lock_is_removed_unless_a_git_command_runs(machine, monkeypatch):
    monkeypatch.setattr(locks, "STALE_SECONDS", 0.1)
    a = machine({"a.md": "a"})
    lock = a.vault / ".git/index.lock"
    lock.touch()
    a.save({"a.md": "b"})
    with subprocess.Popen(["git", "hash-object", "--stdin"], cwd=a.vault, stdin=-1, stdout=subprocess.DEVNULL):
        with pytest.raises(GitError, match=r"holds .*index\.lock"):
            a.sync()
        assert lock.exists()
    a.sync()
    assert a.git("show", "HEAD:a.md") == "b" and not lock.exists()


@pytest.mark.survives("backup")
def test_a_remote_that_refuses_is_announced_and_retried(machine, remote, monkeypatch):
    monkeypatch.setattr(backup_worker, "_FIRST_RETRY", 0.2)
    a = machine({"a.md": "a"})
    pushed_at = a.status()["backup"]["pushed_at"]
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho over quota\nexit 1\n")
    hook.chmod(0o755)
    a.save({"b.md": "b"})
    with pytest.raises(GitError, match="over quota"):
        a.sync()
    status = a.status()
    assert "over quota" in status["faults"]["backup"]
    assert (status["backup"]["pushed_at"], status["backup"]["commits_not_pushed"]) == (pushed_at, 1)
    hook.unlink()
    eventually(lambda: a.status()["faults"] == {})
    assert git(remote, "show", "main:b.md") == "b"


@pytest.mark.survives("backup")
def test_a_remote_that_lost_its_content_is_not_called_a_backup(machine, remote):
    a = machine({"a.md": "a"})
    shutil.rmtree(remote)
    hook = bare(remote) / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(GitError):
        a.sync()
    assert a.status()["backup"]["pushed_at"] is None
    hook.unlink()
    assert a.sync()["pushed_at"] and git(remote, "show", "main:a.md") == "a"


@pytest.mark.survives("backup")
def test_a_silent_remote_is_given_up_with_all_that_it_started(machine, remote, monkeypatch):
    a = machine({"a.md": "a"})
    monkeypatch.setattr(git_seam, "STALL_SECONDS", 1)
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\ntail -f '{hook}' >/dev/null\n")
    hook.chmod(0o755)
    a.save({"b.md": "b"})
    with pytest.raises(GitError, match="no answer"):
        a.sync()


def test_the_timer_fetches_with_nothing_to_push(machine):
    a, b = machine({"a.md": "a"}), machine()
    settings.save(b.vault, backup_minutes=0.005)
    b.sync()
    a.save({"new.md": "A quokka."})
    a.sync()
    eventually(lambda: b.paths("quokka") == ["new.md"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("VAULT_SYNC_TEST_SEEDS", 4))))
@pytest.mark.survives("backup")
def test_random_work_on_several_machines_converges_and_loses_no_line(machine, seed):
    chance = random.Random(seed)
    fresh = (f"text {number}." for number in range(10**6))
    notes = {f"n{number}.md": "".join(f"{next(fresh)}\n" for _ in range(6)) for number in range(4)}
    machines = [machine(notes), *(machine() for _ in range(1 + seed % 2))]
    written, deleted = set("".join(notes.values()).splitlines()), set()
    for _ in range(70):
        one = chance.choice(machines)
        path = chance.choice(sorted(one.files()) or ["n0.md"])
        other = f"{chance.choice(['', 'sub/'])}n{chance.randrange(7)}.md"
        action = chance.choice(
            ["insert", "insert", "change", "change", "cut", "claude", "new", "move", "delete", "sync", "sync"]
        )
        path = other if action == "new" else path
        lines, line = one.files().get(path, "").splitlines(), next(fresh)
        at = chance.randint(0, len(lines))
        if action == "sync":
            one.sync(confirm_deletions=True)
        elif action == "move" and lines and other not in one.files():
            (one.vault / other).parent.mkdir(exist_ok=True)
            (one.vault / path).rename(one.vault / other)
        elif action == "delete" and lines:
            deleted.update(lines)
            (one.vault / path).unlink()
        elif action == "claude":
            written.add(line)
            one.call("write_note", path=path, content=line, mode="append")
        else:
            end, new = at + (action in ("change", "cut")), [line] * (action != "cut")
            deleted.update(lines[at:end])
            written.update(new)
            one.save({path: "".join(f"{each}\n" for each in [*lines[:at], *new, *lines[end:]])})
    for one in (*machines, *machines):
        one.sync(confirm_deletions=True)
    text = "".join(machines[0].files().values())
    assert all(one.files() == machines[0].files() and one.git("status", "--porcelain") == "" for one in machines)
    assert written - deleted - set(text.splitlines()) == set()
    assert not re.search("<<<<|====|>>>>", text)


@pytest.mark.survives("backup")
def test_commits_that_were_taken_off_the_remote_are_not_put_back(machine, remote):
    a = machine({"a.md": "a"})
    a.save({"regret.md": "r"})
    a.sync()
    git(remote, "update-ref", "refs/heads/main", "main~1")
    for _ in range(2):
        with pytest.raises(GitError, match="no longer has commits"):
            a.sync()
    assert git(remote, "ls-tree", "--name-only", "main") == "a.md" and a.status()["backup"]["pushed_at"] is None


@pytest.mark.survives("backup")
def test_a_remote_that_holds_something_else_is_not_mixed_in(machine, remote, api):
    (api / "main.c").write_text("int")
    git(api, "add", "-A")
    git(api, "commit", "-m", "c")
    git(api, "push", remote, "main")
    a = machine({"diary.md": "d"})
    assert "other than a vault" in a.status()["faults"]["backup"]
    assert list(a.files()) == ["diary.md"] and git(remote, "ls-tree", "--name-only", "main") == "main.c"


@pytest.mark.survives("backup", "index", "watcher")
def test_consent_does_not_pass_to_another_repository_at_the_same_path(machine):
    a = machine({"a.md": "a"})
    shutil.rmtree(a.vault / ".git")
    a.git("init")
    with pytest.raises(GitError, match="turned on for is gone"):
        a.sync()
    assert a.git("rev-list", "--all") == ""


def test_a_hook_among_the_vaults_files_is_not_run_and_the_users_own_is(machine, home, tmp_path):
    (home / ".gitconfig").write_text(f"[core]\nhooksPath = .hooks\nexcludesFile = {home}/ignore\n")
    (home / "ignore").write_text("TODO.md")
    a = machine()
    a.save({".hooks/pre-push": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n", "TODO.md": "t"})
    (a.vault / ".hooks/pre-push").chmod(0o755)
    a.sync()
    assert not (tmp_path / "ran").exists() and "TODO.md" in a.git("ls-files")
    (home / ".gitconfig").unlink()
    shutil.copytree(a.vault / ".hooks", a.vault / ".git/hooks")
    a.save({"b.md": "b"})
    (a.vault / ".git/index").write_bytes(b"")
    a.sync()
    assert (tmp_path / "ran").exists() and a.git("status", "--porcelain") == ""


@pytest.mark.survives("backup", "index", "watcher")
def test_a_vault_that_vanishes_during_a_commit_is_not_made_again(machine, monkeypatch):
    a = machine({"a.md": "a"})
    intent, away = advance._get_intent_file, a.vault.with_name("away")

    def vanish(repository):
        if (a.vault / ".git/index.lock").exists():
            a.vault.rename(away)
        return intent(repository)

    a.save({"b.md": "b"})
    with monkeypatch.context() as patch, pytest.raises(GitError):
        patch.setattr(advance, "_get_intent_file", vanish)
        a.sync()
    assert not a.vault.exists()
    away.rename(a.vault)
    assert a.sync()["commits_not_pushed"] == 0 and a.git("status", "--porcelain") == ""


def test_changes_to_different_obsidian_settings_are_all_kept(machine):
    a, b = machine({".obsidian/app.json": '{"vimMode": false, "tabSize": 4}'}), machine()
    converge(a, b)
    a.save({".obsidian/app.json": '{"vimMode": true, "tabSize": 4}'})
    b.save({".obsidian/app.json": '{"vimMode": false, "tabSize": 2}'})
    converge(a, b)
    assert a.files() == b.files() == {".obsidian/app.json": '{\n  "vimMode": true,\n  "tabSize": 2\n}'}
