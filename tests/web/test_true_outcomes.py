"""The page says what happened, acts on what it showed, and keeps what was typed. In Chromium, with a real service."""

import re
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from tests.machines import git
from tests.support import COMMAND, ROOT, eventually, run, run_json, write
from tests.talks import Talk
from tests.web.browsing import LESSON, click, go, item, press, worked

pytestmark = pytest.mark.slow

SEEN_THRICE = "\n## Occurrences\n" + "".join(f"- 2999-01-0{day}\n" for day in (1, 2, 3))


def notice(page):
    return page.locator(".notice")


def double_click(scope, button):
    """The form is sent twice: the answer to the first click is lost, as when the second click comes before it."""
    page, sent = getattr(scope, "page", scope), []

    def send_twice(route):
        request = route.request
        sent.append(page.request.post(request.url, data=request.post_data, headers=request.headers, max_redirects=0))
        route.continue_()

    page.route("**/do/*", send_twice, times=1)
    click(scope, button)
    assert [each.status for each in sent] == [303]


def edit(page, text, words):
    item(page, text).focus()
    page.keyboard.press("e")
    page.locator(":focus").fill(words)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_activity_lists_slight_sessions_and_changes_are_readable_and_undone_truly(start, serve, page, api, vault):
    paragraph, table = "Some filler words. " * 40, [f"row {number % 7}" for number in range(2600)]
    old_list, new_list = ("\n".join(f"{word} item {number}" for number in range(70)) for word in ("old", "new"))
    notes = {"Long.md": f"{paragraph}It costs ten euros.\n", "List.md": f"{old_list}\n", "Price.md": "It is 10.\n"}
    memory = start(notes | {"Table.md": "\n".join(["top", *table, "end", ""]), "Log.md": "Log.\n"})
    worked(memory, api, "Rework the cart", decision=["Keep prices in cents."])
    slight = Talk(api, memory)
    slight.context()
    slight.exchange("What does the okapi eat?").end()
    for number in range(11):
        memory.call("write_note", path="Log.md", content=f"Entry {number}.", mode="append")
    memory.call("write_note", path="Diary.md", content="Dear diary.")
    for number in range(11):
        memory.call("write_note", path="Diary.md", content=f"Day {number}.", mode="append")
    memory.call("edit_note", path="Long.md", old="ten", new="twelve")
    memory.call("edit_note", path="List.md", old=old_list, new=new_list)
    rows = "\n".join(table)
    memory.call("edit_note", path="Table.md", old=f"top\n{rows}\nend", new=f"top\nfirst\n{rows}\nsecond\nend")
    memory.call("write_note", path="New.md", content="Begun by Claude.")
    for old, new in (("10", "20"), ("20", "30")):
        memory.call("edit_note", path="Price.md", old=old, new=new)
    (vault / "Log.md").rename(vault / "Journal.md")
    write(vault, {"New.md": "Begun by Claude.\n\nGone on with by me.\n", "Diary.md": "---\nprivate: true\n---\n"})
    memory.settle()
    page.goto(serve())
    running = Talk(api)
    running.context()

    go(page, "Activity")
    expect(page.locator("[data-item] a")).to_have_text(
        [f"Session {running.session[:6]}", re.compile("okapi"), "Rework the cart"]
    )
    for title in (f"Session {running.session[:6]}", re.compile("okapi")):
        go(page, title)
        expect(item(page, "in cents")).to_be_visible()
        page.go_back()

    go(page, "Changes")
    expect(item(page, "Long.md").locator("mark")).to_have_text(["ten", "twelve"])
    expect(item(page, "Long.md")).to_contain_text("By Claude")
    expect(item(page, "Table.md").locator("ins, del")).to_have_text(["+first", "+second"])
    expect(item(page, "List.md").locator("ins").first).to_have_text("+new item 0")
    expect(item(page, "Journal.md")).to_have_count(4)
    expect(page.get_by_label("Pages")).to_contain_text("Page 1 of 2")
    with page.expect_navigation():
        item(page, "List.md").get_by_role("link", name="Show the whole change").click()
    expect(page.locator("ins mark")).to_have_text(["new"] * 70)
    go(page, "All changes")

    for text, cause in (("+Begun by Claude", "was edited since"), ("-It is 10", "changed again")):
        click(item(page, text), "Undo")
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"Nothing was undone: .*{cause}"))
        expect(item(page, text)).to_be_visible()
    for text in ("+It is 30", "-It is 10"):
        double_click(item(page, text), "Undo")
        expect(page.get_by_role("status")).to_contain_text("Undone: ")
    assert (vault / "Price.md").read_text("utf-8") == "It is 10.\n"


