"""Pausing Python's cycle collector, for work that makes many objects and keeps them all."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 20_000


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
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            # This files them as old at once. Else the next collections would each walk them all.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
