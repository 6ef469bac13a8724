import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vault_sync import files
from vault_sync.errors import NoteError
from vault_sync.notes import edit
from vault_sync.vault.note import parse_note

NOTE = "---\nb: 1 # why\na:   'x'\n---\n# Café\n\n## One\n\nOld\n\n### Deep\nOlder\n\n\n## Two\n- item"


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "notes" / "Note.md"
    file.parent.mkdir()
    file.write_bytes(NOTE.encode())
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_keeps_every_other_byte(file, encoding, line_end):
    file.write_bytes(NOTE.replace("\n", line_end).encode(encoding))
    edit.replace_section(file, "Né\nw", "One")
    edit.append(file, "- more")
    expected = NOTE.replace("Old\n\n### Deep\nOlder", "Né\nw") + "\n- more\n"
    assert file.read_bytes() == expected.replace("\n", line_end).encode(encoding)


def test_mixed_line_ends_survive(file):
    original = "Привет\r\nмир\n".encode()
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
        (b"---\ntitle: a: b\n---\nBody", lambda file: edit.append(file, "---\ntags: [a]\n---\nx"), "frontmatter"),
        (b"---\ntitle: unclosed\n", lambda file: edit.append(file, "---\ntags: [a]\n---\nx"), "frontmatter"),
        (b"---\ntitle: unclosed\n", lambda file: edit.append(file, "---"), "write a rule as"),
        (NOTE.encode(), lambda file: edit.replace_section(file, "```sh\nls", "One"), "does not close it"),
        (NOTE.encode(), lambda file: edit.append(file, "%% aside", "One"), "does not close it"),
        (NOTE.encode(), lambda file: edit.append(file, "<!-- aside"), "does not close it"),
        (b"Text\n%%\naside", lambda file: edit.append(file, "x"), "still open at line 3"),
        (b"# A\n```\nls", lambda file: edit.append(file, "x", "A"), "still open at line 3"),
        (b"# A\n\n# B\n%%c%% d", lambda file: edit.append(file, "use %%i", "A"), "which other lines"),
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


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nls\n## B\nkeep",
        "```\nls\n\nB\n---\nkeep",
        "```\nls\n## B\nkeep\n```py\nx\n```\n## C",
        "```\nls\n## B\nkeep\n```\nx\n```\n",
        "<br>\n## B\n<b>keep</b>",
        "<!-- todo\n\n## B\nkeep <!-- note -->",
        "%%\n# B\nkeep",
        "%% todo\n\n## B\nkeep %% note %%\n\n## C",
        "use %%i\n\n## B\nkeep %%j\n\n## C",
        "%% todo\n\n## B\nkeep\n\n%% kanban:settings\n{}\n%%\n",
    ],
)
def test_a_section_that_an_open_block_has_swallowed_is_not_replaced_with_it(file, text):
    file.write_text(f"## A\n{text}")
    with pytest.raises(NoteError, match="looks like the next heading"):
        edit.replace_section(file, "x", "A")
    assert file.read_text() == f"## A\n{text}"


@pytest.mark.parametrize(
    "block",
    [
        "````md\n```sh\n# list\n```\n````",
        "```\n```\n\n```yaml\n# a\nb: 1\n---\n```",
        "<details>\n```sh\n# install\n```\n\n</details>",
        "<!--\n## Old\n-->",
        "<pre>\n# prompt\n</pre>",
    ],
)
def test_a_closed_block_is_replaced_with_its_section(file, block):
    file.write_text(f"## A\n{block}\n\n## B\n")
    edit.replace_section(file, "x", "A")
    assert file.read_text() == "## A\nx\n\n## B\n"


@pytest.mark.parametrize(
    ("section", "kept"), [("A", "# A\nx\n"), ("## A", "# A\n## A\nx\n"), ("A > A", "# A\n## A\nx\n")]
)
def test_each_of_two_nested_namesakes_can_be_named(file, section, kept):
    file.write_text("# A\n## A\nold\n")
    edit.replace_section(file, "x", section)
    assert file.read_text() == kept


@pytest.mark.parametrize(
    ("old", "new", "gap"),
    [
        ("| 1 |", "| 2 |", ""),
        ("- a", "| b |", "\n"),
        ("| 1 |", "| b |\n|:-|", "\n"),
        ("a", "---\n\n## Day\nB: c\n\n---", "\n"),
    ],
)
def test_only_more_of_the_same_list_or_table_is_appended_without_a_gap(file, old, new, gap):
    file.write_text(f"{old}\n")
    edit.append(file, new)
    assert file.read_text() == f"{old}\n{gap}{new}\n"


def test_html_is_kept_from_swallowing_the_next_heading(file):
    file.write_text("## A\nold\n## B\n")
    edit.replace_section(file, "<details>x</details>", "A")
    assert file.read_text() == "## A\n<details>x</details>\n\n## B\n"


def test_a_plugins_closing_comment_stays_last_and_single(file):
    data = '%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%\n'
    file.write_text(f"## Done\n- a\n\n{data}")
    edit.replace_section(file, "- b", "Done")
    edit.append(file, "- c", "Done")
    edit.append(file, "- d")
    assert file.read_text() == f"## Done\n- b\n- c\n- d\n\n{data}"
    edit.replace_section(file, f"- e\n\n{data}", "Done")
    assert file.read_text() == f"## Done\n- e\n\n{data}"


