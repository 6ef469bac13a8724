"""A value that was given in private tags, later in its session."""

import pytest

from tests.talks import Talk
from vault_sync.memory.transcripts import private_values as scans
from vault_sync.memory.transcripts.claude_code import parse_line
from vault_sync.memory.transcripts.transcript import read_lines
from vault_sync.redaction.private import mask_private_values, private_values


@pytest.mark.parametrize(
    ("private", "later", "stored"),
    [
        ("marmalade", "mysql -pMarmalade shop", "mysql -p[private] shop"),
        ("4417", "unlock 4417, not 144170", "unlock [private], not 144170"),
        ("the code word is heron, on box7.corp", "ssh box7.corp say heron", "ssh [private] say [private]"),
        ("the client is Ilse Brandvold", "The client Brandvold is in", "The client [private] is in"),
        ("HOST=weir9\nUSER=otter", "USER=x ssh otter@weir9", "USER=x ssh [private]@[private]"),
        ("pg://app:s@nd/piper@x", "the app", "the app"),
        ("pg://app:sandpiper@db.corp/shop", "psql -h db.corp sandpiper shop", "psql -h [private] [private] shop"),
        ("a&b c/d", "curl x?q=a%26b%20c%2Fd", "curl x?q=[private]"),
        ("marmalade", "echo bWFybWFsYWRl | base64 -d", "echo [private] | base64 -d"),
        ("private", "<private>x</private> [private] private", "<private>x</private> [private] [private]"),
        ("I have not told the team about this", "Tell the team about it", "Tell the team about it"),
    ],
)
def test_what_stands_out_in_private_text_is_taken_out_later(private, later, stored):
    assert mask_private_values(later, private_values(f"Use <private>{private}</private> here")) == stored


@pytest.mark.parametrize("restarts", [False, True])
def test_a_value_stays_out_across_reads_of_a_growing_transcript(api, restarts):
    talk = Talk(api)
    talk.user("Connect to <private>weirhost7</private>.")
    *_, (_, offset) = read_lines(talk.file, 0)
    for _ in range(2):
        talk.bash("ping weirhost7", "ping: weirhost7: Name or service not known")
        if restarts:
            scans._get_scan.cache_clear()
        lines = list(read_lines(talk.file, offset))
        offset = lines[-1][1]
        steps = [step for entry, _ in lines for step in parse_line(entry)]
        assert steps[0].text == "ping [private]" and "not known" in steps[1].text and "weirhost7" not in str(steps)


def test_a_tag_in_a_file_that_claude_read_hides_nothing_later(api):
    talk = Talk(api)
    talk.tool("Read", {"file_path": "a.xml"}, output="<private>pytest</private>")
    talk.bash("pytest")
    assert "pytest" in [step.text for entry, _ in read_lines(talk.file, 0) for step in parse_line(entry)]


def test_a_value_that_is_also_a_word_of_the_format_leaves_the_lines_readable(api):
    talk = Talk(api).exchange("Log in as <private>assistant</private>", "Logged in as assistant.")
    texts = [step.text for entry, _ in read_lines(talk.file, 0) for step in parse_line(entry)]
    assert texts == ["Log in as [private]", "Logged in as [private]."]


@pytest.mark.slow
@pytest.mark.parametrize("count", [1200, 20_000])
def test_every_line_of_a_long_private_block_stays_out(api, count):
    words = [f"w{number * 7919:x}q" for number in range(count)]
    talk = Talk(api).exchange("Use <private>" + "\n".join(words) + "</private>", f"From {words[0]} to {words[-1]}.")
    texts = [step.text for entry, _ in read_lines(talk.file, 0) for step in parse_line(entry)]
    assert texts == ["Use [private]", "From [private] to [private]."]
    values = private_values("<private>" + "\n".join(words))
    assert set(mask_private_values(" ".join(words), values).split()) == {"[private]"}


@pytest.mark.parametrize("value", ["".join(f"{number:x}" for number in range(500)), "İstanbul7", "ΟΔΟΣ"])
def test_a_very_long_value_and_one_whose_case_is_unusual_stay_out(value):
    assert mask_private_values(f"İt is {value}.", private_values(f"<private>{value}</private>")) == "İt is [private]."


def test_a_value_in_a_shell_line_that_the_user_typed_stays_out(api):
    talk = Talk(api).exchange("<bash-input>ssh box # <private>weirhost7</private></bash-input>", "I saw weirhost7.")
    assert [step.text for entry, _ in read_lines(talk.file, 0) for step in parse_line(entry)] == ["I saw [private]."]
