import os
import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest

from tests.support import eventually, snapshot, write
from vault_sync.index import postings
from vault_sync.journal import read_events

CLEAN = "---\ntags: [travel]\n---\n# Café\n\nThe zebra crossed.\n"


def note_events(vault_paths):
    return [(event.kind, event.path) for event in read_events(vault_paths.events, kind="note")]


def test_notes_as_people_save_them_are_indexed_like_clean_ones(start, vault):
    notes = {
        "clean.md": CLEAN,
        "bom.md": CLEAN.encode("utf-8-sig"),
        "crlf.md": CLEAN.replace("\n", "\r\n"),
        "utf16.md": CLEAN.encode("utf-16"),
        "legacy.md": CLEAN.encode("cp1252"),
        "UPPER.MD": CLEAN,
        unicodedata.normalize("NFD", "Résumé.md"): unicodedata.normalize("NFD", CLEAN),
        "string.md": CLEAN.replace("[travel]", "travel"),
        "broken.md": CLEAN.replace("[travel]", "[travel"),
    }
    write(vault, notes)
    before = snapshot(vault)
    results = start().call("retrieve", query="cafe zebras", tags=["travel"], limit=20).data["results"]
    assert {result["path"] for result in results} == set(notes)
    for result in results:
        passage = result["passages"][-1]
        assert (passage["text"], passage["first_line"]) == ("The zebra crossed.", 6)
    assert snapshot(vault) == before


@pytest.mark.parametrize(
    "opening",
    [
        "---\ntitle: Auth: notes\n---\n",
        "---\ntitle: 2024-01-01\n---\n",
        "---\ntitle: 42\n---\n",
        "---\n",
        "---\nProse between rules\n---\n",
        "---\ntitle: unclosed\n\n",
        "---\n: [\n\t{\n---\n",
        "---\ncreated: {{date}}\n---\n",
    ],
)
def test_the_body_is_indexed_whatever_the_frontmatter(start, opening):
    assert "The zebra crossed." in start({"a.md": opening + "The zebra crossed.\n"}).search("zebra")


def test_names_and_aliases_are_searchable_even_of_empty_notes(start):
    memory = start({"Quarterly plan.md": "", "b.md": "---\naliases: [Moonshot]\n---\nText", "c.md": "Other"})
    assert memory.paths("quarterly") == ["Quarterly plan.md"]
    assert memory.paths("moonshot") == ["b.md"]


@pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and symlinks")
def test_what_cannot_be_read_is_named_and_stops_nothing(start, vault, tmp_path):
    write(tmp_path, {"outside/secret.md": "zebra"})
    os.mkfifo(vault / "pipe.md")
    (vault / "loop").symlink_to(vault)
    (vault / "self.md").symlink_to("self.md")
    (vault / "out").symlink_to(tmp_path / "outside")
    (vault / "folder.md").mkdir()
    memory = start({"good.md": "zebra", "image.md": bytes(range(256)), "huge.md": "zebra " * 2_000_000})
    assert memory.paths("zebra", limit=9) == ["good.md"]
    warnings = {warning["path"]: warning["problem"] for warning in memory.status()["warnings"]}
    causes = {"huge.md": "10 MB", "image.md": "binary", "out": "out of the vault", "pipe.md": "regular file"}
    assert warnings.keys() == causes.keys()
    assert all(cause in warnings[path] for path, cause in causes.items())


def test_hidden_notes_and_comments_leave_no_trace(start, vault_paths):
    memory = start(
        {
            ".vault-sync-ignore": "# mine\r\nDrafts/\r\n*.tmp.md\r\n!keep.tmp.md\r\n",
            ".obsidian/app.json": '<<<<<<< merge\n{"userIgnoreFilters": ["Diary/", "/^\\\\d+ x/"]}',
            **dict.fromkeys([".trash/a.md", "x/.y/a.md", "drafts/a.md", "a.tmp.md", "Diary/a.md", "12 x.md"], "zebra"),
            "mine.md": "---\nprivate: true\n---\nzebra",
            "comment.md": "Visible %%zebra%%",
            "keep.tmp.md": "zebra",
        }
    )
    assert memory.paths("zebra", limit=20) == ["keep.tmp.md"]
    assert memory.paths("mine", limit=20) == []
    assert {path for _, path in note_events(vault_paths)} == {"comment.md", "keep.tmp.md"}


