"""What a screen's functions are given, and what they return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from vault_sync.errors import InputError
from vault_sync.operations.declaring import Operation, Transport
from vault_sync.operations.results import request
from vault_sync.operations.ui import ShowChanges, ShowTimeline, TimelineEntry

Result = TypeVar("Result")


@dataclass(frozen=True)
class Screen:
    template: str
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Notice:
    """What an action came to. It is shown once, on the screen that follows."""

    text: str
    is_refusal: bool = False
    change: int = 0  # the id of the change that its Undo button takes back


@dataclass(frozen=True)
class Visit:
    """One request: the fields of its query or its form, and the way to the service."""

    transport: Transport
    fields: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        """The field as a number, or 0 if it is none."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) < 10 else 0

    @property
    def page(self) -> int:
        return self.number("page") or 1

    def ask(self, operation: Operation[Result]) -> Result:
        return request(self.transport, operation)

    def session(self) -> TimelineEntry:
        """The session that the field `session` names."""
        found = self.ask(ShowTimeline(session=self["session"])).sessions if self["session"] else ()
        if not found:
            raise InputError("There is no such session, or its note is private.")
        return found[0]

    def change(self, operation: Operation[Result], done: str) -> Notice:
        """Carry out an operation that changes the vault, and return a notice that offers to undo it."""
        before = max((change.id for change in self.ask(ShowChanges()).changes), default=0)
        self.ask(operation)
        new = [change.id for change in self.ask(ShowChanges()).changes if change.id > before]
        # If Claude changed something in the same moment, the person chooses on the screen of changes.
        return Notice(done, change=new[0] if len(new) == 1 else 0)
