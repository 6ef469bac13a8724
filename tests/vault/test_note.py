import pytest

from vault_sync.vault.inline import Link
from vault_sync.vault.note import parse_note


def parse(text, path="Note.md"):
    return parse_note(path, text.encode())


@pytest.mark.parametrize("title", ["Auth: notes", "2024-05-01", "2024-13-45", "1.10", "no"])
def test_a_title_stays_as_typed_and_costs_no_other_property(title):
    note = parse(f"---\ntitle: {title}\ntags: [a, b]\naliases:\n  - Other\n---\nBody")
    assert (note.title, note.tags, note.aliases) == (title, ("a", "b"), ("Other",))


@pytest.mark.parametrize(
    "tags", ["tags: one, two/sub", "tags: one two/sub", 'Tags: ["#One", two/sub]', "tag:\n- one\n- two/sub\n-"]
)
def test_tags_in_every_form(tags):
    assert parse(f"---\n{tags}\n---\n").tags == ("one", "two/sub")


def test_inline_tags_are_read_as_obsidian_reads_them():
    note = parse(
        "# Heading #inheading\n\n#first, #nested/tag, **#bold** #тег #2024 #y2024 a#b \\#escaped `#code` #🎉\n"
        "https://example.com/#anchor [[Note#part]] <span style='color: #fff'>x</span> %% #comment %%\n\n"
        "> [!note] #callout\n\n- [ ] #task\n\n| a |\n| - |\n| #cell |\n\n```\n#fenced\n```\n"
    )
    assert note.tags == ("inheading", "first", "nested/tag", "bold", "тег", "y2024", "🎉", "callout", "task", "cell")


def test_links_in_every_form():
    note = parse(
        '---\nup: "[[Parent]]"\n---\n[[A]] [[B#Part|label]] ![[C]] [d](sub/My%20D.md#Top) [e](<E e.md>) [[#Here]]\n'
        "[web](https://example.com) `[[code]]` %%[[comment]]%%\n\n| x |\n| - |\n| [[F\\|f]] |\n\n```\n[[fenced]]\n```"
    )
    assert note.links == (
        Link("A"),
        Link("B", "Part", "label"),
        Link("C", embed=True),
        Link("sub/My D.md", "Top"),
        Link("E e.md"),
        Link("", "Here"),
        Link("F", label="f"),
        Link("Parent"),
    )


def test_a_hash_in_code_or_a_comment_is_no_heading():
    note = parse("# Real\n```sh\n# comment\n```\n~~~\n# too\n~~~\n%%\n# hidden\n%%\nSetext\n------\n")
    assert [section.path for section in note.document.sections] == [(), ("Real",), ("Real", "Setext")]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a %%x%% b", "a  b"),
        ("a\n%%\nx\n\ny\n%%\nb", "a\n\n\n\n\n\nb"),
        ("`%%` a `%%`", "`%%` a `%%`"),
        ("```\n%%time\n```\na\n```\n%%time\n```", "```\n%%time\n```\na\n```\n%%time\n```"),
        ("a\n%%\nnever closed", "a\n\n"),
        ("100%% sure\nb", "100%% sure\nb"),
        ("50%% done\n\n%% x %%\n2%%y%%", "50%% done\n\n\n2"),
        ("%%\n```\n%%\na %%x%%", "\n\n\na "),
    ],
)
def test_comments_go_and_line_numbers_stay(text, kept):
    assert parse(text).document.text == kept


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: true\n---\n",
        '---\nPrivate: "True"\n---\n',
        "---\nprivate: yes # really\n---\n",
        "---\ntitle: a: b\nprivate: true\n---\n",
        "---\ncreated: {{date}}\nprivate: true\n---\n",
        "---\nprivate: true\nnever closed",
        "---\ntitle: a\n\nprivate: true\n\nnever closed",
        "---\nprivate:true\n---\n",
        "---\nprivate:\u00a0true\n---\n",
        "---\nprivate: true\nprivate: false\n---\n",
        "---\ntitle: a: b\nprivate:\n  - true\n---\n",
        "---\ntitle: a\n```\nprivate: true\n---\n",
        "\n---\n{private: true}\n---\n",
    ],
)
def test_the_wish_for_privacy_survives_bad_yaml(text):
    assert parse(text).properties.private


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: false\n---\n",
        "private: true\n",
        "---\nnpm:\n  private: true\n---\n",
        '---\nIn package.json:\n\n```json\n{\n  "private": true\n}\n```\n',
    ],
)
def test_what_is_not_private(text):
    assert not parse(text).properties.private


