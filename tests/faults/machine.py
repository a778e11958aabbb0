"""A simulated machine: a page cache over a disk, and processes that reach it through `Disk`.

A killed process leaves the cache as it is. A power cut loses it, except for whatever the disk
happened to write: see `CUTS`. A failed fsync marks its pages clean without writing them, as Linux
does, so they can still be read but no later fsync saves them. A process can also run short of
memory, descriptors or space, or fail to read: see `SHORTAGES`.
"""

import errno
import itertools
import os
import random
from dataclasses import dataclass, field, replace

from seqthink.storage.disk import Stat

SECTOR = 512
SHORT_WRITE = 900  # so that a long line takes several steps

# What a power cut does with what was not synced.
CUTS = (
    "drop",  # loses the data and the names
    "names",  # loses the data, but keeps creations, renames and removals
    "tear",  # keeps the first half of the data
    "zero",  # keeps each file's new length, filled with zeros
    "scatter",  # keeps a random part of the sectors and of the changes to names
)
# What a process can run short of: the error, and the operations that then fail.
SHORTAGES = {
    "memory": (None, {"open", "read", "append", "names"}),
    "descriptors": (errno.EMFILE, {"open", "names", "lock", "sync_folder"}),
    "reads": (errno.EIO, {"open", "read", "names"}),
    "space": (errno.ENOSPC, {"append"}),
}
_ticks = itertools.count(1)


class Killed(BaseException):
    pass


