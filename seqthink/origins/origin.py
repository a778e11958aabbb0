"""What every origin of sessions offers, and a log's lines as they stand."""

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from typing import NamedTuple, Protocol, TypeVar

from seqthink.domain.errors import JournalError, as_storage_errors
from seqthink.domain.events import Record
from seqthink.domain.session import Session
from seqthink.storage.lines import Scan
from seqthink.storage.store import SESSIONS, Store

T = TypeVar("T")


class Origin(Protocol):
    def has(self, session_id: str) -> bool: ...

    def reading(self, session_id: str) -> AbstractContextManager[Session]:
        """The session, or as much as precedes any damage. Keep nothing of it past the block."""

    def log(self, session_id: str) -> "StoredLog":
        """The lines that replay to it."""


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

        with as_storage_errors():
            self._log.catch_up(records.append, restart)
        return Growth(records, from_start, self._log.damage)
