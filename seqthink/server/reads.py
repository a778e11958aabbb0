"""Running a tool that only reads, so that its client can cancel it."""

from collections.abc import Callable

import anyio.to_thread

from seqthink.cancellation import cancelling_on_exit
from seqthink.toolkit.toolbox import Reply


async def run_read(
    call: Callable[[], Reply], threads: anyio.CapacityLimiter | None = None
) -> Reply:
    """If cancelled, this returns at once, and the call stops at its next `stop_if_cancelled`."""
    with cancelling_on_exit():
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)