def test_the_inbox_acts_as_the_person_on_just_what_it_showed(start, serve, page, api, web, vault):
    several = "Write dates so:\n- ISO in logs %% the parser needs it %%\n- words in [[Mail]]"
    wide = LESSON.replace("status:", "action: deny\ntriggers: Bash(npm *)\nstatus:").format("Use pnpm.") + SEEN_THRICE
    others = {f"mistakes/{name}.md": LESSON.format(f"Sign {name}.") for name in ("tags", "mail", "commits")}
    memory = start(others | {"mistakes/Dates.md": LESSON.format(several), "mistakes/Npm.md": wide})
    for folder in (api, web):
        worked(memory, folder, "Add padding")
    memory.call("write_note", path="Otter.md", content="The otter sleeps.")
    page.goto(serve())
    run("backup", "--on")
    go(page, "Inbox")
    expect(item(page, "pnpm")).to_have_count(1)

    item(page, "Write dates").get_by_role("button", name="Edit").dblclick()
    expect(page.locator(":focus")).to_have_value(several)
    page.locator(":focus").fill(several.replace("logs", "files"))
    press(page, "Enter")
    assert (vault / "mistakes/Dates.md").read_text("utf-8") == LESSON.format(several.replace("logs", "files"))
    press(page, "y")
    expect(notice(page)).to_contain_text("Confirmed “Write dates so: - ISO in files")

    edit(page, "Sign tags", "Sign release tags.")
    write(vault, {"mistakes/tags.md": LESSON.format("Sign no tags.")})
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    expect(item(page, "Sign no tags").get_by_role("textbox")).to_have_value("Sign release tags.")
    press(page, "Enter")
    double_click(item(page, "Sign release tags"), "Confirm")
    expect(page.get_by_role("status")).to_contain_text(re.compile("Confirmed “Sign release tags”.*Undo", re.DOTALL))
    click(item(page, "Sign mail"), "Dismiss")

    edit(page, "Sign commits", "Sign merges.")
    (vault / "mistakes/commits.md").unlink()
    press(page, "Enter")
    expect(page.get_by_label("What you typed")).to_have_value("Sign merges.")
    expect(page.get_by_role("alert")).to_contain_text("What you typed:")

    item(page, "pnpm").focus()
    press(page, "r")
    expect(page.get_by_label("Trigger")).to_have_value("Bash(npm *)")
    expect(page.get_by_label("Refuse such a call")).to_be_checked()
    page.get_by_label("Refuse such a call").uncheck()
    page.get_by_label("Trigger").fill("Bash(npm install*)")
    click(page, "Try it")
    expect(page.locator("main")).to_contain_text("1 of 2 calls in api, from 1 past session.")
    write(vault, {"mistakes/Npm.md": wide.replace("Use pnpm.", "Use pnpm alone.")})
    click(page, "Make it a rule")
    expect(page.get_by_role("alert")).to_contain_text("has changed meanwhile")
    click(page, "Make it a rule")
    (rule,) = run_json("mistakes", "--status", "rule")["mistakes"]
    assert (rule["triggers"], rule["action"]) == (["Bash(npm install*)"], "ask")

    assert "Otter.md" in run("undo").stdout
    assert len(run_json("mistakes", "--status", "active")["mistakes"]) == 2
    assert set(git(vault, "log", "--format=%an", "--grep=^Review").split("\n")) - {""} == {"Vault owner"}
    run("write", "Heron.md", "It wades.")
    go(page, "Activity")
    go(page, "Changes")
    expect(item(page, "Heron.md")).to_contain_text("By you, with a command ·")
    expect(item(page, "Review: dismiss")).to_contain_text("By you ·")


