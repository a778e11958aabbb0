"""One log file: catching up with it, mending its tail, and appending durably.

The caller holds the log's lock for everything but an early, unverified `catch_up`.
"""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from hashlib import sha256

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event, Recovery
from seqthink.storage.disk import Disk, File, Stat
from seqthink.storage.files import append_all, pieces, storage_error, write_atomically
from seqthink.storage.lines import Chain, intact_event, seal_of
from seqthink.storage.scan import Scan

_LAST_LINE_BYTES = 64 * 1024


class Log:
    def __init__(self, disk: Disk, path: str, quarantine: str) -> None:
        self.disk = disk
        self.path = path
        self.name = os.path.basename(path).removesuffix(".jsonl")
        self.stat: Stat | None = None  # of the file when it was last read or written
        self.scan = Scan()
        self.damage: JournalError | None = None
        self._quarantine = quarantine
        self._synced = 0  # how many bytes this object knows to be on the disk
        self._trusted = False

    def catch_up(self, take: Callable[[Event], object], restart: Callable[[], None]) -> None:
        """Hand each new event to `take`, after a `restart` if the file is not the one last seen."""
        try:
            file = self.disk.open(self.path)
        except FileNotFoundError:
            self._rewind(restart)
            return
        with closing(file):
            stat = file.stat()
            if not self._continues(file, stat):
                self._rewind(restart)
            elif self.damage or stat.size == self.scan.offset:
                self.scan.torn = b""
                return
            self._trusted = False
            try:
                for event in self.scan.events(pieces(file, self.scan.offset, stat.size)):
                    take(event)
            except JournalError as damage:
                self.damage = damage
            self.stat, self._trusted = stat, True

    def skip_to_end(self) -> None:
        """Catch up from the last intact line, for a log whose events build no state."""
        self._rewind(lambda: None)
        with suppress(FileNotFoundError), closing(self.disk.open(self.path)) as file:
            size = file.stat().size
            start = max(0, size - _LAST_LINE_BYTES)
            window = file.read(start, size - start)
            end = window.rfind(b"\n")
            if last := intact_event(window[window.rfind(b"\n", 0, max(end, 0)) + 1 : max(end, 0)]):
                self.scan = Scan(Chain(last["seq"], last["hash"]), start + end + 1)
            self._trusted = True
        self.catch_up(lambda event: None, lambda: None)

    def mend_tail(self) -> Recovery | None:
        """Put torn bytes in quarantine and cut them off, or add a missing newline."""
        scan = self.scan
        if not scan.torn and not scan.lacks_newline:
            return None
        recovery: Recovery | None = None
        if scan.torn:
            recovery = {"file": self.set_aside(scan.torn, "torn"), "bytes": len(scan.torn)}
        self._trusted = False
        with closing(self.disk.open(self.path, write=True)) as file:
            file.truncate(scan.offset)
            if scan.lacks_newline:
                append_all(file, b"\n")
                scan.offset += 1
            file.sync()
            self.stat = file.stat()
        scan.torn, scan.lacks_newline, self._trusted = b"", False, True
        return recovery

    def set_aside(self, data: bytes, suffix: str) -> str:
        """Keep bytes under quarantine/. Named by content, so a second try changes nothing."""
        name = f"{self.name}.{sha256(data).hexdigest()[:12]}.{suffix}"
        path = os.path.join(self._quarantine, name)
        write_atomically(self.disk, path, [data], scratch=f"{path}.tmp")
        return name

    def append(self, event: Event) -> Event:
        """Return the event as stored, once it is on the disk."""
        line, stored = self.scan.chain.seal(event)
        start = self.scan.offset
        self._trusted = False
        with closing(self.disk.open(self.path, write=True)) as file:
            if self._synced != start:
                # Another writer may have died before its fsync. With two unsynced lines, a power
                # cut could tear the first and keep the second, which would read as damage.
                file.sync()
            if not self._synced:
                self.disk.sync_folder(os.path.dirname(self.path))
            try:
                append_all(file, line)
            except OSError as error:
                _roll_back(file, start)
                raise storage_error(error) from error
            try:
                file.sync()
            except OSError as error:
                # Never try again: the kernel may have dropped the pages and would report success.
                _roll_back(file, start)
                raise JournalError(
                    "STORAGE_ERROR",
                    f"the write could not be synced ({error.strerror}), so its outcome is "
                    "unknown. Retry with the same request_id.",
                ) from error
            self.stat = file.stat()
        self.scan.chain.advance(stored)
        self.scan.offset = self._synced = start + len(line)
        self._trusted = True
        return stored

    def forget(self) -> None:
        """Read from the start at the next catch-up."""
        self._trusted = False

    def _continues(self, file: File, stat: Stat) -> bool:
        if not self._trusted:
            return False
        if self.damage or self.scan.lacks_newline:
            return stat == self.stat and self._ends_with_head(file)
        edited_in_place = self.stat and stat.size == self.stat.size and stat != self.stat
        return not edited_in_place and self._ends_with_head(file)

    def _ends_with_head(self, file: File) -> bool:
        # Inode and size do not identify a file: both come back after a delete and a create.
        if self.scan.offset == 0:
            return True
        ending = seal_of(self.scan.chain.head) + (b"" if self.scan.lacks_newline else b"\n")
        return file.read(self.scan.offset - len(ending), len(ending)) == ending

    def _rewind(self, restart: Callable[[], None]) -> None:
        self.scan, self.damage, self.stat, self._synced = Scan(), None, None, 0
        restart()


def _roll_back(file: File, size: int) -> None:
    # If this fails too, the next writer finds a torn tail.
    with suppress(OSError):
        file.truncate(size)
