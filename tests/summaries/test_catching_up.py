"""What a catch-up writes, what it leaves alone, and which sessions are never sent."""

import re
import shutil
import threading
from unittest import mock

import pytest

from tests.fake_chat import account, item, record
from tests.machines import converge
from tests.summaries.history import (
    SUMMARY,
    asked_about,
    drain,
    good,
    history,
    past,
    standing,
    take_in,
    texts,
    with_thread,
)
from tests.support import eventually, write
from tests.talks import Talk
from vault_sync import settings
from vault_sync.notes.writer import OpenChange
from vault_sync.vault.properties import read_properties

PAGE = "projects/api/api.md"


def delete_line(vault, words):
    write(vault, {PAGE: re.sub(rf"(?m)^.*{words}.*\n", "", (vault / PAGE).read_text("utf-8"))})


def test_sessions_go_oldest_first_and_replace_and_end_records_as_the_history_did(start, api, vault, server):
    def reply(text, body):
        if not (threads := re.findall(r"(?m)^(\w{8}) open", text)):
            return with_thread(text)
        done = record(text, "retry limit is", "The retry limit is tested.", "done", threads)
        return good(text) | {"records": [*good(text)["records"], done]}

    server.reply = reply
    memory = start(chat_model=server.url)
    later, first = past(api, "Kafka", 9).exchange("And the limit?", "The retry limit is tested."), past(api, "Redis", 2)
    take_in(memory, later, first)
    drain(memory)
    assert asked_about(server) == ["Redis", "Kafka"]
    assert [(each.text, each.author, each.date, each.branch, each.session) for each in standing(memory)] == [
        ("The job queue uses Kafka.", "summary model", "2026-03-09", "topic", later.path())
    ]
    ended = (vault / "projects/api/history.md").read_text("utf-8")
    assert "uses Redis. (summary model, 2026-03-02" in ended and "Ended on 2026-03-09 by summary model" in ended
    assert "Replaced on 2026-03-09 by summary model" in ended and f"|{standing(memory)[0].id}]]" in ended
    assert "title: Redis job queue for the mailer" in first.note() and SUMMARY in first.note()
    assert read_properties(first.note()).first("caught_up") == "2026-03-02T10:00:00Z"
    told = Talk(api, memory).context()
    assert "uses Kafka" in told and "uses Redis" not in told and "Test the retry" not in told
    assert memory.call("summarize_sessions").data["sessions"] == 0


def test_the_most_important_record_of_a_session_is_briefed_first(start, api, server):
    second = "The mailer has a job queue."
    server.reply = lambda text, body: good(text) | {"records": [*good(text)["records"], record(text, "set up", second)]}
    memory = start(chat_model=server.url)
    history(memory, api, 1)
    drain(memory)
    told = Talk(api, memory).context()
    assert told.index("uses Redis") < told.index(second)


def test_it_changes_neither_the_persons_records_nor_later_ones(start, api, vault, server):
    memory = start(chat_model=server.url)
    take_in(memory, past(api, "Kafka", 9))
    drain(memory)
    lines = (
        "- A bare line of mine.\n- An old line of mine. (you, 2026-01-01) ^m1m1m1m1\n"
        "- An old line of Claude's. (Claude, 2026-01-01) ^k1k1k1k1\n"
        "- A later line of Claude's. (Claude, 2026-04-01) ^k2k2k2k2\n"
    )
    page = (vault / PAGE).read_text("utf-8").replace("## Standing decisions\n", f"## Standing decisions\n{lines}")
    write(vault, {PAGE: page, "rules.md": "- A rule for all projects. (Claude, 2026-01-01) ^k3k3k3k3\n"})
    before = standing(memory)
    server.reply = lambda text, body: account(
        good(text)["summary"], [good(text)["records"][0] | {"replaces": [each.id for each in before]}]
    )
    take_in(memory, past(api, "Redis", 2))
    drain(memory)
    assert len(before) == 6 and [each.id for each in before if each not in standing(memory)] == ["k1k1k1k1"]
    offered, fixed = server.requests[1]["messages"][1]["content"].split("FIXED RECORDS")
    assert re.findall(r"(?m)^(\w{8}) \w+:", offered) == ["k1k1k1k1"] and "uses Kafka" in fixed


def test_of_many_records_it_is_shown_the_nearest(start, api, vault, server):
    memory = start(chat_model=server.url)
    history(memory, api, 1)
    near = "- The job queue is a cron table. (Claude, 2026-01-01) ^k1k1k1k1\n"
    far = "".join(f"- Colour {n} is for icons. (Claude, 2026-02-01) ^m{n:07}\n" for n in range(200))
    write(vault, {PAGE: (vault / PAGE).read_text("utf-8").replace("decisions\n", f"decisions\n{near}{far}", 1)})
    drain(memory)
    shown = re.findall(r"(?m)^(\w{8}) decision", server.requests[0]["messages"][1]["content"])
    assert len(shown) == 50 and "k1k1k1k1" in shown


