"""The hook client. Claude Code waits for it, so it imports only a little of the standard library.

The service imports `where`, `shell`, `triggers` and `signatures` too, so that both sides judge alike.
"""

TYPE_CHECKING = False  # Importing `typing` would cost a hook a tenth of its time.
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict
