"""What Claude is told at the start of a session and with a prompt."""

import os

from vault_hook import Json
from vault_hook.kinds import HookRequest, SpoolKind, ToldKind
from vault_hook.session import HookSession
from vault_hook.state import ALWAYS, OF_PROJECTS, OF_SESSIONS, SNAPSHOT, WINDOWS, State, name_for
from vault_hook.where import branch_of

_PROMPT_CHARACTERS = 20_000
_FAULTS = {"group": 0, "heading": "Faults of the memory, which the user was shown", "score": 100}


def at_start(hook: HookSession) -> Json:
    """Returns the briefing for Claude, and for the person a line on it and any fault of ours."""
    hook.record(SpoolKind.START)
    answer = hook.ask({"event": HookRequest.START, "session": hook.session, "cwd": hook.cwd})
    if answer is not None:
        hook.core = hook.state.read(SNAPSHOT, "core.json")
        hook.project = answer["project"]
    faults = hook.faults + hook.core.get("faults", [])
    if not os.path.isdir(hook.state.vault):
        faults = [f"The vault {hook.state.vault} is missing, so nothing is saved. Reconnect its disk."]
    elif answer is None and (failure := hook.state.read("failure.json")):
        faults = [f"The service cannot start: {failure['message']}"]
    extra = fault_lines(faults)
    if hook.event.get("source") == "compact":
        extra += hook.state.read(SNAPSHOT, OF_SESSIONS, name_for(hook.session)).get("lines", [])
    text = _brief(hook, extra, given=[], is_final=answer is not None)
    from vault_hook.start_line import start_line

    shown = filter(None, [start_line(hook, text), *faults])
    return {"additionalContext": text, "systemMessage": "\n".join(f"vault-sync: {line}" for line in shown)}


def fault_lines(faults: list[str]) -> list[Json]:
    """Returns faults as lines for a briefing."""
    return [_FAULTS | {"text": fault[:200], "reason": "it is a current fault"} for fault in faults]


def at_prompt(hook: HookSession) -> Json:
    """Returns what the service recalls for the prompt, after any of the briefing that is still owed."""
    prompt = str(hook.event.get("prompt", ""))
    if prompt.lstrip().startswith("<task-notification>"):
        return {}
    hook.record(SpoolKind.PROMPT)
    arguments = {"event": HookRequest.PROMPT, "session": hook.session, "cwd": hook.cwd, "project": hook.project}
    text = prompt[:_PROMPT_CHARACTERS].encode(errors="replace").decode()
    answer = hook.ask(arguments | {"prompt": text}) or {}
    if recalled := answer.get("text", ""):
        from vault_hook.told import keep_told
        from vault_hook.wording import framed

        recalled = framed(recalled)
        keep_told(hook, ToldKind.RECALL, recalled, answer.get("items", []))
    news = project_news(hook, bool(answer.get("is_current")))
    return {"additionalContext": "\n".join(filter(None, [news, recalled]))}


def project_news(hook: HookSession, is_final: bool) -> str:
    """Returns the lines not yet given, after a move to another project or a start at which the service was behind."""
    memory = hook.memory
    if not hook.project or (memory.get("project") == hook.project and memory.get("is_final")):
        return ""
    given = memory.get("given")
    return _brief(hook, [], given if isinstance(given, list) else [], is_final, only_if_remembered=True)


def briefing_lines(
    state: State, project: str, root: str, session: str = "", extra: "list[Json] | None" = None
) -> list[Json]:
    """Returns the lines that a session in the checkout at `root` is told, each with its `path` and its `reason`."""
    from vault_hook.wording import choose_lines

    always = state.read(SNAPSHOT, ALWAYS).get("lines", [])
    of_project = state.read(SNAPSHOT, OF_PROJECTS, name_for(project)).get("lines", []) if project else []
    if not (always or of_project):
        always, of_project = _lines_of_earlier_snapshot(state, project)
    others = [line for line in of_project if not session or line.get("session") != session]
    return choose_lines([*(extra or []), *always, *others], branch_of(root), state.is_still_shown)


def _lines_of_earlier_snapshot(state: State, project: str) -> tuple[list[Json], list[Json]]:
    """Returns the global lines and the project's from a snapshot of release 0.2.0.

    After an upgrade that is all there is, until this release's service has run.
    """

    def lines(parts: list[Json]) -> list[Json]:
        return [
            part | {"group": 1, "heading": part["title"].rstrip(":"), "text": text, "score": 1 / rank}
            for part in parts
            for rank, text in enumerate(part["lines"], 1)
        ]

    stored = state.read(SNAPSHOT, "briefings.json")
    return lines(stored.get("always", [])), lines(stored.get("projects", {}).get(project, []))


def briefing_items(lines: list[Json]) -> list[Json]:
    """Returns the lines of a briefing as `vault-sync why` lists them."""
    from vault_hook.told import item
    from vault_hook.wording import tagged

    return [item(line, tagged(line), line.get("reason", "")) for line in lines]


def _brief(
    hook: HookSession, extra: list[Json], given: list[str], is_final: bool, only_if_remembered: bool = False
) -> str:
    """Returns the briefing without the lines that were `given`, and remembers a hash of each of its lines."""
    from vault_hook.told import keep_told
    from vault_hook.wording import briefing

    lines = briefing_lines(hook.state, hook.project, hook.checkout.root, hook.session, extra)
    new = {mark: line for line in lines if (mark := name_for(line.get("path"), line["text"])) not in given}
    remembered = {"project": hook.project, "root": hook.checkout.root, "is_final": is_final, "given": [*given, *new]}
    is_remembered = hook.state.keep(WINDOWS, name_for(hook.session), remembered)
    if only_if_remembered and not is_remembered:  # On a full disk it would come with every prompt.
        return ""
    text = briefing(list(new.values()))
    keep_told(hook, ToldKind.BRIEFING, text, briefing_items(list(new.values())))
    return text
