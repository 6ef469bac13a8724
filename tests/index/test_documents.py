"""PDFs, canvases and slow notes in a running application."""

import os
import threading

import pytest

from tests.documents import canvas, pdf
from tests.support import eventually, write
from vault_sync.errors import NoteError
from vault_sync.index import slow_files
from vault_sync.vault.pdf import MAX_BYTES

GUIDE = pdf("Contents", "The heron nests by the weir.", "The otter sleeps all day.")


@pytest.mark.slow
def test_a_pdf_answers_with_a_link_to_the_page_that_read_note_opens(start, vault):
    memory = start({"docs/Guide.pdf": GUIDE, "a.md": "![[Guide.pdf#page=2]]"})
    reply = memory.search("where does the otter sleep")
    assert "[[docs/Guide.pdf#page=3]]" in reply and "The otter sleeps all day." in reply
    read = memory.call("read_note", path="[[Guide.pdf#page=3]]").data
    assert (read["text"].strip(), read["backlinks"]) == ("## Page 3\nThe otter sleeps all day.", ["a.md"])
    memory.call("move_note", path="Guide.pdf", to="River")
    assert ((vault / "River.pdf").read_bytes(), (vault / "a.md").read_text()) == (GUIDE, "![[River.pdf#page=2]]")
    eventually(lambda: memory.paths("otter") == ["River.pdf"])


def test_a_canvas_is_searched_read_and_hidden_as_a_note_is(start, vault):
    memory = start({"Map.canvas": canvas({"text": "The otter's holt"}, {"file": "Weir.md"}), "Weir.md": ""})
    assert memory.paths("holt") == memory.call("read_note", path="Weir").data["backlinks"] == ["Map.canvas"]
    assert "The otter's holt" in memory.call("read_note", path="Map.canvas").text
    write(vault, {"Map.canvas": canvas({"text": "The otter's holt"}, {"text": "private:: true"})})
    assert memory.paths("holt") == []
    with pytest.raises(NoteError, match="private"):
        memory.call("read_note", path="Map.canvas")


@pytest.mark.slow
def test_status_names_each_pdf_that_cannot_be_read_and_why(start, vault):
    write(vault, {"larger.pdf": GUIDE})
    os.truncate(vault / "larger.pdf", MAX_BYTES + 1)
    files = {"scanned.pdf": pdf(""), "encrypted.pdf": pdf("a", encrypted=True), "damaged.pdf": GUIDE[:80]}
    status = start(files | {"a.md": "zebra"}).status()
    assert {w["path"] for w in status["warnings"] if w["path"][:-4] in w["problem"]} == {*files, "larger.pdf"}
    assert (status["notes"], status["faults"]) == (1, {})


def test_a_slow_note_holds_up_no_other_and_its_stale_result_is_dropped(start, vault, monkeypatch):
    release, run_isolated = threading.Event(), slow_files.run_isolated

    def held(job, cancelled):
        eventually(lambda: release.is_set() or cancelled.is_set())
        return run_isolated(job, cancelled)

    monkeypatch.setattr(slow_files, "run_isolated", held)
    filler = "\n\nSome more words." * 6000
    memory = start({"big.md": "okapi" + filler, "gone.md": "ibex" + filler, "a.md": "zebra"}, wait=False)
    assert memory.paths("zebra") == ["a.md"]
    memory.call("write_note", path="b.md", content="gnu")
    memory.call("record_fact", key="editor", value="vim")
    assert memory.paths("gnu") == ["b.md"]
    assert (memory.status()["keywords_current"], memory.status()["notes_pending"]) == (False, 2)
    write(vault, {"big.md": "tapir" + filler})
    (vault / "gone.md").unlink()
    memory.call("reindex")
    release.set()
    memory.settle()
    assert (memory.paths("tapir"), memory.paths("okapi"), memory.status()["notes"]) == (["big.md"], [], 4)
