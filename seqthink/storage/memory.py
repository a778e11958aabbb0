"""A disk in memory, for `--ephemeral`."""

import errno
import itertools
import os
import threading

from seqthink.storage.disk import File, Release, Stat

_ticks = itertools.count(1)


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

    def exists(self, path: str) -> bool:
        return path in self._files or bool(self.names(path))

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
