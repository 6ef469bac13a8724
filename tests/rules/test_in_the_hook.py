"""Rules from notes, as the PreToolUse hook applies them."""

import json
import re

import pytest

from tests.support import ROOT
from tests.talks import Talk, checkout
from vault_sync.errors import InputError

RULE = "---\nstatus: rule\nproject: {}\ntrigger: {}\n---\n"


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "code" / "shop")


def is_stopped(talk, command, tool="Bash"):
    return "permissionDecision" in talk.hook("PreToolUse", tool_name=tool, tool_input={"command": command})


def test_each_trigger_in_one_property_fires_and_one_that_cannot_is_reported(start, shop):
    memory = start({"mistakes/a.md": RULE.format("", "Bash(npm i*), Bash(^pip), Bash(yarn*)")})
    talk = Talk(shop, memory)
    assert [is_stopped(talk, line) for line in ("npm i", "yarn add x", "pnpm i")] == [True, True, False]
    assert is_stopped(talk, "cd .\\; YARN.cmd add x", "PowerShell")
    (warning,) = memory.settle()["warnings"]
    assert "mistakes/a.md" in str(warning) and "'Bash(^pip)' cannot fire: it is a regular expression" in str(warning)


def test_triggers_are_checked_and_split_when_they_are_saved(start, vault):
    memory = start({"mistakes/a.md": "Use pnpm."})
    with pytest.raises(InputError, match="cannot fire: it lists alternatives"):
        memory.call("curate", action="promote", paths=["mistakes/a.md"], trigger="Bash(npm *, yarn *)")
    assert (vault / "mistakes/a.md").read_text() == "Use pnpm."
    memory.call("curate", action="promote", paths=["mistakes/a.md"], trigger="Bash(npm *), Bash(yarn *)")
    assert list(memory.call("mistakes").data["mistakes"][0]["triggers"]) == ["Bash(npm *)", "Bash(yarn *)"]


def test_a_projects_rule_follows_a_command_into_the_project_and_out_of_it(start, shop, monkeypatch):
    memory = start({"mistakes/a.md": RULE.format("shop", "Bash(git push*)")})
    monkeypatch.setenv("CODE", str(shop.parent))
    inside, outside = Talk(shop, memory), Talk(checkout(shop.parent / "blog"), memory)
    for line in ("cd $CODE/shop && git push", "pushd ../shop; git push", "git -C ../shop push"):
        assert is_stopped(outside, line), line
    assert not is_stopped(outside, "(cd ../shop && git status); git push")
    assert not is_stopped(inside, "git -C ../blog push")


def test_a_command_of_the_monitor_tool_is_stopped(start, shop):
    talk = Talk(shop, start({"mistakes/a.md": RULE.format("", "Bash(git push --force*)")}))
    assert is_stopped(talk, "until git push origin +main; do sleep 1; done", "Monitor")
    assert not is_stopped(talk, "tail -f log", "Monitor")
    (entry,) = json.loads((ROOT / "hooks/plugin/hooks/hooks.json").read_text())["hooks"]["PreToolUse"]
    assert re.search(entry["matcher"], "Monitor")


@pytest.mark.parametrize(
    ("trigger", "stopped", "allowed"),
    [
        ("Bash(git branch -D *)", "git branch --delete --force x", "git branch -d x"),
        ("Bash(git branch -D *)", "git branch -df x", "git branch -f x"),
        ("Bash(git checkout --force*)", "git checkout x -f", "git checkout x"),
        ("Bash(docker compose down -v*)", "docker-compose -f a.yml down --volumes", "docker-compose down"),
        ("Bash(docker-compose down*)", "docker compose down", "docker compose up"),
        ("Bash(terraform destroy*)", "terraform apply -destroy", "terraform plan -destroy"),
        ("Bash(rm -rf *)", "rm --rec --force x", "rm --force x"),
        ("Bash(git push --force*)", "env -S 'git push -f'", "env -S 'git push'"),
        ("Edit(*.lock)", "git rm uv.lock", "git add uv.lock"),
        ("Edit(*.lock)", "perl -pi -e s/a/b/ uv.{lock,toml}", "perl -ne print uv.lock"),
        ("Edit(dist/*.js)", "cp a.js dist/", "cp dist/a.js ."),
    ],
)
def test_another_spelling_of_a_forbidden_command_is_stopped(start, shop, trigger, stopped, allowed):
    talk = Talk(shop, start({"mistakes/a.md": RULE.format("", trigger)}))
    assert is_stopped(talk, stopped) and not is_stopped(talk, allowed)
