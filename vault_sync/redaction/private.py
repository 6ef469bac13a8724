"""Text that the person put between `<private>` tags, and the values in it that could turn up again outside them."""

import base64
import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from urllib.parse import quote

PRIVATE = "[private]"
MOST_VALUES = 2000  # from one private part
# Alone in backticks, the tag is only being talked about.
_TAG = re.compile(r"(?<!`)</?private>|</?private>(?!`)", re.IGNORECASE)
_SHORTEST, _LONGEST = 3, 300
_FOUND_INSIDE_WORDS = 7  # as in `-pmarmalade`. A shorter value would be part of too many words.
_PUNCTUATION = "\"'`*()[]{}<>.,;:?“”‘’"
_STANDS_OUT = re.compile(r"\d|\w[^\w\s'’-]\w|[_@#$%^&+]|\w[A-Z]")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d]{3,}|[A-Z][^\W\d]{2,}(?= [A-Z])")
_LAST_WORD_OF_A_STATEMENT = re.compile(
    r"(?:\b(?:is|are|was|to) |[:=] ?)[\"'`]?([^\W\d][\w-]{4,})[\"'`]?(?=[,.;]|$| and )"
)
_LABEL = re.compile(r"^[A-Za-z_-]+[=:](?!//)")


def without_private(text: str) -> str:
    """Return the text with a marker in place of each private part. An unclosed tag hides all that follows."""
    return "".join(PRIVATE if is_private else piece for piece, is_private in _pieces(text))


def private_values(text: str) -> set[str]:
    """Return, in lower case, what must not be stored later because this text gave it in private.

    That is each private line, and the words in it that stand out, also as a URL, JSON or base64 would spell them.
    Plain words of a private sentence are not among them: without those the rest of a session could not be read.
    """
    values: set[str] = set()
    for piece, is_private in _pieces(text):
        fitting = (value for value in _values_in(piece) if _SHORTEST <= len(value) <= _LONGEST)
        for value in islice(fitting, MOST_VALUES) if is_private else ():
            data = value.encode(errors="replace")
            values |= {value, quote(data, safe=""), json.dumps(value)[1:-1]}
            if len(value) >= _FOUND_INSIDE_WORDS:
                values.add(base64.b64encode(data).decode().rstrip("="))
    return {value.lower() for value in values}


def without_values(text: str, values: Collection[str]) -> str:
    """Return the text with a marker in place of each of these lower-case values."""
    lower = text.lower()
    present = sorted((value for value in values if value in lower), key=len, reverse=True)
    if not present:
        return text
    patterns = (
        re.escape(value)
        if len(value) >= _FOUND_INSIDE_WORDS
        else rf"(?:(?<![^\W_])|(?<= -\w)){re.escape(value)}(?![^\W_])"
        for value in present
    )
    # The tags and markers come first, so that no value can damage one.
    pattern = re.compile(r"(</?private>|\[private\])|" + "|".join(patterns), re.IGNORECASE)
    return pattern.sub(lambda match: match[1] or PRIVATE, text)


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the text without its outermost tags, each piece with whether it is private."""
    position, depth = 0, 0
    for tag in _TAG.finditer(text):
        closes = "/" in tag[0]
        if depth == 0 or (depth == 1 and closes):
            yield text[position : tag.start()], depth > 0
            position = tag.end()
        depth = max(depth + (-1 if closes else 1), 0)
    yield text[position:], depth > 0


def _values_in(part: str) -> Iterator[str]:
    for line in _TAG.sub("\n", part).splitlines():
        if not re.search(r"\w", line):
            continue
        yield line.strip()
        yield from _NAME.findall(line)
        yield from _LAST_WORD_OF_A_STATEMENT.findall(line.rstrip())
        words = line.split()
        for word in words:
            word = _LABEL.sub("", word.strip(_PUNCTUATION)).strip(_PUNCTUATION)
            is_all_that_is_said = len(words) == 1 or (len(words) == 2 and word == words[1].strip(_PUNCTUATION))
            if is_all_that_is_said or (_STANDS_OUT.search(word) and len(word) > 3 and not _is_acronym(word)):
                yield word
                yield from _parts_of_address(word)


def _parts_of_address(word: str) -> list[str]:
    """Return the password and the host of `scheme://user:password@host/…`."""
    address = re.match(r"(?:\w{1,30}://)?(?:[^:@/]{0,100}:([^@]{1,200})@)?([\w-]+(?:\.[\w-]+)+)?", word)
    return [part for part in address.groups() if part] if address else []


def _is_acronym(word: str) -> bool:
    return word.isalpha() and word.isupper() and len(word) < 6
