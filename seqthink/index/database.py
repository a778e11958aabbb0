"""A disposable SQLite file that several processes share.

It is in WAL mode, so readers wait for nobody and a power cut leaves it whole. A damaged file starts
over empty. A sound one may be unusable for a while, because the disk is full or read-only, or a
stopped process holds its write lock. A copy in memory then answers, and the next call tries again.
"""

import json
import os
import re
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import TypeVar

from seqthink.cancellation import stop_if_cancelled
from seqthink.domain.errors import JournalError, as_storage_errors
from seqthink.storage.store import Store

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

LISTED = "(SELECT value FROM json_each(?))"  # its parameter comes from `listed`

_BATCH_SECONDS, _PAUSE_SECONDS = 0.4, 0.02
# A process that holds the write lock this long without committing is taken to be stopped.
_WAIT_SECONDS = 2.0
_TRIES = 3
_CACHE_KIB = 16 << 10  # with SQLite's 2 MiB, indexing a fresh clone keeps rereading its pages
# SQLite's words for faults of the machine. Python 3.10 does not give the error's code.
_TRANSIENT_ERRORS = (
    "locked|locking protocol|unable to open|disk is full|disk I/O|readonly|permission"
)
# Windows removes no file that is open, so there an idle process must not hold one.
_STAYS_OPEN = sys.platform != "win32"


