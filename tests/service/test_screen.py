"""Hiding works at once, however far behind the index is."""

import pytest

from tests.support import eventually, write
from vault_sync.errors import NoteError

NOTES = {"a.md": "---\naliases: [Alias]\n---\nzebra [[b]]", "b.md": "zebra [[a]]"}


@pytest.mark.parametrize(
    "hide",
    [
        lambda vault: write(vault, {"a.md": "---\nprivate: true\n---\nzebra"}),
        lambda vault: write(vault, {".vault-sync-ignore": "a.md"}),
        lambda vault: write(vault, {"a.md": bytes(range(256))}),
        lambda vault: (vault / "a.md").unlink(),
    ],
    ids=["private", "ignored", "unreadable", "deleted"],
)
def test_a_note_that_the_index_still_holds_is_withheld(start, vault, monkeypatch, hide):
    memory = start(NOTES)
    monkeypatch.setattr(memory.app.indexing.indexer, "look", lambda *_, **__: None)
    hide(vault)
    assert memory.paths("zebra", limit=5) == ["b.md"]
    data = memory.call("read_note", path="b.md").data
    assert (data["links"], data["backlinks"]) == ([], [])
    with pytest.raises(NoteError, match="There is no note"):
        memory.call("read_note", path="Alias")
    assert memory.status()["notes"] == 2


@pytest.mark.survives("index")
def test_nothing_is_shown_while_the_rules_are_unreadable(start, vault):
    memory = start(NOTES)
    write(vault, {".obsidian/app.json": '{"userIgnoreFilters": ["a.m'})
    with pytest.raises(NoteError, match=r"app\.json is unreadable .* no note is shown"):
        memory.search("zebra")
    write(vault, {".obsidian/app.json": '{"userIgnoreFilters": ["a.md"]}'})
    assert memory.paths("zebra", limit=5) == ["b.md"]


def test_a_change_whose_event_was_lost_is_indexed_once_a_search_meets_it(start, vault):
    memory = start(NOTES)
    memory.app.watcher.close()
    write(vault, {"a.md": "zebra okapi"})
    eventually(lambda: "okapi" in memory.search("zebra", limit=5))
