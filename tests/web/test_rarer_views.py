"""Conflicts, pages of a long list, closing and merging, and pauses, in Chromium against a real service."""

import re

import pytest
from playwright.sync_api import expect

from tests.machines import git
from tests.support import eventually, run, run_json, write
from tests.web.browsing import HOSTILE, LESSON, click, go, item, press, worked

pytestmark = pytest.mark.slow

COPY = "wiki/Plan (conflict 3fa9c2).md"
ENTRY = "---\nstatus: active\ncreated: {}\n---\n## Fix\n{}\n"


def test_a_conflict_is_on_the_first_page_of_a_long_inbox_until_its_copy_is_deleted(start, serve, page, vault):
    write(vault, {f"mistakes/{number:02}.md": LESSON.format(f"Rule number {number}.") for number in range(11)})
    write(vault, {"wiki/Plan.md": "Sail north.\n", COPY: f"Sail south. {HOSTILE}\n"})
    run("backup", "--on")
    page.goto(serve())
    go(page, "Inbox")
    expect(page.locator("main")).to_contain_text("12 things for you to judge")
    card = item(page, "could not be merged")
    expect(card.locator("del")).to_have_text("-Sail north.")
    expect(card.locator("ins")).to_have_text(f"+Sail south. {HOSTILE}")
    link = card.get_by_role("link", name="Open the copy")
    expect(link).to_have_attribute("href", re.compile(r"^obsidian://open\?path=.*Plan%20%28conflict"))

    go(page, "Next")
    expect(page.get_by_label("Pages")).to_have_text("Previous Page 2 of 2")
    expect(page.locator("[data-item]")).to_have_count(1)
    go(page, "Previous")
    expect(page.locator("[data-item]")).to_have_count(11)
    go(page, "Next")
    click(page, "Dismiss")
    expect(page.get_by_label("Pages")).to_have_count(0)
    expect(card).to_be_visible()

    (vault / COPY).unlink()
    run("backup")
    go(page, "Inbox")
    expect(page.locator("[data-item] .chip")).to_have_text(["lesson"] * 10)


def test_entries_are_closed_and_merged_and_a_page_is_replaced(start, serve, page, vault):
    fix, text = "Restart the print spooler.", " ".join(f"word{number}" for number in range(40))
    memory = start(
        {
            "mistakes/Old.md": ENTRY.format("2020-01-01", "Water the fern."),
            "mistakes/Printer.md": ENTRY.format("2999-01-01", fix),
            "mistakes/Printing.md": ENTRY.format("2999-01-01", fix),
            "wiki/First.md": text,
        }
    )
    memory.call("write_note", path="wiki/Second.md", content=f"{text} more")
    page.goto(serve())
    go(page, "Inbox")
    click(item(page, "has not recurred"), "Close it")
    expect(page.get_by_role("status")).to_contain_text("Closed “Old”.")
    expect(item(page, "one mistake")).to_contain_text("the first stays")
    item(page, "one mistake").focus()
    press(page, "y")
    expect(page.get_by_role("status")).to_contain_text("Merged into “Printer”.")
    press(page, "u")
    click(item(page, "one mistake"), "Merge them")
    click(item(page, "mostly the same words"), "Replace it")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    page.get_by_role("button", name="Close this message").click()
    expect(page.get_by_role("status")).to_have_count(0)
    assert [each["path"] for each in run_json("mistakes", "--status", "active")["mistakes"]] == ["mistakes/Printer.md"]
    assert "First" in (vault / "wiki/Second.md").read_text("utf-8")


def test_a_pause_shows_on_the_briefing_and_in_health_until_it_ends(start, serve, page, api):
    worked(start(), api, "Rework the cart", decision=["Keep prices in cents."])
    page.goto(serve())
    for command, banners in ((("pause", "api"), 1), (("resume",), 0)):
        run(*command)
        for link in ("Projects", "api", "Next briefing"):
            go(page, link)
        expect(page.locator(".pause")).to_contain_text(["gets none of this now"] * banners)
        expect(item(page, "in cents")).to_be_visible()
        go(page, "Health")
        expect(page.locator(".pause")).to_contain_text(["Paused: api, until vault-sync resume"] * banners)
        expect(page.locator(".pause")).to_have_count(banners)


def test_a_long_timeline_and_a_long_note_are_shown_and_the_backup_is_pushed(start, serve, page, api, vault, remote):
    memory = start({"wiki/Long.md": "- [x] Begin\n\n" + "A line of some length, and no more.\n" * 1500 + "\nThe end."})
    for number in range(16):
        memory.call("crystallize_session", summary=f"Step {number}.", project=str(api))
    address = serve()
    page.goto(address)
    for link in ("api", "Sessions", "Next"):
        go(page, link)
    expect(page.locator("[data-item]")).to_have_count(1)
    with page.expect_navigation():
        page.get_by_role("link", name="Forget…").click()
    go(page, "Keep it")
    expect(page.get_by_label("Pages")).to_contain_text("Page 2 of 2")

    page.goto(address.replace("/?", "/note?path=Long&"))
    expect(page.locator(".task.done")).to_have_text("Begin")
    expect(page.locator(".note")).to_contain_text("The end.")

    run("backup", "--remote", str(remote))
    write(vault, {"wiki/New.md": "Fresh."})
    eventually(lambda: run_json("search", "fresh")["results"])
    go(page, "Health")
    click(page, "Back up now")
    expect(page.get_by_role("status")).to_contain_text("Backed up.")
    assert "wiki/New.md" in git(remote, "log", "--all", "--name-only")
