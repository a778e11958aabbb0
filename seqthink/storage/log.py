"""One log file: catching up with it, mending its tail, and appending durably.

Only `catch_up` may run without the log's lock. It then takes a write in progress for a torn tail.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from hashlib import sha256

from seqthink.domain.codec import loads
from seqthink.domain.errors import JournalError, storage_error
from seqthink.domain.events import Record, Recovery
from seqthink.storage.disk import Disk, File, Stat
from seqthink.storage.files import (
    append_all,
    last_line_start,
    pieces,
    split_lines,
    write_atomically,
)
from seqthink.storage.lines import HashChain, Scan, intact_event, seal_of

# After one of these events the file was replaced by a rename, so its folder needs a new fsync.
_END_A_NEW_FILE = ("log_repaired", "text_erased", "imported")


class Log:
    def __init__(self, disk: Disk, path: str, quarantine: str) -> None:
        self.disk = disk
        self.path = path
        self.name = os.path.basename(path).removesuffix(".jsonl")
        self.stat: Stat | None = None  # of the file when it was last read or written
        self.scan = Scan()
        self.damage: JournalError | None = None
        self._quarantine = quarantine
        self._trusted = False  # False while `scan` may disagree with the file
        # Another writer may have died before it synced the file, or the file's folder.
        self._data_synced = self._name_synced = False

    def catch_up(self, take: Callable[[Record], object], restart: Callable[[], None]) -> None:
        """Hand each new event to `take`, after a `restart` if the file is not the one last seen."""
        try:
            file = self.disk.open(self.path)
        except FileNotFoundError:
            self._rewind(restart)
            return
        try:
            stat = file.stat()
            if not self._continues(file, stat):
                self._rewind(restart)
            elif self.damage or (stat == self.stat and stat.size == self.scan.offset):
                return
            self._trusted = self._data_synced = False
            try:
                self._feed(file, stat.size, take, restart)
            except JournalError as damage:
                self.damage = damage.with_traceback(None)
            self.stat, self._trusted = stat, True
        finally:
            file.close()

    def verify_new_lines(self) -> None:
        """`catch_up`, for a caller that needs only the log's end and its `damage`."""
        self.catch_up(lambda event: None, lambda: None)

    def skip_to_end(self) -> None:
        """Start at the last intact line. For call logs, whose earlier events a writer ignores."""
        self._rewind(lambda: None)
        with suppress(FileNotFoundError), closing(self.disk.open(self.path)) as file:
            size = file.stat().size
            start = last_line_start(file, size)
            first, last = (next(split_lines(pieces(file, at, size)), b"") for at in (0, start))
            with suppress(JournalError):  # `verify_new_lines` then reports the same error
                HashChain().check(first[:-1])  # refuses a log in an unknown format
                if event := intact_event(last[:-1]):
                    self.scan = Scan(HashChain(event["seq"], event["hash"]), start + len(last))
            self._trusted = True
        self.verify_new_lines()

    def mend_tail(self) -> Recovery | None:
        """Put torn bytes in quarantine and cut them off, or add a missing newline."""
        scan = self.scan
        if not scan.torn and not scan.lacks_newline:
            return None
        recovery: Recovery | None = None
        if scan.torn:
            recovery = {"file": self.set_aside(scan.torn, "torn"), "bytes": len(scan.torn)}
        self._trusted = self._data_synced = False
        with closing(self.disk.open(self.path, write=True)) as file:
            file.truncate(scan.offset)
            if scan.lacks_newline:
                append_all(file, b"\n")
                scan.offset += 1
            self._sync_existing(file)
            self.stat = file.stat()
        scan.torn, scan.lacks_newline, self._trusted = b"", False, True
        return recovery

    def sync(self) -> None:
        """Sync lines that another writer may have left unsynced, before a reply relies on them."""
        with closing(self.disk.open(self.path, write=True)) as file:
            self._sync_existing(file)

    def replace(self, lines: Iterable[bytes]) -> None:
        self._trusted = False
        write_atomically(self.disk, self.path, lines, scratch=f"{self.path}.tmp")

    def set_aside(self, data: bytes, suffix: str) -> str:
        """Save bytes in quarantine/, named by their hash so that a retry makes no second file."""
        name = f"{self.name}.{sha256(data).hexdigest()[:12]}.{suffix}"
        path = os.path.join(self._quarantine, name)
        write_atomically(self.disk, path, [data], scratch=f"{path}.tmp")
        return name

    def append(self, event: Record) -> Record:
        """Return the event as stored, once it is on the disk."""
        line = self.scan.chain.next_line(event)
        start = self.scan.offset
        self._trusted = False
        file = self.disk.open(self.path, write=True)
        try:
            # With two unsynced lines, a power cut could tear the first and keep the second,
            # which would read as damage.
            self._sync_existing(file)
            try:
                append_all(file, line)
            except (OSError, MemoryError) as error:
                self._roll_back(file, start)
                raise storage_error(error) from error
            try:
                file.sync()
            except OSError as error:
                # Never try again: the kernel may have dropped the pages and would report success.
                self._roll_back(file, start)
                raise JournalError(
                    "STORAGE_ERROR",
                    f"the write could not be synced ({error.strerror}), so its outcome is "
                    "unknown. Retry with the same request_id.",
                ) from error
            self.stat = file.stat()
        finally:
            file.close()
        stored: Record = loads(line)
        self.scan.chain.advance(stored)
        self.scan.offset = start + len(line)
        self._trusted = True
        return stored

    def forget(self) -> None:
        """Read from the start at the next catch-up."""
        self._trusted = False

    def _feed(
        self, file: File, stop: int, take: Callable[[Record], object], restart: Callable[[], None]
    ) -> None:
        for event in self.scan.events(pieces(file, self.scan.offset, stop)):
            try:
                take(event)
            except JournalError:
                restart()  # `take` may have applied half of that event, so rebuild without it
                for earlier in Scan().events(pieces(file, 0, self.scan.offset)):
                    take(earlier)
                raise
            if event.get("type") in _END_A_NEW_FILE:
                self._name_synced = False

    def _sync_existing(self, file: File) -> None:
        if not self._data_synced and self.stat:  # without a stat, there was no file
            try:
                file.sync()
            except OSError:
                self._rewrite(file, file.stat().size)
                raise
        self._data_synced = True
        if not self._name_synced:
            self.disk.sync_folder(os.path.dirname(self.path))
            self._name_synced = True

    def _roll_back(self, file: File, size: int) -> None:
        try:
            file.truncate(size)
            file.sync()
        except OSError:
            self._rewrite(file, size)

    def _rewrite(self, file: File, size: int) -> None:
        """Rewrite the file after a failed fsync, since no later fsync writes the failed pages."""
        with suppress(OSError):
            self.replace(pieces(file, 0, size))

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
        self.scan, self.damage, self.stat = Scan(), None, None
        self._data_synced = self._name_synced = False
        restart()
