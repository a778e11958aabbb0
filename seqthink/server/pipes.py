"""The process's own edges: stdin, stdout, stderr, and when to stop. No SDK is needed yet.

A thread reads stdin, because that works the same on a pipe, on a file and on Windows.
"""

import logging
import os
import select
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from seqthink.server.framing import LineSplitter, Rejected

_BACKLOG_BYTES = 32 * 1024 * 1024
_QUIET_SECONDS = 0.05
_LAST_READ_SECONDS = 2  # a client that goes on sending must not hold up the exit
_STDERR_BYTES = 4000  # less than the smallest pipe buffer


class Answer(NamedTuple):
    """A reply that is ready, but that the reading thread could not write without waiting."""

    data: bytes


Item = bytes | Rejected | Answer


class Pipes:
    def __init__(self, drain_seconds: float) -> None:
        self.lines: deque[Item] = deque()
        # Tried on the reading thread, while nothing else is under way. None passes the line on.
        self.shortcut: Callable[[bytes], bytes | None] = lambda line: None
        self.ended = False  # no more lines will come
        self.out_of_time = False
        self.wake: Callable[[], object] = lambda: None
        self._drain_seconds = drain_seconds
        self._received = self._read_bytes = self._taken_bytes = 0
        self._queued = self._settled = 0  # each pair of counts has one writing thread a side
        self._awaiting_input = True
        self._on_shortcut = False
        self._writing = threading.Lock()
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

    @property
    def idle(self) -> bool:
        return not self._on_shortcut and self._queued == self._settled

    def take(self) -> Item:
        """The next item. Whoever takes one calls `settle` for it."""
        item = self.lines.popleft()
        self._taken_bytes += len(item)
        return item

    def settle(self, reply: bytes = b"") -> None:
        with self._writing:
            # Counted first: the client's next call may arrive before the write returns.
            self._settled += 1
            self._write(reply)

    def notify(self, message: bytes) -> None:
        with self._writing:
            self._write(message)

    def _write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._stdout, data) :]
            except BlockingIOError:
                time.sleep(0.001)
            except OSError:  # the client is gone; what it already sent is still recorded
                self._stop.set()
                break
        self._last_reply = time.monotonic()

    def _read(self) -> None:
        splitter = LineSplitter()
        while not self.ended and (data := _read_stdin()):
            self._awaiting_input = False
            self._received += 1
            for line in splitter.feed(data):
                self._deliver(line)
            if self.lines:  # once for all: each wake hands the interpreter to the busy loop
                self.wake()
            while self._read_bytes - self._taken_bytes > _BACKLOG_BYTES:
                time.sleep(0.01)
            self._awaiting_input = True
        for line in splitter.finish():
            self._deliver(line)
        self.ended = True
        self.wake()
        self._stop.set()

    def _deliver(self, line: bytes | Rejected) -> None:
        item: Item | None = line
        if isinstance(line, bytes) and self.idle and not self._stop.is_set():
            self._on_shortcut = True
            if reply := self.shortcut(line):
                item = None if self._write_at_once(reply) else Answer(reply)
        if item is not None:
            self._queued += 1
            self._read_bytes += len(item)
            self.lines.append(item)
        self._on_shortcut = False

    def _write_at_once(self, reply: bytes) -> bool:
        """The reading thread must never wait: a client may send everything before it reads."""
        if sys.platform == "win32" or len(reply) > select.PIPE_BUF:
            return False
        if not self._writing.acquire(blocking=False):
            return False
        try:
            if has_room := bool(select.select((), (self._stdout,), (), 0)[1]):
                self._write(reply)
            return has_room
        finally:
            self._writing.release()

    def _supervise_exit(self) -> None:
        self._stop.wait()
        deadline = time.monotonic() + _LAST_READ_SECONDS
        # After a signal, what is already in the pipe still counts as received.
        seen = -1
        while not self.ended and time.monotonic() < deadline:
            if seen == self._received and self._awaiting_input and not _stdin_has_data():
                break
            seen = self._received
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


def _stdin_has_data() -> bool:
    return sys.platform != "win32" and bool(select.select((0,), (), (), 0)[0])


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
