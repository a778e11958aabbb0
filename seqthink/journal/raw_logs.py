"""Logs as their lines stand, for the commands that audit, follow, verify and export them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple, Protocol, TypeVar

from seqthink.domain.errors import JournalError, unknown_session
from seqthink.domain.events import Record, Recovery
from seqthink.journal.calls import Call
from seqthink.journal.repairing import rewrite_from_intact_lines
from seqthink.journal.session_logs import SessionLogs
from seqthink.journal.shared_logs import unreadable_files
from seqthink.storage.scan import Scan
from seqthink.storage.store import CALLS, SESSIONS, Store

T = TypeVar("T")


class LogSource(Protocol):
    """A log of the store, or an exported file."""

    @property
    def name(self) -> str: ...

    @property
    def torn_bytes(self) -> int:
        """Known once the records have been read to their end."""

    def records(self) -> Generator[Record, None, None]:
        """Each line, verified. Raises on reaching damage. Closing it closes the file."""


class Growth(NamedTuple):
    records: list[Record]
    from_start: bool  # the file was replaced, so these are all of its records
    damage: JournalError | None


class StoredLog:
    def __init__(self, store: Store, folder: str, name: str) -> None:
        self.name, self.is_session = name, folder == SESSIONS
        self._store, self._folder = store, folder
        self._scan = Scan()
        self._log = store.log(folder, name)

    @property
    def torn_bytes(self) -> int:
        return len(self._scan.torn)

    def records(self) -> Generator[Record, None, None]:
        self._scan = Scan()
        with closing(self._store.read_log(self._folder, self.name)) as content:
            yield from self._scan.events(content)

    def copy(self, consume: Callable[[Iterator[Record]], T]) -> tuple[bytes, T]:
        """The bytes of exactly those lines whose records `consume` accepts, and its result."""
        content, scan = b"".join(self._store.read_log(self._folder, self.name)), Scan()
        result = consume(scan.events([content]))
        return content[: scan.offset] + b"\n" * scan.lacks_newline, result

    def growth(self) -> Growth | None:
        """The lines that are new since the last call. None if the log is gone."""
        stat = self._store.disk.stat(self._log.path)
        if stat is None or stat == self._log.stat:
            return stat and Growth([], False, None)
        records: list[Record] = []
        from_start = False

        def restart() -> None:
            nonlocal from_start
            from_start = True
            records.clear()

        with self._store.lock(self._folder, self.name, reading=True):
            self._log.catch_up(records.append, restart)
        return Growth(records, from_start, self._log.damage)


class RawLogs:
    def __init__(self, logs: SessionLogs) -> None:
        self._logs, self._store = logs, logs.store

    def of_session(self, session_id: str) -> StoredLog:
        if self._logs.is_only_shared(session_id):
            store, state = self._logs.shared.read(session_id)
            if not store.has_log(session_id):
                raise unreadable_files(state.problems)
            return StoredLog(store, SESSIONS, session_id)
        if not self._store.has_log(session_id):
            raise unknown_session(session_id)
        return StoredLog(self._store, SESSIONS, session_id)

    def of_sessions(self) -> list[StoredLog]:
        return [StoredLog(self._store, SESSIONS, id_) for id_ in self._store.log_names(SESSIONS)]

    def of_calls(self) -> list[StoredLog]:
        """The call log's months."""
        return [StoredLog(self._store, CALLS, month) for month in self._store.log_names(CALLS)]

    def deletions(self, session_id: str) -> int:
        """How often a session with this id was deleted."""
        return len(self._logs.calls.tombstones(session_id))

    def repair_calls(self, call: Call, month: str) -> Recovery | None:
        """Writers repair only the end of the current month. This finds damage anywhere."""
        log = self._store.log(CALLS, month)
        with self._store.lock(CALLS, month):
            log.verify_new_lines()
            if log.damage is None or log.damage.code != "SESSION_CORRUPT":
                return None
            return rewrite_from_intact_lines(self._store, CALLS, log, call)
