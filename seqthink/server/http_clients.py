"""The clients of an HTTP server: running their calls, and capping their MCP sessions."""

import asyncio
import weakref
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio.to_thread
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqthink.server.app import RequestContext, client_name, meta_of, run_read
from seqthink.server.http_gate import arguments_as_sent
from seqthink.tools.context import Connection
from seqthink.tools.toolbox import Reply, Toolbox

# A call keeps its thread while it waits for a lock, so there must be threads to spare.
_THREADS = 512
_SESSIONS = 1000
_HEADER = "mcp-session-id"


@dataclass
class _Client:
    connection: Connection
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Clients:
    """Runs tool calls. Each client has its own current session."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._by_handshake: dict[int, _Client] = {}
        self._stateless = Connection(remembers=False, alone=False)
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS

    async def run(self, request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
        client, arguments = self._client_of(request), arguments_as_sent(request, arguments)
        sender = client.connection, client_name(request), meta_of(request)
        call = partial(self._toolbox.call, name, arguments, *sender)
        if (tool := self._toolbox.tools.get(name)) and tool.independent:
            return await run_read(call)
        async with client.turn if self._needs_a_turn(name, arguments) else nullcontext():
            return await anyio.to_thread.run_sync(call)

    def _client_of(self, request: RequestContext) -> _Client:
        """Finds the client by the handshake object that the SDK keeps for its MCP session.

        Unlike a header, that cannot be forged, and it is freed when the SDK ends the session.
        """
        handshake = request.session.client_params
        if handshake is None or request.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS:
            return _Client(self._stateless)
        key = id(handshake)
        if key not in self._by_handshake:
            self._by_handshake[key] = _Client(Connection(alone=False))
            weakref.finalize(handshake, self._by_handshake.pop, key)
        return self._by_handshake[key]

    def _needs_a_turn(self, name: str, arguments: dict[str, Any]) -> bool:
        """Writes that name no session run one at a time, or each would start a session.

        Reads, and additions to a named session, cannot start one. They run at once, so that
        one locked session does not stall the same client's work on another.
        """
        tool = self._toolbox.tools.get(name)
        if tool is None or tool.effect == "reads":
            return False
        named = "session_id" in tool.arguments.model_fields and arguments.get("session_id")
        if tool.effect != "adds" or not isinstance(named, str):
            return True
        return not self._toolbox.journal.reader.view().has(named)


class SessionCap:
    """Makes room for a new session by closing the one that has been idle for longest.

    Many clients leave without closing theirs. At its own cap the SDK would refuse every new
    client, until the abandoned sessions had expired.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests: dict[str, int] = {}  # how many are running, by session, oldest use first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        named = Headers(scope=scope).get(_HEADER) if scope["type"] == "http" else None
        used = named if named in self._requests else None

        async def watched(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                if used and scope["method"] == "DELETE":
                    self._requests.pop(used, None)
                elif not named and (opened := Headers(raw=message["headers"]).get(_HEADER)):
                    await self._make_room(scope)
                    self._requests[opened] = 0
            await send(message)

        self._count(used, +1)
        try:
            await self._app(scope, receive, watched)
        finally:
            self._count(used, -1)

    def _count(self, session: str | None, change: int) -> None:
        if session in self._requests:
            self._requests[session] = self._requests.pop(session) + change

    async def _make_room(self, opening: Scope) -> None:
        while len(self._requests) >= _SESSIONS:
            idle = next((session for session, busy in self._requests.items() if not busy), None)
            if idle is None:
                return
            del self._requests[idle]
            # The SDK has no call that ends a session, so send it the client's DELETE request.
            headers = [(b"host", b"localhost"), (_HEADER.encode(), idle.encode())]
            await self._app({**opening, "method": "DELETE", "headers": headers}, _no_body, _ignore)


async def _no_body() -> Message:
    return {"type": "http.request", "body": b""}


async def _ignore(message: Message) -> None:
    pass
