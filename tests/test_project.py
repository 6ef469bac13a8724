"""The project's shape: import direction, the manual's coverage, and the wheel."""

import argparse
import ast
import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT, snapshot
from vault_sync import settings
from vault_sync.cli.parser import build_parser
from vault_sync.operations import OPERATIONS

PACKAGES = {"vault_sync", "mcp_server", "vault_hook"}
MAY_IMPORT = {
    "base": set(),
    "vault": set(),
    "models": set(),
    "index": {"vault", "models"},
    "search": {"vault", "index"},
    "notes": {"vault"},
    "backup": {"vault", "notes"},
    "memory": {"vault", "notes", "models", "index", "search"},
    "install": set(),
    "evaluation": {"vault", "models", "index", "search"},
    "service": {"vault", "models", "index", "search", "backup", "memory", "notes"},
    "mcp_server": {"service"},
    "cli": {"vault", "models", "index", "backup", "notes", "memory", "install", "evaluation", "service", "mcp_server"},
}


def subject(module):
    return next((part for part in module.split(".")[:2] if part in MAY_IMPORT), "base")


def test_imports_point_one_way():
    for file in [*(ROOT / "vault_sync").rglob("*.py"), *(ROOT / "mcp_server").glob("*.py")]:
        own = subject(".".join(file.relative_to(ROOT).parts)) if file != ROOT / "vault_sync/__main__.py" else "cli"
        imports = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom))
        used = {subject(node.module) for node in imports if node.module.startswith(("vault_sync", "mcp_server"))}
        assert used <= {own, "base", *MAY_IMPORT[own]}, file


def commands(parser):
    for action in parser._actions:
        for command in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield command
            yield from commands(command)


@pytest.mark.parametrize("command", list(commands(build_parser())), ids=lambda command: command.prog)
def test_every_command_has_an_example_and_is_in_the_reference(command):
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert "example: vault-sync " in command.format_help()
    assert "`" + command.prog.removeprefix("vault-sync ") in reference
    flags = {action.option_strings[-1] for action in command._actions if action.option_strings}
    assert {flag for flag in flags if flag not in reference} == set()


def test_every_tool_argument_and_setting_is_documented():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [each.name for tool in OPERATIONS.values() if tool.is_tool for each in (tool, *tool.arguments)]
    assert [name for name in names if f"`{name}`" not in reference] == []
    assert [key for key in settings.DEFAULTS if f"`{key}`" not in (ROOT / "docs/settings.md").read_text("utf-8")] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([\w./-]+\.md)", re.sub(r"`[^`]*`", "", page.read_text("utf-8"))):
            assert (page.parent / target).exists(), (page, target)


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert {entry.name for entry in site.iterdir() if entry.suffix != ".dist-info"} == PACKAGES
    assert snapshot(site / "vault_sync/vault_template") == snapshot(ROOT / "vault_template")
    assert snapshot(site / "vault_sync/plugin") == snapshot(ROOT / "hooks/plugin")
    command = [sys.executable, "-m", "vault_sync", "init", tmp_path / "v", "--model", "none"]
    (site / "vault_sync/vault_template/From the wheel.md").touch()
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert (tmp_path / "v/From the wheel.md").exists()
