"""What each hook event does. Whatever must hold while the service is down is read from its snapshot."""

import os
import time

from vault_hook import Json
from vault_hook.link import ask
from vault_hook.state import CALLS, SNAPSHOT, WINDOWS, State, name_for
from vault_hook.where import Checkout, is_excluded, locate, project_of

_PROMPT_CHARACTERS = 20_000


class HookSession:
    """One Claude Code session, at one event."""

    def __init__(self, state: State, event: Json) -> None:
        self.state, self.event = state, event
        self.session = str(event["session_id"])[:200]
        self.cwd = str(event.get("cwd") or os.getcwd())
        self.core = state.read(SNAPSHOT, "core.json")
        self.faults: list[str] = []
        self.checkout = locate(self.cwd)
        self.memory = state.read(WINDOWS, name_for(self.session))
        self.project = project_of(self.checkout, self.core.get("projects", {}))
        root = self.memory.get("root", "\0")
        # The service's word on this checkout holds, and a step down into a plain folder is no move.
        if self.checkout.root == root or _is_plain_below(self.checkout, root):
            self.project, self.checkout.root = self.memory["project"], root

    def identity(self) -> Json:
        return {"session": self.session, "transcript": str(self.event.get("transcript_path") or ""), "cwd": self.cwd}

    def record(self, kind: str, durably: bool = False, **detail: str) -> None:
        if is_excluded(self.checkout, self.project, self.core.get("excluded", [])):
            return
        try:
            self.state.spool(
                {"kind": kind, "time": time.time(), "main": self.checkout.main, **self.identity(), **detail}, durably
            )
        except OSError as error:
            self.faults.append(f"This session cannot be recorded in {self.state.folder}: {error.strerror}.")

    def own(self, entries: list[Json]) -> list[Json]:
        return [entry for entry in entries if entry["project"] in ("", self.project)]


def respond(state: State, event: Json) -> Json:
    name = event["hook_event_name"]
    if name == "Check":  # from `vault-sync doctor`
        return {"systemMessage": "ready"}
    if name in ("PreCompact", "SessionEnd"):
        HookSession(state, event).record("compact" if name == "PreCompact" else "end", durably=True)
        ask(state, {"event": "save"}, wait=False)
        return {}
    handlers = {
        "SessionStart": _start,
        "UserPromptSubmit": _prompt,
        "PreToolUse": _before_tool,
        "PostToolUseFailure": _after_failure,
    }
    answer = handlers[name](HookSession(state, event)) if name in handlers else {}
    return {key: value for key, value in answer.items() if value}


def _start(hook: HookSession) -> Json:
    hook.record("start")
    answer = ask(hook.state, {"event": "start", "session": hook.session, "cwd": hook.cwd})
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


def _prompt(hook: HookSession) -> Json:
    prompt = str(hook.event.get("prompt", ""))
    if prompt.lstrip().startswith("<task-notification>"):
        return {}
    hook.record("prompt")
    arguments = {"event": "prompt", "session": hook.session, "cwd": hook.cwd, "project": hook.project}
    text = prompt[:_PROMPT_CHARACTERS].encode(errors="replace").decode()
    answer = ask(hook.state, arguments | {"prompt": text}) or {}
    if recalled := answer.get("text", ""):
        from vault_hook.wording import framed

        recalled = framed(recalled)
    return {"additionalContext": "\n".join(filter(None, [_news(hook, bool(answer.get("is_current"))), recalled]))}


def _before_tool(hook: HookSession) -> Json:
    tool, given = str(hook.event["tool_name"]), hook.event["tool_input"]
    if tool.startswith("mcp__"):
        # An MCP call carries no session id. The service finds this by the call's own name and arguments.
        name = f"{name_for(tool.rpartition('__')[2], given)}-{time.time_ns()}"
        hook.state.write(CALLS, name, hook.identity())
        return {}
    if rule := _rule_against(hook, tool, given):
        hook.record("stopped", path=rule["path"], action=rule["action"])
        return {"permissionDecision": rule["action"], "permissionDecisionReason": rule["reason"]}
    has_moved = hook.memory.get("project", hook.project) != hook.project
    return {"additionalContext": _news(hook, is_final=True) if has_moved and "agent_id" not in hook.event else ""}


def _rule_against(hook: HookSession, tool: str, given: Json) -> Json | None:
    """By the project that the call acts in, which need not be the session's."""
    if not (rules := hook.core.get("rules")):
        return None
    from vault_hook.triggers import meets, subjects_of

    places = []
    for folder, subjects in subjects_of(tool, given, hook.cwd).items():
        checkout = hook.checkout if folder == hook.cwd else locate(folder)
        is_here = checkout.root == hook.checkout.root or _is_plain_below(checkout, hook.checkout.root)
        project = hook.project if is_here else project_of(checkout, hook.core["projects"])
        places.append((project, hook.checkout.root if is_here else checkout.root, subjects))
    for rule in rules:  # Those that deny come first.
        if any(
            rule["project"] in ("", name) and meets(rule["trigger"], tool, each, root) for name, root, each in places
        ):
            if not hook.state.is_as_it_was(rule):
                ask(hook.state, {"event": "save"}, wait=False)  # The snapshot is behind: have it renewed.
            if hook.state.is_still_shown(rule):
                return dict(rule)
    return None


def _is_plain_below(checkout: Checkout, root: str) -> bool:
    return not checkout.is_repository and checkout.root.startswith(root + os.sep)


def _after_failure(hook: HookSession) -> Json:
    fixes = hook.own(hook.state.read(SNAPSHOT, "fixes.json").get("fixes", []))
    if not fixes or hook.event.get("is_interrupt"):
        return {}
    from vault_hook.signatures import known_error
    from vault_hook.wording import framed

    known = known_error(str(hook.event.get("error", "")), [fix["signature"] for fix in fixes])
    fix = next((fix for fix in fixes if fix["signature"] == known and hook.state.is_still_shown(fix)), None)
    if not fix:
        return {}
    hook.record("offered", path=fix["path"])
    return {"additionalContext": framed(fix["text"])}


def _news(hook: HookSession, is_final: bool) -> str:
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
