"""Sessions held in memory, each beside its place in its log. Dropping one loses nothing."""

import threading
from collections import OrderedDict

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event
from seqthink.domain.session import Receipt, Session, evolve
from seqthink.storage.log import Log

# Measured with tracemalloc. The log's size stands for the texts.
_BYTES_PER_SESSION = 8000
_BYTES_PER_STEP = 900


class Loaded:
    """A log, and the session that its lines have built so far."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.session: Session | None = None
        self.counted_bytes = 0

    def catch_up(self) -> None:
        self.log.catch_up(self.take, self._restart)
        if self.session is not None:
            self.session.damage = self.log.damage

    def append(self, event: Event) -> Receipt | None:
        stored = self.log.append(event)
        try:
            return self.take(stored)
        except BaseException:  # an interrupt must not leave the state behind its log
            self.log.forget()
            raise

    def take(self, event: Event) -> Receipt | None:
        first = self.session is None
        self.session, receipt = evolve(self.session, event)
        if first and self.session.id != self.log.name:
            self.session = None
            raise JournalError(
                "SESSION_CORRUPT",
                "line 1 of the log names another session than its file does. Give the file its "
                "name back, or move it out and bring it in with `seqthink import --copy`.",
                line=1,
            )
        return receipt

    def estimated_bytes(self) -> int:
        size = _BYTES_PER_SESSION + self.log.scan.offset
        if self.session is None:
            return size
        history = self.session.history
        return size + len(history.steps) * _BYTES_PER_STEP + history.projection_bytes()

    def _restart(self) -> None:
        self.session = None


class SessionCache:
    """Drops the least recently used, but never the one just used, however large."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget = budget_bytes
        self._used = 0
        self._entries: OrderedDict[str, Loaded] = OrderedDict()
        self._mutex = threading.Lock()

    def get(self, session_id: str) -> Loaded | None:
        return self._entries.get(session_id)

    def keep(self, session_id: str, loaded: Loaded) -> None:
        with self._mutex:
            if previous := self._entries.pop(session_id, None):
                self._used -= previous.counted_bytes
            if loaded.session is None:
                return
            loaded.counted_bytes = loaded.estimated_bytes()
            self._used += loaded.counted_bytes
            self._entries[session_id] = loaded
            while self._used > self._budget and len(self._entries) > 1:
                self._used -= self._entries.popitem(last=False)[1].counted_bytes
