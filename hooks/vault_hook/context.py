"""What Claude is told at the start of a session and with a prompt."""

import os

from vault_hook import Json
from vault_hook.kinds import HookRequest, SpoolKind
from vault_hook.session import HookSession
from vault_hook.state import SNAPSHOT, WINDOWS, name_for

_PROMPT_CHARACTERS = 20_000


def at_start(hook: HookSession) -> Json:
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
    notices = [{"title": "Faults of the memory, which the user was shown:", "lines": [f[:200] for f in faults]}]
    text = _briefing(hook, notices, is_final=answer is not None)
    return {"additionalContext": text, "systemMessage": "\n".join(f"vault-sync: {fault}" for fault in faults)}


def at_prompt(hook: HookSession) -> Json:
    prompt = str(hook.event.get("prompt", ""))
    if prompt.lstrip().startswith("<task-notification>"):
        return {}
    hook.record(SpoolKind.PROMPT)
    arguments = {"event": HookRequest.PROMPT, "session": hook.session, "cwd": hook.cwd, "project": hook.project}
    text = prompt[:_PROMPT_CHARACTERS].encode(errors="replace").decode()
    answer = hook.ask(arguments | {"prompt": text}) or {}
    if recalled := answer.get("text", ""):
        from vault_hook.wording import framed

        recalled = framed(recalled)
    return {
        "additionalContext": "\n".join(filter(None, [project_news(hook, bool(answer.get("is_current"))), recalled]))
    }


def project_news(hook: HookSession, is_final: bool) -> str:
    """The briefing of a project that the session has moved to, or of one whose last session was not yet saved."""
    memory = hook.memory
    if not hook.project or (memory.get("project") == hook.project and memory.get("is_final")):
        return ""
    return _briefing(hook, [], is_final, project_only=True)


def _briefing(hook: HookSession, notices: list[Json], is_final: bool, project_only: bool = False) -> str:
    from vault_hook.wording import briefing

    stored = hook.state.read(SNAPSHOT, "briefings.json")
    of_project = [p for p in stored.get("projects", {}).get(hook.project, []) if p.get("session") != hook.session]
    own = stored.get("sessions", {}).get(hook.session, []) if hook.event.get("source") == "compact" else []
    parts = of_project if project_only else [*notices, *own, *stored.get("always", []), *of_project]
    given, memory = name_for(of_project), hook.memory
    remembered = {"project": hook.project, "root": hook.checkout.root, "is_final": is_final, "given": given}
    is_kept = hook.state.keep(WINDOWS, name_for(hook.session), remembered)
    if project_only and (memory.get("given") == given or not is_kept):  # It would come with every prompt.
        return ""
    return briefing([part for part in parts if hook.state.is_still_shown(part)])
