"""`pytest --quick` leaves out the tests that need a model, a running application or another process of ours."""

import subprocess
import sys
import threading

import pytest

from vault_sync import settings

SLOW_FIXTURES = {"start", "machine", "remote", "llama_server", "fake_llama"}
# Every test in these starts a server, some from an event loop, which a skip would leave waiting.
SLOW_FOLDERS = {"mcp_server", "web"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need no model and no service")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        slow = list(filter(_is_slow, items))
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if not _is_slow(item)]
        config.option.reportchars = "fE"


def _is_slow(item):
    has_slow_fixture = SLOW_FIXTURES.intersection(item.fixturenames)
    return has_slow_fixture or item.path.parent.name in SLOW_FOLDERS or item.get_closest_marker("slow")


@pytest.fixture(autouse=True)
def skip_what_is_slow(request, monkeypatch):
    """A test is skipped at the moment when it would start a Python process or choose a model, so none needs a mark."""
    if not request.config.getoption("quick"):
        return
    start_process, save = subprocess.Popen.__init__, settings.save

    def checked_start(self, args, *more, **options):
        if sys.executable in map(str, args) and threading.current_thread() is threading.main_thread():
            pytest.skip("it starts a process")
        start_process(self, args, *more, **options)

    def checked_save(vault, /, **changes):
        if changes.get("model", "none") != "none":
            pytest.skip("it needs a model")
        save(vault, **changes)

    monkeypatch.setattr(subprocess.Popen, "__init__", checked_start)
    monkeypatch.setattr(settings, "save", checked_save)
