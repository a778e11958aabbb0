"""The process's own edges: stdin, stdout, stderr, and when to stop. No SDK is needed yet.

A thread reads stdin, because that works the same on a pipe, on a file and on Windows.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from seqthink.server.framing import LineSplitter, Rejected

_BACKLOG_BYTES = 32 * 1024 * 1024
_QUIET_SECONDS = 0.05
_STDERR_BYTES = 4000  # less than the smallest pipe buffer


class Pipes:
    def __init__(self, drain_seconds: float) -> None:
        self.lines: deque[bytes | Rejected] = deque()
        self.ended = False  # no more lines will come
        self.out_of_time = False
        self.wake: Callable[[], object] = lambda: None
        self._drain_seconds = drain_seconds
        self._read_bytes = self._taken_bytes = 0
        self._last_reply = 0.0
        self.serving = threading.Event()  # start-up does not count against the drain
        self._stop = threading.Event()
        # Only this object holds the real stdout, so a stray print cannot break the protocol.
        self._stdout = os.dup(1)
        with suppress(OSError):
            os.dup2(2, 1)
        if sys.platform == "win32":
            import msvcrt

            for descriptor in (0, self._stdout):
                msvcrt.setmode(descriptor, os.O_BINARY)

    def start(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        for work in (self._read, self._supervise_exit):
            threading.Thread(target=work, daemon=True).start()

    def take(self) -> bytes | Rejected:
        line = self.lines.popleft()
        self._taken_bytes += len(line)
        return line

    def write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self._stdout, data) :]
        except OSError:  # the client is gone; what it already sent is still recorded
            self._stop.set()
        self._last_reply = time.monotonic()

    def _read(self) -> None:
        splitter = LineSplitter()
        while not self.ended and (data := _read_stdin()):
            self._deliver(list(splitter.feed(data)))
            while self._read_bytes - self._taken_bytes > _BACKLOG_BYTES:
                time.sleep(0.01)
        self._deliver(list(splitter.finish()))
        self.ended = True
        self.wake()
        self._stop.set()

    def _deliver(self, lines: list[bytes | Rejected]) -> None:
        if lines:
            self._read_bytes += sum(map(len, lines))
            self.lines.extend(lines)
            self.wake()

    def _supervise_exit(self) -> None:
        self._stop.wait()
        deadline = time.monotonic() + min(1.0, self._drain_seconds)
        seen = -1
        # After a signal, what is already in the pipe still counts as received.
        while not self.ended and seen != self._read_bytes and time.monotonic() < deadline:
            seen = self._read_bytes
            time.sleep(_QUIET_SECONDS)
        self.ended = True
        self.wake()
        self.serving.wait()
        # The bound is on waiting for one reply, so that a long backlog is answered whole.
        self._last_reply = time.monotonic()
        while (left := self._last_reply + self._drain_seconds - time.monotonic()) > 0:
            time.sleep(left)
        self.out_of_time = True
        self.wake()
        time.sleep(1)
        os._exit(1)  # stuck in a write that nobody reads; every acknowledged event is synced


def _read_stdin() -> bytes:
    while True:
        try:
            return os.read(0, 65536)
        except BlockingIOError:  # the client made the pipe non-blocking
            time.sleep(0.001)
        except OSError:
            return b""


class _BoundedStderr(logging.Handler):
    """Some clients never read stderr, and a full pipe would stop the server for good."""

    def __init__(self) -> None:
        super().__init__()
        self._left = _STDERR_BYTES

    def emit(self, record: logging.LogRecord) -> None:
        text = f"seqthink: {self.format(record)}\n".encode(errors="backslashreplace")
        text = text[: self._left]
        self._left -= len(text)
        with suppress(OSError):
            os.write(2, text)


def bound_stderr() -> None:
    logging.basicConfig(handlers=[_BoundedStderr()], format="%(message)s", force=True)
    logging.captureWarnings(True)
