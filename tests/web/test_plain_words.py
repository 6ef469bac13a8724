"""The page names things by their words, and says what state they are in. In Chromium, with a real service."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.machines import git
from tests.support import COMMAND, run, write
from tests.talks import Talk
from tests.web.browsing import HOSTILE, LESSON, click, go, item, press, worked

pytestmark = pytest.mark.slow


def correct(page, text, words):
    item(page, text).get_by_role("button", name="Correct").click()
    page.locator(":focus").fill(words)
    press(page, "Enter")


def test_changes_are_titled_by_words_that_no_commit_subject_has_and_forgetting_erases(start, serve, page, api, vault):
    memory = start({"mistakes/Tags.md": LESSON.format("Sign tags.")})
    talk = worked(memory, api, "Rework the cart", decision=["Feed the okapi."], lesson=["The tapir bites."])
    old = memory.call("add_record", kind="rule", text="Use Redis.", project="api").data["records"][0]["id"]
    memory.call("add_record", kind="rule", text=f"Use {HOSTILE}", project="api", replaces=[old])
    page.goto(serve())
    run("backup", "--on")
    go(page, "Inbox")
    click(item(page, "Sign tags"), "Dismiss")
    go(page, "Projects")
    go(page, "api")
    correct(page, "okapi", "Walk the okapi.")
    expect(page.get_by_role("status")).to_contain_text("your words in place of “Feed the okapi”.")
    click(item(page, "tapir"), "Strike")
    click(item(page, "okapi"), "Strike")
    press(page, "u")
    expect(page.get_by_role("status")).to_contain_text("Undone: End “Walk the okapi”.")

    go(page, "Activity")
    go(page, "Changes")
    expect(page.locator("[data-item] h2")).to_have_text(
        [
            "End “The tapir bites”",
            "Reword the record “Walk the okapi”",
            "Review: dismiss “Sign tags”",
            f"Record “Use {HOSTILE}” and end “Use Redis”",
            "Record “Use Redis”",
            "Sum up a session",
            "Record “Feed the okapi”, “The tapir bites”",
        ]
    )
    messages = git(vault, "log", "--format=%s")
    assert "Reword the record" in messages and not re.search("okapi|tapir|Redis|Tags", messages)
    run("forget", talk.session)
    page.reload()
    assert not re.search("okapi|tapir", page.content())


def test_changes_to_notebook_entries_are_titled_by_words_that_their_messages_lack(start):
    memory = start({"mistakes/Tags.md": LESSON.format("Sign tags."), "mistakes/Keys.md": LESSON.format("Lock keys.")})
    memory.call("record_mistake", title="Fed the okapi", problem="It fell ill.", fix="Fast.", rule="Never feed it.")
    memory.call("curate", action="close", paths=["mistakes/Tags.md", "mistakes/Keys.md"])
    closed, recorded = memory.call("show_changes").data["changes"]
    assert closed["title"] == "Review: close “Sign tags”, “Lock keys”"
    assert recorded["title"] == "Record “Never feed it”"
    messages = [memory.app.writer.log.find(each["id"]).message for each in (closed, recorded)]
    assert messages == ["Review: close 2 notes", "Record a mistake"]


def test_ended_records_come_latest_first_and_name_their_successors_by_words(start, serve, page, api, vault):
    memory = start()
    for kind, text in (("rule", "Use tabs."), ("decision", "Use Redis.")):
        old = memory.call("add_record", kind=kind, text=text, project="api").data["records"][0]["id"]
        if kind == "rule":
            memory.call("add_record", kind="done", text=old, project="api")
            history = vault / "projects/api/history.md"
            history.write_text(re.sub(r"Ended on \d{4}", "Ended on 2001", history.read_text("utf-8")), "utf-8")
    memory.call("add_record", kind="decision", text="Use Kafka.", project="api", replaces=[old])
    page.goto(serve())
    go(page, "api")
    go(page, "Ended records")
    expect(page.locator(".words")).to_have_text(["Use Redis.", "Use tabs."])
    expect(item(page, "Use Redis")).to_contain_text("by you with “Use Kafka”.")


def test_a_project_shows_its_running_session_its_hard_rules_and_its_pause(start, serve, page, api, web):
    memory = start({"mistakes/Tags.md": LESSON.format("Sign tags.")})
    for folder in (api, web):
        worked(memory, folder, "Add padding")
    page.goto(serve())
    go(page, "Inbox")
    go(page, "Make a rule…")
    click(page, "Make it a rule")
    expect(page.get_by_role("status")).to_contain_text("It has no trigger, so it stops no call.")

    running, elsewhere = Talk(api), Talk(web)
    for talk in (running, elsewhere):
        talk.context()
    for link in ("Projects", "api", "Next briefing", "Sessions"):
        go(page, link)
    expect(page.locator("[data-item] h2")).to_have_text([f"Session {running.session[:6]}", "Add padding"])
    expect(item(page, "under way").get_by_role("link")).to_have_count(2)  # There is no note to forget yet.
    go(page, f"Session {running.session[:6]}")
    expect(item(page, "Sign tags")).to_be_visible()
    go(page, "Activity")
    expect(item(page, "under way")).to_have_count(2)
    expect(page.get_by_role("figure", name="fixes that worked")).to_be_visible()

    run("pause", "web")
    go(page, "Projects")
    expect(item(page, "1 hard rule").locator("h2")).to_have_text("api")
    expect(item(page, "paused").locator("h2")).to_have_text("web")
    go(page, "web")
    expect(page.locator(".head")).to_contain_text("paused")


def test_a_backup_that_has_a_conflict_copy_is_not_called_incomplete(start, serve, page, vault):
    start({"Plan.md": "Go north.\n"})
    page.goto(serve())
    run("backup", "--on")
    write(vault, {"Plan (conflict 3fa9c2).md": "Go south.\n"})
    go(page, "Health")
    click(page, "Commit now")
    expect(page.get_by_role("status")).to_contain_text("Committed on this machine. Two versions of a file")
    assert "conflict 3fa9c2" in git(vault, "ls-files")


def test_typed_text_stays_when_the_command_has_ended(start, browser, api):
    worked(start(), api, "Rework the cart")
    start.stop()
    with browser.new_page() as page:  # The fixture's tab would fail the test for the refused connection.
        with subprocess.Popen([*COMMAND, "ui", "--no-browser"], stdout=subprocess.PIPE, encoding="utf-8") as process:
            try:
                page.goto(process.stdout.readline().strip())
                go(page, "api")
            finally:
                process.terminate()
        page.get_by_role("button", name="Add a record").click()
        page.keyboard.type("Use tabs.\n")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was saved, since vault-sync ui has ended.")
        expect(page.locator(":focus")).to_have_value("Use tabs.")
