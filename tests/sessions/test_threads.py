"""What a session is taken to have left open, where its words or its end could mislead."""

import pytest

from tests.sessions.scenes import Scene

REQUEST = "Make the monthly export write one file for each currency."


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "p")


def left_open_by(scene, reply):
    scene.user("Go on with the export.")
    scene.edit("export.py")
    scene.claude(reply)
    return scene.left_open()


def test_a_request_is_open_while_claude_is_in_the_middle_of_it(scene):
    scene.user(REQUEST)
    scene.edit("export.py")
    assert scene.left_open() == [f"Not finished: {REQUEST}"]
    scene.claude("Each currency has its own file.")
    assert scene.left_open() == []


def test_a_request_that_ends_in_a_commit_is_finished(scene):
    scene.user(REQUEST)
    scene.edit("export.py")
    scene.commit("Write a file for each currency")
    assert scene.left_open() == []


@pytest.mark.parametrize("request_", ["Go on, please.", "/release the monthly export with all its currency files"])
def test_an_unfinished_request_that_names_no_task_is_left_out(scene, request_):
    scene.user(request_)
    scene.edit("export.py")
    assert scene.left_open() == []


def test_the_notice_of_a_background_task_is_not_the_persons_request(scene):
    scene.exchange("Look at the export.", "It writes one file.")
    notice = '{"task_id":"a1b2c3d","description":"Always use the ledger for totals","task_type":"local_agent"}'
    scene.line("queue-operation", operation="enqueue")
    scene.entries[-1]["content"] = notice
    scene.edit("export.py")
    assert scene.left_open() == []
    assert "task_id" not in scene.written()


def test_an_offered_pull_request_is_open_until_it_is_made(scene):
    assert left_open_by(scene, "Committed.\n\nWant me to push it and open a PR?") == [
        "Offered: push it and open a PR (branch `topic`)"
    ]
    scene.user("Not now. What is the time in Oslo?")
    scene.bash('gh pr create --title "Export by currency" --body "One file each."')
    scene.claude("It is noon.")
    assert scene.left_open() == []


@pytest.mark.parametrize(
    "sentence",
    [
        "The signing keys aren't configured on the build server yet.",
        "The rounding of yen amounts is left unaddressed.",
        "The mail and pager channels are only stubs.",
    ],
)
def test_what_is_said_to_be_missing_is_open(scene, sentence):
    assert left_open_by(scene, f"The export works. {sentence}") == [sentence]


@pytest.mark.parametrize(
    "reply",
    [
        'Changes to the "Next steps" box:\n\n- The text is larger on every page\n- The count has a coloured badge',
        "This commit also carried the pending review work:\n\n- One helper formats all the amounts",
        "Committed. The remaining modified files are pre-existing changes from before this task.",
    ],
)
def test_a_report_of_work_with_the_words_of_a_thread_is_not_open(scene, reply):
    assert left_open_by(scene, reply) == []