@pytest.mark.parametrize("are_links_deleted", [False, True])
def test_a_deleted_record_stays_away_after_the_state_is_lost(start, api, vault, vault_paths, server, are_links_deleted):
    memory = start(chat_model=server.url)
    (talk,) = history(memory, api, 1)
    drain(memory)
    delete_line(vault, "uses Redis")
    if are_links_deleted:
        write(vault, {talk.path(): re.sub(r"(?ms)^## Records\n.*?(?=^## )", "", talk.note())})
    start.stop()
    shutil.rmtree(vault_paths.state)
    memory = start()
    take_in(memory, talk)
    assert memory.call("summarize_sessions").data["sessions"] == 0
    drain(memory)
    assert texts(memory) == [] and len(server.requests) == 1 and SUMMARY in talk.note()


def test_a_deleted_record_stays_away_on_a_second_machine(machine, api, server):
    laptop, desk = machine(), machine()
    for each in (laptop, desk):
        settings.save(each.vault, chat_model=server.url)
    (talk,) = history(laptop, api, 1)
    drain(laptop)
    delete_line(laptop.vault, "uses Redis")
    converge(laptop, desk)
    take_in(desk, talk)
    drain(desk)
    assert texts(desk) == [] and len(server.requests) == 1 and SUMMARY in talk.note()


@pytest.mark.parametrize("remark", ["", "\nThe user's remark.\n"])
def test_two_machines_that_catch_up_one_session_in_other_words_do_not_double_its_records(machine, api, server, remark):
    laptop, desk, talk = machine(), machine(), past(api)
    for each, wording in ((laptop, "The job queue uses Redis."), (desk, "Use Redis for the job queue.")):
        server.reply = lambda text, body, wording=wording: account(
            [item(text, "set up", SUMMARY)],
            [
                record(text, "Use Redis", wording),
                record(text, "retry", "Test the retry limit.", "open"),
                record(text, "set up", f"{wording[:3]} mailer needs a job queue.", "lesson"),
            ][:: 1 if wording.startswith("The") else -1],
        )
        settings.save(each.vault, chat_model=server.url)
        take_in(each, talk)
        drain(each)
    (lesson,) = (path for path in desk.files() if path.startswith("mistakes/"))
    desk.save({lesson: desk.read(lesson) + remark})
    converge(laptop, desk)
    for each in (laptop, desk):
        each.settle()
        each.app.memory.upkeep.follow_notes()
    converge(laptop, desk)
    (kept,) = (path for path in desk.files() if path.startswith("mistakes/"))
    assert (kept == lesson) == bool(remark) and talk.note().count("- Lesson [[") == 1 and kept[:-3] in talk.note()
    assert len(server.requests) == 2 and texts(laptop) == texts(desk)
    assert sorted(each.kind for each in standing(laptop)) == ["decision", "lesson", "open"]
    assert not [path for path in laptop.files() if "conflict" in path] and talk.note().count("- Decision [[") == 1


def test_a_session_that_goes_on_gets_records_only_for_its_new_part(start, api, vault, server):
    server.reply = with_thread
    memory = start(chat_model=server.url)
    (talk,) = history(memory, api, 1)
    drain(memory)
    delete_line(vault, "Test the retry")
    talk.time = "2026-03-20T10:00:00Z"
    take_in(memory, talk.exchange("Use Kafka for the job queue after all."))
    drain(memory)
    assert [(each.text, each.date) for each in standing(memory)] == [("The job queue uses Kafka.", "2026-03-20")]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(4))
def test_a_kill_between_two_writes_loses_and_doubles_nothing(start, api, server, writes):
    memory = start(chat_model=server.url)
    history(memory, api, 1)
    drain(memory)
    server.reply = lambda text, body: (
        good(text)
        | {
            "records": [
                *with_thread(text)["records"],
                record(text, "set up", "The mailer needs a job queue.", "lesson"),
            ]
        }
    )
    (talk,) = take_in(memory, past(api, "Kafka", 2))
    revise, done = OpenChange.revise, []

    def revise_or_die(change, path, revision):
        if len(done) == writes:  # of the lesson, the history, the page and the note
            raise Killed
        done.append(revise(change, path, revision))

    with mock.patch.object(OpenChange, "revise", revise_or_die), pytest.raises(Killed):
        drain(memory)
    talk.memory = memory = start()
    drain(memory)
    assert texts(memory) == ["Test the retry limit.", "The job queue uses Kafka.", "The mailer needs a job queue."]
    assert [talk.note().count(f"|{each.id}]]") for each in standing(memory)] == [1, 1, 1]
    assert "caught_up" in talk.note() and SUMMARY in talk.note() and memory.status()["writer"]["waiting"] == 0