class Database:
    def __init__(self, store: Store, name: str, schema: str, *, synced: bool = True) -> None:
        """`name` ends in the schema's number. Without `synced`, a power cut may garble the file."""
        self._store, self._name, self._schema, self._synced = store, name, schema, synced
        self._path = store.path("cache", f"{name}.sqlite3") if store.on_file_system else None
        self._file: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._memory: sqlite3.Connection | None = None
        self._mutex = threading.Lock()

    def run(self, work: Work[T], *, use_file: bool = True) -> T:
        """Do the work and commit it. After a fault it is done again, so it must allow that."""
        with self._mutex, as_storage_errors():
            if self._path and use_file:
                with suppress(sqlite3.Error, OSError):
                    return self._run_on_file(self._path, work)
            try:
                return self._run_in_memory(work)
            except sqlite3.Error as error:
                raise JournalError(
                    "STORAGE_ERROR", f"the index cannot be built ({error}). Run `seqthink doctor`."
                ) from error

    def run_if_free(self, work: Work[object]) -> None:
        """For work that the next `run` would make up for. It never fails."""
        if self._path and self._mutex.acquire(timeout=_PAUSE_SECONDS):
            try:
                with suppress(sqlite3.Error, OSError, MemoryError, JournalError):
                    self._run_on_file(self._path, work)
            finally:
                self._mutex.release()

    def purge(self, removal: Work[object]) -> None:
        """Remove text. If that fails the whole file goes, and if that fails too, `OSError`."""
        if self._path is None:
            self.run(removal)
            return
        if self._mutex.acquire(blocking=False):  # Windows removes no file that is open
            try:
                self._close()
            finally:
                self._mutex.release()
        self._remove_other_versions()
        with suppress(sqlite3.Error, OSError):
            if _inode(self._path):
                # A connection of its own gets in between the batches of another thread's long work.
                with closing(self._open(self._path, _WAIT_SECONDS)) as db:
                    with db:
                        begin_writing(db)
                        removal(db)
                    # A deleted row stays in the WAL, and wherever it stood before SQLite moved it.
                    db.execute("VACUUM")
                    if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return
        self._remove_file()

    def discard(self) -> None:
        """Start over empty. Raises `OSError` if the file cannot be removed."""
        self.close()
        self._remove_file()

    def close(self) -> None:
        with self._mutex:
            self._close()

    def empty_copy(self) -> sqlite3.Connection:
        return self._open(":memory:", 0)

    def _run_on_file(self, path: str, work: Work[T]) -> T:
        for tries_left in reversed(range(_TRIES)):
            try:
                with self._connect(path) as db:
                    result = work(db)
                break
            except sqlite3.Error as error:
                self._close_file()
                is_replaced = self._inode != _inode(path)  # by another process
                if not tries_left or (not is_replaced and re.search(_TRANSIENT_ERRORS, str(error))):
                    raise
                if not is_replaced:
                    self._remove_file()
            finally:
                if not _STAYS_OPEN:
                    self._close_file()
        if self._memory:
            self._close()
        return result

    def _run_in_memory(self, work: Work[T]) -> T:
        with suppress(sqlite3.Error, OSError):
            self._memory = self._memory or self._copy_of_file()
            with self._memory:
                return work(self._memory)
        self._close()  # the copy may be of a damaged file
        self._memory = self.empty_copy()
        with self._memory:
            return work(self._memory)

    def _copy_of_file(self) -> sqlite3.Connection:
        if not (self._path and _inode(self._path)):
            return self.empty_copy()
        from pathlib import Path

        # Without a WAL nobody is using the file, and in a read-only folder SQLite cannot make one.
        mode = "mode=ro" if _inode(f"{self._path}-wal") else "immutable=1"
        with closing(
            sqlite3.connect(f"{Path(self._path).as_uri()}?{mode}", timeout=0, uri=True)
        ) as source:
            # Take the read lock first, because `backup` would wait for it without end.
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            copy = self.empty_copy()
            source.backup(copy)
        return copy

    def _connect(self, path: str) -> sqlite3.Connection:
        if self._inode != _inode(path):
            self._close_file()
        if self._file is None:
            if _inode(path) is None:
                with suppress(FileExistsError):
                    os.mkdir(os.path.dirname(path), 0o700)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._inode = _inode(path)
            # If there is a copy in memory, the last call already waited in vain for this file.
            self._file = self._open(path, 0 if self._memory else _WAIT_SECONDS)
        return self._file

    def _open(self, path: str, wait: float) -> sqlite3.Connection:
        db = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
        try:
            # No temporary files and zeroed free pages, so that removed text is nowhere.
            db.executescript("PRAGMA secure_delete=ON; PRAGMA temp_store=MEMORY")
            db.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.execute("PRAGMA synchronous=OFF")  # an empty file has nothing to lose
                _switch_to_wal(db, wait)
                db.executescript(f"BEGIN IMMEDIATE; {self._schema}; PRAGMA user_version=1; COMMIT")
            db.execute(f"PRAGMA synchronous={'NORMAL' if self._synced else 'OFF'}")
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _remove_file(self) -> None:
        for suffix in ("", "-shm", "-wal") if self._path else ():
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

    def _close(self) -> None:
        self._close_file()
        if self._memory is not None:
            self._memory.close()
        self._memory = None


def listed(values: Iterable[object]) -> str:
    return json.dumps([*values])


def begin_writing(db: sqlite3.Connection) -> None:
    """Wait for the write lock for as long as the processes that hold it keep committing."""
    while True:
        commits = db.execute("PRAGMA data_version").fetchone()
        try:
            db.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError:
            if db.execute("PRAGMA data_version").fetchone() == commits:
                raise


def batched_transactions(db: sqlite3.Connection, items: Iterable[T]) -> Iterator[T]:
    """Yield each item inside a write transaction. Long work commits often, to let others in."""
    deadline = 0.0
    for item in items:
        if db.in_transaction and time.monotonic() > deadline:
            db.commit()
            stop_if_cancelled()  # the next call goes on from this commit
            time.sleep(_PAUSE_SECONDS)
        if not db.in_transaction:
            begin_writing(db)
            deadline = time.monotonic() + _BATCH_SECONDS
        yield item
    db.commit()


def _switch_to_wal(db: sqlite3.Connection, wait: float) -> None:
    """SQLite does not wait for this one lock, which processes that start together all want."""
    deadline = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_SECONDS)


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None
