"""Chooses, of all that was done between a failure and its retry, the step that made the difference."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from vault_hook.failures import SETTING_UP, only_reads
from vault_sync.memory.mistakes.calls import Call, list_operands, name_task
from vault_sync.memory.mistakes.causes import Cause, classify_failure, list_names

_MOST_STEPS, _MOST_CHANGED_WORDS, _MOST_COMMANDS, _MOST_COMMANDS_WITH_FILTERS = 2, 4, 3, 7
CONFIGURATION = re.compile(
    r"(?i)(?:\.(?:toml|ini|cfg|ya?ml|lock|conf|gradle|kts|properties|mod)|\.env[\w.]*|\.\w+rc|\.\w+ignore|pom\.xml"
    r"|(?:package|config[\w.]*|settings|biome)\.json|\.config\.\w+|requirements[\w-]*\.txt|(?:make|docker|gem|just)file"
    r"|mix\.exs|config/[\w/]+\.(?:exs|rb)|settings\.py)$"
)
_LINTERS_MARK = (
    r"\bnoqa\b|(?:type|pyright): *ignore|@ts-(?:ignore|nocheck|expect-error)|\w+-(?:disable|ignore)\b|nolint|nosec"
)
_SILENCING = re.compile(
    r"(?i)continue-on-error|allow_failure|--no-verify|\|\| *(?:true|:|exit 0)|skip(?:Tests|ITs)|test\.skip"
    r"|HUSKY=0|\bSKIP="
    r"|--(?:deselect|ignore|exclude|skip|exit-zero|insecure|passWithNoTests|no-strict|no-gpg-sign)\b|sslVerify.false"
    rf"|{_LINTERS_MARK}"
    r"|#!?\[(?:allow|ignore)|@(?:Disabled|Ignore|SuppressWarnings)|\.(?:skip(?:if|f|Now)?|xfail)\b|\bx(?:it|describe)\("
    r"""|: *["']off["']|ignore(?:_errors|BuildErrors)?\W* *[=:]|strict\W* *[=:] *false|\brm \S*(?:test_|[._]test\.)"""
)
_SETS_UP = re.compile(
    r"\b(?:i|install|ci|add|get|sync|tidy|download|vendor|gen(?:erate)?|codegen|migrate|upgrade|update|seed|setup|init"
    r"|up|start|restart|login|switch|config|set|trust|allow|unlock|pull|fetch|rebase|rebuild|clean|prune|p?kill|use)\b"
)
_HANDLES_FILES = {"rm", "cp", "mv", "ln", "mkdir", "touch", "chmod", "chown", "export", "unset", "source", "."}
_CHECKS = re.compile(r"test|lint|check|spec\b|\b(?:vet|tsc|mypy|pyright|clippy|curl|wget|gh)\b|^git (?!.*(?:config))")
_SAVES_WORK = {("git", "add"), ("git", "commit"), ("git", "push"), ("git", "stash")}
# Options that choose what is run or shown. With others, a command no longer meets the error; it has not cured it.
_SELECTING = re.compile(
    r"-(?:[vqxskmt]+|run|count|-verbose|-quiet|-tb|-reporter|-no-color|-filter|-grep|-json)(?:=.*)?"
)
_STARTS_WITH_A_FILE = re.compile(r"\S+\.\w+[:(]\d")
_NO_SUCH_PATH = re.compile(r"(?i)no such file|did not match|not found|(?:not|n't) (?:find|open|exist)")


def disables_check(text: str) -> bool:
    """Whether a command or an added line turns a check off."""
    return bool(_SILENCING.search(text))


def find_disabling_call(failed: Call, since: Sequence[Call]) -> Call | None:
    """Return the call among those since a failure that turned a check off."""
    had = set(_SILENCING.findall(failed.step.text))
    for call in since:
        added = "\n".join(line for line in call.step.detail.split("\n") if line.startswith("+"))
        words = " ".join(word for words in call.all_commands for word in words if " " not in word)
        is_retry = call is since[-1]
        text = added if call.is_edit else call.step.text if is_retry or call.may_change_code else words
        if failed.runs_tests and classify_failure(failed) == Cause.OTHER:  # No test passes because a linter is told to.
            text = re.sub(_LINTERS_MARK, "", text)
        if (call.is_edit or is_retry or not call.only_reads) and set(_SILENCING.findall(text)) - had:
            return call
    return None


