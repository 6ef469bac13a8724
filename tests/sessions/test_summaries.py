import json

import pytest

from tests.chat_gguf import chat_gguf
from tests.support import eventually, processes_in, run, run_json
from tests.talks import Talk
from vault_sync import settings
from vault_sync.locations import VaultPaths
from vault_sync.memory.sessions.summarize import PART_BYTES


def answer(summary):
    return json.dumps({"summary": summary, "decisions": ["Redis"], "open_threads": []})


def test_a_real_model_summarises_in_the_background_and_is_stopped(vault, api, llama_server):
    settings.save(vault, llama_server=llama_server)
    run("models", "use", chat_gguf(), "--chat")
    talk = Talk(api).exchange("We decided to use Redis for the job queue.", "I set up Redis as the job queue.")
    talk.hook("SessionEnd")
    (file,) = eventually(lambda: list(vault.glob("sessions/*/*.md")))
    eventually(lambda: run_json("log", "--kind", "session.summar")["events"], 280)
    assert "%% by model" in file.read_text() and "- We decided to use Redis for the job queue." in file.read_text()
    eventually(lambda: not processes_in(VaultPaths.of(vault).state / "chat"))
    assert "no chat model" in run("models", "use", "english", "--chat", status=1).stderr


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Error: out of memory",
        answer(""),
        answer("Error: the queue is full"),
        answer("Bananas grow"),
        '{"summary": "Redis queue", "decisions": [1], "open_threads": []}',
    ],
)
def test_a_bad_answer_is_not_stored_and_the_user_is_told(start, api, monkeypatch, reply):
    memory = start(chat_model="qwen3.5-2b")
    monkeypatch.setattr(memory.app.memory.summarizer.chat, "ask", lambda settings, text: reply)
    talk = Talk(api, memory).exchange("We decided to use Redis for the queue.")
    before = talk.end()
    assert memory.app.memory.summarizer.summarize_next() and not memory.app.memory.summarizer.summarize_next()
    assert talk.note() == before
    assert "chat model failed" in Talk(api, memory).hook("SessionStart")["systemMessage"]


def test_a_long_session_goes_in_parts_and_only_new_parts_are_asked_again(start, api, monkeypatch):
    memory, asked = start(chat_model="qwen3.5-2b"), []
    monkeypatch.setattr(
        memory.app.memory.summarizer.chat,
        "ask",
        lambda _, text: asked.append(text) or answer(f"Queue work {len(asked)}."),
    )
    talk = Talk(api, memory)
    for number in range(20):
        talk.exchange(f"Queue step {number}. " + "More words. " * 100)
    talk.end()
    memory.app.memory.summarizer.summarize_next()
    assert len(asked) == 5 and all(len(text) <= PART_BYTES + 1 for text in asked) and "Queue work 5." in talk.note()
    assert "Queue work 5." in talk.exchange("One more on the queue.").end()
    memory.app.memory.summarizer.summarize_next()
    assert len(asked) == 7
    talk.call("crystallize_session", summary="Claude's own.")
    talk.exchange("And another on the queue.").end()
    memory.app.memory.summarizer.summarize_next()
    assert "Claude's own." in talk.note() and "Queue work" not in talk.note()
