import pytest

from tests.support import write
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


def test_a_session_is_found_by_a_file_that_a_shell_command_changed(start, api):
    memory = start()
    talk = Talk(api, memory).exchange("Please mend these files.")
    talk.bash("sed -i '' s/a/b/ src/cart.py docs/*.md > /dev/null; cat read.py > ../log.txt")
    code, more = "a > b\n" * 400, "c\n" * 600
    talk.bash(f"cd src && cat > one.py <<E\n{code}E\ngit mv old.{{js,ts}}\ncat > two.py <<E\n{more}E")
    talk.bash("echo x > <private>plans.txt</private>")
    write(api, {"test_a.py": "", "kept.py": ""})
    talk.bash("echo 'assert 0' > test_a.py && pytest", error="1 failed")
    talk.bash("rm kept.py", error="Permission denied")
    listed = talk.end().partition("## Files changed")[2].partition("##")[0].split("`")[1::2]
    assert listed == ["src/cart.py", "docs/*.md", "src/one.py", "src/old.js", "src/old.ts", "src/two.py", "test_a.py"]
    for file, count in {"cart.py": 1, "docs/guide.md": 1, str(api / "src/old.ts"): 1, "read.py": 0}.items():
        assert len(memory.call("list_sessions", file=file).data["sessions"]) == count, file
