"""Words that show what kind of answer a question wants, and what kind a text can give. Most are English only.

A change to what `cues_of` returns needs a new `catalog.RECIPE`.
"""

import re
from collections.abc import Sequence
from enum import IntFlag


class Cue(IntFlag):
    """What a word tells. The values are stored with the word's terms, beside the flags of `sequence`."""

    TIME = 2
    NUMBER = 16
    FIRST_PERSON = 32
    SECOND_PERSON = 64


_TIMES = (
    "yesterday today tonight tomorrow ago last next recently since day days week weeks weekend month months year years "
    "monday tuesday wednesday thursday friday saturday sunday "
    "january february march april june july august september october november december"
)
_NUMBERS = "two three four five six seven eight nine ten eleven twelve twenty once twice dozen hundred thousand"
_FIRST_PERSON = frozenset({"i", "me", "my", "mine", "myself"})
_SECOND_PERSON = frozenset({"you", "your", "yours", "yourself"})
_CUES = {
    **dict.fromkeys(_TIMES.split(), Cue.TIME),
    **dict.fromkeys(_NUMBERS.split(), Cue.NUMBER),
    **dict.fromkeys(_FIRST_PERSON, Cue.FIRST_PERSON),
    **dict.fromkeys(_SECOND_PERSON, Cue.SECOND_PERSON),
}
_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)")
_WHEN = frozenset({"when", "wann", "quand", "cuándo", "quando", "wanneer", "kiedy", "kdy", "când", "когда", "متى"})
_AMOUNT = re.compile(r"\b(?:how (?:many|much|long|often|old|far)|what time|percent\w*|total|amount|сколько)\b|多少")
_ABOUT_SELF = re.compile(
    r"\b(?:did|have|had|was|am|do) i\b"
    r"|\bi(?:'ve| (?:had|was|did|went|got|made|took|met|sold|bought|spent|ran|left|\w+ed))\b"
    r"|^(?:what|which|who|where|when|how)\b.{0,200}\b(?:my|me)\b"
)
_ADVICE = re.compile(
    r"^(?:if|when i|how to)\b|\b(?:how do i|(?:can|could|should|may) (?:i|my)|why|happens|do i need|allowed)\b"
)
_COMPARISON = re.compile(r"\b(?:first|earlier|later|more|most|less)\b.{0,200}, .{1,200} or |\bcompared? (?:to|with)\b")
_AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|had)\b"
_PLURAL = rf"(?!{_AUXILIARY}|happens)(?:\w+[^\Wsiu]s|people|children)\b"
# A verb ends as a plural does. What follows tells them apart: "what causes the crash?", "which job uses Redis?"
_SEVERAL = re.compile(
    r"how many\b(?! (?:minute|hour|day|week|month|year)s\b)|what are\b|(?:what|where) ha(?:s|ve)\b"
    r"|(?:in )?(?:what|which) (?:(?:kind|type|sort)s? of )?"
    rf"(?:{_PLURAL}(?! (?:the|an?|this|that|it|my|our)\b)|(?:(?!{_AUXILIARY})\w+ ){{1,2}}{_PLURAL} {_AUXILIARY})"
)
_EARLIER_REPLY = re.compile(r"\byou (?:\w+ed|said|told|gave|wrote|made)\b|\bdid you\b|\bremind me\b")
_ADDRESS = re.compile(r"\b(?:links?|urls?|address(?:es)?|websites?|https?)\b")


def cues_of(word: str) -> int:
    """Returns the `Cue` flags of a lower-case word."""
    if word.isalpha():
        return _CUES.get(word, 0)
    return (Cue.NUMBER if word[0].isdigit() else 0) | (Cue.TIME if _YEAR.search(word) else 0)


def asks_when(words: Sequence[str]) -> bool:
    """Whether the words ask for a time. An English "when" needs a verb after it: "when I save, it fails" does not."""
    match words:
        case ["when", following, *_]:
            return following in ("did", "was", "were", "is", "are", "do", "does", "will", "has", "have")
        case ["how", "long", *_] | ["what" | "which", "year" | "month" | "day" | "date", *_]:
            return True
    return bool(words) and words[0] in _WHEN


def asks_amount(query: str) -> bool:
    """Whether the answer is likely to be a number."""
    return bool(_AMOUNT.search(query.lower()))


def asks_to_compare(query: str) -> bool:
    return bool(_COMPARISON.search(query.lower()))


def asks_for_several(query: str) -> bool:
    """Whether the answer is a list or a count, as for "which services use Redis?"."""
    return bool(_SEVERAL.match(query.lower()))


def asks_for_address(query: str) -> bool:
    return bool(_ADDRESS.search(query.lower()))


def asks_about_self(query: str) -> bool:
    """Whether the asker wants a fact of their own life, as in "where did I park?".

    "How do I park?" wants advice, and "what did you tell me?" wants the other side's words.
    """
    text = query.lower()
    return bool(_ABOUT_SELF.search(text)) and not (_ADVICE.search(text) or _EARLIER_REPLY.search(text))
