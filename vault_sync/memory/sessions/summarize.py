"""A session's gist by a local chat model. A long session goes in parts, and then the parts' summaries go together."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from vault_sync.errors import ModelError
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.sessions.extract import MOST_ITEMS
from vault_sync.memory.sessions.findings import Finding, Gist
from vault_sync.memory.sessions.transcript import Step
from vault_sync.redaction import storable
from vault_sync.tokens import abridged

PART_BYTES = 8000
_LIST = {"type": "array", "items": {"type": "string", "maxLength": 200}, "maxItems": 5}
SCHEMA = {
    "type": "object",
    "properties": {"summary": {"type": "string", "maxLength": 600}, "decisions": _LIST, "open_threads": _LIST},
    "required": ["summary", "decisions", "open_threads"],
    "additionalProperties": False,
}
INSTRUCTION = (
    "You keep the record of a work session between a user and the assistant Claude. Answer in JSON, in the session's "
    "language. summary: two or three sentences on what was asked and what came of it. decisions: what was chosen, and "
    "why. open_threads: what is still unfinished at the end. State only what the text says. A list may be empty."
)
_EXCUSE = re.compile(
    r"\W*(?:(?:api |http |server )?error\W|exception\W|traceback|i'm sorry|sorry|i can(?:no|')t|as an ai|no summary)",
    re.I,
)

# It is given a part's text, and returns the model's answer.
Ask = Callable[[str], str]


def summarize(turns: Sequence[Step], ask: Ask) -> Gist:
    texts = [
        f"{'User' if turn.kind == 'prompt' else 'Claude'}: {abridged(turn.text, PART_BYTES // 4)}" for turn in turns
    ]
    gists = [parse_gist(ask(part), part) for part in _parts(texts)]
    decided = tuple(dict.fromkeys(decision for gist in gists for decision in gist.decisions))[-MOST_ITEMS:]
    threads = gists[-1].open_threads
    while len(gists) > 1:
        parts = _parts([f"Then: {abridged(gist.summary, PART_BYTES // 4)}" for gist in gists])
        gists = [parse_gist(ask(part), part) for part in parts]
    return Gist(gists[0].summary, decided, threads)


def parse_gist(answer: str, source: str) -> Gist:
    try:
        given: Any = json.loads(answer)
        summary, *lists = (given[key] for key in ("summary", "decisions", "open_threads"))
        if not (isinstance(summary, str) and all(isinstance(items, list) for items in lists)):
            raise TypeError
        decided, threads = (tuple(filter(None, (one_line(storable(item)) for item in items))) for items in lists)
    except (ValueError, LookupError, TypeError):
        raise ModelError("The chat model's answer is empty, or is not the JSON that it was asked for.") from None
    summary = one_line(storable(summary), 1200)
    if len(summary) < 10 or _EXCUSE.match(summary) or _pieces(summary).isdisjoint(_pieces(source)):
        raise ModelError("The chat model's answer is not a summary of the session.")
    return Gist(summary, tuple(map(Finding, decided)), tuple(map(Finding, threads)))


def as_answer(gist: Gist) -> str:
    decided, threads = ([each.text for each in items] for items in (gist.decisions, gist.open_threads))
    return json.dumps({"summary": gist.summary, "decisions": decided, "open_threads": threads})


def _parts(texts: list[str]) -> list[str]:
    """Filled from the start, so that a session that has grown keeps its earlier parts."""
    parts = [""]
    for text in texts:
        if parts[-1] and len((parts[-1] + text).encode()) > PART_BYTES:
            parts.append("")
        parts[-1] += text + "\n"
    return parts


def _pieces(text: str) -> set[str]:
    return set(re.findall(r"[\u3400-\u9fff]|\w{4}", text.casefold()))