@pytest.mark.parametrize(
    ("title", "content", "kept"), [("C#", "## C#\nx", "x"), ("todo", "#todo\nx", "#todo\nx"), ("*A*", "# a #\nx", "x")]
)
def test_only_a_true_heading_counts_as_repeated(file, title, content, kept):
    file.write_text(f"## {title}\nold\n")
    edit.replace_section(file, content, title)
    assert file.read_text() == f"## {title}\n{kept}\n"


def test_a_file_that_is_locked_for_a_moment_is_waited_for(file, monkeypatch):
    monkeypatch.setattr(files, "LOCKED_FILE_PAUSES", (0, 0))
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def locked(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", locked)
    edit.append(file, "- more")
    assert file.read_bytes().endswith(b"- item\n- more\n")


MARKUP = [
    "",
    "text",
    "- item",
    "```",
    "```py",
    "%%",
    "a %% b",
    "<br>",
    "<!--",
    "-->",
    "===",
    "---",
    "$$",
    "> q",
    "### S",
]
BODY = st.lists(st.sampled_from(MARKUP), max_size=5).map("\n".join)


@pytest.mark.slow
@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(BODY, BODY, BODY, BODY, st.booleans())
def test_no_edit_to_one_section_costs_another(tmp_path_factory, above, own, below, content, appends):
    head, tail = f"{above}\n\n# A\n", f"# B\nkeep\n{below}\n"
    file = tmp_path_factory.getbasetemp() / "property.md"
    file.write_bytes(before := f"{head}{own}\n{tail}".encode())

    def has_b(data):
        return ("B",) in [section.path for section in parse_note("x.md", data).document.sections]

    try:
        edit.append(file, content, "A") if appends else edit.replace_section(file, content, "A")
    except NoteError:
        assert file.read_bytes() == before
        return
    after = file.read_bytes()
    assert after.startswith(head.encode())
    assert has_b(after) or not has_b(before)
    assert after.endswith(tail.encode()) or not has_b(before)


@pytest.mark.parametrize(
    "text",
    [
        "## A\n```\nls\n\n## B\nkeep\n\n```\npwd\n\n## C\n",
        "## A\n~~~\nls\n# B\nkeep\n~~~\npwd\n",
        "## A\n```sh\nls\n## B\nkeep\n```\npwd\n",
        "## A\n```sh\nls\n\n# B\n\nkeep\n```\npwd\n",
        "# A\n```sh\nls\n\n# B\nkeep\n```\npwd\n",
        "## A\n```\nls\n\nB\n---\nkeep\n```\npwd\n",
    ],
)
def test_a_heading_between_two_unclosed_fences_is_not_replaced(file, text):
    file.write_text(text)
    with pytest.raises(NoteError, match="looks like the next heading"):
        edit.replace_section(file, "x", "A")
    assert file.read_text() == text


def test_code_that_looks_like_a_heading_can_be_replaced_by_content_that_repeats_it(file):
    file.write_text("## A\n```\n# list\nls\n```\n")
    edit.replace_section(file, "```\n# list\nls -l\n```", "A")
    assert file.read_text() == "## A\n```\n# list\nls -l\n```\n"


TABLE = "| a |\n|---|\n| 1 |\n"


@pytest.mark.parametrize("section", ["", "A"])
@pytest.mark.parametrize(
    ("block", "below", "new"),
    [
        *((TABLE, below, "| 2 |") for below in ("^t1\n", "\n^t1\n", "\n^t1\n\n", "\n", "<!-- TBLFM: $2=1 -->\n^t1\n")),
        ("> | a |\n> |---|\n", "\n^t1\n", "> | 2 |"),
        ("- a\n", "\n^list\n", "- b\n  more"),
    ],
)
def test_a_row_or_an_item_joins_its_block_above_the_blocks_id(file, section, block, below, new):
    file.write_text(f"# A\n{block}{below}")
    edit.append(file, new, section)
    assert file.read_text() == f"# A\n{block}{new}\n{below}"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("| 2 |\n\nText", f"{TABLE}| 2 |\n^t1\n\nText\n"),
        ("Text", f"{TABLE}^t1\n\nText\n"),
        (TABLE, f"{TABLE}^t1\n\n{TABLE}"),
    ],
)
def test_other_text_goes_below_a_tables_id(file, new, expected):
    file.write_text(f"{TABLE}^t1\n")
    edit.append(file, new)
    assert file.read_text() == expected


def test_a_heading_right_under_a_line_of_html_is_not_replaced_unseen(file):
    file.write_text("# A\n<div>x</div>\n# B\nkeep\n")
    with pytest.raises(NoteError, match="line 3 looks like the next heading"):
        edit.replace_section(file, "new", "A")


def test_a_replaced_section_keeps_the_definitions_that_the_note_still_uses(file):
    head = "# A\nSee[^1] [it][Ref].\n# B\n"
    file.write_text(f"{head}old[^2]\n\n[^1]: One\n\n    more\n[^2]: Two\n[ref]: a.md\n\nLast\n")
    edit.replace_section(file, "new", "B")
    assert file.read_text() == f"{head}new\n\n[^1]: One\n\n    more\n\n[ref]: a.md\n"
    edit.replace_section(file, "[^1]: Uno", "B")
    assert file.read_text() == f"{head}[^1]: Uno\n\n[ref]: a.md\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [("a | b\n--|--\n1 | 2\n\n^id\n", "a | b\n--|--\n1 | 2\n3 | 4\n\n^id\n"), ("1 | 2\n", "1 | 2\n\n3 | 4\n")],
)
def test_a_row_continues_a_table_without_outer_bars(file, before, after):
    file.write_text(before)
    edit.append(file, "3 | 4")
    assert file.read_text() == after
