"""The server's stdin and stdout, and when it exits. This works before the SDK is loaded.

A thread reads stdin, because that works the same on a pipe, on a file and on Windows.
"""

import os
import select
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, Protocol

from seqthink.server.framing import LineSplitter, Rejected

SENT = b""  # in place of a reply: there is nothing left to write

_BACKLOG_BYTES = 32 * 1024 * 1024
_QUIET_SECONDS = 0.05
_PAUSE_SECONDS = 0.5
_SLOW_CALL_SECONDS = 0.025
_LAST_READ_SECONDS = 2  # a client that goes on sending must not hold up the exit


class Answer(NamedTuple):
    """A reply that is ready, but that the reading thread could not write without waiting."""

    data: bytes


class ShortCall(Protocol):
    """A call that the reading thread runs itself."""

    def run(self, send_early: Callable[[bytes], bool]) -> bytes | None:
        """The reply, or None if the call failed, which the SDK then reports.

        It may offer the reply to `send_early` before it has tidied up. If that says that the
        reply has gone out, the result is `SENT`.
        """

    def hand_over(self) -> None:
        """It is slow, so the SDK will send its reply."""


Item = bytes | Rejected | Answer
ShortPath = Callable[[bytes], bytes | ShortCall | None]


class Pipes:
    def __init__(self, drain_seconds: float) -> None:
        self.lines: deque[Item] = deque()
        self.ended = False  # no more lines will come
        self.out_of_time = False
        self._changed = threading.Event()
        self.wake: Callable[[], object] = self._changed.set  # until the event loop takes over
        self._shortcut: ShortPath
        self._drain_seconds = drain_seconds
        self._reads_done = self._queued_bytes = self._taken_bytes = 0
        # No lock: only the reader changes `_queued`, and only the main thread changes `_settled`.
        self._queued = self._settled = 0
        self._input = self._read_lines()
        self._watched: tuple[bytes, ShortCall, threading.Lock]
        self._call_began = threading.Event()
        self._awaiting_input = True
        self._on_shortcut = False
        self._writing = threading.Lock()
        self._last_reply = 0.0
        self._sdk_is_loading = False
        self._sdk_is_loaded = threading.Event()
        self._stop = threading.Event()
        # Only this object holds the real stdout, so a stray print cannot break the protocol.
        self._stdout = os.dup(1)
        with suppress(OSError):
            os.dup2(2, 1)
        if sys.platform == "win32":
            import msvcrt

            for descriptor in (0, self._stdout):
                msvcrt.setmode(descriptor, os.O_BINARY)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())

    def start(self, shortcut: ShortPath) -> None:
        self._shortcut, self._last_reply = shortcut, time.monotonic()
        for work in (self._read, self._stand_by, self._supervise_exit):
            threading.Thread(target=work, daemon=True).start()

    def send_answers_until_pause(self) -> None:
        """Returns when a line needs the SDK, the input ends, or the client pauses.

        Importing the SDK any sooner would slow the short path, since threads share the interpreter.
        """
        while True:
            while self.lines and isinstance(answer := self.lines[0], Answer):
                self.take()
                self.settle(answer.data)
            left = self._last_reply + _PAUSE_SECONDS - time.monotonic()
            if self.ended or left <= 0 or (self.lines and not isinstance(self.lines[0], Answer)):
                return
            self._changed.wait(left)
            self._changed.clear()

    @contextmanager
    def loading_sdk(self) -> Iterator[None]:
        """The time in this block does not count towards the shutdown timeout."""
        self._sdk_is_loading = True
        yield
        self._last_reply, self._sdk_is_loading = time.monotonic(), False
        self._sdk_is_loaded.set()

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

    def _read_lines(self) -> Iterator[bytes | Rejected]:
        splitter = LineSplitter()
        while not self.ended and (data := _read_stdin()):
            self._awaiting_input = False
            self._reads_done += 1
            yield from splitter.feed(data)
            if self.lines:  # waking the event loop for every line would slow this thread down
                self.wake()
            while self._queued_bytes - self._taken_bytes > _BACKLOG_BYTES:
                time.sleep(0.01)
            self._awaiting_input = True
        yield from splitter.finish()

    def _read(self) -> None:
        """Two threads swap roles at each slow call: one reads, and the other is its watchdog."""
        while not self._read_to_end():
            self._await_slow_call()
        self.ended = True
        self.wake()
        self._stop.set()

    def _stand_by(self) -> None:
        self._sdk_is_loaded.wait()  # until then, handing a call over would only delay its reply
        self._await_slow_call()
        self._read()

    def _read_to_end(self) -> bool:
        """False if the watchdog took over before the end of input."""
        for line in self._input:
            may_run = self.idle and not self._stop.is_set()
            if not (isinstance(line, bytes) and may_run) or (reply := self._shortcut(line)) is None:
                self._queue(line)
                continue
            self._on_shortcut = True
            if not isinstance(reply, bytes) and (reply := self._run_watched(line, reply)) is None:
                return False
            if reply and not self._write_at_once(reply):
                self._queue(Answer(reply))
            self._on_shortcut = False
        return True

    def _run_watched(self, line: bytes, call: ShortCall) -> bytes | None:
        # This thread and the watchdog race for `claim`. The winner goes on with the input.
        claim = threading.Lock()
        self._watched = line, call, claim
        if not self._call_began.is_set():
            self._call_began.set()
        reply = call.run(partial(self._send_early, claim))
        is_ours = reply == SENT or (reply is not None and claim.acquire(blocking=False))
        return reply if is_ours else None

    def _send_early(self, claim: threading.Lock, reply: bytes) -> bool:
        if not claim.acquire(blocking=False):
            return False
        if not (is_sent := self._write_at_once(reply)):
            claim.release()
        return is_sent

    def _await_slow_call(self) -> None:
        """Sleeps while the server is idle, and looks at one call in each period of a burst."""
        while self._call_began.wait():
            self._call_began.clear()
            line, call, claim = self._watched
            time.sleep(_SLOW_CALL_SECONDS)
            if claim.acquire(blocking=False):
                call.hand_over()
                self._queue(line)
                self.wake()
                return

    def _queue(self, item: Item) -> None:
        self._queued += 1
        self._queued_bytes += len(item)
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
            if seen == self._reads_done and self._awaiting_input and not _stdin_has_data():
                break
            seen = self._reads_done
            time.sleep(_QUIET_SECONDS)
        self.ended = True
        self.wake()
        # The timeout starts again with each reply, so that a long backlog is answered whole.
        self._last_reply = time.monotonic()
        while self._sdk_is_loading or time.monotonic() < self._last_reply + self._drain_seconds:
            time.sleep(_QUIET_SECONDS)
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