@dataclass
class Inode:
    cached: bytes = b""
    stored: bytes = b""
    dirty: frozenset = frozenset()  # sectors
    cut_to: int | None = None  # the lowest unsynced truncation
    modified: int = field(default_factory=lambda: next(_ticks))

    def written(self, sectors, size, *, truncated=True):
        """What the disk holds once these sectors and this length have reached it."""
        data = bytearray(
            self.stored[: self.cut_to if truncated else None][:size].ljust(size, b"\0")
        )
        for sector in sectors:
            piece = self.cached[sector * SECTOR : min((sector + 1) * SECTOR, size)]
            data[sector * SECTOR : sector * SECTOR + len(piece)] = piece
        return bytes(data)

    def after(self, cut, rng):
        size = len(self.cached)
        if cut == "tear":
            safe = len(self.stored[: self.cut_to])
            return self.written(self.dirty, (safe + size) // 2)
        if cut == "zero":
            return self.written((), size)
        if cut == "scatter":
            sectors = [sector for sector in sorted(self.dirty) if rng.random() < 0.6]
            if rng.random() < 0.5:
                return self.written(sectors, max(size, len(self.stored)), truncated=False)
            return self.written(sectors, size)
        return self.stored


FOLDER = -1


class Machine:
    def __init__(self, skipped_sync=lambda operation, path: False):
        """`skipped_sync` takes fsyncs out, to show that the tests would notice."""
        self.skipped_sync = skipped_sync
        self.inodes = []
        self.names = {os.path.abspath(os.sep): FOLDER}  # path: inode number
        self.stored_names = dict(self.names)
        self.unsynced = []  # of {path: inode number or None}, each applied whole or not at all
        self.locks = {}

    def copy(self):
        other = Machine(self.skipped_sync)
        other.inodes = [replace(inode) for inode in self.inodes]
        other.names, other.stored_names = dict(self.names), dict(self.stored_names)
        other.unsynced = list(self.unsynced)
        return other

    def after_power_cut(self, cut, seed=0):
        rng = random.Random(seed)
        names = dict(self.stored_names)
        for change in self.unsynced:
            if cut != "drop" and (cut != "scatter" or rng.random() < 0.5):
                _apply(change, names)
        other = Machine(self.skipped_sync)
        for path in sorted(names):  # a folder comes before what it holds
            if os.path.dirname(path) in other.names:
                other.names[path] = names[path]
        contents = [inode.after(cut, rng) for inode in self.inodes]
        other.inodes = [Inode(content, content) for content in contents]
        other.stored_names = dict(other.names)
        return other

    def files(self):
        return {path: self.inodes[n].cached for path, n in self.names.items() if n != FOLDER}

    def shape(self):
        """Equal for two machines that differ only in times and hashes, or in their caches."""

        def of(names):
            return frozenset(
                (_without_digest(path), number != FOLDER and _shape(self.inodes[number]))
                for path, number in names.items()
                if f"{os.sep}cache" not in path
            )

        return of(self.names), of(self.stored_names)

    def change_names(self, change):
        _apply(change, self.names)
        self.unsynced.append(change)


def _without_digest(path):
    name = path.split(".")
    return (name[0], *name[2:]) if "quarantine" in path else path


def _shape(inode):
    holes = tuple(not inode.stored[at] for at in range(SECTOR - 1, len(inode.stored), SECTOR))
    zeros = inode.cached.count(0)
    return len(inode.cached), zeros, len(inode.stored), holes, inode.dirty, inode.cut_to


def _apply(change, names):
    for path, number in change.items():
        if number is None:
            names.pop(path, None)
        else:
            names[path] = number


def _missing():
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


class Process:
    """One process's `Disk`. Each operation that changes or syncs something is a step."""

    def __init__(self, machine):
        self.machine = machine
        self.steps = []
        self.dead = False
        self.open_files = 0
        self.denied = 0  # operations that met a shortage
        self._faults = {}
        self._shortage = (None, (), iter(()))

    def run_short(self, shortage, after=0, *, lasting=True):
        """Let `after` operations that need it pass. Then deny one, or all until `recover`."""
        denials = itertools.repeat(True) if lasting else [True]
        self._shortage = (*SHORTAGES[shortage], itertools.chain([False] * after, denials))

    def recover(self):
        self._shortage = (None, (), iter(()))

    def need(self, operation):
        code, operations, denials = self._shortage
        if operation in operations and next(denials, False):
            self.denied += 1
            raise OSError(code, os.strerror(code)) if code else MemoryError

    def plan(self, step, fault):
        """`kill` the process, or `fail` the operation, this many steps from now."""
        self._faults[len(self.steps) + step] = fault

    def is_struck(self):
        """Whether every planned fault has come. Those that have not are called off."""
        struck = all(step < len(self.steps) for step in self._faults)
        self._faults.clear()
        return struck

    def step(self, operation, path):
        if self.dead:
            raise Killed
        fault = self._faults.get(len(self.steps))
        self.steps.append((operation, path))
        if fault == "kill":
            self.dead = True
            self.machine.locks = {p: who for p, who in self.machine.locks.items() if who != self}
            raise Killed
        if fault == "fail":
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    def open(self, path, *, write=False):
        self.need("open")
        machine = self.machine
        if path not in machine.names:
            if not write or os.path.dirname(path) not in machine.names:
                raise _missing()
            self.step("create", path)
            machine.inodes.append(Inode())
            machine.change_names({path: len(machine.inodes) - 1})
        self.open_files += 1
        return _File(self, path, machine.inodes[machine.names[path]])

    def stat(self, path):
        number = self.machine.names.get(path)
        if number is None:
            return None
        if number == FOLDER:
            return Stat(0, 0)
        return _File(self, path, self.machine.inodes[number]).stat()

    def exists(self, path):
        return path in self.machine.names

    def names(self, folder):
        self.need("names")
        paths = map(os.path.split, self.machine.names)
        return [name for parent, name in paths if parent == folder and name]

    def make_folder(self, path):
        if path not in self.machine.names:
            self.make_folder(os.path.dirname(path))
            self.step("make_folder", path)
            self.machine.change_names({path: FOLDER})

    def sync_folder(self, path):
        self.need("sync_folder")
        machine = self.machine
        if path not in machine.names:
            raise _missing()
        due = [c for c in machine.unsynced if os.path.dirname(next(iter(c))) == path]
        if due and not machine.skipped_sync("sync_folder", path):
            self.step("sync_folder", path)
            for change in due:
                _apply(change, machine.stored_names)
                machine.unsynced.remove(change)

    def rename(self, source, target):
        self.step("rename", target)
        self.machine.change_names({source: None, target: self.machine.names[source]})

    def remove(self, path):
        if path in self.machine.names:
            self.step("remove", path)
            self.machine.change_names({path: None})

    def try_lock(self, path):
        self.need("lock")
        machine = self.machine
        if os.path.dirname(path) not in machine.names:
            raise _missing()
        if path in machine.locks:
            return None
        machine.locks[path] = self
        return lambda: self.dead or machine.locks.pop(path)


class _File:
    def __init__(self, process, path, inode):
        self._process, self._path, self._inode = process, path, inode

    def read(self, offset, size):
        self._process.need("read")
        return self._inode.cached[offset : offset + size]

    def append(self, data):
        self._process.need("append")
        self._process.step("append", self._path)
        inode, start = self._inode, len(self._inode.cached)
        inode.cached += data[:SHORT_WRITE]
        inode.dirty |= {*range(start // SECTOR, (len(inode.cached) - 1) // SECTOR + 1)}
        inode.modified = next(_ticks)
        return len(inode.cached) - start

    def truncate(self, size):
        inode = self._inode
        if size < len(inode.cached):
            self._process.step("truncate", self._path)
            inode.cached, inode.modified = inode.cached[:size], next(_ticks)
            inode.cut_to = size if inode.cut_to is None else min(size, inode.cut_to)

    def sync(self):
        inode = self._inode
        if self._process.machine.skipped_sync("sync", self._path):
            return
        try:
            self._process.step("sync", self._path)
        except OSError:
            inode.dirty = frozenset()
            raise
        inode.stored = inode.written(inode.dirty, len(inode.cached))
        inode.dirty, inode.cut_to = frozenset(), None

    def stat(self):
        return Stat(len(self._inode.cached), self._inode.modified)

    def close(self):
        self._process.open_files -= 1
