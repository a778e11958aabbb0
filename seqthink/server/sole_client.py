"""Running the calls of a server's only client, in the order that they arrived."""

import asyncio
from functools import partial
from typing import Any

import anyio.to_thread

from seqthink.server.app import RequestContext, client_name, meta_of
from seqthink.server.reads import run_read
from seqthink.server.shortcut import Shortcut
from seqthink.toolkit.toolbox import Reply

# A read that ends within this time keeps its place in the order, so it sees no later write.
_SLOW_READ_SECONDS = 0.1
_READ_THREADS = 32


class SoleClient:
    def __init__(self, shortcut: Shortcut) -> None:
        self._shortcut = shortcut
        self._turn = asyncio.Lock()  # first come, first served
        self._read_threads = anyio.CapacityLimiter(_READ_THREADS)  # so reads leave some for writes

    async def run(self, request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
        """On a worker thread, so that a call that waits for a lock does not hold up a ping."""
        async with _Turn(self._turn) as turn:
            if reply := await self._await_handed_over(request):
                return reply
            toolbox = self._shortcut.toolbox
            sender = self._shortcut.connection, client_name(request), meta_of(request)
            call = partial(toolbox.call, name, arguments, *sender)
            tool = toolbox.tools.get(name)
            if not (tool and tool.independent):
                return await anyio.to_thread.run_sync(call)
            turn.end_after(_SLOW_READ_SECONDS)
            return await run_read(call, self._read_threads)

    async def _await_handed_over(self, request: RequestContext) -> Reply | None:
        """Waits for a call that the short path began. Its reply, if this request is that call."""
        if self._shortcut.handed_over is None:
            return None
        request_id, awaited = self._shortcut.handed_over
        outcome = await anyio.to_thread.run_sync(awaited.get)
        self._shortcut.handed_over = None
        if request_id != request.request_id:
            return None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class _Turn:
    """Holds a lock to the end of a block, or for less if `end_after` is called."""

    def __init__(self, lock: asyncio.Lock) -> None:
        self._lock = lock
        self._held = False

    async def __aenter__(self) -> "_Turn":
        self._held = await self._lock.acquire()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._end()

    def end_after(self, seconds: float) -> None:
        asyncio.get_running_loop().call_later(seconds, self._end)

    def _end(self) -> None:
        if self._held:
            self._held = False
            self._lock.release()
