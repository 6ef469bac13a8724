import sqlite3
from contextlib import closing

import pytest

from vault_sync import database
from vault_sync.errors import FormatError
from vault_sync.journal import Journal, read_events


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "events.sqlite"
    with closing(Journal(file)) as journal:
        journal.record("note.created", "a.md", version="1")
        journal.record("service.stopped")
    return file


def test_events_are_read_in_order_and_by_kind(file):
    assert [event.kind for event in read_events(file)] == ["note.created", "service.stopped"]
    assert [event.id for event in read_events(file, last=1)] == [2]
    (event,) = read_events(file, kind="note")
    assert (event.path, event.detail, event.time[-1]) == ("a.md", {"version": "1"}, "Z")


@pytest.mark.parametrize("sql", ["UPDATE events SET kind = 'x'", "DELETE FROM events"])
def test_history_cannot_be_changed(file, sql):
    with closing(sqlite3.connect(file)) as db, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        db.execute(sql)


def test_an_event_goes_after_200_000_more_unless_it_is_about_a_mistake(file):
    with closing(Journal(file)) as journal:
        journal.record("mistake.found")
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("UPDATE sqlite_sequence SET seq = 200000")
        journal.record("recall")
        assert [event.id for event in read_events(file)] == [2, 3, 200_001]
        journal.record_all([("recall", None, {})] * 2)
    assert [event.id for event in read_events(file)] == [3, 200_001, 200_002, 200_003]


def test_a_damaged_journal_is_set_aside(file):
    file.write_bytes(b"damaged" * 1000)
    Journal(file).close()
    (event,) = read_events(file)
    assert file.with_name(event.detail["kept_as"]).read_bytes() == b"damaged" * 1000


def test_migrations_run_once_each_and_a_newer_format_is_refused(tmp_path):
    file, steps = tmp_path / "x.sqlite", ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)"]
    database.connect(file, steps[:1]).close()
    with closing(database.connect(file, steps)) as db:
        assert db.execute("SELECT a FROM t").fetchall() == [(1,), (2,)]
    with pytest.raises(FormatError, match="newer"):
        database.connect_disposable(file, steps[:1])
