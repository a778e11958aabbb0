"""Accepting HTTP connections, so that silent ones cannot use up the file descriptors.

Left to itself, uvicorn accepts every connection and waits for its first request for ever.
"""

import asyncio
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import Scope
from uvicorn.protocols.http.h11_impl import H11Protocol

_WANTED_DESCRIPTORS = 8192
_REQUEST_SECONDS = 30.0  # to send a whole request, after connecting or after the last reply
_GRACE_SECONDS = 0.5  # a connection is not closed to make room until it is this old
_RETRY_SECONDS = 0.05
_STATE_KEY = "seqthink.connection"


def connection_limit() -> int:
    """Half of the descriptors that the process can get. The other half is for the store."""
    if sys.platform == "win32":
        return _WANTED_DESCRIPTORS // 2
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (OSError, ValueError):
            return soft // 2
    return wanted // 2


async def accept_connections(listener: socket.socket, web: uvicorn.Server, limit: int) -> None:
    """Runs until cancelled. Connections over the limit wait in the listener's queue."""
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    while True:
        try:
            client, _ = await loop.sock_accept(listener)
        except OSError:  # no descriptor is free just now, or the client has already left
            await asyncio.sleep(_RETRY_SECONDS)
            continue
        try:
            await _make_room(web, limit)
        except asyncio.CancelledError:
            client.close()
            raise
        with suppress(OSError):
            await loop.connect_accepted_socket(lambda: _Connection(web), client)


@contextmanager
def answering(scope: Scope) -> Iterator[None]:
    """Marks a request that passed the gate. Its connection stays open however long it takes."""
    connection: _Connection = scope["state"][_STATE_KEY]
    connection.is_stranger = False
    connection.requests += 1
    connection.restart_timeout()
    try:
        yield
    finally:
        connection.requests -= 1
        connection.restart_timeout()


async def _make_room(web: uvicorn.Server, limit: int) -> None:
    """Closes the oldest connection that never got a request past the gate, or else waits."""
    clock = asyncio.get_running_loop().time
    while len(connections := web.server_state.connections) >= limit:
        strangers = (c for c in connections if isinstance(c, _Connection) and c.is_stranger)
        oldest = min(strangers, key=lambda connection: connection.opened_at, default=None)
        if oldest and clock() - oldest.opened_at >= _GRACE_SECONDS:
            oldest.transport.abort()
            await asyncio.sleep(0)  # it leaves `connections` in the loop's next round
        else:
            await asyncio.sleep(_RETRY_SECONDS)


class _Connection(H11Protocol):
    def __init__(self, web: uvicorn.Server) -> None:
        super().__init__(web.config, web.server_state, {_STATE_KEY: self})
        self.opened_at = self.loop.time()
        self.is_stranger = True
        self.requests = 0
        self._is_open = True
        self._timeout: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.restart_timeout()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._is_open = False
        self.restart_timeout()

    def restart_timeout(self) -> None:
        """The timeout runs only while the connection is open and no request is being answered."""
        if self._timeout:
            self._timeout.cancel()
        if self._is_open and not self.requests:
            self._timeout = self.loop.call_later(_REQUEST_SECONDS, self.transport.abort)
