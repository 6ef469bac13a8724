"""The screens and their main actions, in Chromium, against `vault-sync ui` and a real service."""

import re

import pytest
from playwright.sync_api import expect

from tests.machines import git
from tests.support import eventually, run, run_json, write
from tests.talks import Talk
from tests.web.browsing import HOSTILE, LESSON, click, go, item, press, worked
from vault_sync.files import find_paths

pytestmark = pytest.mark.slow


def test_a_projects_lines_are_ticked_struck_and_corrected_and_a_session_is_forgotten(start, serve, page, api, vault):
    memory = start()
    decisions = ["Keep prices in cents, because floats lose them.", "Queue mail in Redis.", f"Escape {HOSTILE}"]
    worked(memory, api, "Rework the cart", decision=decisions, open=["Document the refund endpoint"])
    regretted = worked(memory, api, "Try a walrus theme", rule=["Every button has tusks."])
    page.goto(serve())
    assert "token" not in page.url
    go(page, "Activity")
    expect(page.locator(".chart.tokens strong")).to_have_text(re.compile("^[1-9]"))
    go(page, "Try a walrus theme")
    expect(item(page, "Queue mail").get_by_role("link")).to_have_text("api")
    expect(item(page, "Queue mail")).to_contain_text("After you said: “Rework the cart, please.")
    go(page, "Projects")
    expect(item(page, "api")).to_contain_text("5 new")
    go(page, "api")
    expect(page.locator("#new [data-item]")).to_have_count(5)
    expect(item(page, "Escape")).to_contain_text("<script>alert(2)</script>")

    click(item(page, "refund endpoint"), "Tick off")
    expect(item(page, "refund endpoint")).to_have_count(0)
    assert "- [x] Document the refund endpoint" in (vault / "projects/api/history.md").read_text("utf-8")
    click(item(page, "Queue mail"), "Strike")
    expect(item(page, "Queue mail")).to_have_count(0)
    click(page.get_by_role("status"), "Undo")
    go(page, "Next briefing")
    assert page.locator("#briefing").text_content() == run_json("briefing", "api")["text"]
    item(page, "Queue mail").focus()
    page.keyboard.press("e")
    page.locator(":focus").fill("Never mind.")
    item(page, "Queue mail").get_by_role("button", name="Cancel").click()
    expect(item(page, "Queue mail")).to_be_focused()
    press(page, "d")
    go(page, "Page")
    item(page, "in cents").focus()
    page.keyboard.press("e")
    page.locator(":focus").fill("Keep prices in tenths of a cent.")
    press(page, "Enter")
    expect(page.locator("#decision .source")).to_contain_text("you, ")
    item(page, "make test").focus()
    page.keyboard.press("e")
    page.locator(":focus").fill("Run `make test` before a push.")
    press(page, "Enter")
    expect(item(page, "before a push")).to_contain_text("your words")
    click(item(page, "Rework the cart"), "Strike")
    told = Talk(api).context()
    assert "- Keep prices in tenths of a cent. (the user) [" in told
    assert "before a push" in told and "tusks" in told
    assert "Rework the cart" not in told
    assert "Queue mail" not in told
    assert "refund endpoint" not in told

    note = vault / "projects/api/api.md"
    note.write_text(note.read_text("utf-8").replace("tenths of a cent", "whole euros"), "utf-8")
    click(item(page, "tenths of a cent"), "Strike")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    expect(item(page, "whole euros")).to_be_visible()

    go(page, "Sessions")
    with page.expect_navigation():
        item(page, "walrus").get_by_role("link", name="Forget…").click()
    assert len(run_json("sessions")["sessions"]) == 2
    click(page, "Forget it for good")
    expect(page.locator("[data-item] h2")).to_have_text([re.compile("^Session "), "Rework the cart"])
    assert regretted.session not in run("sessions").stdout
    assert "tusks" not in note.read_text("utf-8")
    assert not find_paths(vault, "*conflict*")


def test_a_new_lesson_and_a_rule_for_all_projects_are_corrected_and_struck(start, serve, page, api, web):
    talk = worked(start(), api, "Rework the cart", lesson=["The tax service rounds down."], open=["Add coupons."])
    talk.remember("Sign every tag.", "rule", everywhere=True)
    page.goto(serve())
    go(page, "api")
    expect(item(page, "Sign every tag")).to_contain_text("all projects")
    for old, new in (("rounds down", "The tax service rounds up."), ("every tag", "Sign release tags.")):
        item(page, old).get_by_role("button", name="Correct").click()
        page.locator(":focus").fill(new)
        click(item(page, old), "Save")
    expect(page.locator("#new .words")).to_have_text(["Add coupons."])
    assert "rounds up" in Talk(api).context() and "Sign release tags." in Talk(web).context()

    for words, key in (("rounds up", "d"), ("release tags", "d"), ("Add coupons", "x")):
        item(page, words).focus()
        press(page, key)
        expect(item(page, words)).to_have_count(0)
    press(page, "u")
    assert [each["text"] for each in run_json("records", "api")["records"]] == ["Add coupons."]
    told = Talk(api).context()
    assert "Add coupons" in told and "rounds" not in told and "Sign" not in told


