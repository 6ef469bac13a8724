"""The page's text: what the person does to it stays, and two machines' pages merge."""

import random

import pytest

from vault_sync.errors import InputError
from vault_sync.memory.projects.page import (
    PageLine,
    Section,
    persons_text,
    read_edits,
    reword_line,
    strike_line,
    tick_thread,
    with_lines,
)
from vault_sync.notes.merge import merge_file
from vault_sync.vault.derived import without_derived_lines
from vault_sync.vault.records import short_id

START = (
    "---\nid: a1b2c3d4\n---\n\n## Purpose\n\nServes invoices.\n\n## How to build, test and run it\n\n## Conventions\n"
)


def line(text, section=Section.DECISIONS, source="sessions/2026/One.md"):
    return PageLine(section, short_id(text), text, source, "2026-01-01")


SQLITE, CENTS, EVICTION = line("Use SQLite."), line("Keep cents."), line("Add eviction.", Section.THREADS)
LINES = [SQLITE, CENTS, EVICTION, line("`make test`", Section.COMMANDS), line("From acme.", Section.PURPOSE)]
PAGE = with_lines(START, LINES)


def without(text, words):
    return "".join(each for each in text.splitlines(keepends=True) if words not in each)


def test_lines_go_under_their_headings_and_the_persons_text_stays():
    assert "Serves invoices.\n\n%% vault-sync keeps the linked lines here: purpose %%\n- From acme." in PAGE
    assert "- [ ] Add eviction. ([[sessions/2026/One|2026-01-01]]) ^" in PAGE.partition("## Open threads")[2]
    assert PAGE.count("## How to build") == 1 and with_lines(PAGE, LINES) == PAGE
    assert "SQLite" not in persons_text(PAGE) + without_derived_lines(PAGE) and "invoices" in persons_text(PAGE)


def test_a_line_that_we_drop_can_come_back():
    assert with_lines(with_lines(PAGE, [CENTS]), LINES) == PAGE


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: without(page, "SQLite"),
        lambda page: strike_line(page, SQLITE.key),
        lambda page: without(page, "SQLite").replace("## Standing decisions", "## Settled"),
    ],
)
def test_a_deleted_line_stays_out(edit):
    page = edit(PAGE)
    for wanted in (LINES, [], LINES):
        page = with_lines(page, wanted)
        assert "SQLite" not in page
    assert "Keep cents" in page and read_edits(page).removed == {SQLITE.key}


def test_a_line_that_is_struck_through_counts_as_deleted():
    edits = read_edits(PAGE.replace("Use SQLite.", "~~Use SQLite.~~"))
    assert edits.removed == {SQLITE.key} and not edits.reworded


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: page.replace("Use SQLite.", "Use DuckDB."),
        lambda page: reword_line(page, SQLITE.key, "Use DuckDB."),
    ],
)
def test_a_reworded_line_stays_where_it_is_as_the_person_wrote_it(edit):
    page = edit(PAGE)
    assert with_lines(page, LINES) == page and read_edits(page).reworded == {SQLITE.key: "Use DuckDB."}
    page = with_lines(with_lines(page, []), LINES)
    assert "SQLite" not in page and "Use DuckDB." in without_derived_lines(page)
    hidden = with_lines(page, [], may_link=lambda path: False)
    assert "Use DuckDB." in hidden and "sessions/" not in hidden


def test_a_line_whose_text_changes_stays_deleted_by_its_key():
    first, later = (PageLine(Section.PURPOSE, "0000abcd", f"{n} sessions", "s.md", "x") for n in (1, 2))
    assert "sessions" not in with_lines(without(with_lines(START, [first]), "1 sessions"), [later])


def test_a_ticked_thread_stays_ticked_and_does_not_come_back_open():
    page = with_lines(tick_thread(PAGE, EVICTION.key), LINES)
    assert "- [x] Add eviction." in page and read_edits(page).ticked == {EVICTION.key}
    assert not read_edits(with_lines(page.replace("[x]", "[ ]"), LINES)).ticked
    assert "eviction" not in with_lines(with_lines(page, []), LINES)


def test_a_moved_line_is_not_repeated_and_goes_with_its_source():
    page = without(PAGE, "SQLite").replace("## Conventions\n", f"## Conventions\n{SQLITE.rendered()}\n")
    assert with_lines(page, LINES) == page
    assert "SQLite" not in with_lines(page, [], may_link=lambda path: False)


def test_a_change_to_a_line_that_has_gone_is_refused():
    with pytest.raises(InputError, match="no longer"):
        tick_thread(PAGE, "00000000")


def test_a_page_of_a_newer_release_is_left_alone():
    page = PAGE.replace("recipe 1", "recipe 2")
    assert with_lines(page, []) == page


@pytest.mark.slow
def test_two_machines_pages_merge_with_no_conflict_and_lose_only_what_a_person_deleted():
    for seed in range(150):
        check_a_merge(seed)


def check_a_merge(seed):
    chance = random.Random(seed)
    pool = [line(f"Item {number}.", chance.choice(list(Section))) for number in range(24)]

    def some():
        return chance.sample(pool, chance.choice([0, 2, 12, 20]))

    base = chance.choice([None, START, with_lines(START, some()), with_lines(START, some())])
    sides, deleted = [], set()
    for _ in range(2):
        page = with_lines(base or START, wanted := some())
        if wanted and chance.random() < 0.5:
            deleted.add(wanted[0])
            page = with_lines(without(page, wanted[0].text), wanted)
        sides.append(page.encode())
    merged = merge_file("projects/api/api.md", base and base.encode(), *sides)
    page = with_lines(merged.data.decode(), pool)
    assert not merged.clashed and with_lines(page, pool) == page
    assert [page.count(each.text) for each in pool] == [each not in deleted for each in pool]
    assert page.count("## Open threads") == page.count("Serves invoices.") == 1 and page.count("%%") == 14
