import pytest

from vault_sync.vault.note import parse_note


@pytest.mark.parametrize(
    "path",
    [
        "Journal/2024/06/02.md",
        "Journal/2024/6/2 Sunday.md",
        "Journal/2024/06-June/02.md",
        "Journal/2024/June/02.md",
        "Journal/2024/2024-06/02.md",
        "Journal/2024/06-02.md",
        "Journal/2024/06/02/index.md",
        "Meetings/2024-06-02/Agenda.md",
        "journals/2024_06_02.md",
        "202406021530 An idea.md",
        "June 2nd, 2024.md",
        "Sunday, Jun 2 2024.md",
        "2 June 2024.md",
        "02-Jun-2024.md",
        "02.06.2024.md",
        "2024 06 02.md",
        "2024年6月2日.md",
    ],
)
def test_usual_ways_to_date_a_note_by_its_path(path):
    assert parse_note(path, b"Text").date == "2024-06-02"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("25-12-2024.md", "", "2024-12-25"),
        ("12-25-2024.md", "", "2024-12-25"),
        ("01-02-2024.md", "", ""),
        ("2024-W23.md", "", "2024-06-03"),
        ("2024-06.md", "", "2024-06-01"),
        ("June 2024.md", "", "2024-06-01"),
        ("Season 2011-12.md", "", ""),
        ("Release 1.2.2024.md", "", ""),
        ("2024/06/31.md", "", ""),
        ("2024/Mayhem/3 ideas.md", "", ""),
        ("2024-06-02.md", "modified: 2025-01-01", "2024-06-02"),
        ("2024-06-02.md", "date: 2025-01-01", "2025-01-01"),
        ("2024-06-02 Plan.md", "updated: 2025-01-01", "2025-01-01"),
        ("a.md", "date created: Sunday, June 2nd 2024, 3:30 pm", "2024-06-02"),
        ("a.md", 'date: "[[Jun 2nd, 2024]]"', "2024-06-02"),
    ],
)
def test_a_date_is_taken_only_where_it_is_certain(path, text, expected):
    assert parse_note(path, f"---\n{text}\n---\n".encode()).date == expected