@pytest.mark.survives("backup")
def test_records_forgetting_and_the_backup_say_what_happened(start, serve, page, api, vault, remote):
    memory = start()
    decisions = [f"Use {tool}." for tool in ("Redis", "Kafka", "Postgres", "Nginx")]
    worked(memory, api, "Rework the cart", decision=decisions, lesson=["The tax service rounds down."])
    early, late = (worked(memory, api, f"Try a {animal} theme") for animal in ("walrus", "narwhal"))
    write(vault, {"Ideas.md": f"See [[{early.path().removesuffix('.md')}]].\n"})
    (lesson,) = (vault / "mistakes").glob("*.md")
    lesson.write_text(re.sub(r"(?m)^(The tax.*)", r"\1\nAlways. %% ask Ann %%", lesson.read_text("utf-8")), "utf-8")
    own = vault / "projects/api/api.md"
    own.write_text(own.read_text("utf-8").replace("Use Redis.", "[[Cache]] uses Redis, see [[Ideas]] #infra"), "utf-8")
    page.goto(serve())
    run("backup", "--on")
    go(page, "api")

    double_click(item(page, "Nginx"), "Strike")
    expect(page.get_by_role("status")).to_contain_text(re.compile("Struck out “Use Nginx”.*Undo", re.DOTALL))
    # A slower second click lands on the next screen, where the next record has moved under the pointer.
    item(page, "Postgres").get_by_role("button", name="Strike").hover()
    with page.expect_navigation():
        page.mouse.down()
        page.mouse.up()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    valkey = "[[Cache]] uses Valkey, see [[Ideas]] #infra"
    edit(page, "Redis", valkey)
    edit(page, "rounds down", "The tax service rounds up.\nAlways. %% ask Ann %%")
    press(page, "Enter")
    assert "rounds up.\nAlways. %% ask Ann %%\n" in lesson.read_text("utf-8")
    click(item(page, "Redis"), "Save")
    assert f"- {valkey} (you, " in own.read_text("utf-8")
    edit(page, "Kafka", "x" * 700)
    press(page, "Enter")
    expect(item(page, "Kafka").get_by_role("textbox")).to_have_value("x" * 700)
    texts = {each["text"] for each in run_json("records", "api")["records"]}
    assert texts == {valkey, "Use Kafka.", "The tax service rounds up. Always."}

    def forget(animal):
        for link in ("Projects", "api", "Sessions"):
            go(page, link)
        with page.expect_navigation():
            item(page, animal).get_by_role("link", name="Forget…").click()
        double_click(page, "Forget it for good")

    forget("walrus")
    expect(page.get_by_role("status")).to_contain_text(
        re.compile("These stay.*Ideas.md.*none of git's commits", re.DOTALL)
    )
    run("backup", "--remote", remote)
    forget("narwhal")
    expect(page.get_by_role("status")).to_contain_text(f"stay in git history, here and at {remote}, because")
    assert late.session not in run("sessions").stdout

    write(vault, {"Keys.md": "The token is ghp_" + "x7Kq2mZp9Lr4Tv8Wn3Yb6Hc1Jd5Fg0Sa2Ue7\n"})
    go(page, "Health")
    click(page, "Back up now")
    expect(page.get_by_role("alert")).to_contain_text("Backed up only in part. Held out of the backup: Keys.md")
    expect(notice(page).locator("code")).to_have_text("vault-sync backup --allow PATH")
    shutil.move(remote, remote.with_name("away"))
    click(page, "Back up now")
    expect(page.get_by_role("alert")).to_contain_text(f"folder {remote} is missing")
    assert "SSH" not in page.content() and "`" not in page.inner_text("body")


