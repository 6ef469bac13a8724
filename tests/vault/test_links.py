import pytest

from vault_sync.vault.links import resolve_link

NAMESAKES = ["deep/er/Note.md", "a/Note.md", "b/Note.MD"]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("b/x.md", "note", "b/Note.MD"),
        ("x.md", "Note", "a/Note.md"),
        ("b/x.md", "er/Note", "deep/er/Note.md"),
        ("b/x.md", "../a/Note.md", "a/Note.md"),
        ("b/x.md", "/a/Note", "a/Note.md"),
        ("x.md", "c/Note", None),
    ],
)
def test_a_link_finds_its_note(source, target, expected):
    assert resolve_link(source, target, NAMESAKES) == expected
