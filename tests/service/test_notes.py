import os
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import snapshot, write
from vault_sync.errors import InputError, NoteError

NOTES = {
    "wiki/Redis.md": "---\naliases: [Cache]\n---\n# Redis\nSee [[Ops]], [[Mine]], [[Later]].\n## Port\n6380\n## End\n",
    "Ops.md": "Uses [[redis#Port|it]].",
    "a/Twin.md": "[r](../wiki/Redis.md)",
    "b/Twin.md": "`[[Redis]]`",
    "Mine.md": "---\nprivate: true\n---\n[[Redis]] secret",
    ".obsidian/x.md": "secret",
    "drafts/x.md": "[[Redis]] secret",
    ".vault-sync-ignore": "drafts/",
}


def test_a_note_comes_with_its_visible_links_and_backlinks(start):
    outcome = start(NOTES).call("read_note", path="wiki/Redis.md")
    assert outcome.data["text"] + "\n" == NOTES["wiki/Redis.md"]
    assert outcome.text.endswith("Links: Ops.md\nBacklinks: Ops.md; a/Twin.md")
    assert outcome.data["unresolved_links"] == ["Mine", "Later"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "wiki/Redis.md", "section": "port"},
        {"path": "wiki\\redis", "lines": "6-7"},
        {"path": "Redis", "section": "Redis > Port"},
        {"path": "[[Cache#Port|label]]"},
    ],
)
def test_a_part_is_read_however_it_is_named(start, arguments):
    data = start(NOTES).call("read_note", **arguments).data
    assert (data["path"], data["text"], data["first_line"]) == ("wiki/Redis.md", "## Port\n6380", 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "Twin"}, "a/Twin.md, b/Twin.md"),
        ({"path": "Nothing"}, "There is no note"),
        ({"path": "x" * 900}, "There is no note"),
        ({"path": "Ops", "lines": "5-9"}, "it has lines 1-1"),
        ({"path": "Ops", "lines": "top"}, "Write '12'"),
        ({"path": "Ops", "lines": "1", "section": "x"}, "not both"),
    ],
)
def test_a_failed_read_says_what_to_do(start, arguments, message):
    with pytest.raises((NoteError, InputError), match=message):
        start(NOTES).call("read_note", **arguments)


def test_a_long_note_is_read_in_pages(start):
    memory = start({"a.md": "".join(f"line {number}\n" for number in range(1, 6001))})
    first = memory.call("read_note", path="a.md")
    rest = f"{first.data['last_line'] + 1}-6000"
    assert len(first.text) < 45_000
    assert f"read lines {rest}" in first.text
    second = memory.call("read_note", path="a.md", lines=rest)
    assert len((first.data["text"] + "\n" + second.data["text"]).split("\n")) == 6000


def test_a_written_note_is_searchable_at_once(start, vault):
    memory = start()
    version = memory.call("write_note", path="new/Idea", content="# Idea\n## Plan\nzebra").data["version"]
    assert memory.paths("zebra") == ["new/Idea.md"]
    memory.call(
        "write_note", path="new/Idea.md", content="okapi", mode="replace_section", section="Plan", version=version
    )
    memory.call("write_note", path="new/Idea.md", content="tapir", mode="append")
    assert (memory.paths("zebra"), memory.paths("okapi tapir")) == ([], ["new/Idea.md"])
    assert (vault / "new/Idea.md").read_bytes() == b"# Idea\n## Plan\nokapi\n\ntapir\n"


@pytest.mark.parametrize("path", ["Café.md", "café", "CAFÉ.MD"])
def test_a_title_that_exists_is_never_overwritten_or_twinned(start, vault, path):
    memory = start({unicodedata.normalize("NFD", "Café.md"): "Mine"})
    before = snapshot(vault)
    with pytest.raises(NoteError, match="exists already"):
        memory.call("write_note", path=path, content="Other")
    assert snapshot(vault) == before


