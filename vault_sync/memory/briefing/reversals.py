"""Whether a later decision takes the place of an earlier one, by repeating it or by reversing it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from vault_sync.memory.briefing.words import Terms, coverage, likeness, names_in, terms_of

_REPEATS = 0.7  # the likeness from which two decisions are one
_GIVES_UP = re.compile(
    r"\b(?:instead of|rather than|in place of|no longer(?: use)?"
    r"|(?:switch|mov|migrat|renam)\w* (?P<subject>(?:[\w`]+ ){0,3}?)(?:from|off)"
    r"|replac\w+(?! (?:by|with))|drop(?:ped|s)?|remov(?:e|es|ed)|revert\w*|stop using|(?:do not|don't|never) use"
    r"|(?<=, )not|statt|anstelle von|au lieu de|en lugar de|em vez de|вместо) +"
    r"(?P<old>.+?)(?=[,;:()—]|\.(?:\s|$)| (?:to|with|by|for|as|because|since|so|and|in|when) |$)",
    re.IGNORECASE,
)
_MOVES_TO = re.compile(r"\b(?:switch|mov|migrat|chang)\w* (?:back )?to\b", re.IGNORECASE)
_ADDS = re.compile(r"\b(?:add(?:s|ed)?|also|too|creat\w+|support\w*|allow\w*|includ\w+)\b", re.IGNORECASE)
_REASON = re.compile(r",? (?:because|since|so that) .*|, (?:as|so) .*| — .*", re.IGNORECASE)
_ANSWER = re.compile(r"(.{12,}?\?)\W+(.+)")


@dataclass(frozen=True)
class _Claim:
    terms: Terms
    chosen: Terms  # its terms without its reason and what it gives up
    names: Terms  # those of `chosen` that are names or values
    each_name: frozenset[Terms]
    given_up: tuple[Terms, ...]
    question: Terms  # that it answers, if it is written as a question and its answer
    is_move: bool
    is_addition: bool


def replacements(decisions: Sequence[tuple[str, str]]) -> dict[int, int]:
    """Returns, for each decision that no longer stands, the position of the one that took its place.

    Each is given as its session and its text, the latest first. Within one session, only a repetition or an outright
    reversal counts, since a session's decisions are often alike in form.
    """
    claims = [_claim(text) for _, text in decisions]
    later_with: defaultdict[int, list[int]] = defaultdict(list)
    found = {}
    for position, claim in enumerate(claims):
        for later in sorted({later for term in claim.terms for later in later_with[term]}):
            is_same_session = decisions[later][0] == decisions[position][0]
            if _replaces(claims[later], claim, is_same_session):
                found[position] = later
                break
        for term in claim.terms:
            later_with[term].append(position)
    return found


def is_repetition(one: str, other: str) -> bool:
    """Whether two decisions say the same."""
    mine, theirs = _claim(one), _claim(other)
    return likeness(mine.terms, theirs.terms) >= _REPEATS and not mine.names ^ theirs.names


def _replaces(later: _Claim, earlier: _Claim, is_same_session: bool) -> bool:
    if later.terms == earlier.terms or (later.question and later.question == earlier.question):
        return True
    mine, theirs = later.chosen - later.names, earlier.chosen - earlier.names  # what each is about
    if mine and theirs and mine.isdisjoint(theirs):
        return False
    for given_up in later.given_up:
        # A name is enough to tell what is meant. Plain words must make up much of the earlier decision.
        is_specific = bool(given_up & earlier.names) and len(earlier.chosen) <= 4 * len(given_up)
        if given_up <= earlier.chosen and (is_specific or coverage(earlier.chosen, later.terms) >= 0.5):
            return True
    if is_same_session:
        return False
    has_other_value = bool(later.names - earlier.chosen and earlier.names - later.chosen)
    if not has_other_value:
        return likeness(later.terms, earlier.terms) >= _REPEATS and earlier.terms - later.terms <= earlier.names
    # The same subject with another name or value, as "MySQL for the cache" and then "SQLite for the cache".
    if later.is_addition or len(earlier.each_name - later.each_name) > 1:
        return False
    return bool(mine) and (mine == theirs or (later.is_move and mine <= theirs))


@lru_cache(maxsize=4096)
def _claim(text: str) -> _Claim:
    stated = _REASON.sub("", text)
    chosen = _MOVES_TO.sub("to", _GIVES_UP.sub(r"\g<subject>", stated))
    answer = _ANSWER.fullmatch(text)
    return _Claim(
        terms=terms_of(text),
        chosen=terms_of(chosen),
        names=frozenset().union(*names_in(chosen)),
        each_name=names_in(chosen),
        given_up=tuple(filter(None, (terms_of(found["old"]) for found in _GIVES_UP.finditer(stated)))),
        question=terms_of(answer[1]) if answer else frozenset(),
        is_move=bool(_MOVES_TO.search(stated)),
        is_addition=bool(_ADDS.search(stated)),
    )
