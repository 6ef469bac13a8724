"""Likely secrets in text. One detector: it redacts what Claude writes, and holds a person's notes out of commits."""

import base64
import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

PRIVATE = "[private]"
_TOKENS = {
    "Anthropic key": r"sk-ant-[\w-]{20,}",
    "API key": r"sk-(?:(?:proj|svcacct|admin|or-v1|live|test)-[\w-]{20,}|[A-Za-z0-9_]{20,})",
    "AWS key": r"(?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "GitLab token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    "Slack token": r"x(?:ox[abeprs]|app)-[\w-]{15,}|hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{16,}",
    "Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "Google key": r"AIza[\w-]{35}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "package registry token": r"npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{20,}|rubygems_[0-9a-f]{48}",
    "service token": r"SG\.[\w-]{20,24}\.[\w-]{40,}|do[opr]_v1_[0-9a-f]{64}|shp(?:at|ss|ca)_[0-9a-f]{32}"
    r"|(?:gsk_|xai-|pplx-|ntn_|lin_api_|sbp_|r8_|tskey-\w{3,6}-|hvs\.)[A-Za-z0-9_-]{30,}|\d{8,10}:AA[\w-]{33}",
    "JSON web token": r"eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}",
    "private key": r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
}
_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9-])(?<![A-Za-z0-9]_)|(?<=\\[nt]))(?:"
    + "|".join(f"({pattern})" for pattern in _TOKENS.values())
    + ")",
    re.ASCII,
)
# The body must follow, since prose may well name the first line. A key that is cut off has no last line.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:[\s>]|\\[nr])++[\w-]{1,20}: [^\n\\]{0,100})*+"
    r"(?:(?:[\s>]|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++"
    r"(?:(?:[\s>A-Za-z0-9+/=]|\\[nr]){0,60}-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?"
)
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:(?!\d{1,5}/)([^\s/]{3,200}|[^\s@]{3,200})@[\w\[]")
_IN_HEADER = re.compile(r"\b(?:Bearer|Authorization: *(?:Basic|[Tt]oken)) +([\w.~+/=-]{16,})", re.ASCII)
_VALUE = r"""(?:(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){6,300})(?P=quote)|(?P<bare>[^\s"'`]\S{5,299}))"""
_PASSWORD = (
    r"pass(?:word|wd|phrase)|(?<=_)pass|(?<![a-z])(?-i:Pwd|pwd)|(?<=_)pwd|пароль|contraseña|senha|mot de passe|密码"
)
_ASSIGNED = re.compile(
    rf"(?:(?P<password>{_PASSWORD})|secret|token|(?:api|access|secret|private|account)[ _-]?key)"
    rf"(?:_?base)?[\"'*`]{{0,2}}(?:[^\S\n]*(?:=>|::?=?|[=：])(?:\*\*)?|(?P<prose> is))[^\S\n]*{_VALUE}",
    re.IGNORECASE,
)
# On a command line, where the short flags mean a password only to these programs.
_ARGUMENT = re.compile(
    r"(?:(?P<password>--pass(?:word|phrase)? +|\b(?:mysql\w*|mariadb)\b[^\n|;&]{0,200}? -p"
    r"|\b(?:sshpass|(?:docker|podman) login|mongo\w*)\b[^\n|;&]{0,200}? -p ?|\bredis-cli\b[^\n|;&]{0,200}? -a +"
    r"|\bcurl\b[^\n|;&]{0,200}? (?:-u|--user) +[\w.@-]{1,100}:)|--(?:[a-z]{1,20}-)?(?:token|secret|api-key) +)"
    rf"(?P<prose>(?!))?{_VALUE}"
)
_STAND_IN = re.compile(
    r"^[$%][A-Za-z_]\w*%?$|^[#$%]?(?:<.*|\{[\w{ .:-]+\}\W*|\[[\w .-]+\]|\([\w -]+.*)$|^\[redacted|\*{3}|x{4}|\.{3}|…"
    r"|example"
    r"|placeholder|change_?-?(?:me|this)|your[_ -]|^\{\{|\$\{\w+"
    r"|^(?:my|the|some|a)?[_-]?(?:pass(?:word|wd)?|secret|token|user|postgres|root|admin|guest|test)$",
    re.IGNORECASE,
)
# A call, a look-up, a dotted or snake_case name, a path or an address: code that finds the secret, not the secret.
_CODE = re.compile(
    r"""[\w.:!?&@]+(?:\((?:[\w.:,=-]*\).*|["'].*|[a-z_.]*)|\[(?:[:"']\S*|\w+\]\S*))"""
    r"|[:@]?[a-z]+\d?(?:_[a-z]+\d?)+[!?]?|[A-Z]+\d?(?:_[A-Z]+\d?)+|@?[A-Za-z_]+\d?(?:(?:\.|::)[A-Za-z_]+\d?)+[!?]?"
    r"|(?:~|\.{1,2})?/[\w./-]+|\w+://.*"
)


@dataclass(frozen=True)
class Secret:
    start: int
    end: int
    kind: str
    fingerprint: str  # names the value without giving it away


def find_secrets(text: str) -> list[Secret]:
    """In order, and without overlaps."""
    secrets: list[Secret] = []
    for start, end, kind in sorted(_candidates(text), key=lambda found: (found[0], -found[1])):
        if not secrets or end > secrets[-1].end:
            start = max(start, secrets[-1].end) if secrets else start
            value = "".join(text[start:end].split()).encode(errors="replace")
            secrets.append(Secret(start, end, kind, hashlib.sha256(value).hexdigest()[:20]))
    return secrets


def fingerprints(text: str) -> set[str]:
    return {secret.fingerprint for secret in find_secrets(text)}


def redact(text: str, keep: Collection[str] = ()) -> str:
    """`keep` holds the fingerprints of secrets that are to stay."""
    pieces, position = [], 0
    for secret in find_secrets(text):
        if secret.fingerprint not in keep:
            pieces += [text[position : secret.start], f"[redacted {secret.kind}]"]
            position = secret.end
    return "".join(pieces) + text[position:]


def without_private(text: str) -> str:
    """An unclosed `<private>` hides all that follows. Alone in backticks, the tag is only being talked about."""
    pieces, position, depth = [], 0, 0
    for tag in re.finditer(r"(?<!`)</?private>|</?private>(?!`)", text, re.IGNORECASE):
        closes = "/" in tag[0]
        if not depth:
            pieces += [text[position : tag.start()], "" if closes else PRIVATE]
        depth, position = max(depth + (-1 if closes else 1), 0), tag.end()
    return "".join(pieces) + ("" if depth else text[position:])


def storable(text: str) -> str:
    """Text from a conversation, as it may be kept."""
    return redact(without_private(text))


def _candidates(text: str) -> Iterator[tuple[int, int, str]]:
    kinds = list(_TOKENS)
    for match in _TOKEN.finditer(text):
        if not re.search(r"[xX]{8}", match[0]):
            yield *match.span(), kinds[(match.lastindex or 1) - 1]
    for match in _PRIVATE_KEY.finditer(text):
        yield *match.span(), "private key"
    for match in _IN_URL.finditer(text):
        if not _STAND_IN.search(match[1]):
            yield *match.span(1), "password"
    for match in _IN_HEADER.finditer(text):
        if _looks_chosen(match[1], least=16) and not _STAND_IN.search(_basic_password(match[1])):
            yield *match.span(1), "token"
    for match in (*_ASSIGNED.finditer(text), *_ARGUMENT.finditer(text)):
        group = "quoted" if match["quote"] else "bare"
        # Less what closes a sentence or a list, and the next pair of a connection string or a query.
        value = (
            match[group]
            if match["quote"]
            else re.split(r"[;&][A-Za-z_]{2,}=|\\n", match[group])[0].rstrip(".,;:)*\\\"'`")
        )
        is_phrase = bool(match["password"] and match["quote"] and not match["prose"] and len(value) >= 12)
        if _looks_chosen(
            value, 6 if match["password"] else 12, is_password=bool(match["password"]), is_phrase=is_phrase
        ):
            yield match.start(group), match.start(group) + len(value), "password" if match["password"] else "secret"


def _looks_chosen(value: str, least: int, is_password: bool = False, is_phrase: bool = False) -> bool:
    """A real value, as opposed to a word, a variable or a gap for the reader to fill."""
    if len(value) < least or _STAND_IN.search(value) or (" " in value and not (is_phrase and value.islower())):
        return False
    if is_phrase or (is_password and value.isdecimal()):
        return True
    is_mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+]", value)
    is_random_case = len(re.findall(r"[a-z][A-Z]", value)) * 6 > len(value) >= 20
    return bool(is_mixed or is_random_case) and value.isascii() and not _CODE.fullmatch(value)


def _basic_password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials).decode().partition(":")[2].strip()
    except ValueError:
        return ""
