"""The one line that the person sees at the start of a session. Claude does not get it."""

from vault_hook.session import HookSession
from vault_hook.state import SNAPSHOT, START_LINE
from vault_hook.wording import tokens_of

PAUSED = "Paused, so this session gets no briefing and is not stored. `vault-sync resume` ends the pause."


def start_line(hook: HookSession, briefing: str) -> str:
    """Returns what was loaded and what awaits review, or "" if there is neither or the line is turned off."""
    known = hook.state.read(SNAPSHOT, START_LINE)
    if not known.get("is_shown") or hook.event.get("source") == "compact":
        return ""
    parts = []
    if count := sum(line.startswith("- ") for line in briefing.splitlines()):
        lines = "1 line" if count == 1 else f"{count} lines"
        parts.append(f"Loaded {lines}, about {tokens_of(briefing)} tokens (`vault-sync why`).")
    if count := known.get("candidates", 0):
        parts.append(
            "1 candidate awaits review (/reflect)." if count == 1 else f"{count} candidates await review (/reflect)."
        )
    return " ".join(parts)
