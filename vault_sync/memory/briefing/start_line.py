"""The snapshot's file for the line that the person sees at the start of a session."""

from vault_hook.state import SNAPSHOT, START_LINE, State
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.vault.records import MistakeStatus


def write_start_line(state: State, notebook: Notebook, is_shown: bool) -> None:
    """Write whether the line is shown and how many candidates await review, if either has changed."""
    mistakes = notebook.as_indexed() if is_shown else ()
    content = {"is_shown": is_shown, "candidates": sum(each.status == MistakeStatus.CANDIDATE for each in mistakes)}
    if not content.items() <= state.read(SNAPSHOT, START_LINE).items():
        state.keep(SNAPSHOT, START_LINE, content)
