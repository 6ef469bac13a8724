"""The page's operations and its markdown, without a browser."""

import json
import re
from contextlib import closing
from unittest import mock

import pytest

from tests.support import write
from vault_sync import database
from vault_sync.journal import MIGRATIONS, EventKind
from vault_sync.memory.mistakes import inbox
from vault_sync.notes.diffs import diff_of
from vault_sync.web.markup import as_html, body_of
from vault_sync.weekly import weekly_totals

PRIVATE = "---\nprivate: true\n---\n"


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script>",
        "<a href='/do/undo'>x</a>",
        "[x](javascript:alert(1))",
        "[x](JaVa&#83;cript:alert(1))",
        "[x](data:image/png;base64,AAAA)",
        "<obsidian://new?file=x>",
        "[x](/do/undo)",
        "[x](//elsewhere.invalid/a.md)",
        "![x](file.png)",
        "[x][1]\n\n[1]: vscode://file/x",
        "|a|\n|:-:|\n|b|",
    ],
)
def test_a_note_cannot_run_fetch_or_link_to_anything_but_notes_and_web_pages(markdown):
    assert re.findall(r"<\w+ [^>]*>|<script|<img", as_html(markdown)) == []


def test_links_to_notes_and_web_pages_work_and_a_remote_image_is_only_a_link():
    html = as_html('[[wiki/A&B|"<i>]] [c](My%20Note.md#top) ![d](https://example.invalid/d.png) `[[e]]`')
    assert re.findall(r'<(\w+) href="([^"]*)"[^>]*>([^<]*)', html) == [
        ("a", "/note?path=wiki%2FA%26B", "&quot;&lt;i&gt;"),
        ("a", "/note?path=My+Note.md", "c"),
        ("a", "https://example.invalid/d.png", "d"),
    ]


def test_a_notes_body_has_no_properties_comments_or_ids():
    assert as_html(body_of("---\na: b\n---\nOne %% two %%\n- three ^0123abcd\n")).striptags() == "One three"


def test_a_diff_starts_near_the_first_change_and_is_cut_short():
    old = "".join(f"{number}\n" for number in range(5000))
    assert diff_of(old.encode(), f"{old}new\n".encode()) == " 4998\n 4999\n+new"
    assert diff_of(None, old.encode()).split("\n")[59:] == ["+59", "… and more lines"]


def test_a_change_is_not_shown_once_its_note_is_private_even_after_a_move(start, vault):
    memory = start()
    memory.call("write_note", path="wiki/Plan.md", content="Buy the island.")
    memory.call("move_note", path="wiki/Plan.md", to="wiki/Later.md")
    (change,) = memory.call("show_changes").data["changes"]
    assert change["files"] == [{"path": "wiki/Later.md", "remark": "moved from wiki/Plan.md", "diff": ""}]
    write(vault, {"wiki/Later.md": f"{PRIVATE}Buy the island.\n"})
    assert memory.call("show_changes").data["changes"] == []


def test_the_timeline_comes_in_pages_and_leaves_private_sessions_out(start, api, vault):
    memory = start()
    for number in range(17):
        memory.call("crystallize_session", summary=f"Step {number}.", project=str(api))
    first, second = (memory.call("show_timeline", project="api", page=page).data for page in (1, 2))
    assert (len(first["sessions"]), len(second["sessions"]), first["pages"]) == (15, 2, 2)
    assert memory.call("show_timeline", page=99).data == second
    note = vault / first["sessions"][0]["path"]
    note.write_text(note.read_text("utf-8").replace("---\n", "---\nprivate: true\n", 1), "utf-8")
    assert first["sessions"][0]["session"] not in str(memory.call("show_timeline").data)


def test_the_inbox_follows_the_disk_even_before_the_index_does(start, vault):
    lesson = "---\nstatus: candidate\nfound: correction\n{}---\n## Rule\n{}\n"
    memory = start({"mistakes/A.md": lesson.format("", "Sign tags.")})
    assert memory.call("show_inbox").data["items"][0]["rule"] == "Sign tags."
    write(vault, {"mistakes/A.md": lesson.format("", "Sign nothing.")})
    assert memory.call("show_inbox").data["items"][0]["rule"] == "Sign nothing."
    write(vault, {"mistakes/A.md": lesson.format("private: true\n", "Sign nothing.")})
    assert memory.call("show_inbox").data["items"] == []


def test_a_week_runs_from_monday_to_sunday(tmp_path):
    file = tmp_path / "events.sqlite"
    with closing(database.connect(file, MIGRATIONS)) as db, db:
        for day, tokens in (("03", 1), ("04", 20), ("10", 300), ("11", 4000)):
            row = (f"2026-05-{day}T23:59:00.000Z", EventKind.SESSION_TOLD, json.dumps({"tokens": tokens}))
            db.execute("INSERT INTO events (time, kind, detail) VALUES (?, ?, ?)", row)
    totals = weekly_totals(file, EventKind.SESSION_TOLD, "2026-05-04")
    assert totals == {"2026-05-04": (2, 320), "2026-05-11": (1, 4000)}


def test_a_conflict_is_shown_as_a_diff_unless_its_note_is_private(machine):
    one = machine({"Plan.md": "Sail.\n", "Diary.md": f"{PRIVATE}Calm.\n"})
    one.call("backup")
    two = machine()
    two.call("backup")
    for each, word in ((one, "north"), (two, "south")):
        write(each.vault, {"Plan.md": f"Sail {word}.\n", "Diary.md": f"{PRIVATE}Wind {word}.\n"})
        each.call("backup")
    two.settle()
    shown = {each["original"]: each["diff"] for each in two.call("show_inbox").data["conflicts"]}
    assert shown.keys() == {"Plan.md", "Diary.md"}
    assert {line[1:] for line in shown["Plan.md"].split("\n")} == {"Sail north.", "Sail south."}
    assert shown["Diary.md"] == ""


def test_the_inbox_compares_only_the_entries_that_have_changed(start, vault, monkeypatch):
    entry = "---\nstatus: active\n---\n## Error\n{}\n\n## Fix\n{}\n"
    fixes = {"A": "Restart the print spooler.", "B": "Pin numpy below two.", "C": "Renew the expired certificate."}
    memory = start({f"mistakes/{name}.md": entry.format("", fix) for name, fix in fixes.items()})
    compared = mock.Mock(wraps=inbox.find_same)
    monkeypatch.setattr(inbox, "find_same", compared)

    def after(notes):
        write(vault, notes)
        memory.settle()
        compared.reset_mock()
        items = memory.call("show_inbox").data["items"]
        return [sorted(item["review"]["paths"]) for item in items], compared.call_count

    assert after({}) == ([], 3)
    assert after({"mistakes/D.md": entry.format("", fixes["A"])}) == ([["mistakes/A.md", "mistakes/D.md"]], 3)
    assert after({"wiki/Otter.md": "It sleeps."}) == ([["mistakes/A.md", "mistakes/D.md"]], 0)
    assert after({"mistakes/A.md": entry.format("", "Water the fern.")}) == ([], 3)


def test_undoing_leaves_no_empty_pages_among_the_changes(start):
    memory = start()
    for number in range(11):
        memory.call("write_note", path=f"wiki/{number}.md", content="Some words.")
    for _ in range(10):
        memory.call("undo")
    shown = memory.call("show_changes").data
    assert ([change["files"][0]["path"] for change in shown["changes"]], shown["pages"]) == (["wiki/0.md"], 1)