def test_the_inbox_is_worked_through_by_keys_and_by_mouse(start, serve, page, api, vault):
    rules = {"A": "Use pnpm to add packages.", "B": "Write dates as ISO.", "C": "Spell colour so.", "D": "Sign tags."}
    memory = start({f"mistakes/{name}.md": LESSON.format(rule) for name, rule in rules.items()})
    worked(memory, api, "Add padding")
    page.goto(serve())
    press(page, "3")
    expect(page.locator("[data-item]")).to_have_count(4)
    for key in "jjk":
        page.keyboard.press(key)
    expect(page.locator("[data-item]").first).to_be_focused()

    item(page, "dates as ISO").focus()
    page.keyboard.press("e")
    page.locator(":focus").fill("Write dates as ISO 8601.")
    press(page, "Enter")
    expect(item(page, "ISO 8601")).to_be_focused()
    press(page, "y")
    item(page, "colour").focus()
    press(page, "d")
    expect(item(page, "colour")).to_have_count(0)
    press(page, "u")
    expect(item(page, "colour")).to_be_visible()
    click(item(page, "colour"), "Dismiss")

    write(vault, {"mistakes/D.md": LESSON.format("Sign nothing.")})
    click(item(page, "Sign tags"), "Confirm")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    expect(item(page, "Sign nothing")).to_be_visible()

    item(page, "pnpm").focus()
    press(page, "r")
    page.get_by_label("Trigger").fill("Bash(npm install*)")
    expect(page.get_by_role("button", name="Make it a rule")).to_be_disabled()
    click(page, "Try it")
    expect(page.locator("main")).to_contain_text("It would have stopped 1 of 2 calls")
    expect(page.locator(".lines")).to_contain_text("npm install left-pad")
    page.get_by_label("Refuse such a call").check()
    click(page, "Make it a rule")

    found = {each["rule"]: (each["status"], each["action"]) for each in run_json("mistakes")["mistakes"]}
    assert found == {
        "Use pnpm to add packages.": ("rule", "deny"),
        "Write dates as ISO 8601.": ("active", "ask"),
        "Sign nothing.": ("candidate", "ask"),
    }


def test_search_shows_claudes_reply_and_changes_are_undone(start, serve, page, api, vault):
    memory = start(
        {
            "wiki/Heron.md": f"# Heron\n\nThe heron nests by the weir. {HOSTILE} See [[Diary]].\n\n|a|\n|-:|\n|1|\n",
            "wiki/Diary.md": "---\nprivate: true\n---\nThe heron stole my sandwich.\n",
        }
    )
    memory.call("write_note", path="wiki/Heron.md", content=f"It eats eels. {HOSTILE}", mode="append")
    memory.call("write_note", path="wiki/Otter.md", content="The otter sleeps.")
    page.goto(serve())
    press(page, "/")
    page.get_by_label("Question").fill("heron")
    press(page, "Enter")
    expect(item(page, "Heron")).to_contain_text("nests by the weir. <img src=/beacon")
    assert run_json("log", "--kind", "recall")["events"] == []  # Claude was given nothing.
    assert page.locator("#reply").text_content() == run("search", "heron").stdout.strip()
    assert "sandwich" not in page.content()
    page.get_by_text("Filters").click()
    page.get_by_label("Kind").select_option("Sessions")
    click(page, "Search")
    expect(page.get_by_role("heading", name="No note answers this")).to_be_visible()
    page.get_by_label("Since").fill("whenever")
    click(page, "Search")
    expect(page.get_by_role("alert")).to_contain_text("since")
    page.go_back()
    page.go_back()
    go(page, "Heron")
    expect(page.get_by_role("link", name="Open in Obsidian")).to_have_attribute("href", re.compile("^obsidian://open"))
    closed = page.request.get(page.get_by_role("link", name="Diary").evaluate("link => link.href"))
    assert closed.status == 404
    assert "sandwich" not in closed.text()

    go(page, "Activity")
    go(page, "Changes")
    expect(item(page, "Heron").locator("ins").last).to_contain_text("+It eats eels.")
    click(item(page, "Heron"), "Undo")
    assert "eels" not in (vault / "wiki/Heron.md").read_text("utf-8")
    assert (vault / "wiki/Otter.md").exists()
    run("undo")
    click(item(page, "Otter"), "Undo")
    expect(page.get_by_role("alert")).to_contain_text("undone already")
    expect(page.get_by_role("heading", name="No changes to show")).to_be_visible()


def test_an_empty_vault_says_what_to_do_and_a_held_secret_shows_with_its_remedy(start, serve, page, vault):
    run("backup", "--on")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(serve())
    for screen, words in {
        "Projects": "vault-sync import",
        "Search": "Type a question",
        "Inbox": "Nothing needs you",
        "Activity": "No sessions yet",
        "Health": "No faults",
    }.items():
        go(page, screen)
        expect(page.locator("main")).to_contain_text(words)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    expect(page.locator("h1 + .meta")).to_contain_text(
        re.compile(r"in the index.*secrets\. vault-sync doctor does", re.DOTALL)
    )

    secret = "ghp_" + "x7Kq2mZp9Lr4Tv8Wn3Yb6Hc1Jd5Fg0Sa2Ue7"
    write(vault, {"wiki/Keys.md": f"The token is {secret}\n"})
    click(page, "Scan now")
    eventually(lambda: run_json("status")["notes"])
    click(page, "Commit now")
    expect(page.locator(".fault")).to_contain_text("Take a secret out")
    expect(page.get_by_role("alert")).to_contain_text("Held out of the backup: wiki/Keys.md")
    go(page, "wait in the inbox")
    assert secret not in page.content()
    write(vault, {"wiki/Keys.md": f"The token is {secret}\nThe other is {secret[:-4]}Zq81\n"})
    page.get_by_role("button", name="It is no secret…").click()
    click(page, "Back it up")
    expect(page.get_by_role("alert")).to_contain_text("changed since it was shown")
    assert "wiki/Keys.md" not in git(vault, "ls-files")
    page.get_by_role("button", name="It is no secret…").click()
    click(page, "Back it up")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    assert "wiki/Keys.md" in git(vault, "ls-files")
