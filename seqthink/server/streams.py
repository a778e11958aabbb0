"""Passing a stdio request to the SDK, through streams in memory.

Each request gets an SDK connection of its own. The SDK ties a connection to the era of its first
request, but a client that gives up on `server/discover` goes on with `initialize`.
"""

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from typing import Any

import anyio.to_thread
from anyio.from_thread import start_blocking_portal
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCRequest

from seqthink.server.app import (
    RequestContext,
    Wrapper,
    build_server,
    client_name,
    meta_of,
    run_read,
)
from seqthink.server.framing import Message
from seqthink.server.opening import Hello, has_envelope
from seqthink.tools.context import Connection
from seqthink.tools.toolbox import Reply, Toolbox

_READ_THREADS = 32  # apart from anyio's own threads, so that slow reads hold up no write

_log = logging.getLogger(__name__)
_before_models: ContextVar[Callable[[], None]] = ContextVar("before_models")


class Sdk:
    """The SDK's server, on an event loop in a thread of its own."""

    def __init__(
        self, toolbox: Toolbox, connection: Connection, instructions: str, wrap: Wrapper | None
    ) -> None:
        self._toolbox = toolbox
        self._connection = connection
        self._uses_models = wrap is not None
        self._server = build_server(toolbox, instructions, wrap, self._run_tool)
        self._lifetime = ExitStack()
        self._loop = self._lifetime.enter_context(start_blocking_portal())
        self._read_threads = self._loop.call(anyio.CapacityLimiter, _READ_THREADS)

    def start(
        self,
        request: Message,
        handshake: Hello | None,
        before_models: Callable[[], None],
        finish: Callable[[Message | None], None],
    ) -> Future[None]:
        """Begins to answer a request. Cancelling the future cancels the request.

        With a model option, `before_models` is called once the tool itself has run. `finish` is
        always called at the end, with the response if there is one.
        """

        async def answer() -> None:
            response = None
            _before_models.set(before_models)
            try:
                response = await self._exchange(request, handshake)
            except Exception:
                _log.exception("the MCP SDK failed")
            finally:
                finish(response)

        return self._loop.start_task_soon(answer)

    def close(self) -> None:
        """Waits for the requests under way."""
        self._lifetime.close()

    async def _exchange(self, request: Message, handshake: Hello | None) -> Message:
        """Opens a connection, repeats the client's handshake on it, and sends the request."""
        requests = [request]
        if handshake and request["method"] != "initialize" and not has_envelope(request["params"]):
            repeated = {"id": "handshake", "method": "initialize"}
            requests.insert(0, repeated | {"params": handshake.as_handshake()})
        to_sdk, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        outgoing, from_sdk = anyio.create_memory_object_stream[SessionMessage](math.inf)
        options = self._server.create_initialization_options()
        with from_sdk:
            async with anyio.create_task_group() as tasks, to_sdk:
                tasks.start_soon(self._server.run, incoming, outgoing, options)
                for fields in requests:
                    await to_sdk.send(SessionMessage(JSONRPCRequest(jsonrpc="2.0", **fields)))
                    response = await from_sdk.receive()  # the server sends nothing but responses
        return response.message.model_dump(by_alias=True, exclude_unset=True)

    async def _run_tool(
        self, request: RequestContext, name: str, arguments: dict[str, Any]
    ) -> Reply:
        sender = self._connection, client_name(request), meta_of(request)
        call = partial(self._toolbox.call, name, arguments, *sender)
        if (tool := self._toolbox.tools.get(name)) and tool.independent:
            reply = await run_read(call, self._read_threads)
        else:
            reply = await anyio.to_thread.run_sync(call)
        if self._uses_models:
            _before_models.get()()
        return reply
