"""Making and ending hard rules, and adding records and bringing them back. In Chromium, with a real service."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import run, run_json, write
from tests.talks import Talk
from tests.web.browsing import HOSTILE, click, go, item, press, worked

pytestmark = pytest.mark.slow

FOUND = """---
title: "cat: illegal option -- A"
status: candidate
found: fix
project: api
---
## Fix
- Run `cat -v` instead ^1a2b3c4d
"""
TOLD = "cat: illegal option -- A — Run `cat -v` instead"
RULE = "---\nstatus: rule\nproject: {}\n---\n## Rule\n{}\n"


def stop(folder, command):
    return Talk(folder).hook("PreToolUse", tool_name="Bash", tool_input={"command": command})


def test_a_found_lesson_becomes_a_hard_rule_with_its_fix_and_is_ended(start, serve, page, api, web, vault):
    others = {"mistakes/All.md": RULE.format("", HOSTILE), "mistakes/Web.md": RULE.format("web", "Use tabs.")}
    memory = start({"mistakes/Cat.md": FOUND} | others)
    worked(memory, api, "Rework the cart")
    visitor = Talk(web, memory).exchange("Look at the other project.")
    visitor.bash(f"cd {api} && cat -A '*.go'")
    visitor.edit("a.py")
    visitor.end()
    page.goto(serve())
    go(page, "Inbox")
    go(page, "Make a rule…")
    expect(page.locator("main h2")).to_contain_text("Run cat -v instead")
    expect(page.locator("label[for=trigger]")).to_be_visible()
    page.get_by_label("Trigger").fill("cat -A")
    click(page, "Try it")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"^The trigger 'cat -A' .* such as Bash\("))
    page.get_by_label("Trigger").fill("Bash(cat -A*)")
    click(page, "Try it")
    expect(page.locator(".lines code")).to_have_text(["cat -A '*.go'"])
    expect(page.locator("main")).to_contain_text("from 2 past sessions. That includes 1 session of other projects")
    for trigger, is_tried in (("Bash(cat*)", False), ("Bash(cat -A*)", True)):
        page.get_by_label("Trigger").fill(trigger)
        expect(page.get_by_text("Try it again")).to_be_visible(visible=not is_tried)
        expect(page.get_by_text("It would have stopped")).to_be_visible(visible=is_tried)
        expect(page.locator(".lines")).to_be_visible(visible=is_tried)
    click(page, "Make it a rule")
    assert f"- {TOLD}\n" in Talk(api).context()
    assert TOLD in stop(api, "cat -A x")["permissionDecisionReason"]

    go(page, "Projects")
    go(page, "api")
    expect(page.locator("#hard-rules [data-item]")).to_have_count(2)
    expect(item(page, "all projects")).to_contain_text("It has no trigger")
    expect(item(page, "illegal option")).to_contain_text("Asks you before Bash(cat -A*)")
    write(vault, {"mistakes/All.md": RULE.format("", "Sign tags.")})
    click(item(page, "all projects"), "End")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    click(item(page, "illegal option"), "End")
    expect(page.locator("#hard-rules .words")).to_have_text(["Sign tags."])
    assert not stop(api, "cat -A x")
    click(page.get_by_role("status"), "Undo")
    go(page, "Next briefing")
    expect(item(page, "illegal option")).to_contain_text("Asks you before Bash(cat -A*)")
    item(page, "illegal option").focus()
    press(page, "d")
    assert "illegal option" not in Talk(api).context()


def test_editing_a_found_lesson_starts_from_its_wording_and_does_not_confirm_it(start, serve, page):
    start({"mistakes/Cat.md": FOUND})
    page.goto(serve())
    go(page, "Inbox")
    page.get_by_role("button", name="Edit").click()
    expect(page.locator(":focus")).to_have_value(TOLD)
    page.locator(":focus").fill("Use `cat -v` on macOS.")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("It still needs Confirm")
    assert run_json("mistakes")["mistakes"][0]["status"] == "candidate"


def test_a_record_is_added_ended_and_brought_back(start, serve, page, api):
    worked(start(), api, "Rework the cart")
    page.goto(serve())
    go(page, "api")
    add = page.get_by_role("button", name="Add a record")
    add.click()
    page.keyboard.press("Escape")
    expect(add).to_be_focused()
    add.click()
    page.locator(":focus").fill("long " * 200)
    page.get_by_label("Kind").select_option("Decision")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("A record has at most 600 characters, and this one has 1,000.")
    expect(page.locator(":focus")).to_have_value("long " * 200)
    page.locator(":focus").fill(f"Escape {HOSTILE}")
    press(page, "Enter")
    expect(page.locator("#decision .source")).to_contain_text("you, ")
    expect(page.get_by_role("status").get_by_role("button", name="Undo")).to_be_visible()

    add.click()
    page.locator(":focus").fill(f"Escape {HOSTILE}")
    page.get_by_label("Kind").select_option("Decision")
    click(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("That is recorded already")

    click(item(page, "Escape"), "Strike")
    go(page, "Ended records")
    expect(item(page, "Escape")).to_contain_text(re.compile("Ended on .* by you"))
    click(item(page, "Escape"), "Bring back")
    expect(page.get_by_role("heading", name="No ended records")).to_be_visible()
    assert "Escape" in run("records", "api").stdout
    click(page.get_by_role("status"), "Undo")
    expect(item(page, "Escape")).to_be_visible()


def test_an_unfinished_task_is_ticked_off_in_the_briefing_as_it_was_shown(start, serve, page, api, vault):
    memory = start()
    memory.call("add_record", kind="open", text="Rotate the keys.", project="api")
    talk = Talk(api, memory).exchange("Ship the cart.")
    talk.edit("src/cart.py")
    tasks = ["Write the changelog, with [[links]]", "Write the changelog", "Tag it", "Announce it " + "widely " * 40]
    talk.tool("TodoWrite", {"todos": [{"content": task, "status": "pending"} for task in tasks]})
    talk.end()
    note = vault / talk.path()
    page.goto(serve())
    go(page, "api")
    go(page, "Next briefing")
    note.write_text(note.read_text("utf-8").replace("] Tag it", "] Tag %% ask first %% the release"), "utf-8")
    before = note.read_text("utf-8")
    click(item(page, "Tag it"), "Tick off")
    expect(page.get_by_role("alert")).to_contain_text("That task has changed meanwhile")

    item(page, "Write the changelog").nth(1).focus()
    press(page, "x")
    expect(page.get_by_role("status")).to_contain_text("Ticked off “Write the changelog”.")
    assert note.read_text("utf-8") == before.replace("[ ] Write the changelog\n", "[x] Write the changelog\n")
    press(page, "u")
    assert note.read_text("utf-8") == before
    expect(item(page, "Write the changelog").nth(1)).to_be_focused()

    for text in ("links", "the release", "widely", "Rotate the keys"):
        assert text in Talk(api).context()
        click(item(page, text), "Tick off")
        assert text not in Talk(api).context()
    assert "- Write the changelog\n" in Talk(api).context()

    run("forget", talk.session)
    go(page, "Activity")
    go(page, "Changes")
    assert "changelog" not in page.content()