def choose_cure(failed: Call, between: Sequence[Call], retry: Call) -> list[Call]:
    """Return the command, setting or linter's fix that cured the failure, or nothing if it was none of those."""
    cause = classify_failure(failed)
    done = [call for call in between if not call.failed]
    edits = [call for call in done if call.is_edit]
    settings = [call for call in edits if CONFIGURATION.search(call.step.text)]
    code = [call for call in done if call.may_change_code and call not in settings]
    commands = [call for call in done if call.all_commands and not call.may_change_code]
    commands = [call for call in commands if len(call.working_commands) <= _MOST_COMMANDS]
    formatters = [call for call in (*commands, retry) if call.formats and call.commands != failed.commands][:1]
    changed = [retry] if _is_real_change(failed, retry, cause) else []
    if failed.only_reads and cause != Cause.MISUSE:
        return []  # A search with no match, or a wrong path.
    match cause:
        case Cause.MISUSE if failed.runs_own_program and "not found" not in failed.outcome.detail:
            return []
        case Cause.MISUSE:
            return changed or _choose_setup_steps(failed, commands, settings, must_be_named=False)
        case Cause.FORMAT:
            return formatters
        case Cause.LINT:
            return _choose_lint_edit(failed, edits) or ([] if code else formatters)
        case Cause.UNKNOWN:
            return [] if code or edits else formatters
        case Cause.CODE if code:
            return []
        case Cause.CODE | Cause.OTHER | Cause.SETUP | Cause.MACHINE:
            is_in_doubt = (bool(code) and cause == Cause.OTHER) or (failed.runs_tests and cause == Cause.CODE)
            cure = _choose_setup_steps(failed, commands, settings, must_be_named=is_in_doubt or bool(changed))
            return cure or ([] if is_in_doubt else changed)


def list_last_edits(failed: Call, between: Sequence[Call]) -> list[Call]:
    """Return the last edit of each file that was changed. Of many files, only one that the error names counts."""
    last = list({call.step.text: call for call in between if call.is_edit}.values())
    return last if len(last) <= _MOST_STEPS else _filter_named_files(failed, last)[-1:]


def _choose_setup_steps(failed: Call, commands: list[Call], settings: list[Call], must_be_named: bool) -> list[Call]:
    """Return the setup steps that cured a failure: those that name what the error names, else the likeliest."""
    acts = [call for call in commands if _changes_state(call)]
    names = list_names(failed.outcome.detail)
    named = [c for c in (*settings, *acts) if any(name in _describe_call(c) for name in names)]
    if failed.commands[0][0] == "git":  # Git asks for a clean tree in many wordings.
        named = named or [call for call in commands if ["git", "stash"] in (words[:2] for words in call.commands)][:1]
    setting_up = [call for call in acts if any(map(_is_setup_command, call.commands))]
    if named:
        # A dependency that was added to a file has yet to be installed.
        return [*named[-1:], *setting_up[-1:]] if named[-1].is_edit else named[-_MOST_STEPS:]
    if must_be_named:
        return []
    if setting_up:
        before = acts[: acts.index(setting_up[-1])][-1:]
        return [*(call for call in before if call.step.text.startswith("rm ")), setting_up[-1]]
    return settings[-_MOST_STEPS:] or acts[-1:]


def _changes_state(call: Call) -> bool:
    """Whether a command changes the machine or the project, rather than checking, formatting or saving work."""
    if any(words[0] in _HANDLES_FILES for words in call.all_commands[-1:]):
        return True
    if call.only_reads or call.formats:
        return False
    return any(_is_setup_command(words) or not _CHECKS.search(" ".join(words[:3])) for words in call.commands)


