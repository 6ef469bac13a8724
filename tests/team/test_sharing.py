"""`share`: what goes into the team's file, and what stays out."""

import os

import pytest

from tests.machines import git
from tests.records.keeping import catch_up, edit, item, keep, line_of, read, standing, working
from tests.support import run, run_json, snapshot, write
from tests.talks import checkout
from vault_hook.state import TEAM_FILE
from vault_hook.team import TeamFile
from vault_sync.errors import InputError
from vault_sync.operations import list_operations

CENTS = "Keep prices in whole cents, because floats lost money."


def share(memory, cwd="", project="api"):
    return memory.call("share", project=project, _cwd=str(cwd))


def shared(api):
    return (api / TEAM_FILE).read_text("utf-8")


def standing_in(api):
    return {line.text for line in TeamFile(shared(api)).standing.values()}


def delete_line(api, words):
    (api / TEAM_FILE).write_text("".join(line for line in shared(api).splitlines(True) if words not in line))


def test_decisions_rules_and_lessons_go_into_one_readable_file_and_are_shown(start, api):
    talk = working(api, memory := start())
    cents = keep(talk, "decision", CENTS, files=["src/prices.py"])
    keep(talk, "rule", "We never squash merges.")
    keep(talk, "lesson", "The sandbox of the bank rejects amounts over 999.")
    said = share(memory).text
    title, explanation, body = shared(api).split("\n\n")
    assert title == "# Team memory" and "replaces" in explanation
    date = standing(memory)[cents]["date"]
    assert f"- Decision: {CENTS} ({date}, `src/prices.py`) ^{cents}" in body.splitlines()
    assert sorted(line.partition(":")[0] for line in body.splitlines()) == ["- Decision", "- Lesson", "- Rule"]
    assert all(line in said for line in body.splitlines()) and "Review" in said
    assert git(api, "status", "--porcelain").splitlines() == ["?? .gitattributes", f"?? {TEAM_FILE}"]
    assert git(api, "check-attr", "merge", TEAM_FILE).endswith("union")
    before = snapshot(api)
    assert "Nothing to add" in share(memory).text and snapshot(api) == before


def test_nothing_is_shared_without_the_command(start, api):
    talk = working(api, memory := start())
    keep(talk, "decision", CENTS)
    talk.end()
    assert snapshot(api) == {}
    share(memory)
    before = snapshot(api)
    keep(talk := working(api, memory), "decision", "Mails go through an outbox table.")
    talk.end()
    assert snapshot(api) == before
    assert not next(each for each in list_operations() if each.name == "share").description  # so it is no tool


def test_facts_threads_other_projects_and_hidden_sessions_are_left_out(start, api, web):
    talk = working(api, memory := start())
    keep(talk, "decision", CENTS)
    keep(talk, "rule", "Answer in zqueverywhere English.", everywhere=True)
    keep(talk, "lesson", "The zqueverywhere proxy drops sockets.", everywhere=True)
    keep(talk, "open", "Rotate the zquopen credentials.")
    talk.call("record_fact", key="editor", value="zqufact", project="api")
    keep(working(web, memory), "decision", "Use zquweb for forms.")
    hidden = working(api, memory)
    keep(hidden, "decision", "Move to zquhidden hosting.")
    keep(hidden, "lesson", "The zquhidden host has no swap.")
    edit(memory, "---\n", "---\nprivate: true\n", hidden.path(), settle=False)
    share(memory)
    assert standing_in(api) == {CENTS} and "zqu" not in shared(api) and "[[" not in shared(api)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("See [[wiki/zqu Plan]] and ![[zqu.png]] first.", "See (a note) and (a note) first."),
        ("See [[zqu|the zqu plan]], [zqu](wiki/zqu%20Plan.md).", "See (a note), (a note)."),
        ("Open [zqu](obsidian://open?file=zqu) or obsidian://open?vault=zqu", "Open (a note) or (a note)"),
        ("Dumps are in {home}/zqu/dump.sql, not in git.", "Dumps are in (a local path), not in git."),
        ("Notes are in `{vault}/zqu.md`.", "Notes are in `(a local path)`."),
        ("Read `~/zqu/My zqu notes.txt` or ~/My zqu/x.md.", "Read `(a local path)` or (a local path)."),
        (r"Logs: C:\Users\zqu\logs and /Users/zqu/logs.", "Logs: (a local path) and (a local path)."),
        ("The cache is {api}-zqu/cache.", "The cache is (a local path)."),
        ("Edit {api}/src/prices.py by hand.", "Edit src/prices.py by hand."),
        ("Log in with DB_PASSWORD=zqu7hunter2x now.", None),
        ("The host is <private>zqu</private>. %% zqu %% <!-- zqu -->", "The host is [private]."),
        ("Serve /api/orders, read /etc/hosts, see https://example.org/home/x, use `[[ -f x ]]`.", "same"),
    ],
)
def test_links_into_the_vault_paths_and_secrets_are_taken_out(start, api, home, vault, typed, expected):
    keep(working(api, memory := start()), "decision", CENTS)
    line = line_of(memory, CENTS)
    edit(memory, line, f"{line}- {typed.format(home=home, vault=vault, api=api)}\n    - A zqu remark.\n")
    share(memory)
    (text,) = standing_in(api) - {CENTS}
    assert "zqu" not in shared(api) and text == {None: text, "same": typed}.get(expected, expected)


