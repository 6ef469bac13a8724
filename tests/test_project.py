"""The project's shape: import direction, the manual's coverage, and the wheel."""

import ast
import graphlib
import os
import re
import subprocess
import sys
import zipfile

import pytest

from scripts import make_reference
from tests.support import ROOT, snapshot
from vault_sync import settings
from vault_sync.app.dispatch import HANDLERS
from vault_sync.operations import list_operations

PACKAGES = {"vault_sync", "mcp_server", "vault_hook"}
# A package may import those before it. "base" is the modules at the top of vault_sync.
ORDER = [
    "base",
    "operations",
    "vault",
    "notes",
    "models",
    "index",
    "search",
    "backup",
    "memory.format",
    "memory.projects",
    "memory.facts",
    "memory.transcripts",
    "memory.sessions",
    "memory.chats",
    "memory.mistakes",
    "memory.records",
    "memory.summaries",
    "memory.briefing",
    "memory.migrations",
    "memory.upkeep",
    "memory.leftovers",
    "memory.forgetting",
    "memory.rescan",
    "app",
    "service",
    "api",
    "install",
    "evaluation",
    "mcp_server",
    "web",
    "cli",
]
# Operations take and return these types, whose modules import nothing slow.
PLAIN_TYPES = {"vault_sync.vault.layers", "vault_sync.vault.stored_values", "vault_sync.search.reply"}
SQL = re.compile(r"\b(?:SELECT|INSERT|DELETE|UPDATE)\b.* (?:FROM|INTO|SET) ")


def subject(module):
    name = module.removeprefix("vault_sync.") + "."
    return next((each for each in ORDER if name.startswith(each + ".")), "base")


def modules():
    """Each module's name and source."""
    for file in [*(ROOT / "vault_sync").rglob("*.py"), *(ROOT / "mcp_server").glob("*.py")]:
        if file.parent.name != "vault_sync" or not file.name.startswith("__"):
            yield ".".join(file.relative_to(ROOT).with_suffix("").parts), file.read_text("utf-8")


@pytest.mark.slow
def test_imports_point_one_way():
    wrong = []
    for name, source in modules():
        imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
        for used in (f"{node.module}.{each.name}" for node in imports for each in node.names):
            is_plain_type = subject(name) == "operations" and used.rpartition(".")[0] in PLAIN_TYPES
            is_later = ORDER.index(subject(used)) > ORDER.index(subject(name))
            if used.startswith(("vault_sync.", "mcp_server.")) and is_later and not is_plain_type:
                wrong.append(f"{name} imports {used}")
    assert wrong == []


def imported_names(source):
    """Each name that a module imports, also inside a function or under TYPE_CHECKING, and the module it is from."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((each.name, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((f"{node.module}.{each.name}", node.module) for each in node.names)


@pytest.mark.slow
def test_no_modules_import_each_other_in_a_cycle():
    hooks = {f"vault_hook.{file.stem}": file.read_text("utf-8") for file in (ROOT / "hooks/vault_hook").glob("*.py")}
    sources = {name.removesuffix(".__init__"): source for name, source in (dict(modules()) | hooks).items()}
    imports = {
        name: {used if used in sources else module for used, module in imported_names(source)}
        for name, source in sources.items()
    }
    assert "vault_sync.vault.pdf_pages" in imports["vault_sync.vault.pdf"]  # which is inside a function
    graphlib.TopologicalSorter(imports).prepare()  # Its error names the modules of a cycle.


def test_the_service_is_only_the_daemon_and_sql_stays_in_the_subjects():
    assert sum(source.count("\n") for name, source in modules() if subject(name) == "service") < 1000
    assert [
        name for name, source in modules() if subject(name) in ORDER[ORDER.index("app") :] and SQL.search(source)
    ] == []


def test_every_operation_has_a_handler(start):
    start()
    assert HANDLERS.keys() == {operation.name for operation in list_operations()}


def test_the_reference_is_up_to_date():
    page = make_reference.PAGE.read_text("utf-8")
    assert make_reference.make_page(page) == page, "Run scripts/make_reference.py."


def test_making_the_reference_keeps_text_by_hand_or_refuses():
    by_hand = f"{make_reference.BY_HAND}\nMind the heron."
    page = make_reference.make_page(f"### `reindex`\n\nOutdated words.\n\n{by_hand}\n")
    assert by_hand in page.partition("### `reindex`")[2].partition("\n#")[0] and "Outdated words" not in page
    with pytest.raises(SystemExit, match="gone_tool"):
        make_reference.make_page(f"### `gone_tool`\n\n{by_hand}\n")


def test_every_setting_is_documented():
    assert [key for key in settings.DEFAULTS if f"`{key}`" not in (ROOT / "docs/settings.md").read_text("utf-8")] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([\w./-]+\.md)", re.sub(r"`[^`]*`", "", page.read_text("utf-8"))):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.slow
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
