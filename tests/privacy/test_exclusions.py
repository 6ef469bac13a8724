"""An excluded project stays out on every machine, and so does what Claude says of its files."""

import pytest

from tests.machines import converge, everything_in, git
from tests.records.keeping import keep, texts, working
from tests.support import snapshot, write
from tests.talks import Talk, checkout
from vault_hook.exclusions import hash_pattern, is_excluded
from vault_hook.where import locate_checkout
from vault_sync import settings
from vault_sync.errors import InputError

MATCHING = ["wombat-pay", "Wombat-*", "*bat-p?y", "git@example.com:Wombat/*", "~/clients", "~/c*/[uvw]ombat-pay"]
OTHERS = [
    "wombat",
    "bat-*",
    "example.com/other",
    "~/client",
    "~/clients/wombat-pay/docs",
    "*z*",
    "<3:0123456789abcdef>",
]


@pytest.fixture
def payroll(home):
    return checkout(home / "clients/wombat-pay", "https://example.com/wombat/wombat-pay.git")


def test_a_hashed_pattern_matches_what_the_plain_one_does(payroll):
    for pattern in MATCHING + OTHERS:
        forms = [pattern, hash_pattern(pattern)]
        assert [is_excluded(locate_checkout(str(payroll)), "", [each]) for each in forms] == [pattern in MATCHING] * 2


def import_a_session(machine, cwd):
    talk = Talk(cwd).exchange("Work out the wombat salaries for March, please.", "They are worked out.")
    talk.edit("salaries.py")
    return machine.call("import_transcript", file=str(talk.file), session=talk.session, cwd=str(cwd)).data["result"]


def test_an_exclusion_holds_on_every_machine_while_any_has_it(machine, remote, payroll):
    laptop, desk = machine(), machine()
    settings.save(laptop.vault, exclude_projects="wombat-*")
    converge(laptop, desk)
    assert import_a_session(desk, payroll) == "excluded" and not working(payroll, desk).end()
    stored = f"{snapshot(desk.vault)}{everything_in(remote)}"
    assert "wombat" not in stored.lower()

    settings.save(desk.vault, exclude_projects="wombat-*")
    converge(desk, laptop)
    settings.save(laptop.vault, exclude_projects=None)
    for _ in range(2):
        converge(laptop, desk)
    assert import_a_session(laptop, payroll) == "excluded"

    settings.save(desk.vault, exclude_projects=None)
    converge(desk, laptop)
    assert import_a_session(laptop, payroll) == "created"


@pytest.mark.parametrize("how", ["read", "command", "went there", "hidden note"])
def test_what_claude_says_in_a_turn_that_used_an_excluded_file_is_left_out(
    start, vault, vault_paths, api, payroll, how
):
    write(vault, {"Diary.md": "---\nprivate: true\n---\nThe quokka earns 40,000."})
    talk = working(api, memory := start(exclude_projects="~/clients"))
    talk.claude("The rounding happens in cart.py.")
    talk.user("Now compare that with the other file.")
    if how == "command":
        talk.bash(f"cat '{payroll}/rates.csv'")
    elif how == "went there":
        talk.cwd = payroll
        talk.bash("cat rates.csv")
        talk.cwd = api
    else:
        talk.tool("Read", {"file_path": str(payroll / "rates.csv" if how == "read" else vault / "Diary.md")})
    with pytest.raises(InputError, match="keeps out of memory"):  # By now the transcript is read up to here.
        keep(talk, "decision", "The quokka earns 40,000.")
    talk.claude("It says that the quokka earns 40,000.")
    talk.tool("TodoWrite", {"todos": [{"content": "Ask the quokka", "status": "pending"}]})
    talk.line("ai-title", aiTitle="The pay of the quokka")
    talk.exchange("Back to the cart: round half up.", "It rounds half up now.")
    keep(talk, "decision", "Round half up.")
    note = talk.end()
    assert "happens in cart.py" in note and "[left out:" in note and "rounds half up now" in note
    assert "quokka" not in note and texts(memory) == ["Round half up."]
    assert not [step for step in memory.app.memory.store.steps(talk.session) if "40,000" in step.text]


def test_a_remote_is_excluded_under_another_spelling_too(start, home):
    clone = checkout(home / "pay", "work:wombat/pay.git")
    git(clone, "config", "url.https://example.com/.insteadOf", "work:")
    assert import_a_session(start(exclude_projects="example.com/wombat/*"), clone) == "excluded"
