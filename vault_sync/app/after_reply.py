"""Work that belongs to a call, but that its caller need not wait for."""

import threading
from collections.abc import Callable


class AfterReply(threading.local):
    """Each thread has its own list, so a call's work is done before that client's next call."""

    def __init__(self) -> None:
        self._waiting: list[Callable[[], None]] = []

    def add(self, work: Callable[[], None]) -> None:
        self._waiting.append(work)

    def run(self) -> None:
        while self._waiting:
            self._waiting.pop(0)()
