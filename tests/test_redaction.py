import pytest

from vault_sync.redaction import find_fingerprints, find_secrets, redact, redact_for_storage

# In parts, so that no scanner takes this file for a leak.
TAIL = "Zx81Qw7Lp0Vb3Nm5Kj2Hg9Fd4Sa6Yt1Re8Uo"
WEB_TOKEN = "eyJ" + TAIL + ".eyJ" + TAIL + "." + TAIL
SECRETS = [
    ("key {}", "sk-ant-" + "api03-" + TAIL),
    ("OPENAI={}", "sk-" + "proj-" + TAIL),
    ("({})", "AKIA" + "Q3EGRBX7PL2M4N5D"),
    ('"\\n{}"', "ghp_" + TAIL),
    ("{}", "github_" + "pat_" + TAIL),
    ("{}", "xoxb-" + "1234567890-" + TAIL),
    ("{}", "AIza" + TAIL[:35]),
    ("{}", WEB_TOKEN),
    ("postgres://app:{}@db.internal/app", "tr0ub@dor"),
    ("Authorization: Bearer {}", TAIL),
    ("DB_PASSWORD={}", "hunter22"),
    *(
        ("password: {}", value)
        for value in ("k9{Lm2]Qz!7w", "Blue_Falcon9", "Xk9(mP2qLw", "ab12CD,zz99!Qx", "48210977")
    ),
    ("password:\u00a0{}", "vokbyq-fixde9-Ruwtax"),
    ('passphrase = "{}"', "correct horse battery"),
    ("Server=x;Pwd={};Uid=sa", "Hunter22!x"),
    ("пароль: {}", "Rh09bwXe1"),
    ("_{}_", "ghp_" + TAIL),
    ("amqp://app:{}@mq.internal", "k9{Lm/2Qz"),
    *((command, "Zq81kfPw3") for command in ("mysql -u root -p{} db", "curl -u admin:{} x", "mongosh --password {}")),
    ("**Password:** {}", "Wint3r!s-here"),
    ("the wifi password is {}.", "s3same-0pen"),
    ('{{"api_key": "{}"}}', TAIL),
    ("password = '{}'", "correcthorsebattery"),
    ("aws_secret_access_key = {}", "wJalr/" + TAIL),
    ("a\n{}\nb", "-----BEGIN " + f"RSA PRIVATE KEY-----\n{TAIL}\n{TAIL}\nAb==\n-----END RSA PRIVATE KEY-----"),
    ("{}", "-----BEGIN " + f"PRIVATE KEY-----\\n{TAIL}\\n{TAIL}"),
    ("newvendor_7_{}", WEB_TOKEN),
    *(
        ("Then I pasted {}. It failed.", secret)
        for secret in (
            *("napi_" + (TAIL * 3).lower()[:64], "re_" + TAIL[:8] + "_" + (TAIL * 2)[:24]),
            *("ghs_" + "123456_" + WEB_TOKEN, "ABSK" + (TAIL * 4)[:108] + "+/==", "bedrock-api-" + "key-" + TAIL * 9),
            *("AQ." + "Ab8" + TAIL + TAIL[:11], "cfut" + "_" + TAIL + TAIL[:12], "vcp" + "_" + TAIL[:24]),
            *("glpat" + "-" + TAIL + ".01.1a0b2c3d4", "dckr_" + "oat_" + TAIL[:32], "HRKU" + "-AA" + TAIL + TAIL[:22]),
            *((TAIL * 2)[:52] + "JQQJ" + "99" + TAIL[:26], "abc8Q" + "~" + TAIL[:34], "fm2" + "_" + TAIL * 3),
            *("sha256" + "~" + TAIL + TAIL[:7], "pat" + TAIL[:14] + "." + "3fa9c2d1" * 8),
            "A3" + "-K7M2QX-4PT3HW-9NZD5-R8VB6-C2JL7-F4GS9",
        )
    ),
]


@pytest.mark.parametrize(("context", "secret"), SECRETS)
def test_a_secret_is_found_whole_and_redacted_once(context, secret):
    text = context.format(secret)
    assert [text[found.start : found.end] for found in find_secrets(text)] == [secret]
    assert secret not in redact(text) and redact(redact(text)) == redact(text)
    assert redact(text, keep=find_fingerprints(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "password: required",
        "The password is stored in the keychain.",
        "token = request.headers.get('x-token2')",
        "api_key: ${API_KEY_2}",
        "API_KEY=<your-key-123>",
        "password = settings.DB_PASSWORD",
        "postgres://user:password@localhost:5432/db",
        "https://example.invalid:8080/a@b",
        "max_tokens: 100000",
        "mkdir -p build2024 && PWD=/srv/app2",
        "password: {{ vault_password2 }}",
        "token = params[:token2]",
        "commit 3fa9c2d13fa9c2d13fa9c2d13fa9c2d13fa9c2d1",
        "task-force-on-something-with-a-long-name",
        "It starts with -----BEGIN PRIVATE KEY----- and goes on.",
        "ghp_" + "x" * 36,
    ],
)
def test_talk_about_secrets_is_not_one(text):
    assert find_secrets(text) == []


def test_private_text_goes_also_when_nested_or_unclosed():
    assert redact_for_storage("a <private>b <PRIVATE>c</private> d</private> e <private>f") == "a [private] e [private]"
    assert redact_for_storage("Use `<private>` for that.") == "Use `<private>` for that."