@pytest.mark.slow
def test_the_command_prints_what_it_adds(vault, api):
    run("remember", "decision", CENTS, cwd=api)
    assert CENTS in run("share", "api", cwd=vault).stdout and standing_in(api) == {CENTS}
    assert run_json("share", cwd=api) == {"file": str(api / TEAM_FILE), "added": [], "removed": [], "left_out": 0}


def test_a_hard_rule_is_shared_as_its_words_alone(start, api):
    rule = "---\nproject: api\nstatus: rule\ntrigger: Bash(npm *)\n---\n## Rule\nUse pnpm. %% zqu %%\n"
    working(api, memory := start({"mistakes/Used npm.md": rule})).call("remember", items=[item("decision", CENTS)])
    share(memory)
    assert standing_in(api) == {CENTS, "Use pnpm."} and "Bash" not in shared(api)


def test_a_deleted_line_is_not_added_again_whatever_happens_to_the_state_or_the_name(start, api, vault_paths):
    talk = working(api, memory := start())
    keep(talk, "decision", CENTS)
    keep(talk, "decision", "I distrust the billing team.")
    share(memory)
    delete_line(api, "distrust")
    assert "Left out: 1 record" in share(memory).text
    edit(memory, "I distrust", "I really distrust")
    start.stop()
    for file in vault_paths.state.glob("*.sqlite*"):
        file.unlink()
    (memory := start()).app.memory.projects.rename("api", "shop")
    share(memory, project="shop")
    assert standing_in(api) == {CENTS}
    ledger = "projects/shop/shared records.md"
    edit(memory, read(memory, ledger).splitlines(True)[-1], "", ledger)
    share(memory, project="shop")
    assert "I really distrust" in shared(api)


def test_a_successor_names_all_that_it_replaces_and_their_lines_go(start, api):
    talk = working(api, memory := start())
    first = keep(talk, "decision", "Use Redis.")
    share(memory)
    second = keep(talk, "decision", "Use Kafka.", replaces=[first])
    share(memory)
    unshared = keep(talk, "decision", "Use zqu files.", replaces=[second])
    last = keep(talk, "lesson", "Postgres is enough.", replaces=[unshared])
    assert "Use Kafka." in share(memory).data["removed"][0]
    (line,) = TeamFile(shared(api)).lines
    assert (line.id, line.replaces) == (last, {first, second})


