"""The review's ten items, dismissal, and the entries of release 0.2.0."""

import pytest

from tests.machines import converge
from tests.talks import Talk
from vault_sync.errors import InputError

WORDS = " ".join(f"word{n}" for n in range(40))
OLD = """---
title: {title}
id: {id}
status: {status}
created: "2999-01-01"
found: {found}
---
{body}
## Occurrences

- 2026-01-01T00:00:00Z `toolu_1` ^0000000{id}
"""


def items(memory):
    return memory.call("review").data["items"]


def correct(folder, memory, said):
    Talk(folder, memory).exchange("Add the cart.", "I ran npm install.").exchange(said).end()


def test_at_most_ten_items_the_best_first_and_each_action_settles_its_item(start, api):
    lessons = {f"mistakes/L{n}.md": f"---\nstatus: candidate\n---\n## Fix\nWay {n}.\n" for n in range(9)}
    repeated = "## Rule\nAsk before deploying.\n\n## Occurrences\n- 2999-01-01\n- 2999-01-02\n- 2999-01-03\n"
    others = {"mistakes/Quiet.md": "## Occurrences\n- 2020-01-01\n", "A.md": WORDS}
    memory = start({**lessons, "mistakes/Deploy.md": repeated, **others})
    memory.call("write_note", path="B.md", content=f"{WORDS} more")
    correct(api, memory, "No, we use pnpm here")
    review = memory.call("review")
    first = review.data["items"]
    assert [item["kind"] for item in first] == ["promotion", "correction", *["lesson"] * 8]
    assert first[1]["evidence"][0]["text"] == "You said: “No, we use pnpm here”"
    assert first[1]["evidence"][1]["path"].startswith("sessions/") and "3 more" in review.text
    for kinds in (["lesson", "near_duplicate", "unrepeated"], []):
        for item in items(memory):
            memory.call("curate", action=item["action"], paths=item["paths"])
        assert [item["kind"] for item in items(memory)] == kinds


def test_an_adopted_vaults_own_notes_are_not_reviewed(start, api):
    memory = start({"Old.md": "---\ndate: 2020-01-01\n---\nA thought. [[Not written]]", "A.md": WORDS, "B.md": WORDS})
    Talk(api, memory).exchange("We decided to use a queue for the mail.").end()
    review = memory.call("review")
    assert review.data["items"] == [] and "Nothing needs" in review.text and "Old.md" not in review.text


def test_what_was_dismissed_does_not_return_on_any_machine(machine, api):
    a, b = machine({"A.md": WORDS}), machine()
    for each in (a, b):
        each.call("write_note", path="B.md", content=f"{WORDS} more")
    correct(api, a, "No, we use pnpm here")
    before = items(a)
    a.call("curate", action="dismiss", paths=[item["id"] for item in before])
    a.call("undo")
    assert items(a) == before
    a.call("curate", action="dismiss", paths=[before[0]["paths"][0], before[1]["id"]])
    converge(a, b)
    for each in (a, b):
        each.settle()
        correct(api, each, "We use pnpm here, remember")
        assert items(each) == [] and each.call("mistakes").data["mistakes"] == []
    with pytest.raises(InputError, match="no item"):
        a.call("curate", action="dismiss", paths=["0badc0de"])


@pytest.mark.parametrize("model", ["built-in", "none"])
def test_a_correction_in_other_words_is_the_same_entry(start, api, model):
    memory = start(model=model)
    memory.settle()
    for said in (
        "Never push directly to main",
        "From now on don't push to the main branch",
        "Always push directly to main",
        "Never push on Fridays",
    ):
        correct(api, memory, said)
    assert {each["rule"]: each["count"] for each in memory.call("mistakes").data["mistakes"]} == {
        "Never push directly to main": 2,
        "Always push directly to main": 1,
        "Never push on Fridays": 1,
    }


def test_old_candidates_that_nobody_touched_are_judged_again(start, vault):
    def said(words, more="", status="candidate"):
        body = f"## Rule\n\n{words}\n\n## Problem\n\nClaude said: Done.\n\n## Fix\n\nOn it.\n{more}"
        return {"title": words, "status": status, "found": "correction", "body": body}

    def failed(error, fix):
        body = f"## Problem\n\n`make` failed.\n\n## Error\n\n```text\n{error}\n```\n\n## Fix\n\n{fix}\n"
        return {"title": "make fails", "status": "candidate", "found": "fix", "body": body}

    kept = [
        said("Never push to main"),
        said("check again", status="active"),
        said("look again", "\n## My notes\nIt matters.\n"),
        said("try harder") | {"title": "My own title"},
        failed("ModuleNotFoundError: No module named 'yaml'", "- Run `pip install pyyaml`"),
        failed("NameError: name 'y' is not defined", "Define it first, as I always forget to."),
    ]
    archived = [
        said("no, the other file"),
        failed("NameError: name 'x' is not defined", "- Change `a.py`\n    - `+ x = 1`"),
        failed("error: test failed, to rerun pass `--lib`", "- Run `cp a b`"),
        failed("Error: the audit step is denied", "- Change `ci.yml`\n    - `+ continue-on-error: true`"),
    ]
    memory = start({f"mistakes/{n}.md": OLD.format(id=n, **each) for n, each in enumerate(kept + archived)})
    memory.app.memory.filer.archive_failed_old_entries()
    assert sorted(file.stem for file in vault.glob("archive/mistakes/*.md")) == ["6", "7", "8", "9"]
    assert len(memory.call("mistakes").data["mistakes"]) == len(kept)
