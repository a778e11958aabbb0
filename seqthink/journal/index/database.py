"""A disposable SQLite file. When it is deleted or damaged, it starts over empty."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from seqthink.domain import limits
from seqthink.domain.errors import JournalError
from seqthink.storage.store import Store

T = TypeVar("T")

_TURN_SECONDS, _PAUSE_SECONDS = 0.4, 0.1


class Database:
    def __init__(self, store: Store, name: str, schema: str) -> None:
        """`name` ends in the schema's number, so that two versions can share a store.

        If the file cannot be written, the database lives in memory.
        """
        self._path = store.path("cache", f"{name}.sqlite3") if store.on_file_system else None
        self._schema = schema
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._mutex = threading.RLock()

    def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do the work, on a new and empty file if the old one fails."""
        with self._mutex:
            for remedy in (self.discard, self._move_to_memory):
                try:
                    return self._attempt(work)
                except (sqlite3.Error, OSError):
                    remedy()
            try:
                return self._attempt(work)
            except sqlite3.Error as error:
                raise JournalError(
                    "STORAGE_ERROR", f"the index cannot be built ({error}). Run `seqthink doctor`."
                ) from error

    def run_or_discard(self, removal: Callable[[sqlite3.Connection], None]) -> None:
        """For removing text, which must go even if the file is busy."""
        try:
            self.run(removal)
        except JournalError:
            self.discard()

    def discard(self) -> None:
        self.close()
        for suffix in ("", "-journal") if self._path else ():
            with suppress(OSError):
                os.unlink(f"{self._path}{suffix}")

    def close(self) -> None:
        with self._mutex:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def _move_to_memory(self) -> None:
        self.close()
        self._path = None

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            connection = self._connect()
            with connection:
                return work(connection)
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            raise JournalError(
                "STORAGE_BUSY", "another process is updating the index. Try again."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if self._path and self._inode != _inode(self._path):
            self.close()
        if self._connection is not None:
            return self._connection
        if self._path and _inode(self._path) is None:
            with suppress(FileExistsError):
                os.mkdir(os.path.dirname(self._path), 0o700)
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = connection = sqlite3.connect(
            self._path or ":memory:",
            timeout=limits.LOCK_WAIT_SECONDS,
            isolation_level="IMMEDIATE",
            check_same_thread=False,
        )
        self._inode = _inode(self._path) if self._path else None
        # No WAL and zeroed free pages, so that a deleted session's words leave the file.
        connection.executescript("PRAGMA synchronous=OFF; PRAGMA secure_delete=ON;")
        if not connection.execute("PRAGMA user_version").fetchone()[0]:
            connection.executescript(f"BEGIN IMMEDIATE;{self._schema};PRAGMA user_version=1;COMMIT")
        return connection


def in_turns(db: sqlite3.Connection, items: Iterable[T]) -> Iterator[T]:
    """Yield each item inside a write transaction. Long work commits often, to let others in."""
    deadline = None
    for item in items:
        if deadline and time.monotonic() > deadline:
            db.commit()
            time.sleep(_PAUSE_SECONDS)  # long enough for a process that polls for the lock
        if not db.in_transaction:
            # Lock before the log is read, or an older reading could overwrite a newer one.
            db.execute("BEGIN IMMEDIATE")
            deadline = time.monotonic() + _TURN_SECONDS
        yield item
    db.commit()


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None