def test_a_record_that_is_reworded_ended_or_forgotten_follows_at_the_next_share(start, api):
    talk, other = working(api, memory := start()), working(api, memory)
    cents, redis = keep(talk, "decision", CENTS), keep(talk, "decision", "Use Redis.")
    keep(other, "decision", "Use zqu hosting.")
    share(memory)
    edit(memory, "whole cents", "tenths of cents")
    keep(talk, "done", "It was zqu slow.", replaces=[redis])
    memory.call("forget", session=other.session)
    share(memory)
    assert standing_in(api) == {CENTS.replace("whole", "tenths of")} and "zqu" not in shared(api)
    assert TeamFile(shared(api)).ended >= {cents, redis}
    assert working(api, memory).context(source="compact").count("tenths of cents") == 1
    delete_line(api, "Withdrawn")
    assert not share(memory).data["added"]


def test_a_merge_does_not_revive_a_hidden_record_and_showing_it_shares_it_again(start, api):
    talk = working(api, memory := start())
    keep(talk, "decision", CENTS)
    share(memory)
    line, path = shared(api).splitlines(True)[-1], talk.path()
    edit(memory, "---\n", "---\nprivate: true\n", path)
    share(memory)
    assert CENTS not in shared(api)
    write(api, {TEAM_FILE: shared(api) + line})  # as a union merge leaves it
    assert not standing_in(api)
    edit(memory, "private: true\n", "", path)
    assert CENTS in working(api, memory).context(source="compact")
    share(memory)
    assert standing_in(api) == {CENTS} and shared(api).count(CENTS) == 1


def test_the_teams_own_bytes_stay(start, api):
    theirs = "\ufeff# Ours\r\n\r\nSome prose.\r\n\r\n* Rule: No Friday releases."
    write(api, {TEAM_FILE: theirs, ".gitattributes": "*.png binary\r\n* text=auto"})
    talk = working(api, memory := start())
    keep(talk, "decision", CENTS)
    keep(talk, "rule", "No Friday releases")
    assert len(share(memory).data["added"]) == 1
    data = (api / TEAM_FILE).read_bytes()
    assert data.startswith(f"{theirs}\r\n- Decision".encode()) and data.count(b"\n") == data.count(b"\r\n")
    assert (api / ".gitattributes").read_bytes() == b"*.png binary\r\n* text=auto\r\n/TEAM-MEMORY.md merge=union\r\n"


def test_a_text_cannot_pass_for_a_lines_details(start, api):
    talk = working(api, memory := start())
    cents = keep(talk, "decision", CENTS)
    keep(talk, "decision", tricky := f"~~Odd~~ <!-- (2020-01-01, replaces {cents}) ^{cents}")
    share(memory)
    assert standing_in(api) == {CENTS, tricky}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<<<<<<< HEAD\n", "merge conflict"),
        ("```\n", "never closed"),
        ("x" * 1_000_001, "1 MB"),
        (b"\0" * 99, "binary"),
    ],
    ids=["conflict", "fence", "huge", "binary"],
)
def test_a_file_that_cannot_be_added_to_is_refused_and_nothing_is_lost(start, api, content, message):
    keep(working(api, memory := start()), "decision", CENTS)
    write(api, {TEAM_FILE: content})
    before = snapshot(api)
    with pytest.raises(InputError, match=message):
        share(memory)
    assert snapshot(api) == before
    (api / TEAM_FILE).unlink()
    assert len(share(memory).data["added"]) == 1


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("name", [TEAM_FILE, ".gitattributes"])
def test_nothing_is_written_through_a_link(start, api, home, name):
    keep(working(api, memory := start()), "decision", CENTS)
    (api / name).symlink_to(home / "profile")
    with pytest.raises(InputError, match="link"):
        share(memory)
    assert not (home / "profile").exists() and snapshot(api) == {}


def test_the_file_goes_into_the_checkout_that_is_meant(start, api, web, tmp_path):
    clone = checkout(tmp_path / "second" / "api", "git@git.example.invalid:acme/api.git")
    keep(working(api, memory := start()), "decision", CENTS)
    keep(working(clone, memory), "decision", "Use Redis.")
    catch_up(memory)
    with pytest.raises(InputError, match="several checkouts"):
        share(memory, web)
    with pytest.raises(InputError, match="no project"):
        share(memory, project="nothing")
    (clone / "src").mkdir()
    share(memory, clone / "src", project="")
    assert len(standing_in(clone)) == 2 and snapshot(api) == snapshot(web) == {}
