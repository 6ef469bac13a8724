"""The ways in which text joins a name to its value."""

import re
from enum import Enum, auto


class Link(Enum):
    SETTING = auto()  # `name=value`, `"name": "value"`: the value is what the name says
    ELEMENT = auto()  # `<name>value</name>`
    ARGUMENT = auto()  # `define('NAME', 'value')`, `setName("value")`, `env.NAME || "value"`
    SPACE = auto()  # `--name value`, `name value`
    SENTENCE = auto()  # "the name for staging is value"


_QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
_GAP = r"[^\S\n]{0,40}"
_OPERATOR = r"(?:=>|:-|::?=?|\??=(?!=)|：|[是为は]：?|->(?= )|→)"
_CONVERSION = rf"(?:\[\]byte|String::from|Some|SecretStr|Buffer\.from)\((?={_QUOTE})"
_REMARK = r"(?: \([\w ]{1,30}\)| #?\d{1,2})"  # as in "Key 2:" and "Token (staging):"
_OF = r"(?:for|of|on|to|in|at|from|I|we|you|they|that|für|vom?|de[ls]?|d[aou]|para|pour|от|для|к)"
_WORD = r"[\w@'`/()-]{1,40}(?:\.\w{1,20}){0,4}"
_IS = r"(?:is|was|are|to|be|as|ist|lautet|es|est|é|это)(?: (?:now|still|just|set to))?"
_ATTRIBUTES = r'"?(?: [\w:]{1,30}="[^"\n]{0,200}"){0,4}'

_PATTERNS = [
    # A type stands between the name and the value.
    (Link.SETTING, rf"{_GAP}:? &?(?:str|string|secretstr|optional\[str\]|\[\]byte){_GAP}={_GAP}"),
    # The value has a key of its own, as in Kubernetes, Terraform and XML.
    (
        Link.SETTING,
        rf"{_QUOTE}?(?:,| \{{[^{{}}]{{0,200}}?)?(?:\s|\\n){{0,40}}{_QUOTE}?(?:value|default){_QUOTE}?{_GAP}[:=]{_GAP}",
    ),
    # The value is alone on the next line, as in a YAML block.
    (Link.SETTING, r"[*:]{1,5}(?: [|>][+-]?)?\r?\n\s{0,40}(?:```\w{0,10}\s{1,40})?(?=[^\s:]{6,300}(?:\r?\n|$))"),
    (
        Link.SETTING,
        rf"{_QUOTE}?[\]*]{{0,2}}{_REMARK}?{_GAP}{_OPERATOR}(?:\*\*)?{_GAP}(?:\*\*(?=\w)|{_CONVERSION})?",
    ),
    # The next cell of a table's row.
    (Link.SETTING, rf"[`*]{{0,2}} {_GAP}\| {_GAP}(?=\S{{1,300}}{_GAP}\|)"),
    (
        Link.ARGUMENT,
        rf"""(?:\\?["'],|\(|{_QUOTE}?[)\]]?{_GAP}(?:\|\||\?\?|\bor\b|===?)){_GAP}(?:default=)?(?={_QUOTE})""",
    ),
    (Link.ELEMENT, rf"(?:{_ATTRIBUTES}|</\w{{1,20}}>\s{{0,40}}<\w{{1,20}})>(?:<!\[CDATA\[)?(?=[^<\n]{{1,300}}</)"),
    (Link.SENTENCE, rf"[`*\"']{{0,2}}(?: {_OF}(?: {_WORD}){{1,7}}?)??(?: {_IS}:?|:| [=–—-]|'s) +(?:\*\*)?"),
    (Link.SPACE, r"[ \t]{1,40}(?:--(?:body|value) |-b )?"),
]
# Each is matched where a name ends, and ends where the value starts.
LINKS = [(link, re.compile(pattern, re.IGNORECASE)) for link, pattern in _PATTERNS]
