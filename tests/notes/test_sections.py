import pytest

from vault_sync.errors import NoteError
from vault_sync.notes import edit
from vault_sync.vault.paths import check_portable

BOARD = (
    "---\n\nkanban-plugin: board\n\n---\n\n## To do\n\n- [ ] a\n\n\n## Done\n\n- [x] b\n\n\n***\n\n## Archiv\n\n"
    '- [x] old\n\n%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%'
)
DRAWING = (
    "---\nexcalidraw-plugin: parsed\n---\nA sketch.\n\n# Excalidraw Data\n\n## Text Elements\nBox ^a1\n\n"
    "%%\n## Drawing\n```json\n{}\n```\n%%"
)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "Note.md"


@pytest.mark.parametrize("section", ["Done", ""])
def test_a_card_lands_in_the_last_lane_and_not_in_the_archive(file, section):
    file.write_text(BOARD)
    edit.append(file, "- [x] c", section)
    assert file.read_text() == BOARD.replace("- [x] b\n", "- [x] b\n- [x] c\n")


@pytest.mark.parametrize(("content", "lane"), [("- [x] c", "- [x] c\n\n\n***"), ("- [x] c\n\n***", "- [x] c\n\n***")])
def test_replacing_the_last_lane_leaves_one_rule_above_the_archive(file, content, lane):
    file.write_text(BOARD)
    edit.replace_section(file, content, "Done")
    assert file.read_text() == BOARD.replace("- [x] b\n\n\n***", lane)


def test_text_is_not_appended_to_the_data_of_a_drawing(file):
    file.write_text(DRAWING)
    edit.append(file, "More.")
    assert file.read_text() == DRAWING.replace("A sketch.\n", "A sketch.\n\nMore.\n")


def test_a_rule_between_sections_stays_a_rule_between_them(file):
    file.write_text("## A\n- a\n---\n## B\n")
    edit.append(file, "Text", "A")
    assert file.read_text() == "## A\n- a\n\nText\n\n---\n## B\n"


def test_each_of_two_like_headings_can_be_named_as_the_error_says(file):
    file.write_text("# Day\n## Log\none\n## Log\ntwo\n")
    with pytest.raises(NoteError, match="with its line") as refusal:
        edit.append(file, "x", "Log")
    first, second = str(refusal.value).rpartition(": ")[2].split("; ")
    edit.replace_section(file, "2", second)
    edit.replace_section(file, "1\n1", first)
    assert file.read_text() == "# Day\n## Log\n1\n1\n## Log\n2\n"
    with pytest.raises(NoteError, match=r"at line 4; give one of: .*Log \(line 5\)"):
        edit.append(file, "x", "Log (line 4)")


@pytest.mark.parametrize("name", ["F# tips.md", "x^2.md", "[draft] Plan.md", "100%% sure.md"])
def test_a_name_that_no_link_can_reach_is_refused(tmp_path, name):
    with pytest.raises(NoteError, match="wikilink"):
        check_portable(tmp_path, f"wiki/{name}")
    check_portable(tmp_path, "F#/tips.md")
