"""How long work deep inside a call learns that nobody waits for its result any more."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Cancelled(BaseException):
    """Not an `Exception`, so that no handler on the way up takes it for a fault."""


@contextmanager
def cancelled_by(event: threading.Event) -> Iterator[None]:
    """Work inside this block stops once another thread sets the event."""
    token = _abandoned.set(event)
    try:
        yield
    finally:
        _abandoned.reset(token)


@contextmanager
def cancelling_on_exit() -> Iterator[None]:
    """Work that was started inside this block, and inherited its context, stops once it ends."""
    abandoned = threading.Event()
    try:
        with cancelled_by(abandoned):
            yield
    finally:
        abandoned.set()


def stop_if_cancelled() -> None:
    """Call this only where stopping leaves nothing half done."""
    abandoned = _abandoned.get()
    if abandoned and abandoned.is_set():
        raise Cancelled