@pytest.mark.parametrize(
    "path", ["CON.md", "a/nul.txt.md", "What?.md", "Auth: notes", "dot./a.md", "x" * 300, "", "a/"]
)
def test_a_name_that_some_system_rejects_is_refused(start, vault, path):
    with pytest.raises(NoteError):
        start().call("write_note", path=path, content="x")
    assert os.listdir(vault) == []


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_no_path_leaves_the_vault_or_enters_a_hidden_part(start, vault, tmp_path):
    write(tmp_path, {"outside/x.md": "secret"})
    memory = start(NOTES | {"data.txt": "secret"})
    targets = {"out": tmp_path / "outside", "out.md": tmp_path / "outside/x.md", "new.md": tmp_path / "outside/new.md"}
    targets |= {"dot": ".obsidian", "ignored.md": "drafts/x.md", "private.md": "Mine.md", "text.md": "data.txt"}
    for name, target in targets.items():
        (vault / name).symlink_to(target)
    before = snapshot(vault), snapshot(tmp_path / "outside")
    paths = ["../outside/x.md", "a/../../outside/x.md", "..\\outside\\x.md", str(tmp_path / "outside/x.md"), "C:\\x.md"]
    paths += [".obsidian/x.md", ".git/new.md", "DRAFTS/x.md", "Mine.md", "a\0.md", "out/x.md", "dot/x.md", "out/y.md"]
    for path in [*paths, *(name for name in targets if name.endswith(".md"))]:
        with pytest.raises(NoteError):
            memory.call("read_note", path=path)
        for mode in ("create", "append"):
            with pytest.raises(NoteError):
                memory.call("write_note", path=path, content="x", mode=mode)
    memory.settle()
    assert memory.paths("secret", limit=9) == []
    assert (snapshot(vault), snapshot(tmp_path / "outside")) == before


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_an_edit_through_a_link_inside_the_vault_keeps_the_link(start, vault):
    memory = start({"real.md": "One\n"})
    (vault / "link.md").symlink_to("real.md")
    assert memory.call("write_note", path="link.md", content="Two", mode="append").data["path"] == "real.md"
    assert (vault / "link.md").is_symlink()


@pytest.mark.parametrize("name", ["redis", "Cache", "[[Redis]]"])
def test_an_edit_finds_its_note_by_name_as_a_read_does(start, vault, name):
    memory = start(NOTES)
    before = snapshot(vault).keys()
    assert memory.call("write_note", path=name, content="More", mode="append").data["path"] == "wiki/Redis.md"
    memory.call("write_note", path=name, content="6381", mode="replace_section", section="Port")
    assert (vault / "wiki/Redis.md").read_text().endswith("## Port\n6381\n## End\n\nMore\n")
    assert snapshot(vault).keys() == before


def test_an_edit_never_guesses_its_note(start):
    memory = start(NOTES)
    with pytest.raises(NoteError, match="Several notes"):
        memory.call("write_note", path="Twin", content="x", mode="append")
    for given in ("[[Redis#Port]]", "Redis#Port"):
        with pytest.raises(InputError, match="heading as section"):
            memory.call("write_note", path=given, content="x", mode="append")
    with pytest.raises(NoteError, match=r"Cannot write C# tips\.md: no \[\[wikilink"):
        memory.call("write_note", path="C# tips", content="x", mode="append")
    for given, path in (("Redis.md", "Redis.md"), ("[[New]]", "New.md")):
        assert memory.call("write_note", path=given, content="x", mode="append").data["path"] == path


def test_parallel_appends_to_a_new_note_all_arrive(start, vault):
    memory, items = start(), [f"- n{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda item: memory.call("write_note", path="Log.md", content=item, mode="append"), items))
    assert sorted((vault / "Log.md").read_text().splitlines()) == items


@pytest.mark.parametrize(
    ("block", "text"), [("p", "One\ntwo ^p"), ("item-1", "- b ^item-1"), ("q", "> Quote\n> on\n\n^q")]
)
def test_a_link_to_a_block_reads_that_block(start, block, text):
    memory = start({"a.md": "Top\n\nOne\ntwo ^p\n\n- a\n- b ^item-1\n\n> Quote\n> on\n\n^q\n"})
    assert memory.call("read_note", path=f"[[a#^{block}]]").data["text"] == text


@pytest.mark.parametrize("name", ["two", "[[two]]", ".NET"])
def test_a_name_is_found_even_if_it_would_be_hidden_as_a_path(start, name):
    memory = start({".vault-sync-ignore": "/*\n!/b/", "two.md": "secret", "b/two.md": "---\nalias: .NET\n---\n"})
    assert memory.call("read_note", path=name).data["path"] == "b/two.md"
