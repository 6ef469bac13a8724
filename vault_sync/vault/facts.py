"""L1: one fact a line, as `- key:: value (time) ^id`. For each key the latest holds, and the rest is history.

The id of a fact that a session recorded starts as that session's hash does, so that it can follow the session.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from vault_sync.vault.names import fold_name
from vault_sync.vault.stored_values import RECORD_ID, TIME, short_id

SESSION_DIGITS = 6  # of an id's eight
_FACT = re.compile(r"(?:[-*+] +)?([^\s:#>`%|][^:\n`]{0,100}?) *::(?: +(.*))?")
_STAMPED = re.compile(rf"(.*?) *\(({TIME.pattern})\)")


@dataclass(frozen=True)
class Fact:
    key: str
    value: str
    time: str
    line: int  # from 0
    id: str


def normalize_fact_key(key: str) -> str:
    """Return a fact's key in the form in which keys are compared: lower case, with spaces for `_` and `-`."""
    return " ".join(re.split(r"[\s_-]+", fold_name(key).strip("* _-")))


def read_facts(text: str) -> list[Fact]:
    """Return every fact in the text, superseded ones too. One without a time counts as newer than those above."""
    facts, latest, in_code = [], "", False
    for number, line in enumerate(text.split("\n")):
        in_code ^= line.startswith(("```", "~~~"))
        if "::" in line and not in_code and (match := _FACT.fullmatch(RECORD_ID.sub("", line).strip())):
            stamped = _STAMPED.fullmatch(match[2] or "")
            value, time = (stamped[1], stamped[2]) if stamped else (match[2] or "", latest)
            latest = max(latest, time)
            facts.append(Fact(match[1], value, time, number, "".join(RECORD_ID.findall(line))))
    return facts


def read_current_facts(text: str) -> dict[str, Fact]:
    """Return the latest fact of each key, the newest first. A key whose latest value is empty is left out."""
    facts: dict[str, Fact] = {}
    for fact in sorted(read_facts(text), key=lambda fact: (fact.time, fact.line), reverse=True):
        facts.setdefault(normalize_fact_key(fact.key), fact)
    return {key: fact for key, fact in facts.items() if fact.value}


def blank_superseded_facts(text: str) -> str:
    """Return the text with superseded facts' lines emptied, so that a search does not give them as true."""
    superseded = {fact.line for fact in read_facts(text)} - {fact.line for fact in read_current_facts(text).values()}
    return "\n".join("" if number in superseded else line for number, line in enumerate(text.split("\n")))


def format_fact(key: str, value: str, time: str, id_: str) -> str:
    return f"- {key}:: {value}{' ' * bool(value)}({time}) ^{id_}"


def take_session_facts(text: str, session_hash: str) -> tuple[str, list[str]]:
    """Return the text without one session's facts, and their lines. A value that they superseded stays withdrawn."""
    own = {fact.line: fact for fact in read_facts(text) if fact.id.startswith(session_hash[:SESSION_DIGITS])}
    lines, current = text.split("\n"), read_current_facts(text)
    rest = "\n".join("" if number in own else line for number, line in enumerate(lines))
    latest = {normalize_fact_key(fact.key): fact for fact in sorted(own.values(), key=lambda fact: fact.time)}
    withdrawals = {
        latest[key].line: format_fact(old.key, "", latest[key].time, short_id(latest[key].id, latest[key].time))
        for key, old in read_current_facts(rest).items()
        if key in latest and old != current.get(key)
    }
    kept = (withdrawals.get(at, line) for at, line in enumerate(lines) if at not in own or at in withdrawals)
    return "\n".join(kept), [lines[number] for number in own]


def add_facts(text: str, lines: Collection[str]) -> str:
    """Return a facts note's text with these lines at its end."""
    gap = "\n" if read_facts(text) else "\n\n"
    return (text or "# Facts").rstrip("\n") + gap + "".join(f"{line}\n" for line in lines) if lines else text
