"""What a screen's functions are given, and what they return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import urlencode

from vault_sync.errors import InputError
from vault_sync.notes.changes import Author
from vault_sync.operations import AGENT
from vault_sync.operations.declaring import Operation, Transport
from vault_sync.operations.results import send_request
from vault_sync.operations.ui import FindLastChange, ShowTimeline, TimelineEntry

Result = TypeVar("Result")


@dataclass(frozen=True)
class Screen:
    """A template's name, and the values to render it with."""

    template: str
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Notice:
    """The message that says how an action ended. It is shown once, on the screen that follows."""

    text: str
    is_refusal: bool = False
    change: int = 0  # the id of the change that its Undo button takes back
    screen: str = ""  # the address to go to, if not the one that the form names


@dataclass(frozen=True)
class Visit:
    """One request to the page: the fields of its query or its form, and the connection to the service."""

    transport: Transport
    fields: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        """Return a field's value, or "" if the request has no such field."""
        return self.fields.get(name, "")

    def read_number(self, name: str) -> int:
        """Return a field as a number, or 0 if it is not one."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 10 else 0

    @property
    def page(self) -> int:
        return self.read_number("page") or 1

    def send_request(self, operation: Operation[Result]) -> Result:
        """Have the service carry out an operation in the user's name, and return its result."""
        return send_request(self.transport, operation, {AGENT: Author.PERSON})

    def find_session(self) -> TimelineEntry:
        """Return the session that the field `session` names, or raise InputError."""
        found = self.send_request(ShowTimeline(session=self["session"])).sessions if self["session"] else ()
        if not found:
            raise InputError("There is no such session, or its note is private.")
        return found[0]

    def make_change(
        self,
        operation: Operation[Result],
        describe: Callable[[Result], str],
        if_unchanged: str = "That changes nothing.",
    ) -> Notice:
        """Carry out an operation that changes the vault, and return a notice that offers to undo it."""
        before = self.send_request(FindLastChange()).id
        result = self.send_request(operation)
        after = self.send_request(FindLastChange()).id
        return Notice(describe(result), change=after) if after > before else Notice(if_unchanged)


def make_address(path: str, /, **query: object) -> str:
    """Return one of the page's addresses, relative to its root. Empty values are left out."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f".{path}?{given}" if given else f".{path}"