def test_hiding_and_showing_take_effect_while_running(start, vault):
    memory = start({"a.md": "zebra", "b.md": "zebra"})
    write(vault, {"a.md": "---\nprivate: true\n---\nzebra", ".vault-sync-ignore": "b.md"})
    eventually(lambda: memory.status()["notes"] == 0)
    (vault / ".vault-sync-ignore").unlink()
    eventually(lambda: memory.paths("zebra") == ["b.md"])


@pytest.mark.survives("index")
def test_unreadable_hiding_rules_stop_indexing_until_mended(start, vault):
    memory = start({".obsidian/app.json": '{"userIgnoreFilters": ["Dia', "Diary/a.md": "zebra", "b.md": "zebra"}, False)
    assert "app.json is unreadable" in eventually(lambda: memory.status()["faults"])["index"]
    assert memory.status()["notes"] == 0
    write(vault, {".obsidian/app.json": '{"userIgnoreFilters": ["Diary/"]}'})
    eventually(lambda: memory.paths("zebra", limit=5) == ["b.md"])


def test_every_kind_of_change_is_seen_and_journalled(start, vault, vault_paths):
    memory = start({"old.md": "Something else"})
    write(vault, {"new/deep/a.md": "zebra"})
    eventually(lambda: memory.paths("zebra") == ["new/deep/a.md"])
    write(vault, {"new/deep/.a.md.swp": "okapi"})
    (vault / "new/deep/.a.md.swp").replace(vault / "new/deep/a.md")
    eventually(lambda: memory.paths("okapi"))
    assert memory.paths("zebra") == []
    (vault / "new").rename(vault / "moved")
    eventually(lambda: memory.paths("okapi") == ["moved/deep/a.md"])
    shutil.rmtree(vault / "moved")
    eventually(lambda: memory.status()["notes"] == 1)
    events = note_events(vault_paths)
    assert events[:2] == [("note.found", "old.md"), ("note.created", "new/deep/a.md")]
    assert events[-3:] == [
        ("note.changed", "new/deep/a.md"),
        ("note.moved", "moved/deep/a.md"),
        ("note.deleted", "moved/deep/a.md"),
    ]


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
@pytest.mark.parametrize("links_come_first", [True, False])
def test_links_to_a_folder_do_not_hide_its_changes(start, vault, links_come_first):
    write(vault, {"real/deep/a.md": "zebra", ".obsidian/x": ""})
    memory = None if links_come_first else start()
    links = [vault / name for name in ("a", "z", ".obsidian/link")]
    for link in links:
        link.symlink_to(vault / "real")
    memory = memory or start()
    for word in ("okapi", "tapir", "gnu", "lemur", "ibis"):
        write(vault, {"real/deep/a.md": word})
        eventually(lambda word=word: memory.paths(word) == ["real/deep/a.md"])
        if links:
            links.pop().unlink()


def test_a_save_by_delete_and_create_keeps_the_note_once(start, vault):
    memory = start({"a.md": "zebra"})
    for number in range(5):
        (vault / "a.md").rename(vault / "a.md~")
        write(vault, {"a.md": f"zebra v{number}"})
        (vault / "a.md~").unlink()
    eventually(lambda: "v4" in memory.search("zebra"))
    assert (memory.status()["notes"], memory.status()["chunks"]) == (1, 1)


def test_an_event_for_an_unchanged_note_changes_nothing(start, vault_paths):
    memory = start({"a.md": "zebra"})
    memory.app.indexing.queue_paths(["a.md"])
    memory.settle()
    assert memory.paths("zebra") == ["a.md"]
    assert note_events(vault_paths) == [("note.found", "a.md")]


def test_changes_made_while_off_are_found_by_the_first_search(start, vault):
    start({"edited.md": "okapi", "deleted.md": "zebra gone", "same.md": "Untouched"})
    start.stop()
    times = (vault / "edited.md").stat()
    write(vault, {"edited.md": "zebra", "added.md": "zebra new"})
    if os.name != "nt":  # There, no other time tells of the change.
        os.utime(vault / "edited.md", ns=(times.st_atime_ns, times.st_mtime_ns))
    (vault / "deleted.md").unlink()
    memory = start(wait=False)
    assert set(memory.paths("zebra", limit=5)) == {"edited.md", "added.md"}
    assert memory.status()["since_start"]["notes_read"] == 2


