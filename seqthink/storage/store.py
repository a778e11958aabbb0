"""A store's folder: where each thing lives, and the locks that guard it.

sessions/<id>.jsonl   one log for each session
calls/<month>.jsonl   the call log: calls that had no session, and deletions
traces/<id>.json      what git's reflogs said about a session's work, before git forgot it
aside/                shared files that wait for a work tree to come back to their work
salt                  makes the ids that derive from a retry key differ between stores
clock                 empty; its modification time is that of the store's latest event
token                 the HTTP server's, if it generated one
quarantine/           torn tails and the originals of repaired logs
exports/              the only folder that tools read from and write to
locks/                empty files, never removed: a waiter may have one open
cache/                derived from the logs, and safe to delete
"""

import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from seqthink.domain import limits
from seqthink.domain.errors import (
    JournalError,
    as_storage_errors,
    storage_error,
)
from seqthink.domain.references import is_session_id
from seqthink.storage.disk import Disk, MemoryDisk, OsDisk, Release, Stat
from seqthink.storage.files import (
    last_line_start,
    pieces,
    read_file,
    write_atomically,
)

if TYPE_CHECKING:
    from seqthink.storage.log import Log

SESSIONS, CALLS, TRACES = "sessions", "calls", "traces"
SET_ASIDE = "aside"
_FOLDERS = (SESSIONS, CALLS, TRACES, "quarantine", "exports", "locks", "cache")
# Slower polling starves some writers for seconds.
_POLL_SECONDS = 0.001


class Store:
    def __init__(self, root: str, disk: Disk | None = None) -> None:
        self.root = os.path.abspath(os.path.expanduser(root))
        self.disk = disk or OsDisk()
        self.on_file_system = isinstance(self.disk, OsDisk)
        self._created = False
        self._salt: tuple[Stat | None, bytes] = (None, b"")
        self._pollers: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    @classmethod
    def in_memory(cls) -> "Store":
        return cls(os.sep + "memory", MemoryDisk())

    def path(self, *parts: str) -> str:
        return os.sep.join((self.root, *parts))

    def create(self) -> None:
        """Make the folders. Only a write does: reading a store that is not there leaves none."""
        if self._created:
            return
        self._make_durably(self.root)
        for folder in _FOLDERS:
            self.disk.make_folder(self.path(folder))
        self.disk.sync_folder(self.root)
        self._created = True

    def log(self, folder: str, name: str) -> "Log":
        from seqthink.storage.log import Log  # most hooks read no log

        return Log(self.disk, self.log_path(folder, name), self.path("quarantine"))

    def log_path(self, folder: str, name: str) -> str:
        return self.path(folder, f"{name}.jsonl")

    def traces_path(self, session_id: str) -> str:
        return self.path(TRACES, f"{session_id}.json")

    def log_names(self, folder: str) -> list[str]:
        names = (n[:-6] for n in self.disk.names(self.path(folder)) if n.endswith(".jsonl"))
        return sorted(filter(is_session_id, names))

    def log_stats(self, folder: str) -> dict[str, Stat]:
        stat, prefix = self.disk.stat, self.path(folder, "")  # every hook runs this for every log
        names = self.log_names(folder)
        return {name: found for name in names if (found := stat(f"{prefix}{name}.jsonl"))}

    def has_log(self, session_id: str) -> bool:
        return is_session_id(session_id) and bool(
            self.disk.stat(self.log_path(SESSIONS, session_id))
        )

    def remove_session(self, session_id: str) -> None:
        """The caller holds the lock. The log goes last, so a crash leaves its tombstone."""
        quarantine = self.path("quarantine")
        for name in self.disk.names(quarantine):
            if name.startswith(f"{session_id}."):
                self.disk.remove(os.path.join(quarantine, name))
        self.disk.sync_folder(quarantine)
        self.disk.remove(self.traces_path(session_id))
        for name in self.disk.names(self.path(SET_ASIDE)):
            if name.partition("-")[2].startswith(f"{session_id}."):
                self.disk.remove(self.path(SET_ASIDE, name))
        self.disk.remove(self.log_path(SESSIONS, session_id))
        self.disk.sync_folder(self.path(SESSIONS))

    def read_log(self, folder: str, name: str) -> Generator[bytes, None, None]:
        """A log's bytes as of one moment, without its lock.

        The file stays open until this ends, so a caller that may stop early must close it.
        """
        with as_storage_errors(), closing(self.disk.open(self.log_path(folder, name))) as file:
            size = file.stat().size
            # The end is read first, because a writer may cut a torn tail and write in its place.
            settled = last_line_start(file, size)
            tail = list(pieces(file, settled, size))
            yield from pieces(file, 0, settled)
            yield from tail

    @contextmanager
    def lock(
        self, folder: str, name: str, wait: float = limits.LOCK_WAIT_SECONDS
    ) -> Iterator[None]:
        """Hold a lock. Inside it, an `OSError` or `MemoryError` becomes a `STORAGE_ERROR`."""
        try:
            release = self._acquire(self.path("locks", f"{folder}.{name}.lock"), wait)
            try:
                yield
            finally:
                release()
        except (OSError, MemoryError) as error:
            self._created = False
            raise storage_error(error) from error

    def salt(self) -> bytes:
        """The one that is on the disk now. The store may have been removed or made anew."""
        with as_storage_errors():
            stat = self.disk.stat(self.path("salt"))
        read_at, salt = self._salt
        if stat is None or stat != read_at:
            salt = self.kept_file("salt", salt or os.urandom(16).hex().encode())
            self._salt = stat, salt
        return salt

    def kept_file(self, name: str, first_content: bytes) -> bytes:
        """The content of a file that the first process to ask for it makes."""
        path = self.path(name)
        with self.lock("store", name):
            if not self.disk.stat(path):
                write_atomically(self.disk, path, [first_content], scratch=f"{path}.tmp")
            self.disk.sync_folder(self.root)
            return read_file(self.disk, path)

    def _make_durably(self, folder: str) -> None:
        """Make each missing folder and sync its parent, from the outermost inwards."""
        parent = os.path.dirname(folder)
        if parent != folder and not self.disk.stat(folder):
            self._make_durably(parent)
            self.disk.make_folder(folder)
        with suppress(PermissionError):  # we did not make this parent, so it is synced
            self.disk.sync_folder(parent)

    def _acquire(self, path: str, wait: float) -> Release:
        release = self._try_lock(path) or self._poll(path, wait)
        if release is None:
            raise JournalError(
                "STORAGE_BUSY",
                f"another process has held the log for {wait:g} s. Retry with the same request_id.",
            )
        return release

    def _poll(self, path: str, wait: float) -> Release | None:
        """Only one thread polls for a lock. Many would slow the work on every other session."""
        deadline = time.monotonic() + wait
        poller = self._pollers.setdefault(path, threading.Lock())
        if not poller.acquire(timeout=wait):
            return None
        try:
            while not (release := self._try_lock(path)) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            return release
        finally:
            poller.release()

    def _try_lock(self, path: str) -> Release | None:
        self.create()
        try:
            return self.disk.try_lock(path)
        except FileNotFoundError:  # the folders were removed under this process
            self._created = False
            self.create()
            return self.disk.try_lock(path)
