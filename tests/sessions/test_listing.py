import pytest

from tests.talks import Talk
from vault_sync.errors import InputError


@pytest.fixture
def memory(start, api, web):
    memory = start()
    for cwd, day, title, file in (
        (api, "03-01", "Cart", "src/cart.py"),
        (api, "03-08", "Readme", "README.md"),
        (web, "03-15", "Page", "src/shop/cart.py"),
        (api, "03-20", "Guide", "docs/README.md"),
    ):
        talk = Talk(cwd, memory, time=f"2026-{day}T10:00:00Z")
        talk.line("custom-title", customTitle=title)
        talk.user("Please mend this file.")
        talk.edit(file)
        talk.time = "2026-03-11T10:00:00Z" if title == "Readme" else talk.time
        talk.claude(f"The {title} now shows every price in cents.")
        talk.end()
    return memory


def test_sessions_are_found_by_period_and_by_changed_file(memory, api):
    def titles(**given):
        return " ".join(each["title"] for each in memory.call("list_sessions", **given).data["sessions"])

    assert titles(until="2026-03-08") == "Readme Cart"
    assert titles(since="2026-03-10", until="2026-03-15") == "Page Readme"  # One of them began before.
    assert titles(file="cart.py") == titles(file="src/") == "Page Cart"
    assert titles(file="src\\cart.py") == titles(file="cart.py", project="api") == "Cart"
    assert titles(file="README.md") == "Guide Readme" and titles(file=str(api / "README.md")) == "Readme"
    assert titles(file=str(api / "src")) == "Cart" and titles(file=str(api)) == "Guide Readme Cart"
    assert memory.call("list_sessions", file="art.py").text == "There are no such session notes."
    with pytest.raises(InputError, match="Swap them"):
        titles(since="2026-04", until="2026-03")


def test_each_session_has_its_result_and_a_cut_list_says_so(memory):
    listed = memory.call("list_sessions", limit=1)
    assert [each["result"] for each in listed.data["sessions"]] == ["The Guide now shows every price in cents."]
    assert "\n    The Guide now shows" in listed.text and listed.text.endswith("raise the limit.")
    assert "limit" not in memory.call("list_sessions", limit=4).text