@pytest.mark.parametrize("pasted", ["---\ntitle: a\nprivate: true", "```yaml\nprivate: true\n```"])
def test_yaml_that_was_pasted_with_its_own_marks_is_still_private(pasted):
    assert parse(f"---\n{pasted}\n---\nBody").properties.private


def test_only_real_mistakes_get_a_warning():
    assert parse("---\na: b\ntitle: a: b\n---\n").warning == "its frontmatter is not valid YAML near line 3"
    assert "no closing" in parse("---\ntitle: a\n\nBody").warning
    assert not parse("---\ncreated: {{date}}\n---\n").warning
    assert not parse("---\nJust prose under a rule.\n\n---\nMore").warning


@pytest.mark.parametrize(
    "yaml",
    [
        "a: " + "[" * 40_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30)) + "tags: *a29",
        "a: !!python/object/apply:os.getcwd []",
    ],
    ids=["nesting", "aliases", "tag"],
)
def test_extreme_yaml_leaves_the_body_readable(yaml):
    assert parse(f"---\n{yaml}\n---\n#found").tags == ("found",)


@pytest.mark.parametrize(
    ("path", "text", "layer", "project"),
    [
        ("facts.md", "", "L1", ""),
        ("projects/api/facts.md", "", "L1", "api"),
        ("wiki/facts.md", "", "L2", ""),
        ("Projects/API/deep/x.md", "", "L2", "api"),
        ("Home.md", "", "L3", ""),
        ("projects/api/api.md", "", "L3", "api"),
        ("x.md", "---\nlayer: l3\nproject: [[projects/api/api|The API]]\n---\n", "L3", "api"),
        ("sessions/2026/x.md", "---\nproject: Shop\n---\n", "L4", "shop"),
        ("mistakes/x.md", "", "mistakes", ""),
        ("archive/projects/api/x.md", "", "L2", "api"),
    ],
)
def test_layer_and_project(path, text, layer, project):
    note = parse(text, path)
    assert (note.layer, note.project) == (layer, project)


@pytest.mark.parametrize(
    ("path", "text", "date"),
    [
        ("x.md", "---\ndate: 2023-05-07T10:00\ncreated: 2020-01-01\n---\n", "2023-05-07"),
        ("x.md", "---\ndate: soon\ncreated: 2020/1/2\n---\n", "2020-01-02"),
        ("daily/2022-02-03.md", "", "2022-02-03"),
        ("202202031215 Idea.md", "", "2022-02-03"),
        ("x.md", "---\ndate: 01/02/2024\n---\n", ""),
    ],
)
def test_dates(path, text, date):
    assert parse(text, path).date == date


@pytest.mark.parametrize("broken", ["", "title: a: b\n"])
def test_only_aliases_in_one_string_are_split_at_commas(broken):
    assert parse(f"---\n{broken}aliases: Salt, Pepper\n---\n").aliases == ("Salt", "Pepper")
    assert parse(f"---\n{broken}aliases:\n  - Paris, Texas\n---\n").aliases == ("Paris, Texas",)


def test_display_maths_makes_no_heading_and_a_stray_mark_hides_none():
    note = parse("# A\nSo\n$$\nx\n=\ny\n-\nz\n$$\n# B\n$$ alone\n\n# C\n$$1$$\n# D\n$$2$$")
    assert [section.path for section in note.document.sections] == [(), ("A",), ("B",), ("C",), ("D",)]