@pytest.mark.parametrize("way", ["private", "ignored", "deleted", "forgotten", "excluded", "private page"])
def test_a_session_that_was_closed_while_it_waited_is_never_sent(start, api, vault, server, way):
    memory = start(chat_model=server.url)
    (talk,) = history(memory, api, 1)
    path = PAGE if way == "private page" else talk.path()
    if way.startswith("private"):
        write(vault, {path: (vault / path).read_text("utf-8").replace("---\n", "---\nprivate: true\n", 1)})
    elif way == "ignored":
        write(vault, {".vault-sync-ignore": "sessions/\n"})
    elif way == "deleted":
        (vault / path).unlink()
    elif way == "forgotten":
        memory.call("forget", session=talk.session)
    else:
        settings.save(vault, exclude_projects=str(api))
    assert memory.call("summarize_sessions").data["sessions"] == memory.call("measure_backlog").data["sessions"] == 0
    drain(memory)
    assert not server.requests and memory.status()["writer"]["waiting"] == 0


def test_nothing_is_sent_in_a_pause_and_a_session_that_met_one_never_is(start, api, server):
    memory = start(chat_model=server.url)
    history(memory, api, 1)
    paused = Talk(api, memory, time="2026-03-05T10:00:00Z").exchange("Use Kafka for the job queue.", "I set up that.")
    paused.edit("queue.py")
    assert paused.end()
    memory.call("pause")
    paused.time = ""
    paused.exchange("And now for something secret.").end()
    drain(memory)
    assert not server.requests and not memory.status()["writer"]["is_working"]
    memory.call("resume")
    memory.call("summarize_sessions")
    drain(memory)
    assert asked_about(server) == ["Redis"]


def test_with_recording_off_a_session_gets_only_a_summary_and_its_records_can_follow(start, api, vault, server):
    memory = start(chat_model=server.url, recording=False)
    (talk,) = history(memory, api, 1)
    drain(memory)
    assert SUMMARY in talk.note() and texts(memory) == [] and memory.call("summarize_sessions").data["sessions"] == 0
    settings.save(vault, recording=True)
    assert memory.call("summarize_sessions").data["sessions"] == 1
    drain(memory)
    assert texts(memory) == ["The job queue uses Redis."]


def test_a_session_that_made_records_or_that_claude_summed_up_is_not_sent(start, api, server):
    memory = start(chat_model=server.url)
    recording, summed_up = past(api, memory=memory), past(api, memory=memory)
    recording.call("remember", items=[{"kind": "decision", "text": "Keep prices in cents."}])
    summed_up.call("crystallize_session", summary="Claude's own.")
    assert recording.end() and summed_up.end()
    drain(memory)
    assert not server.requests


def test_the_persons_summary_and_title_stay(start, api, vault, server):
    memory = start(chat_model=server.url)
    (talk,) = history(memory, api, 1)
    note = re.sub(r"(?m)^title: .*", "title: Mine", talk.note())
    write(vault, {talk.path(): re.sub(r"(## Summary\n.*\n)", r"\1My own words.\n", note)})
    drain(memory)
    assert "title: Mine" in talk.note() and "My own words." in talk.note() and SUMMARY not in talk.note()
    assert texts(memory) == ["The job queue uses Redis."]


@pytest.mark.parametrize("meanwhile", ["goes on", "is forgotten"])
def test_a_slow_model_holds_up_nothing_and_its_late_answer_is_not_used(start, api, server, meanwhile):
    released = threading.Event()
    server.reply = lambda text, body: released.wait(60) and good(text)
    memory = start(chat_model=server.url)
    (talk,) = history(memory, api, 1)
    (thread := threading.Thread(target=memory.app.memory.summarizer.summarize_next)).start()
    eventually(lambda: server.requests)
    if meanwhile == "goes on":
        assert "drained at night" in talk.exchange("Go on", "The queue is now drained at night.").end()
    else:
        memory.call("forget", session=talk.session)
    saved = talk.note()
    released.set()
    thread.join()
    assert talk.note() == saved and texts(memory) == []
    assert memory.status()["writer"]["waiting"] == (meanwhile == "goes on")


def test_a_record_has_the_branch_on_which_it_was_said(start, api, server):
    server.reply = good
    talk = past(api)
    talk.time = "2026-03-01T11:00:00Z"
    talk.user("Now look at the invoices.", gitBranch="invoices")
    take_in(memory := start(chat_model=server.url), talk)
    drain(memory)
    assert [each.branch for each in standing(memory)] == ["topic"]
