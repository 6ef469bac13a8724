"""Which of a session's many statements are taken for its decisions."""

import pytest

from tests.sessions.scenes import Scene

CHOICE = "Receipts are stored as files rather than in the database."


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "p")


def talk_at_length(scene):
    """Add many statements that choose nothing, as a long session has."""
    for number in range(70):
        scene.user("Go on.")
        scene.claude(f"The report of ledger page {number} lists its invoices and their totals.")


def test_a_short_session_that_changed_files_needs_less_to_have_decided_something(scene):
    scene.user("The receipts take too much room.")
    scene.edit("receipts.py")
    scene.claude(CHOICE)
    assert scene.decided() == [CHOICE]
    talk_at_length(scene)
    assert scene.decided() == []


def test_the_same_words_in_a_session_that_changed_nothing_only_explain(scene):
    scene.user("Where are the receipts?")
    scene.claude(CHOICE)
    assert scene.decided() == []


def test_in_a_long_session_a_choice_counts_once_the_commit_and_the_reply_both_tell_it(scene):
    talk_at_length(scene)
    scene.user("The receipts take too much room.")
    scene.edit("receipts.py")
    scene.claude("Receipts are now stored only as files, in a folder for each year.")
    assert scene.decided() == []
    scene.user("Go on.")
    scene.commit("Tidy up\n\nReceipts are stored as files in the folder of their year.")
    (decision,) = scene.decided()
    assert "stored only as files" in decision


def test_a_commit_that_only_names_its_work_decides_nothing(scene):
    scene.user("Go on.")
    scene.edit("receipts.py")
    scene.commit("Add the page of monthly receipts")
    assert scene.decided() == []


def test_a_request_and_the_report_of_its_work_decide_nothing_though_the_commit_repeats_them(scene):
    scene.user("Add monthly receipts to the billing page.")
    scene.edit("receipts.py")
    scene.commit("Add monthly receipts")
    scene.claude("Monthly receipts now appear on the billing page, below the invoices.")
    assert scene.decided() == []


@pytest.mark.parametrize("said", ["Let's go with B, since it is simpler.", "I'd rather take option 2 instead."])
def test_a_choice_by_letter_or_number_is_left_out_if_nothing_says_what_it_stands_for(scene, said):
    scene.user(said)
    scene.edit("receipts.py")
    assert scene.decided() == []


def test_an_answer_that_tells_a_fact_is_no_decision(scene):
    scene.user("The export hangs.")
    scene.ask("What did you see when the export hung?", {"A blank page": "", "A spinner": ""}, "A spinner")
    assert scene.decided() == []
    scene.ask("Which format should the export have?", {"CSV": "", "Parquet": ""}, "Parquet")
    (decision,) = scene.decided()
    assert "Parquet" in decision


def test_how_a_merge_was_settled_is_no_decision(scene):
    scene.user("Bring in main.")
    scene.edit("receipts.py")
    scene.commit("Merge main into receipts\n\nKeep our imports instead of theirs, because they are newer.")
    assert scene.decided() == []


def test_agreeing_with_something_said_before_is_no_decision(scene):
    scene.user("Go on.")
    scene.edit("receipts.py")
    scene.claude("Going with that approach.")
    assert scene.decided() == []


def test_the_fault_that_a_plan_mends_is_no_decision(scene):
    scene.plan(
        "# Plan: Keep receipts\n\n## Context\nA receipt should last. Today it does not:\n\n"
        "- The export fails with a timeout because the receipts table is locked\n"
    )
    scene.edit("receipts.py")
    assert not any("timeout" in each for each in scene.decided())


def test_an_aim_that_refers_back_is_given_its_plans_title(scene):
    scene.plan(
        "# Plan: Hide the gateway's replies\n\n## Context\nThe page lists the gateway's replies.\n\n"
        "These are internal details that should only be shown to an administrator.\n"
    )
    scene.edit("page.py")
    assert scene.decided() == [
        "Hide the gateway's replies — These are internal details that should only be shown to an administrator."
    ]
