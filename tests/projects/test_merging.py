"""Merging two projects loses no record, no history and no letter."""

import pytest

from tests.machines import converge
from tests.projects.test_identity import decide, names
from tests.records.keeping import HISTORY, PAGE, briefing, catch_up, edit, keep, line_of, read, standing, texts, working
from tests.support import snapshot, write
from vault_sync.errors import NoteError
from vault_sync.memory.sessions.twins import join_twin_notes


def fill(cwd, memory):
    """Gives the project a record of each kind, an ended one and a fact. Returns the session and the records' ids."""
    talk, name = working(cwd, memory), cwd.name
    ids = {kind: keep(talk, kind, f"The {kind} of {name}.") for kind in ("decision", "rule", "open", "lesson")}
    keep(talk, "decision", f"The successor of {name}.", replaces=[keep(talk, "decision", f"The old way of {name}.")])
    keep(talk, "done", replaces=[keep(talk, "open", f"The chore of {name}.")])
    talk.call("record_fact", key=f"{name} port", value="80", project=".")
    talk.end()
    return talk, ids


@pytest.mark.parametrize("has_own_history", ["", "api", "web"])
def test_all_records_and_their_history_are_kept(start, api, web, vault, has_own_history):
    memory = start({f"projects/{has_own_history}/history.md": "Founded in 1999."} if has_own_history else {})
    talk, _ = fill(api, memory)
    fill(web, memory)
    edit(memory, line := line_of(memory, "The rule of api"), f"{line}    - A remark.\n- A bare rule.\n")
    before = [texts(memory, ended=ended) + texts(memory, project="web", ended=ended) for ended in (False, True)]
    memory.call("merge_projects", project="api", into="web")
    assert [texts(memory, project="web", ended=ended) for ended in (False, True)] == list(map(sorted, before))
    assert "    - A remark.\n" in read(memory, "projects/web/web.md") and not (vault / "projects/api").exists()
    assert not any(b"[[projects/api" in data for data in snapshot(vault).values()) and "|web]]" in talk.note()
    assert ("Founded in 1999." in str(snapshot(vault))) == bool(has_own_history)


@pytest.mark.parametrize("path", [PAGE, HISTORY, "projects/api/facts.md", "projects/web/history.md"])
def test_a_note_whose_encoding_was_guessed_stops_the_merge_before_any_change(start, api, web, vault, path):
    memory = start()
    for cwd in (api, web):
        fill(cwd, memory)
    catch_up(memory)
    write(vault, {path: (vault / path).read_bytes() + b"\ncaf\xe9\n"})
    catch_up(memory)
    before = snapshot(vault)
    with pytest.raises(NoteError, match=f"{path}.*save it as UTF-8"):
        memory.call("merge_projects", project="api", into="web")
    assert snapshot(vault) == before


def test_a_sessions_second_note_is_not_joined_if_its_encoding_was_guessed(start, api, vault):
    memory = start()
    path = decide(api, memory, "We store in Postgres.").path()
    twin, data = path.replace(" (", " z ("), (vault / path).read_bytes() + b"\ncaf\xe9\n"
    write(vault, {twin: data})
    memory.settle()
    join_twin_notes(memory.app.memory.saver)
    assert (vault / twin).read_bytes() == data and "\ncaf" not in read(memory, path)


