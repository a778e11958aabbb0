"""The server's stdin and stdout, and when it exits.

A thread does nothing but read stdin. So a client may send everything before it reads a reply,
and a pipe, a file and Windows all work the same way.
"""

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from seqthink.server.framing import LineSplitter, Rejected

_BACKLOG_BYTES = 32 * 1024 * 1024  # reading pauses while this much input waits
_POLL_SECONDS = 0.05
_LAST_READ_SECONDS = 2  # after a signal, a client that goes on sending must not hold up the exit
_CLOSING_SECONDS = 1  # for the process to exit by itself, on top of the shutdown timeout


class Pipes:
    """Takes over stdout and the stop signals as soon as it is made."""

    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds = drain_seconds
        self._chunks: SimpleQueue[bytes] = SimpleQueue()  # an empty one ends the input
        self._bytes_read = self._bytes_taken = 0  # each is changed by one thread only
        self._input_ended = False
        self._writing = threading.Lock()
        self._last_progress = 0.0
        self._timeout_paused = False
        # A queue, because setting an `Event` in a signal handler can deadlock.
        self._stop_requests: SimpleQueue[None] = SimpleQueue()
        # Only this object holds the real stdout, so a stray print cannot break the protocol.
        self._stdout = os.dup(1)
        with suppress(OSError):
            os.dup2(2, 1)
        if sys.platform == "win32":
            import msvcrt

            for descriptor in (0, self._stdout):
                msvcrt.setmode(descriptor, os.O_BINARY)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop_requests.put(None))

    def lines(self) -> Iterator[bytes | Rejected]:
        """Every line up to the end of input, or up to a stop signal."""
        for work in (self._read, self._supervise_exit):
            threading.Thread(target=work, daemon=True).start()
        splitter = LineSplitter()
        while chunk := self._next_chunk():
            self._bytes_taken += len(chunk)
            yield from splitter.feed(chunk)
        if self._input_ended:  # a signal may have cut the last line short
            yield from splitter.finish()

    def write(self, data: bytes) -> None:
        """Any thread may call this. It waits while the client is not reading."""
        with self._writing:
            while data:
                try:
                    data = data[os.write(self._stdout, data) :]
                except BlockingIOError:  # the client made the pipe non-blocking
                    time.sleep(0.001)
                except OSError:  # the client is gone; what it already sent is still recorded
                    self._stop_requests.put(None)
                    break
            self._last_progress = time.monotonic()

    @contextmanager
    def timeout_paused(self) -> Iterator[None]:
        """The time in this block does not count towards the shutdown timeout."""
        self._timeout_paused = True
        try:
            yield
        finally:
            self._last_progress = time.monotonic()
            self._timeout_paused = False

    def _next_chunk(self) -> bytes:
        while True:
            with suppress(Empty):  # on Windows, Ctrl-C cannot interrupt the wait
                return self._chunks.get(timeout=1 if sys.platform == "win32" else None)

    def _read(self) -> None:
        while chunk := _read_stdin():
            self._bytes_read += len(chunk)
            self._chunks.put(chunk)
            while self._bytes_read - self._bytes_taken > _BACKLOG_BYTES:
                time.sleep(_POLL_SECONDS)
        self._input_ended = True
        self._chunks.put(b"")
        self._stop_requests.put(None)

    def _supervise_exit(self) -> None:
        """After a request to stop, ends the input, and kills the process if replies stall."""
        self._stop_requests.get()
        self._wait_for_quiet_input()
        self._chunks.put(b"")
        # The timeout starts again with each reply, so that a long backlog is answered whole.
        self._last_progress = time.monotonic()
        timeout = self._drain_seconds + _CLOSING_SECONDS
        while self._timeout_paused or time.monotonic() < self._last_progress + timeout:
            time.sleep(_POLL_SECONDS)
        os._exit(1)  # every acknowledged write is already synced

    def _wait_for_quiet_input(self) -> None:
        """What the client sent before a signal counts as received, even if it is still unread."""
        deadline = time.monotonic() + _LAST_READ_SECONDS
        while not self._input_ended and time.monotonic() < deadline:
            before, was_empty = self._bytes_read, not _stdin_has_data()
            time.sleep(_POLL_SECONDS)
            if was_empty and before == self._bytes_read:
                return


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
