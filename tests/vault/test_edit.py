import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from vault_sync.errors import NoteError
from vault_sync.vault import edit

NOTE = "---\nb: 1 # why\na:   'x'\n---\n# Café\n\n## One\n\nOld\n\n### Deep\nOlder\n\n\n## Two\n- item"


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "notes" / "Note.md"
    file.parent.mkdir()
    file.write_bytes(NOTE.encode())
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_keeps_every_other_byte(file, encoding, line_end):
    file.write_bytes(NOTE.replace("\n", line_end).encode(encoding))
    edit.replace_section(file, "Né\nw", "One")
    edit.append(file, "- more")
    expected = NOTE.replace("Old\n\n### Deep\nOlder", "Né\nw") + "\n- more\n"
    assert file.read_bytes() == expected.replace("\n", line_end).encode(encoding)


def test_mixed_line_ends_and_stray_bytes_survive(file):
    original = "Привет\r\nмир ".encode() + b"\xff\n"
    file.write_bytes(original)
    edit.append(file, "x")
    assert file.read_bytes() == original + b"\r\nx\r\n"


def test_appending_to_a_section_stays_inside_it(file):
    edit.append(file, "Added", "Café > One")
    assert file.read_bytes().decode() == NOTE.replace("Older\n", "Older\n\nAdded\n")


def test_a_repeated_heading_is_not_written_twice(file):
    edit.replace_section(file, "## Two\n\nNew", "## two")
    assert file.read_bytes().decode() == NOTE.replace("- item", "New\n")


def test_an_empty_section_can_be_filled_and_a_full_one_emptied(file):
    file.write_bytes(b"# A\n\n# B\ntext\n# C")
    edit.replace_section(file, "a", "A")
    edit.replace_section(file, "", "B")
    edit.replace_section(file, "c", "C")
    assert file.read_bytes() == b"# A\na\n\n# B\n# C\nc\n"


@pytest.mark.parametrize(
    ("original", "action", "message"),
    [
        (NOTE.encode(), lambda file: edit.create(file, "x"), "exists already"),
        (NOTE.encode(), lambda file: edit.append(file, "x", "Nine"), "its headings are: Café; One; Deep; Two"),
        (NOTE.encode(), lambda file: edit.append(file, "x", version="old"), "has changed"),
        (NOTE.encode(), lambda file: edit.append(file, "\n"), "nothing to append"),
        (b"# A\n## X\n# B\n## X\n", lambda file: edit.replace_section(file, "x", "X"), r"B > X \(line 4\)"),
        (b"---\nprivate: true\n---\n", lambda file: edit.append(file, "x"), "private"),
        ("Café".encode("cp1252"), lambda file: edit.append(file, "Привет"), "save it as UTF-8"),
        (b"---\ntitle: a: b\n---\nBody", lambda file: edit.append(file, "---\ntags: [a]\n---\nx"), "frontmatter"),
        (b"---\ntitle: unclosed\n", lambda file: edit.append(file, "---\ntags: [a]\n---\nx"), "frontmatter"),
    ],
)
def test_a_refused_edit_says_why_and_changes_nothing(file, original, action, message):
    file.write_bytes(original)
    with pytest.raises(NoteError, match=message):
        action(file)
    assert file.read_bytes() == original
    assert os.listdir(file.parent) == [file.name]


def test_a_rule_followed_by_prose_is_not_taken_for_frontmatter(file):
    edit.append(file, "---\nUpdate: it works now.")
    assert file.read_bytes().endswith(b"- item\n\n---\nUpdate: it works now.\n")


def test_a_save_during_an_edit_is_kept(file, monkeypatch):
    saves, fsync = [b"Saved meanwhile\n"], os.fsync
    monkeypatch.setattr(os, "fsync", lambda handle: (saves and file.write_bytes(saves.pop()), fsync(handle)))
    edit.append(file, "Ours")
    assert file.read_bytes() == b"Saved meanwhile\n\nOurs\n"


def test_parallel_appends_all_arrive(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: edit.append(file, f"- n{number}"), range(40)))
    assert sorted(file.read_text("utf-8").splitlines()[-40:]) == sorted(f"- n{number}" for number in range(40))


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_the_files_mode_survives(file):
    file.chmod(0o660)
    edit.append(file, "x")
    assert stat.S_IMODE(file.stat().st_mode) == 0o660
