"""The thread that does what the hooks only took note of: reading transcripts, and saving sessions."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vault_hook.state import CALLS, SPOOL, WINDOWS
from vault_sync.errors import VaultSyncError, describe
from vault_sync.memory.sessions.store import Session
from vault_sync.operations import Json
from vault_sync.service.engine import Engine
from vault_sync.service.memory.checkpoint import checkpoint, read_on
from vault_sync.service.memory.filing import retire_candidates
from vault_sync.service.memory.forgetting import remove_forgotten
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.memory.summaries import has_summary_waiting, summarize_next

_log = logging.getLogger(__name__)
_TICK_SECONDS, _RETRY_SECONDS, _UPKEEP_SECONDS = 1.0, 20.0, 3600.0
_LAG_SECONDS = 60.0  # how long an ended session's transcript may still grow
_KEPT_SECONDS = {CALLS: 3600, WINDOWS: 60 * 86_400}
_EVENTS = {
    "start": "session.started",
    "prompt": "session.prompt",
    "compact": "session.compacting",
    "end": "session.ended",
    "stopped": "mistake.call_stopped",
    "offered": "mistake.fix_offered",
}


class Recorder:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._closing = threading.Event()
        self._upkeep_at = 0.0
        self._has_run = False
        self._threads = [
            threading.Thread(target=run, name="recorder", daemon=True) for run in (self._record, self._summarize)
        ]
        for thread in self._threads:
            thread.start()

    def has_work(self) -> bool:
        """Asked when the service would exit, so every session has gone quiet."""
        engine = self._engine
        if engine.memory_faults.get("sessions") or not engine.has_caught_up:
            return False
        engine.sessions.run("UPDATE sessions SET due = 'quiet', state = 'closed' WHERE state != 'closed' AND due = ''")
        unsaved = engine.sessions.where("due != ''")
        return bool(unsaved or _spooled(engine) or not self._has_run or has_summary_waiting(engine))

    def close(self) -> None:
        self._closing.set()
        self._engine.news.set()
        self._engine.chat.pause()
        for thread in self._threads:
            thread.join(5)
        with suppress(Exception):
            refresh_snapshot(self._engine)

    def _record(self) -> None:
        engine, retry_at = self._engine, 0.0
        while not self._closing.is_set():
            was_asked = engine.news.wait(_TICK_SECONDS if self._has_run else 0.05)
            engine.news.clear()
            if engine.has_caught_up and not engine.index_fault and (was_asked or time.monotonic() > retry_at):
                with reporting(engine, "sessions", "Sessions are not being saved"):
                    catch_up(engine, is_first=not self._has_run)
                    self._upkeep()
                self._has_run = True
                retry_at = time.monotonic() + _RETRY_SECONDS * bool(engine.memory_faults.get("sessions"))
            if not engine.is_indexing:
                with reporting(engine, "snapshot", "The briefing and the rules are out of date"):
                    refresh_snapshot(engine)
                engine.has_recorded = self._has_run

    def _summarize(self) -> None:
        while not self._closing.wait(_TICK_SECONDS):
            try:
                while not self._closing.is_set() and summarize_next(self._engine):
                    pass
            except Exception:
                _log.exception("summaries")
                self._closing.wait(_RETRY_SECONDS)
            self._engine.chat.stop()

    def _upkeep(self) -> None:
        engine = self._engine
        remove_forgotten(engine)
        if time.monotonic() < self._upkeep_at:
            return
        self._upkeep_at = time.monotonic() + _UPKEEP_SECONDS
        with engine.recording:
            retire_candidates(engine)
            for session in engine.sessions.where("state = 'closed' AND steps > 0 AND due = ''"):
                if not os.path.exists(session.transcript):
                    engine.sessions.drop_text(session.id)
        for name, seconds in _KEPT_SECONDS.items():
            for file in (engine.vault_paths.state / name).glob("*"):
                with suppress(OSError):
                    if time.time() - file.stat().st_mtime > seconds:
                        file.unlink()


def catch_up(engine: Engine, is_first: bool = False) -> None:
    """One session's fault does not keep the others from being saved."""
    with engine.recording:
        heard_from, starters = _take_spool(engine)

        def is_abandoned(session: Session) -> bool:
            """Perhaps only: its window may be open still, and then it is merely saved a little early."""
            return (is_first and session.id not in heard_from) or any(
                id_ != session.id and at > session.active_at for id_, at in starters.items()
            )

        failure = None
        for session in engine.sessions.where("state != 'closed' OR due != '' ORDER BY active_at"):
            try:
                _follow(engine, session, is_abandoned)
            except (VaultSyncError, OSError) as error:
                failure = error
        if failure:
            raise failure


