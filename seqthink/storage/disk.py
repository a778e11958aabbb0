"""The few file operations that durability rests on.

The log is written against `Disk`, so the same code runs on the real file system, in memory for
`--ephemeral`, and on a disk that fails on purpose in the tests.
"""

import errno
import itertools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple, Protocol

Release = Callable[[], None]

_ticks = itertools.count(1)


class Stat(NamedTuple):
    size: int
    modified: int


class File(Protocol):
    def read(self, offset: int, size: int) -> bytes: ...

    def append(self, data: bytes) -> int:
        """Write some of `data` at the end, unbuffered. Returns how much."""

    def truncate(self, size: int) -> None: ...

    def sync(self) -> None: ...

    def stat(self) -> Stat: ...

    def close(self) -> None: ...


class Disk(Protocol):
    """Each operation raises `OSError` as the operating system would."""

    def open(self, path: str, *, write: bool = False) -> File:
        """Opening for writing creates the file."""

    def stat(self, path: str) -> Stat | None: ...

    def names(self, folder: str) -> list[str]:
        """Empty for a folder that does not exist."""

    def make_folder(self, path: str) -> None:
        """Make a folder and those above it, unless they exist."""

    def sync_folder(self, path: str) -> None: ...

    def rename(self, source: str, target: str) -> None: ...

    def remove(self, path: str) -> None:
        """Remove a file, if it exists."""

    def try_lock(self, path: str) -> Release | None:
        """Lock exclusively, against other processes and other threads. None if it is held."""


_FLAGS = getattr(os, "O_BINARY", 0)
_NOT_SUPPORTED = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # Plain fsync leaves the data in the drive's cache there.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _NOT_SUPPORTED:
                raise
        else:
            return
    os.fsync(descriptor)


class _OsFile:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def read(self, offset: int, size: int) -> bytes:
        if sys.platform != "win32":
            return os.pread(self._descriptor, size, offset)
        os.lseek(self._descriptor, offset, os.SEEK_SET)
        return os.read(self._descriptor, size)

    def append(self, data: bytes) -> int:
        return os.write(self._descriptor, data)

    def truncate(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)

    def sync(self) -> None:
        _sync(self._descriptor)

    def stat(self) -> Stat:
        found = os.fstat(self._descriptor)
        return Stat(found.st_size, found.st_mtime_ns)

    def close(self) -> None:
        os.close(self._descriptor)


class OsDisk:
    def open(self, path: str, *, write: bool = False) -> File:
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT if write else os.O_RDONLY
        return _OsFile(os.open(path, flags | _FLAGS, 0o600))

    def stat(self, path: str) -> Stat | None:
        try:
            found = os.stat(path)
        except FileNotFoundError:
            return None
        return Stat(found.st_size, found.st_mtime_ns)

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(folder)
        except FileNotFoundError:
            return []

    def make_folder(self, path: str) -> None:
        parent = os.path.dirname(path)
        if parent and parent != path and not os.path.exists(parent):
            self.make_folder(parent)  # `makedirs` gives its mode to the last folder only
        os.makedirs(path, 0o700, exist_ok=True)

    def sync_folder(self, path: str) -> None:
        if sys.platform == "win32":
            return  # Windows cannot open a folder; NTFS journals its entries
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        except OSError as error:
            if error.errno not in _NOT_SUPPORTED:  # some network and shared-folder file systems
                raise
        finally:
            os.close(descriptor)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(path)

    def try_lock(self, path: str) -> Release | None:
        import portalocker  # slow to import, and only writers lock

        with ExitStack() as stack:
            # Each holder opens its own descriptor, so that the lock also works between threads.
            holder = os.open(path, os.O_RDWR | os.O_CREAT | _FLAGS, 0o600)
            stack.callback(os.close, holder)
            try:
                portalocker.lock(holder, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                return None
            except portalocker.LockException as error:
                raise OSError(errno.ENOLCK, "the file system does not support locks") from error
            stack.callback(portalocker.unlock, holder)
            return stack.pop_all().close


class _MemoryFile:
    def __init__(self) -> None:
        self._data = bytearray()
        self._modified = next(_ticks)

    def read(self, offset: int, size: int) -> bytes:
        return bytes(self._data[offset : offset + size])

    def append(self, data: bytes) -> int:
        self._data += data
        self._modified = next(_ticks)
        return len(data)

    def truncate(self, size: int) -> None:
        del self._data[size:]
        self._modified = next(_ticks)

    def sync(self) -> None:
        """Memory needs no syncing."""

    def stat(self) -> Stat:
        return Stat(len(self._data), self._modified)

    def close(self) -> None:
        """There is no descriptor to release."""


class MemoryDisk:
    def __init__(self) -> None:
        self._files: dict[str, _MemoryFile] = {}
        self._locks: dict[str, threading.Lock] = {}

    def open(self, path: str, *, write: bool = False) -> File:
        if path not in self._files:
            if not write:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
            self._files[path] = _MemoryFile()
        return self._files[path]

    def stat(self, path: str) -> Stat | None:
        file = self._files.get(path)
        return file.stat() if file else None

    def names(self, folder: str) -> list[str]:
        paths = map(os.path.split, list(self._files))
        return [name for parent, name in paths if parent == folder]

    def make_folder(self, path: str) -> None:
        """Folders need no creating, because files are kept by their full path."""

    def sync_folder(self, path: str) -> None:
        """Memory needs no syncing."""

    def rename(self, source: str, target: str) -> None:
        self.open(source)
        self._files[target] = self._files.pop(source)

    def remove(self, path: str) -> None:
        self._files.pop(path, None)

    def try_lock(self, path: str) -> Release | None:
        lock = self._locks.setdefault(path, threading.Lock())
        return lock.release if lock.acquire(blocking=False) else None
