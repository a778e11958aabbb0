"""The order of writes across sessions, which must hold when the clock steps back.

The store's latest time is kept as the modification time of an empty file. That costs a write a few
system calls, and needs no lock, file descriptor or disk space. While the clock is behind that
time, each event gets an `ordered_at` just after it, so the logs alone give the order.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from seqthink.clock import as_logged, now
from seqthink.domain.events import Entry
from seqthink.storage.store import Store

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_LAST_YEAR = "2200"  # file systems keep no time much later


class WriteClock:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.path("clock") if store.on_file_system else None
        self._known = 0  # in microseconds; it serves where the file cannot

    def ordered(self, new_entry: Callable[[], Entry]) -> Entry:
        # In this order, so that a write of another process in between is not taken for a step back.
        latest, entry = self._latest(), new_entry()
        if _microseconds(entry.at) > latest:
            return entry
        self._keep(latest + 1)
        just_after = _EPOCH + (latest + 1) * _MICROSECOND
        return entry._replace(ordered_at=as_logged(just_after))

    def written(self, at: str) -> None:
        """Order later writes after this time."""
        if (microseconds := _microseconds(at)) > self._latest():
            self._keep(microseconds)

    def witness(self, at: str) -> None:
        """Order later writes after a log that was written elsewhere, or by an older seqthink."""
        with suppress(ValueError, TypeError):  # such a log's time may be any text
            if now() < at < _LAST_YEAR:
                self.written(at)

    def _latest(self) -> int:
        try:
            return max(self._known, os.stat(self._path).st_mtime_ns // 1000 if self._path else 0)
        except OSError:
            return self._known

    def _keep(self, microseconds: int) -> None:
        self._known = microseconds
        if self._path:
            times = (microseconds * 1000, microseconds * 1000)
            with suppress(OSError):
                try:
                    os.utime(self._path, ns=times)
                except FileNotFoundError:
                    self._store.disk.open(self._path, write=True).close()
                    os.utime(self._path, ns=times)


def _microseconds(at: str) -> int:
    return (datetime.fromisoformat(at) - _EPOCH) // _MICROSECOND
