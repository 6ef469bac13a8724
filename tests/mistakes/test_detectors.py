import pytest

from tests.talks import REJECTED, Talk
from vault_hook.signatures import key_line, known_error, signature
from vault_sync.memory.mistakes.corrections import find_corrections
from vault_sync.memory.mistakes.fixes import find_episodes


@pytest.fixture
def talk(tmp_path):
    return Talk(tmp_path / "p").exchange("Build it.", "I changed the build.")


def episodes(talk):
    return [
        (each.failures[0].step.id, [step.text.rpartition("/")[2] for step in each.cure])
        for each in find_episodes(talk.steps())
    ]


@pytest.mark.parametrize(
    ("failing", "error", "cure"),
    [
        ("python run.py", "bash: python: command not found", ["python3 run.py"]),
        ("npm install left-pad", "npm ERR! workspace protocol unsupported", ["pnpm install left-pad"]),
        ("cargo test", "error: linker `cc` not found", ["apt-get install gcc", "cargo test"]),
        ("git push", "fatal: no upstream branch", ["git push -u origin topic"]),
        ("make", "make: *** No rule to make target 'all'", ["cd src && make"]),
    ],
)
def test_an_error_and_the_commands_that_cured_it(talk, failing, error, cure):
    failed = talk.bash(failing, error)
    talk.bash("ls -la")
    talk.bash("git status")
    for command in cure:
        talk.bash(command)
    assert episodes(talk) == [(failed, [command for command in cure if command != failing])]


def test_each_error_on_the_way_has_its_own_cure(talk):
    first = talk.bash("go test ./...", "Error: missing go.sum entry")
    talk.bash("go mod tidy")
    second = talk.bash("go test ./...", "panic: DATABASE_URL is unset")
    talk.edit("config.yaml")
    talk.bash("go test ./... | tail", output="2 failed")
    talk.bash("go test ./...")
    assert [id_ for id_, _ in episodes(talk)] == [first, second] and "config.yaml" in episodes(talk)[1][1]


def test_the_ordinary_run_of_work_is_no_pitfall(talk):
    for _ in range(6):
        talk.edit("a.py")
        talk.edit("a.py", error="String to replace not found")
    talk.bash("pytest", "E   NameError: name 'x' is not defined")
    talk.edit("a.py")
    talk.bash("pytest")
    talk.bash("curl h", "Could not resolve host")
    talk.bash("curl h")
    talk.bash("python -c 'x'", "NameError: name 'x' is not defined")
    talk.bash("python -c 'y'")
    talk.bash("cat gone", "cat: gone: No such file or directory")
    talk.bash("cat other")
    talk.tool("Bash", {"command": "rm -r x"}, "This command requires approval")
    talk.bash("rm x")
    talk.bash("jest a.test.js", "TypeError: x is undefined")
    talk.bash("jest b.test.js")
    talk.bash("terraform plan", "Error: backend is locked")
    assert episodes(talk) == []


def test_five_failed_tries_are_a_pitfall_even_unsolved(talk):
    ids = [talk.bash(f"docker build --opt{n} .", "Error: daemon is not running") for n in range(4)]
    assert episodes(talk) == []
    talk.bash("docker build .", "Error: daemon is not running")
    assert episodes(talk) == [(ids[0], [])]


@pytest.mark.parametrize(
    "text",
    [
        "No, use the staging database.",
        "I told you to keep the old names",
        "Shouldn't that go in the service layer?",
        "Why did you delete the tests?",
        "Нет, я же просил не трогать конфиг",
        "Eso no es lo que te pedí",
        "Não é isso, eu disse para usar tabs",
        "Ce n'est pas ce que je voulais",
        "不对，应该用另一个接口",
    ],
)
def test_a_correction_by_its_words(talk, text):
    uuid = talk.user(text)
    assert [each.said.id for each in find_corrections(talk.steps())] == [uuid]


def test_a_correction_by_its_place(talk):
    talk.tool("Bash", {"command": "npm i"}, REJECTED)
    talk.user("[Request interrupted by user]")
    after_stop = talk.user("Could it go in the Makefile?")
    talk.claude("Sure.")
    conceded = talk.user("Is that wrapper of any use?")
    talk.claude("You're absolutely right, it can go.")
    talk.tool(
        "Bash", {"command": "npm i"}, f"{REJECTED} The user provided the following reason for the rejection: use pnpm"
    )
    assert [each.said.id for each in find_corrections(talk.steps())] == [after_stop, conceded, talk.entries[-1]["uuid"]]


def test_what_is_no_correction(tmp_path):
    talk = Talk(tmp_path / "p").exchange("Don't use classes. Write a parser.", "Shall I add tests?")
    talk.exchange("No, that will do.").exchange("No problem, now add a flag.").exchange("No, thanks.")
    talk.user("[Request interrupted by user]")
    talk.exchange("continue")
    assert find_corrections(talk.steps()) == []


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        (
            "/bin/bash: line 1: python: command not found",
            "zsh: command not found: python",
            "ipython: command not found",
        ),
        (
            'Traceback (most recent call last):\n  File "/a/b.py", line 1\nModuleNotFoundError: No module named '
            "'yaml'",
            "\x1b[31mModuleNotFoundError\x1b[0m: No module named 'yaml'",
            "ModuleNotFoundError: No module named 'toml'",
        ),
        (
            "Error: lock /tmp/x1/a held by 4411 at 3fa9c2d1",
            "Error: lock C:\\b held by 7 at 77aa01bc9",
            "Error: lock is free",
        ),
        (
            "Error: Cannot find module '@acme/ui'",
            "x\nError: Cannot find module '@acme/ui'",
            "Error: Cannot find module '@acme/db'",
        ),
    ],
)
def test_an_error_is_known_again_but_for_paths_numbers_and_hashes(first, again, other):
    known = [signature(key_line(f"Exit code 1\n{first}"))]
    assert known_error(f"Exit code 2\n{again}", known) and not known_error(other, known)


@pytest.mark.parametrize(
    "error",
    [
        "Exit code 1",
        "Error: Command failed with exit code 2",
        "cat: a.txt: No such file or directory",
        "AssertionError",
        "FileNotFoundError: [Errno 2] No such file or directory: '/etc/cert.pem'",
        "platform linux\nplugins: anyio\nasyncio: auto\ncollected 3 items\n1 failed, 2 passed in 0.1s",
    ],
)
def test_a_generic_error_has_no_signature(error):
    assert key_line(error) == ""
