"""Offering the cure of an error that has been seen before."""

from vault_hook import Json
from vault_hook.session import HookSession
from vault_hook.state import SNAPSHOT


def after_failure(hook: HookSession) -> Json:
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
