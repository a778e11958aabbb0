"""Limits on a server process, whatever its transport: its heap and its stderr."""

import logging
import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8
_STDERR_BYTES = 4000  # less than the smallest pipe buffer


def share_one_heap() -> None:
    """Keeps the process's size near the cache's budget. Call it before any thread starts.

    glibc gives each thread a heap of its own, and keeps there what the cache has dropped. So
    each thread that loads sessions could grow by the whole budget.
    """
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(ImportError, OSError, AttributeError):  # no ctypes, or another C library
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def bound_stderr() -> None:
    """Some clients never read stderr, and a full pipe would stop the server."""
    logging.basicConfig(handlers=[_BoundedStderr()], format="%(message)s", force=True)
    logging.captureWarnings(True)


class _BoundedStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._left = _STDERR_BYTES

    def emit(self, record: logging.LogRecord) -> None:
        text = f"seqthink: {self.format(record)}\n".encode(errors="backslashreplace")
        text = text[: self._left]
        self._left -= len(text)
        with suppress(OSError):
            os.write(2, text)
