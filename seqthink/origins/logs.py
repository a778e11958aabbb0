"""The store's own logs, replayed and held in memory. Dropping one from memory loses nothing.

No reader takes a session's lock. A write in progress reads as a torn tail, and is seen next time.
"""

import sys
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from seqthink.domain import limits
from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError, as_storage_errors, unknown_session
from seqthink.domain.events import Entry, Record
from seqthink.domain.session import Receipt, Session, evolve, evolve_with_receipt
from seqthink.origins.origin import StoredLog
from seqthink.storage.log import Log
from seqthink.storage.store import SESSIONS, Store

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

    def __init__(self, log: Log) -> None:
        self.log = log
        self.session: Session | None = None
        self.in_use = threading.Lock()
        self.user: int | None = None  # the thread that holds `in_use`
        self.counted_bytes = 0
        self._wide_bytes = 0

    def catch_up(self) -> None:
        log = self.log
        try:
            log.catch_up(self.take, self._restart)
            # A writer that cuts a torn tail while it is being read makes it look like damage.
            while log.damage and log.stat != log.disk.stat(log.path):
                log.catch_up(self.take, self._restart)
        except MemoryError:
            log.forget()
            self._restart()  # frees the part that was replayed
            raise
        if self.session is not None:
            self.session.damage = log.damage

    def append(self, entry: Entry) -> Receipt:
        """The entry is applied as it reads back from its line, so that a replay cannot differ."""
        stored = self.log.append(encode(entry))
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
        for name in _KEPT_FIELDS:
            if name in record:
                self._wide_bytes += _wide_bytes(record[name])

    def _restart(self) -> None:
        self.session, self._wide_bytes = None, 0


def _wide_bytes(value: object) -> int:
    """The size of the texts that are not ASCII. One emoji makes each character take four bytes."""
    size = 0
    values: list[object] = [value]
    for item in values:
        if type(item) is str:
            if not item.isascii():
                size += sys.getsizeof(item)
        elif type(item) is dict:
            values += item.values()
        elif type(item) is list:
            values += item
    return size


class LocalLogs:
    """Over its budget, it drops the least recently used sessions. The one in use always stays."""

    def __init__(self, store: Store, budget_bytes: int) -> None:
        self.store = store
        self._budget, self._used = budget_bytes, 0
        self._cached: OrderedDict[str, ReplayedLog] = OrderedDict()
        self._mutex = threading.Lock()

    def has(self, session_id: str) -> bool:
        return self.store.has_log(session_id)

    def holds_session(self, session_id: str) -> bool:
        """A file is not enough, since it may hold only a torn first line or a tombstone."""
        if not self.has(session_id):
            return False
        with self.replayed(session_id) as replayed:
            return not replayed.session.deletion if replayed.session else bool(replayed.log.damage)

    def log(self, session_id: str) -> StoredLog:
        if not self.has(session_id):
            raise unknown_session(session_id)
        return StoredLog(self.store, SESSIONS, session_id)

    def logs(self, folder: str) -> list[StoredLog]:
        return [StoredLog(self.store, folder, name) for name in self.store.log_names(folder)]

    @contextmanager
    def reading(self, session_id: str) -> Iterator[Session]:
        if not self.has(session_id):
            raise unknown_session(session_id)
        with self.replayed(session_id) as replayed:
            session, damage = replayed.session, replayed.log.damage
            if damage and (session is None or damage.code != "SESSION_CORRUPT"):
                raise damage.with_traceback(None)
            if session is None or session.deletion:
                raise unknown_session(session_id)
            yield session

    @contextmanager
    def replayed(
        self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS
    ) -> Iterator[ReplayedLog]:
        """The log as it is now, in whatever state: missing, damaged or sound."""
        try:
            with as_storage_errors(), self._borrowed(session_id, wait) as replayed:
                replayed.catch_up()
                yield replayed
        except JournalError as error:
            error.session_id = error.session_id or session_id
            raise

    @contextmanager
    def _borrowed(self, session_id: str, wait: float) -> Iterator[ReplayedLog]:
        """One thread at a time uses the cached replay. One that cannot wait makes its own."""
        unread = ReplayedLog(self.store.log(SESSIONS, session_id))
        with self._mutex:
            cached = self._cached.setdefault(session_id, unread)
        if cached.user == threading.get_ident() or not cached.in_use.acquire(timeout=wait):
            yield unread
            return
        cached.user = threading.get_ident()
        try:
            yield cached
        finally:
            try:
                self._keep(session_id, cached)
            finally:
                cached.user = None
                cached.in_use.release()

    def _keep(self, session_id: str, replayed: ReplayedLog) -> None:
        with self._mutex:
            if previous := self._cached.pop(session_id, None):
                self._used -= previous.counted_bytes
            if replayed.session is None:
                return
            replayed.counted_bytes = replayed.estimated_bytes()
            self._used += replayed.counted_bytes
            self._cached[session_id] = replayed
            while self._used > self._budget and len(self._cached) > 1:
                self._used -= self._cached.popitem(last=False)[1].counted_bytes
