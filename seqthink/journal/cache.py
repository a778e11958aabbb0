"""Sessions held in memory, with how far each log has been read. Dropping one loses nothing."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Entry, Record
from seqthink.domain.session import Receipt, Session, evolve, evolve_with_receipt
from seqthink.journal.shared_logs import SharedState
from seqthink.storage.log import Log

# Measured with tracemalloc. The texts come on top: see `estimated_bytes`.
_BYTES_PER_SESSION = 8000
_BYTES_PER_STEP = 900
_KEPT_FIELDS = ("steps", "completion", "analysis")


def evolve_named(session: Session | None, record: Record, name: str | None) -> Session:
    """`evolve` for a stored line. A log must hold the session that its file is named after."""
    evolved = evolve(session, decode(record))
    if session is None and name not in (None, evolved.id):
        raise JournalError(
            "SESSION_CORRUPT",
            "line 1 of the log names another session than its file does. Give the file its "
            "name back, or move it out and bring it in with `seqthink import --copy`.",
            line=1,
        )
    return evolved


class ReplayedLog:
    """A log, and the session that its lines have built so far."""

    def __init__(self, log: Log, shared: SharedState | None = None) -> None:
        self.log = log
        self.shared = shared  # set if the log was rebuilt from shared files
        self.session: Session | None = None
        self.counted_bytes = 0
        self._wide_bytes = 0

    def catch_up(self) -> None:
        try:
            self.log.catch_up(self.take, self._restart)
        except MemoryError:
            self.log.forget()
            self._restart()  # frees the part that was replayed
            raise
        if self.session is not None:
            self.session.damage = self.log.damage

    def append(self, entry: Entry, on_disk: Callable[[], None] | None = None) -> Receipt:
        """The entry is applied as it reads back from its line, so that a replay cannot differ."""
        stored = self.log.append(encode(entry), on_disk)
        try:
            self.session, receipt = evolve_with_receipt(self.session, decode(stored))
        except BaseException:  # after an interrupt, the session may lack the line just written
            self.log.forget()
            raise
        self._count_wide_text(stored)
        return receipt

    def take(self, record: Record) -> None:
        self.session = evolve_named(self.session, record, self.log.name)
        self._count_wide_text(record)

    def estimated_bytes(self) -> int:
        """The log's size stands for ASCII text, and for the UTF-8 that Python keeps of the rest."""
        size = _BYTES_PER_SESSION + self.log.scan.offset + self._wide_bytes
        if self.session is None:
            return size
        history = self.session.history
        return size + len(history.steps) * _BYTES_PER_STEP + history.projection_bytes()

    def _count_wide_text(self, record: Record) -> None:
        if self.log.scan.is_ascii:
            return
        for name in _KEPT_FIELDS:
            if name in record:
                self._wide_bytes += _wide_bytes(record[name])

    def _restart(self) -> None:
        self.session, self._wide_bytes = None, 0


def _wide_bytes(value: object) -> int:
    """The size of the texts that are not ASCII. One emoji makes each character take four bytes."""
    size = 0
    values: list[Any] = [value]
    for item in values:
        if type(item) is str:
            if not item.isascii():
                size += sys.getsizeof(item)
        elif type(item) is dict:
            values += item.values()
        elif type(item) is list:
            values += item
    return size


class SessionCache:
    """Over its budget, it drops the least recently used. The session in use always stays."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget = budget_bytes
        self._used = 0
        self._entries: OrderedDict[str, ReplayedLog] = OrderedDict()
        self._mutex = threading.Lock()

    def get(self, session_id: str) -> ReplayedLog | None:
        return self._entries.get(session_id)

    def keep(self, session_id: str, replayed: ReplayedLog) -> None:
        with self._mutex:
            if previous := self._entries.pop(session_id, None):
                self._used -= previous.counted_bytes
            if replayed.session is None:
                return
            replayed.counted_bytes = replayed.estimated_bytes()
            self._used += replayed.counted_bytes
            self._entries[session_id] = replayed
            while self._used > self._budget and len(self._entries) > 1:
                self._used -= self._entries.popitem(last=False)[1].counted_bytes