@contextmanager
def reporting(engine: Engine, part: str, lead: str) -> Iterator[None]:
    try:
        yield
        engine.memory_faults.pop(part, None)
    except Exception as error:
        if (fault := f"{lead}: {describe(error)}") != engine.memory_faults.get(part):
            _log.warning("%s", fault, exc_info=not isinstance(error, VaultSyncError | OSError))
        engine.memory_faults[part] = fault


def _follow(engine: Engine, before: Session, is_abandoned: Callable[[Session], bool]) -> None:
    session, every = read_on(engine, before), engine.settings.checkpoint_messages
    if session.offset != before.offset:
        active_at = max(session.active_at, min(os.path.getmtime(session.transcript), time.time()))
        state = "open" if session.state == "quiet" else session.state
        session = engine.sessions.update(session.id, active_at=active_at, state=state)
    patience = _LAG_SECONDS if session.state == "ended" else engine.settings.session_quiet_minutes * 60
    is_quiet = time.time() - session.active_at > patience
    reason = session.due
    if session.prompts // every > session.saved_prompts // every:
        reason = reason or "messages"
    elif session.state == "ended" and session.offset != before.offset:
        reason = reason or "end"
    elif session.state == "open" and (is_quiet or is_abandoned(before)):
        reason = reason or "quiet"
    if reason:
        engine.sessions.update(session.id, due=reason)  # So that it is tried again, should it fail.
        checkpoint(engine, session, reason)
    if reason in ("compact", "end"):
        engine.keeper.ask()
    elif reason == "quiet" and session.state == "open":
        engine.sessions.update(session.id, state="quiet")
    # Claude may work for a long time on one prompt, so a quiet session is watched for a while yet.
    if time.time() - session.active_at > (patience if session.state == "ended" else max(patience, _UPKEEP_SECONDS)):
        engine.sessions.update(session.id, state="closed")


def _take_spool(engine: Engine) -> tuple[set[str], dict[str, float]]:
    """Returns the sessions that were heard from, and when those that started did so."""
    heard_from, starters = set(), {}
    for file in _spooled(engine):
        with suppress(LookupError, TypeError, ValueError):  # A damaged file tells nothing, and goes like the rest.
            event = engine.shared.read(SPOOL, file.name)
            _take(engine, event)
            heard_from.add(event["session"])
            if event["kind"] == "start":
                starters[event["session"]] = event["time"]
        file.unlink()
    return heard_from, starters


def _take(engine: Engine, event: Json) -> None:
    kind, id_ = event["kind"], event["session"]
    engine.journal.record(_EVENTS[kind], event.get("path"), session=id_)
    known = engine.sessions.find(id_)
    changes = {"state": "ended" if kind == "end" else "open", "active_at": float(event["time"])}
    changes |= {"due": kind} if kind in ("compact", "end") else {}
    changes |= {"cwd": event["cwd"], "main": event["main"]} if not (known and known.cwd) else {}
    if event["transcript"] and (not known or known.transcript != event["transcript"]):
        changes |= {"transcript": event["transcript"], "offset": 0}
    engine.sessions.update(id_, **changes)


def _spooled(engine: Engine) -> list[Path]:
    return sorted((engine.vault_paths.state / SPOOL).glob("*.json"))
