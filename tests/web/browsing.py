"""What the tests in a browser share: hostile text, a session of work, and ways to get about."""

from playwright.sync_api import expect

from tests.talks import Talk

HOSTILE = "<img src=/beacon onerror=alert(1)> <script>alert(2)</script> [a](javascript:alert(3)) ![](/beacon) \"'>"
LESSON = "---\nstatus: candidate\nfound: correction\nproject: api\n---\n## Rule\n{}\n\n## Problem\n" + HOSTILE + "\n"


def worked(memory, folder, title, **findings):
    talk = Talk(folder, memory)
    talk.context()
    talk.exchange(f"{title}, please. {HOSTILE}")
    talk.bash("npm install left-pad")
    talk.edit("src/cart.py")
    talk.call("crystallize_session", title=title, summary=f"{title} is done. {HOSTILE}", **findings)
    talk.end()
    return talk


def go(page, link):
    with page.expect_navigation():
        page.get_by_role("link", name=link, exact=isinstance(link, str)).first.click()
    expect(page.locator("main :is(img, script, iframe, [onerror], [href^='javascript:'])")).to_have_count(0)


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(scope, button):
    with getattr(scope, "page", scope).expect_navigation():
        scope.get_by_role("button", name=button, exact=True).click()


def item(page, text):
    return page.locator("[data-item]", has_text=text)
