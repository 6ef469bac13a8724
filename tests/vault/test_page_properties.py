import pytest

from vault_sync.vault.chunks import chunk_note
from vault_sync.vault.note import parse_note


@pytest.mark.parametrize("opening", ["{}\n{}\n{}\n{}", "- {}\n  {}\n  {}\n  {}", "---\nx: 1\n---\n\n{}\n{}\n{}\n{}"])
def test_logseqs_page_properties_are_properties(opening):
    lines = "title:: Heron/Nests", "tags:: birds, [[River life]], #wet", "alias:: [[Egret]], Crane", "date:: 2024-06-02"
    note = parse_note("a.md", (opening.format(*lines) + "\n\n- A block\n  project:: mine\n").encode())
    assert (note.title, note.aliases, note.date, note.project) == ("Heron/Nests", ("Egret", "Crane"), "2024-06-02", "")
    assert set(note.tags) == {"birds", "river-life", "wet"}


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("private:: true\n\n- a", True),
        ("- title:: A\n  Private:: TRUE", True),
        ("# Title\nprivate:: yes\n", True),
        ("```\ncode\n```\n- a block\n  private:: true\n", True),
        ("private:: false\n", False),
        ("Write `private:: true` to hide a page.\n", False),
        ("- Like this:\n- ```\n  private:: true\n  ```\n", False),
    ],
)
def test_private_as_logseq_writes_it(text, private):
    assert parse_note("a.md", text.encode()).properties.private is private


def test_code_with_two_colons_is_no_property():
    assert parse_note("a.md", b"std::vector is a list\n").properties.values == {}


@pytest.mark.parametrize(("rest", "body"), [("", []), ("\n- A block", ["- A block"]), ("\n# Title\nText", ["Text"])])
def test_page_properties_are_a_chunk_of_their_own(rest, body):
    chunks = chunk_note(parse_note("a.md", f"a:: 1\nb:: 2{rest}".encode()), 256)
    assert [(c.text, c.is_properties) for c in chunks] == [("a:: 1\nb:: 2", True), *((text, False) for text in body)]


def test_recorded_facts_are_no_properties(start):
    memory = start()
    for key, value in (("project", "heron"), ("private", "yes, always")):
        memory.call("record_fact", key=key, value=value)
    assert memory.paths("heron") == ["facts.md"]
    assert parse_note("facts.md", b"- project:: heron\n- title:: Dr\n").properties.values == {}
