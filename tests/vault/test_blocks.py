"""The one-pass reader against markdown-it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT
from vault_sync.vault.blocks import find_blocks
from vault_sync.vault.markdown import parse_blocks
from vault_sync.vault.note import parse_note

LINES = ["", "", "text", "# h", "## h ##", "#tag", "===", "---", "***", "```", "```py", "~~~", "````", "-", "2. x"]
BLOCKS = [
    "\n| a | b |\n| - | - |\n| 1 | 2 |\n",
    "\n$$\na\n=\n$$\n",
    "\n<div>\n# x\n",
    "\n<!--\n\n# x\n-->",
    "\n[a]: b\n",
]
PREFIXES = ["", "", "", "> ", "- ", "* ", "1. ", "  ", "  - ", "> - ", "- > "]


def ours(text):
    blocks = find_blocks(text)
    return [(h.level, h.title, h.start, h.end) for h in blocks.headings], blocks.starts, blocks.inner_starts


def theirs(text):
    tokens = parse_blocks(text, 0)
    headings = [
        (int(token.tag[1]), " ".join(tokens[number + 1].content.split()), *token.map)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]
    blocks = [token for token in tokens if token.map and token.type != "inline"]
    return headings, {t.map[0] for t in blocks if t.level == 0}, {t.map[0] for t in blocks if t.level > 0}


line = st.tuples(st.sampled_from(PREFIXES), st.sampled_from(LINES)).map("".join)


@settings(deadline=None, max_examples=1000, derandomize=True)
@given(st.lists(line | line | st.sampled_from([*BLOCKS, "\n    code", "\n\tcode"]), max_size=12).map("\n".join))
def test_blocks_are_those_that_markdown_it_finds(text):
    assert ours(text + "\n") == theirs(text + "\n")


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("*.md")), ids=lambda page: page.name)
def test_real_pages_too(page):
    assert ours(page.read_text("utf-8")) == theirs(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "unit",
    [">" * 90 + " a\n" + "b\n" * 2000, "- " * 500, "![[[]](a ", "[" * 300 + "](a) ", "<!-- #t ", '[a]: b "c\nd\n'],
    ids=["lazy quote", "lists", "images", "brackets", "comments", "references"],
)
def test_what_follows_a_flood_of_markup_is_still_read(unit):
    note = parse_note("a.md", ("x " + unit * (200_000 // len(unit)) + "-->\n\n# End\n[[Target]] #last").encode())
    assert (note.document.sections[-1].path, note.links[-1].target, note.tags[-1]) == (("End",), "Target", "last")
