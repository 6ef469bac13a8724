"""The service's life, from taking the lock to its exit."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn

from filelock import Timeout

from vault_sync import __version__
from vault_sync.locations import VaultPaths
from vault_sync.service.control import service_lock
from vault_sync.service.protocol import BUILD, Endpoint, find_endpoint, publish

_TICK_SECONDS = 1.0


def serve(vault_paths: VaultPaths, *, stays: bool, on_ready: Callable[[], None] = lambda: None) -> bool:
    """Run until stopped or idle. False if another service has this vault."""
    with ExitStack() as cleanup:
        try:
            # A moment's patience: `service stop` tests the lock by taking it.
            cleanup.enter_context(service_lock(vault_paths, timeout=0.1))
        except Timeout:
            return False
        vault_paths.endpoint.unlink(missing_ok=True)
        _tune_process()
        # Only the winner of the lock pays for these imports.
        from vault_sync.service.engine import Engine
        from vault_sync.service.handlers import perform
        from vault_sync.service.memory.recorder import Recorder
        from vault_sync.service.server import Server

        gc.freeze()  # Modules stay, so no collection need walk them again.
        engine = Engine(vault_paths)
        cleanup.callback(engine.close)
        recorder = Recorder(engine)
        cleanup.callback(recorder.close)
        server = Server(partial(perform, engine))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=server.stop_requested.set).start())
        threading.Thread(target=server.serve_forever, args=(60,), name="server", daemon=True).start()
        endpoint = Endpoint(os.getpid(), server.server_address[1], server.token, server.greeting, BUILD, stays)
        publish(vault_paths, endpoint)
        vault_paths.failure.unlink(missing_ok=True)
        engine.journal.record("service.started", version=__version__, pid=endpoint.pid)
        on_ready()
        reason = "request"
        while not server.stop_requested.wait(_TICK_SECONDS):
            idle_seconds = engine.settings.idle_minutes * 60
            if find_endpoint(vault_paths) != endpoint:
                # The state was deleted, and the lock with it. Its paths may be another service's by now: touch none.
                exit_now(1)
            if (
                not stays
                and 0 < idle_seconds < server.idle_seconds()
                and not (recorder.has_work() or engine.has_work())
            ):
                reason = "idle"
                break
            try:
                engine.follow_settings()
                engine.unload_idle_model()
            except Exception:
                logging.exception("housekeeping failed")
        vault_paths.endpoint.unlink(missing_ok=True)
        server.finish_calls(5)
        with suppress(Exception):
            engine.journal.record("service.stopped", reason=reason)
    return True


def _tune_process() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    # A search should not wait 5 ms for each turn that it needs while notes are being parsed.
    sys.setswitchinterval(0.001)
    # Parsing and searching make many objects and few cycles: by default, looking for those takes a tenth of the time.
    gc.set_threshold(20_000)
    # Our arrays are small: a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def exit_now(status: int) -> NoReturn:
    """Without waiting for a download or a native call that a daemon thread may be in."""
    logging.shutdown()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
