"""Running the calls of many clients, each of which has its own current session."""

import asyncio
import weakref
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio.to_thread
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from seqthink.server.app import RequestContext, client_name, meta_of
from seqthink.server.http_gate import arguments_as_sent
from seqthink.server.reads import run_read
from seqthink.toolkit.context import Connection
from seqthink.toolkit.toolbox import Reply, Toolbox

# A call keeps its thread while it waits for a lock, so there must be threads to spare.
_THREADS = 512


@dataclass
class _Client:
    connection: Connection
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Clients:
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

        Reads, and steps for a named session, cannot start one. They run at once, so that one
        locked session does not stall the same client's work on another.
        """
        tool = self._toolbox.tools.get(name)
        if tool is None or tool.effect == "reads":
            return False
        named = "session_id" in tool.arguments.model_fields and arguments.get("session_id")
        return not (
            tool.quick and isinstance(named, str) and self._toolbox.journal.sessions.has_log(named)
        )
