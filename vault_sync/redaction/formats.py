"""Keys and tokens that show by their own form what they are."""

import re
from collections.abc import Iterator

from vault_sync.redaction.values import Span, is_random

_FORMATS = {
    "Anthropic key": [r"sk-ant-[\w-]{20,}"],
    "API key": [r"sk-(?:(?:proj|svcacct|admin|or-v1|live|test|lf)-[\w-]{20,}|[A-Za-z0-9_]{20,})"],
    "AWS key": [r"A(?:KIA|SIA|BIA|CCA)[0-9A-Z]{16}\b", r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{60,}={0,2}"],
    "Azure key": [
        r"[A-Za-z0-9]{52}JQQJ9[9D][A-Za-z0-9]{18,}={0,2}",
        r"[\w~.]{3}\dQ~[\w~.-]{30,33}[\w~-]",
    ],
    "Cloudflare token": [r"cf(?:k|ut|at|ast)_[A-Za-z0-9]{40,}"],
    "GitHub token": [r"gh[pousr]_\d{1,20}_[\w.-]{30,}[\w-]", r"gh[pousr]_[A-Za-z0-9]{30,}", r"github_pat_\w{30,}"],
    "GitLab token": [
        r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}(?:(?:\.\d\d)?\.[0-9a-z]{9}\b)?",
        r"GR1348941[\w-]{20}",
    ],
    "Slack token": [r"x(?:ox[abcdeprs]|app)-[\w-]{15,}", r"hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{16,}"],
    "Stripe key": [
        r"sk_(?:live|test)_[A-Za-z0-9]{16,}",
        r"rk_(?:live|test)_[A-Za-z0-9]{16,}",
        r"whsec_[A-Za-z0-9]{24,}",
    ],
    "Google key": [r"AIza[\w-]{35}", r"ya29\.[\w-]{30,}", r"GOCSPX-[\w-]{20,}", r"1//0[\w-]{40,}", r"AQ\.Ab[\w-]{40,}"],
    "Hugging Face token": [r"hf_[A-Za-z0-9]{30,}"],
    "package registry token": [
        *(r"npm_[A-Za-z0-9]{36}", r"pypi-AgE[\w-]{40,}", r"dckr_[po]at_[\w-]{20,}", r"rubygems_[0-9a-f]{48}"),
    ],
    "service token": [
        *(r"SG\.[\w-]{20,24}\.[\w-]{40,}", r"do[opr]_v1_[0-9a-f]{64}", r"shp(?:at|ss|ca|pa)_[0-9a-f]{32}"),
        *(r"[0-9a-f]{32}-us\d{1,2}\b", r"AKC[A-Za-z0-9]{60,}", r"[MNO][A-Za-z0-9]{23,25}\.[\w-]{6}\.[\w-]{27,}"),
        *(r"SK[0-9a-f]{32}\b", r"key-[0-9a-f]{32}\b", r"dapi[0-9a-f]{32}\b", r"secret_[A-Za-z0-9]{43}\b"),
        *(r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}", r"PMAK-[0-9a-f-]{50,}", r"NRAK-[A-Z0-9]{27}", r"ATATT3[\w=-]{40,}"),
        *(
            r"sq0(?:atp|csp)-[\w-]{22,}",
            r"pul-[0-9a-f]{40}",
            r"sntry[su]_[\w+/=]{40,}",
            r"pat-(?:na|eu)1-[0-9a-f-]{36}",
        ),
        *(r"vc[piark]_[A-Za-z0-9]{20,}", r"fm[12][ar]?_[\w+/=-]{40,}", r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
        *(r"A3-[A-Z0-9]{6}-[A-Z0-9-]{29,30}\b", r"LTAI[A-Za-z0-9]{20}\b", r"cmVmd[A-Za-z0-9]{59}\b"),
        *(r"napi_[a-z0-9]{60,}", r"re_[A-Za-z0-9]{8}_(?=\w*[A-Z])(?=\w*\d)[A-Za-z0-9]{24}\b"),
        *(
            prefix + r"[\w-]{30,}"
            for prefix in (
                *("gsk_", "xai-", "pplx-", "ntn_", "lin_api_", "sbp_", "sb_secret_", "r8_", r"tskey-\w{3,6}-"),
                *(r"hv[sb]\.", "glsa_", "glc_", "figd_", "nfp_", "pscale_(?:tkn|pw)_", "xkeysib-", "nvapi-", "pcsk_"),
                *("lsv2_(?:pt|sk)_", "tvly-", "ops_eyJ", "HRKU-", "sha256~", "CFPAT-", "tfp_", "pn[ub]_"),
            )
        ),
    ],
    "private key": [r"AGE-SECRET-KEY-1[0-9A-Z]{58}"],
}
_ALL = [(kind, pattern) for kind, patterns in _FORMATS.items() for pattern in patterns]
# A key starts a word, or follows an escaped line break.
_STARTS_A_WORD = r"(?:(?<![A-Za-z0-9-])(?<![A-Za-z0-9]_)|(?<=\\[nt]))"
# An empty group tells which form matched. It comes last, so that `re` can pass over a form by its first letter.
_KEY = re.compile(_STARTS_A_WORD + "(?:" + "|".join(f"{pattern}()" for _, pattern in _ALL) + ")", re.ASCII)
_LONG_WORD = re.compile(r"[\w./+=~-]{19,}", re.ASCII)  # every key is one, and they are quick to find
# Vendors put prefixes of their own before a web token, so it need not start a word.
_WEB_TOKEN = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))eyJ[\w-]{10,8000}+\.eyJ[\w-]{10,}+\.[\w-]{20,}", re.ASCII)
_EXAMPLE = re.compile(r"[xX]{8}|0{16}|EXAMPLE$|(?i:your[_-])")
_TELEGRAM = re.compile(r":AA[\w-]{33}", re.ASCII)
_BOT_NUMBER = re.compile(r"(?<!\d)\d{8,10}$")
_WEBHOOK = re.compile(
    r"://(?:discord(?:app)?\.com/api/webhooks/\d{5,25}|[\w.-]{1,60}\.office\.com/webhook\w{0,3}|hooks\.[\w.-]{3,40})"
    r"/([\w@/-]{20,400})",
    re.ASCII,
)
# The body must follow, since prose may well name the first line. A key that is cut off has no last line.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:[\s>]|\\+[nr])++[\w-]{1,20}: [^\n\\]{0,100})*+"
    r"(?:(?:[\s>]|\\+[nr])*+[A-Za-z0-9+/=]{16,}+)++"
    r"(?:(?:[\s>A-Za-z0-9+/=]|\\+[nr]){0,60}-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?"
)
_PUTTY_KEY = re.compile(r"Private-Lines: \d{1,3}\s+((?:[A-Za-z0-9+/=]{16,}+\s?)++)")


def find_formatted_secrets(text: str) -> Iterator[Span]:
    """Yield each key, token or webhook address of a known form."""
    for match in (key for word in _LONG_WORD.finditer(text) for key in _KEY.finditer(text, *word.span())):
        if not _EXAMPLE.search(match[0]):
            yield Span(*match.span(), _ALL[(match.lastindex or 1) - 1][0])
    for match in _WEB_TOKEN.finditer(text) if ".eyJ" in text else ():
        if not _EXAMPLE.search(match[0]):
            yield Span(*match.span(), "JSON web token")
    for match in _TELEGRAM.finditer(text):
        if number := _BOT_NUMBER.search(text, max(match.start() - 10, 0), match.start()):
            yield Span(number.start(), match.end(), "service token")
    for match in _WEBHOOK.finditer(text):
        if is_random(match[1]):
            yield Span(*match.span(1), "token")
    for match in _PRIVATE_KEY.finditer(text):
        yield Span(*match.span(), "private key")
    for match in _PUTTY_KEY.finditer(text):
        yield Span(*match.span(1), "private key")
