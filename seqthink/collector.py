"""Pausing Python's cycle collector, for work that makes many objects and keeps them all."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """The collector would walk the same objects again and again, and find nothing to free."""
    if not gc.isenabled():  # whoever paused it, in whatever thread, also starts it again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