def _is_setup_command(words: list[str]) -> bool:
    """Whether a command installs, generates, starts or configures something."""
    if name_task(words) in _SAVES_WORK or words[0] in _HANDLES_FILES or only_reads(words):
        return False
    return bool(_SETS_UP.search(" ".join(word for word in words[:4] if not word.startswith("-") and "/" not in word)))


def _choose_lint_edit(failed: Call, edits: list[Call]) -> list[Call]:
    """Return the last edit to a file that the error names, else to a setting; if it names no file, to any."""
    settings = [call for call in edits if CONFIGURATION.search(call.step.text)]
    names_a_file = _STARTS_WITH_A_FILE.match(failed.outcome.detail)
    return (_filter_named_files(failed, edits) or (settings if names_a_file else edits))[-1:]


def _filter_named_files(failed: Call, edits: list[Call]) -> list[Call]:
    """Return the edits to files that the failure's output names."""
    return [call for call in edits if re.split(r"[/\\]", call.step.text)[-1] in failed.outcome.text]


def _is_real_change(failed: Call, retry: Call, cause: Cause) -> bool:
    """Whether the retry differs in a way that is worth knowing, and not just by a typo or a narrower target."""
    if len(retry.working_commands) > _MOST_COMMANDS or len(retry.all_commands) > _MOST_COMMANDS_WITH_FILTERS:
        return False  # Which part of a script made the difference cannot be told.
    if pattern := failed.unquoted_pattern:
        return pattern not in retry.step.text.split() and any(pattern in words for words in retry.all_commands)
    before, after = (_list_significant_words(call, cause) for call in (failed, retry))
    removed, added = before - after, after - before
    if any(_is_typo(old, new) for old in removed for new in added):
        return False
    if cause == Cause.MISUSE:
        return bool(removed or added)
    if len(removed) + len(added) > _MOST_CHANGED_WORDS:
        return False
    if removed and not added:
        options = [word for word in removed if word.startswith("-")]
        return any(cause != Cause.OTHER or option in failed.outcome.text for option in options)
    if added:
        # Other tests were run, unless what is new is the way of running them.
        is_narrower = failed.runs_tests and not list_operands(retry.commands[0]) <= list_operands(failed.commands[0])
        return not is_narrower
    mine, theirs = ({word for words in call.commands for word in words} for call in (failed, retry))
    is_blamed = any(line in word for word in mine - theirs for line in failed.outcome.text.split("\n"))
    return theirs < mine and is_blamed and not _NO_SUCH_PATH.search(failed.outcome.detail)


def _list_significant_words(call: Call, cause: Cause) -> set[str]:
    """Return a call's programs, subcommands, options and variables."""
    found: set[str] = set()
    is_misuse = cause == Cause.MISUSE
    for words in call.all_commands:
        if words[0] == "cd" and not is_misuse and not words[-1].startswith(("/", "~")):
            found |= list_operands(words)
        is_filter = only_reads(words) or words[0] in SETTING_UP - _HANDLES_FILES
        if is_misuse or not is_filter:
            options = {word for word in words if re.fullmatch(r"--?[a-zA-Z]\S*|\w+=.*", word)}
            found |= {
                words[0],
                *name_task(words),
                *(each for each in options if is_misuse or not _SELECTING.fullmatch(each)),
            }
    return found


def _is_typo(old: str, new: str) -> bool:
    """Whether `old` is a misspelling of `new`. `python3` for `python` and `pnpm` for `npm` are other programs."""
    if old == new.lstrip("p") or old.rstrip("0123456789.") == new.rstrip("0123456789.") or "-" in old[2:]:
        return False
    return len(old) > 2 and (sorted(old) == sorted(new) or SequenceMatcher(None, old, new).ratio() > 0.82)


def _describe_call(call: Call) -> str:
    """Return a command, or an edit's file and changed lines, in lower case."""
    return f"{call.step.text} {call.step.detail if call.is_edit else ''}".lower()