def test_results_and_links_lead_somewhere_and_every_screen_fits_a_narrow_window(start, serve, page, api, vault):
    filler = "".join(f"Line {number} is of no interest at all.\n" for number in range(1500))
    notes = {f"birds/{number}.md": f"{'More words. ' * 9 * number}A heron stood there.\n" for number in range(4)}
    notes |= {
        "Heron.md": f"{filler}\n## Nest\n\nThe heron nests by the weir.\n\n{filler}",
        "a/Index.md": "Index of a.",
        "b/Index.md": "Index of b.",
        "b/Links.md": "[up](../a/Index.md) [here](./Index.md) [[Index]] [[Heron#Nest|nest]] [gone](../Gone.md)",
        "Home.md": (ROOT / "vault_template/Home.md").read_text("utf-8"),
        "mistakes/Wide.md": LESSON.format("Run `" + "a-very-long-command-" * 9 + "`."),
    }
    worked(start(notes), api, "Rework the cart", decision=["Keep prices in cents."])
    write(api, {"TEAM-MEMORY.md": "## Rules\n- Deploy only on Tuesdays.\n"})
    page.set_viewport_size({"width": 320, "height": 568})
    address = serve()
    origin = f"http://{urlsplit(address).netloc}"
    page.goto(address)

    def search(query):
        page.goto(address.replace("/?", f"/search?{query}&"))

    search("q=heron+weir")
    expect(page.locator("[data-item]")).to_have_count(1)
    go(page, "More results")
    expect(item(page, "heron")).to_have_count(5)
    go(page, "Heron")
    expect(page.get_by_text("nests by the weir")).to_be_in_viewport()
    search("q=deploy+on+Tuesdays&project=api")
    expect(item(page, "Your team's records")).to_contain_text("Deploy only on Tuesdays.")
    expect(item(page, "Your team's records").get_by_role("link")).to_have_count(0)
    search("q=prices+in+cents")
    go(page, "api")
    expect(page.locator("li:has(#passage)")).to_contain_text("Keep prices in cents.")

    page.goto(address.replace("/?", "/note?path=Links&"))
    ends = {
        "up": "Index of a.",
        "here": "Index of b.",
        "Index": "Index of b.",
        "nest": "by the weir",
        "gone": "no note Gone.md",
    }
    for link, text in ends.items():
        go(page, link)
        expect(page.get_by_text(text)).to_be_in_viewport()
        page.go_back()
    page.goto(address.replace("/?", "/note?path=Home&"))
    go(page, "Open threads")
    expect(page.get_by_role("heading", name="Open threads.base is for Obsidian")).to_be_visible()

    links = [
        "Projects",
        "api",
        "Next briefing",
        "Sessions",
        "Forget…",
        "Rework the cart",
        "Search",
        "Inbox",
        "Make a rule…",
    ]
    for link in [*links, "Activity", "Rework the cart", "Activity", "Changes", "Health"]:
        go(page, link)
        assert fits(page), link
    for path, text in (("/nowhere", "no screen at this address"), ("/project?name=nothing", "vault-sync projects")):
        page.goto(origin + path, wait_until="commit")
        expect(page.locator("main")).to_contain_text(text)
        assert fits(page) and "`" not in page.inner_text("body")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can other users read a browser's command line")
def test_the_token_reaches_the_browser_by_a_private_file(page, vault, home, tmp_path, monkeypatch):
    write(
        tmp_path,
        {"browser": f'#!/bin/sh\necho "$1" > "{tmp_path}/given.part"; mv "{tmp_path}/given.part" "{tmp_path}/given"\n'},
    )
    (tmp_path / "browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(tmp_path / "browser"))
    with subprocess.Popen([*COMMAND, "ui"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            token = process.stdout.readline().strip().partition("token=")[2]
            eventually((tmp_path / "given").exists)
            given = (tmp_path / "given").read_text("utf-8").strip()
            assert token not in given
            assert (home / url2pathname(urlsplit(given).path)).stat().st_mode & 0o077 == 0
            page.goto(given, wait_until="commit")
            expect(page.get_by_role("heading", name="No projects yet")).to_be_visible()
            go(page, "Health")
            expect(page.locator("main")).to_contain_text("No faults")
        finally:
            process.send_signal(signal.SIGINT)
    assert not list(home.glob("*.html"))
