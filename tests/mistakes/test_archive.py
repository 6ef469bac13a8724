import pytest

from tests.talks import Talk

CANDIDATE = "---\nstatus: candidate\n---\n## Rule\nInstall with pnpm.\n"


@pytest.mark.parametrize("action", ["promote", "confirm"])
def test_an_archived_candidate_that_is_to_hold_comes_back(start, vault, api, action):
    memory = start({"archive/mistakes/Used npm.md": CANDIDATE})
    rule = {"trigger": "Bash(npm *)", "deny": True} if action == "promote" else {}
    assert memory.call("curate", action=action, paths=["Used npm"], **rule).data["paths"] == ["mistakes/Used npm.md"]
    assert [each["status"] for each in memory.call("mistakes").data["mistakes"]] == ["rule" if rule else "active"]
    answer = Talk(api, memory).hook("PreToolUse", tool_name="Bash", tool_input={"command": "npm install"})
    assert answer.get("permissionDecision") == ("deny" if rule else None)
    memory.call("undo")
    assert (vault / "archive/mistakes/Used npm.md").read_text() == CANDIDATE
    assert not (vault / "mistakes/Used npm.md").exists()