@pytest.mark.survives("index", "watcher")
def test_a_vanished_vault_is_reported_and_not_forgotten(start, vault, vault_paths):
    memory = start({"a.md": "zebra"})
    vault.rename(vault.with_name("away"))
    eventually(lambda: "is missing" in memory.search("zebra"))
    vault.with_name("away").rename(vault)
    eventually(lambda: not memory.status()["faults"])
    write(vault, {"b.md": "okapi"})
    eventually(lambda: memory.paths("okapi"))
    assert ("note.deleted", "a.md") not in note_events(vault_paths)


@pytest.mark.parametrize("offset", [0, 4096 * 3])
@pytest.mark.survives("index")
def test_a_damaged_index_is_rebuilt(start, vault_paths, offset):
    start({"a.md": "zebra"})
    start.stop()
    data = vault_paths.index.read_bytes()
    vault_paths.index.write_bytes(data[:offset] + b"x" * (len(data) - offset))
    assert start(wait=False).paths("zebra") == ["a.md"]


def test_a_new_recipe_reads_every_note_again(start, vault_paths):
    start({"a.md": "zebra", "b.md": "okapi"})
    start.stop()
    with closing(sqlite3.connect(vault_paths.index)) as db, db:
        db.execute("UPDATE meta SET value = '0:256'")
    assert start().status()["since_start"]["notes_read"] == 2


def test_an_index_kept_up_by_edits_equals_a_fresh_one(start, vault, vault_paths, monkeypatch):
    monkeypatch.setattr(postings, "_MIN_SEGMENT_ENTRIES", 50)
    memory = start({f"n{i}.md": f"shared word{i} " * (i + 1) for i in range(30)})
    for i in range(0, 30, 3):
        write(vault, {f"n{i}.md": f"shared changed word{i + 1} " + "pad " * i})
        (vault / f"n{i + 2}.md").unlink()
        memory.settle()

    def scores(memory):
        results = memory.call("retrieve", query="shared changed word4", limit=50).data["results"]
        return {result["path"]: result["score"] for result in results}

    kept = scores(memory)
    start.stop()
    vault_paths.index.unlink()
    assert len(kept) == 20
    assert scores(start()) == kept


@pytest.mark.parametrize(
    "settings",
    [
        {".obsidian/templates.json": '{"folder": "Meta/Templates"}'},
        {".obsidian/plugins/templater-obsidian/data.json": '{"templates_folder": "meta/templates/"}'},
        {".config/app.json": "{}", ".config/templates.json": '{"folder": "Meta/Templates"}'},
    ],
)
def test_obsidians_templates_can_be_read_but_do_not_answer_a_search(start, vault, settings):
    template = "Meta/Templates/Meeting.md"
    memory = start({template: "## Meeting\n## Decisions\n", "Kickoff.md": "The meeting's decisions: ship in May."})
    assert template in memory.paths("meeting decisions", limit=5)
    write(vault, settings)
    memory.settle()
    assert memory.paths("meeting decisions", limit=5) == ["Kickoff.md"]
    assert "## Decisions" in memory.call("read_note", path=template).text


def test_remembered_answers_end_with_a_change_that_adds_no_chunk(start, vault):
    catalog = start({"Old.md": "The zebra crossed."}).app.catalog
    assert catalog.notes() == ("Old.md",)
    with catalog.lock:  # The indexer must not move it back meanwhile.
        catalog.move([("Old.md", "New.md")])
        assert (catalog.notes(), catalog.note("Old.md")) == (("New.md",), None)


@pytest.mark.parametrize("padding", ["", "\n\nword" * 20_000], ids=["small", "large"])
def test_where_stamps_miss_a_save_a_scan_finds_it_by_its_bytes(start, vault, monkeypatch, padding):
    monkeypatch.setattr("vault_sync.index.indexer.STAMPS_MISS_SAVES", True)
    for module in ("indexer", "entries", "lookup"):
        monkeypatch.setattr(f"vault_sync.index.{module}.make_file_stamp", lambda status: str(status.st_size))
    assert start({"a.md": f"heron{padding}"}).paths("heron") == ["a.md"]
    memory = start({"a.md": f"otter{padding}"})
    assert eventually(lambda: memory.paths("otter")) == ["a.md"] and memory.paths("heron") == []