@pytest.mark.parametrize(("operation", "more"), [("merge_projects", {"into": "web"}), ("rename_project", {"to": "x"})])
def test_what_another_machine_did_on_the_old_page_holds(machine, api, web, operation, more):
    a, b = machine(), machine()
    _, ids = fill(api, a)
    decide(web, a, "We use Svelte.")
    converge(a, b)
    a.call(operation, project="api", **more)
    keep(working(api, a), "done", replaces=[ids["rule"]])
    talk = working(api, b)
    keep(talk, "decision", "A late decision.", replaces=[ids["decision"]])
    keep(talk, "lesson", "A late lesson.")
    talk.call("record_fact", key="late fact", value="yes", project=".")
    talk.end()
    edit(b, "- [ ] The open", "- [x] The open")
    edit(b, "## Purpose\n", "## Purpose\nLate prose.\n")
    for _ in range(2):
        converge(a, b)
        for each in (a, b):
            catch_up(each)
            assert texts(each) == [
                "A late decision.",
                "A late lesson.",
                "The lesson of api.",
                "The successor of api.",
            ] + (["We use Svelte."] if "into" in more else [])
            ended = ["chore", "decision", "old way", "open", "rule"]
            assert texts(each, ended=True) == [f"The {what} of api." for what in ended]
            told = briefing(api, each)
            assert [told.count(words) for words in ("late fact", "api port", "Late prose")] == [1, 1, 1]
    converge(a, b)
    assert a.files() == b.files() and not any("projects/api" in path or "conflict" in path for path in a.files())
    assert str(a.files()).count("A late decision.") == 1


@pytest.mark.parametrize("merger_syncs_first", [True, False])
def test_edits_on_both_sides_of_a_merge_leave_each_record_once(machine, api, web, merger_syncs_first):
    a, b, new_page = machine(), machine(), "projects/web/web.md"
    _, ids = fill(api, a)
    decide(web, a, "We use Svelte.")
    edit(a, "## Rules\n", "## Rules\n- A bare rule.\n- Deleted by a.\n- Deleted by b.\n")
    edit(a, "## Purpose\n", "## Purpose\nIt sells hats.\n")
    converge(a, b)
    catch_up(b)
    edit(a, "The successor of api", "The successor from before the merge")
    a.call("merge_projects", project="api", into="web")
    for old, new in (("rule of api", "rule by a"), ("open of api", "open by a"), ("- Deleted by a.\n", "")):
        edit(a, old, new, new_page)
    for old, new in (("decision of api", "decision by b"), ("open of api", "open by b"), ("- Deleted by b.\n", "")):
        edit(b, old, new)
    edit(b, "A bare rule.", "A bare rule by b.")
    edit(b, "hats", "shoes")
    if merger_syncs_first:
        edit(a, "hats", "caps", new_page)
    for _ in range(2):
        converge(*((a, b) if merger_syncs_first else (b, a)))
        for each in (a, b):
            catch_up(each)
            assert texts(each) == [
                "A bare rule by b.",
                "The decision by b.",
                "The lesson of api.",
                "The open by a.",
                "The rule by a.",
                "The successor from before the merge.",
                "We use Svelte.",
            ]
            assert standing(each)[ids["decision"]]["text"] == "The decision by b."
            page = read(each, new_page)
            assert page.count("Worded on another machine as: The open by b.") == 1
            assert [page.count(goods) for goods in ("hats", "shoes", "caps")] == [0, 1, merger_syncs_first]
    converge(a, b)
    assert a.files() == b.files() and not any("projects/api" in path or "conflict" in path for path in a.files())


@pytest.mark.parametrize("way", ["merged", "renamed"])
def test_two_machines_that_change_the_projects_in_opposite_ways_end_with_one(machine, api, web, way):
    a, b = machine(), machine()
    decide(api, a, "We store in Postgres.")
    if way == "merged":
        decide(web, a, "We use Svelte.")
    converge(a, b)
    for each, (name, other) in ((a, ("api", "web")), (b, ("web", "api"))):
        each.settle()
        if way == "merged":
            each.call("merge_projects", project=name, into=other)
        else:
            each.call("rename_project", project="api", to=f"new {name}")
        decide(api, each, f"We heard of {name}.")
    for _ in range(2):
        converge(a, b)
        for each in (a, b):
            catch_up(each)
            told = briefing(api, each)
            assert len(names(each)) == 1
            assert [told.count(words) for words in ("Postgres", "heard of api", "heard of web")] == [1, 1, 1]
