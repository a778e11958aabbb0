"""A disposable SQLite file that several processes share.

A damaged file starts over empty. A sound file that cannot be used just now, because the disk is
full or a stopped process holds its lock, is left alone: a copy in memory stands in for it, and
the next call tries the file again.
"""

import os
import re
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

from seqthink.cancellation import stop_if_cancelled
from seqthink.domain.errors import JournalError, as_storage_errors, storage_error
from seqthink.storage.store import Store

T = TypeVar("T")

_TURN_SECONDS, _PAUSE_SECONDS = 0.4, 0.1
# A process that holds the lock this long without writing anything is taken to be stopped.
_WAIT_SECONDS = 1.0
_TRIES = 5
# SQLite's words for faults of the machine. Python 3.10 does not give the error's code.
_PASSING = "locked|locking protocol|unable to open|disk is full|disk I/O|readonly|permission"
# Windows removes no file that is open, so there an idle process must not hold one.
_STAYS_OPEN = sys.platform != "win32"


class _StandIn(sqlite3.Connection):
    pass


def is_stand_in(db: sqlite3.Connection) -> bool:
    """Whether this is a private copy, whose changes no other process will see."""
    return isinstance(db, _StandIn)


class Database:
    def __init__(self, store: Store, name: str, schema: str, views: str = "") -> None:
        """`name` ends in the schema's number, so that two versions can share a store.

        `views` is run on each new connection.
        """
        self._views = views
        self._store, self._name, self._schema = store, name, schema
        self._path = store.path("cache", f"{name}.sqlite3") if store.on_file_system else None
        self._file: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._memory: sqlite3.Connection | None = None
        self._mutex = threading.RLock()
        self.rebuilds = 0  # how often the file was found damaged

    def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do the work and commit it. After a fault it is done again, so it must allow that."""
        with self._mutex:
            if self._path:
                with as_storage_errors(), suppress(sqlite3.Error, OSError), self._using_file():
                    return self._run_on_file(self._path, work)
            try:
                return self._run_in_memory(work)
            except (OSError, MemoryError) as error:
                raise storage_error(error) from error
            except sqlite3.Error as error:
                raise JournalError(
                    "STORAGE_ERROR", f"the index cannot be built ({error}). Run `seqthink doctor`."
                ) from error

    def purge(self, removal: Callable[[sqlite3.Connection], None]) -> None:
        """Remove text. If that fails the whole file goes, and if that fails too, `OSError`."""
        if self._path is None:
            self.run(removal)
            return
        if self._mutex.acquire(blocking=False):  # Windows removes no file that is open
            try:
                self.close()
            finally:
                self._mutex.release()
        self._remove_other_versions()
        with suppress(sqlite3.Error, OSError):
            if _inode(self._path):
                # A connection of its own gets in between the turns of another thread's long work.
                with closing(self._open(self._path, 2 * _WAIT_SECONDS)) as db, db:
                    removal(db)
                return
        self._remove_file()

    def discard(self) -> None:
        """Start over empty. Raises `OSError` if the file cannot be removed."""
        self.close()
        self._remove_file()

    def close(self) -> None:
        with self._mutex:
            self._close_file()
            self._close_memory()

    @contextmanager
    def _using_file(self) -> Iterator[None]:
        stays_open = _STAYS_OPEN or self._file is not None  # an outer call is still using it
        try:
            yield
        finally:
            if not stays_open:
                self._close_file()

    def _run_on_file(self, path: str, work: Callable[[sqlite3.Connection], T]) -> T:
        rebuilds, tries = self.rebuilds, 0
        while True:
            before, tries = self._store.disk.stat(path), tries + 1
            try:
                with self._connect(path) as db:
                    result = work(db)
            except sqlite3.Error as error:
                self._close_file()
                is_replaced = self._inode != _inode(path)
                is_in_use = "locked" in str(error) and self._store.disk.stat(path) != before
                if is_replaced or is_in_use:  # by another process, which is not stopped
                    if tries >= _TRIES:
                        raise
                elif re.search(_PASSING, str(error)) or self.rebuilds > rebuilds:
                    raise
                else:
                    self.rebuilds += 1
                    self._remove_file()
            else:
                self._close_memory()
                return result

    def _run_in_memory(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with suppress(sqlite3.Error):
            self._memory = self._memory or self._copy_of_file()
            with self._memory:
                return work(self._memory)
        self._close_memory()  # the copy may be of a damaged file
        self._memory = self._prepared(self._empty_memory())
        with self._memory:
            return work(self._memory)

    def _copy_of_file(self) -> sqlite3.Connection:
        """Empty if the file cannot be read."""
        copy = self._empty_memory()
        with suppress(sqlite3.Error, OSError):
            if self._path and _inode(self._path):
                with closing(sqlite3.connect(self._path, timeout=0)) as source:
                    # Take the read lock first, because `backup` would wait for it without end.
                    source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
                    source.backup(copy)
        return self._prepared(copy)

    def _empty_memory(self) -> sqlite3.Connection:
        factory = _StandIn if self._path else sqlite3.Connection
        return sqlite3.connect(":memory:", factory=factory, check_same_thread=False)

    def _connect(self, path: str) -> sqlite3.Connection:
        if self._inode != _inode(path):
            self._close_file()
        if self._file is None:
            if _inode(path) is None:
                with suppress(FileExistsError):
                    os.mkdir(os.path.dirname(path), 0o700)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._inode = _inode(path)
            # If there is a stand-in, the last call already waited in vain for this file's lock.
            self._file = self._open(path, 0 if self._memory else _WAIT_SECONDS)
        return self._file

    def _open(self, path: str, wait: float) -> sqlite3.Connection:
        return self._prepared(
            sqlite3.connect(
                path,
                timeout=wait,
                isolation_level="IMMEDIATE",
                check_same_thread=False,
                cached_statements=500,
            )
        )

    def _prepared(self, db: sqlite3.Connection) -> sqlite3.Connection:
        try:
            # No WAL, no temporary files and zeroed free pages, so that removed text is nowhere.
            db.executescript("PRAGMA synchronous=OFF; PRAGMA secure_delete=ON; PRAGMA temp_store=2")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.executescript(f"BEGIN IMMEDIATE;{self._schema};PRAGMA user_version=1;COMMIT")
            db.executescript(self._views)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _remove_file(self) -> None:
        for suffix in ("", "-journal") if self._path else ():
            self._store.disk.remove(f"{self._path}{suffix}")

    def _remove_other_versions(self) -> None:
        """They hold the same text. seqthink 1.0 had a single file, named `index-1`."""
        any_version = rf"({self._name.rpartition('-')[0]}|index)-\d+\.sqlite3"
        for name in self._store.disk.names(self._store.path("cache")):
            if re.match(any_version, name) and not name.startswith(f"{self._name}."):
                self._store.disk.remove(self._store.path("cache", name))

    def _close_file(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None

    def _close_memory(self) -> None:
        if self._memory is not None:
            self._memory.close()
            self._close_file()  # it was opened not to wait for locks
        self._memory = None


def in_turns(db: sqlite3.Connection, items: Iterable[T]) -> Iterator[T]:
    """Yield each item inside a write transaction. Long work commits often, to let others in."""
    deadline = None
    for item in items:
        if deadline and time.monotonic() > deadline:
            db.commit()
            stop_if_cancelled()  # the next call goes on from this commit
            if not is_stand_in(db):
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
