"""Keeping what was read from a file or a folder for as long as that has not changed."""

import os
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_SETTLED_NS = 2 * 10**9


def is_settled(modified_ns: int) -> bool:
    """A file system's clock is coarse, so a second change within one tick leaves the same time."""
    return abs(time.time_ns() - modified_ns) > _SETTLED_NS


class UntilChanged(Generic[T]):
    def __init__(self) -> None:
        self._kept: tuple[tuple[int, ...], T] | None = None

    def get(self, found: os.stat_result, read: Callable[[], T]) -> T:
        """`found` is the file's status, taken just before. What `read` raises is passed on."""
        state, kept = (found.st_ino, found.st_mtime_ns, found.st_ctime_ns), self._kept
        if kept and kept[0] == state:
            return kept[1]
        may_keep = is_settled(found.st_mtime_ns)
        value = read()
        self._kept = (state, value) if may_keep else None
        return value
