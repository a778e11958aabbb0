"""The stdio transport: our own pair of streams under the SDK's `Server.run`.

The SDK's own stdio drops replies at the end of input, has no bound on a line and leaves a bad
line unanswered. These streams mend that, and leave the protocol itself to the SDK.
"""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import anyio
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from seqthink.server import framing
from seqthink.server.app import Wrapper, build_server
from seqthink.server.framing import Rejected
from seqthink.server.pipes import Answer, Item, Pipes
from seqthink.server.shortcut import Shortcut
from seqthink.server.sole_client import SoleClient
from seqthink.toolkit.toolbox import Toolbox

S = TypeVar("S", bound="_Streams")

_CALLS_IN_FLIGHT = 256


class _Streams:
    """The SDK's read stream and write stream in one, so that reading ends after the last reply."""

    def __init__(self, pipes: Pipes, shortcut: Shortcut | None) -> None:
        self._pipes = pipes
        self._shortcut = shortcut
        self._changed = asyncio.Event()
        self._unanswered: dict[int | str, JSONRPCRequest] = {}
        self._loop = asyncio.get_running_loop()
        pipes.wake = self._wake
        if shortcut:
            pipes.shortcut = shortcut.prepare

    async def receive(self) -> SessionMessage | Exception:
        pipes = self._pipes
        while not pipes.out_of_time:
            ended = pipes.ended  # read first, or lines that arrive just before the end are lost
            if pipes.lines and len(self._unanswered) < _CALLS_IN_FLIGHT:
                if message := self._accept(pipes.take()):
                    return message
            elif ended and pipes.idle:
                break
            else:
                await self._changed.wait()
                self._changed.clear()
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        data = framing.encode(message.model_dump(by_alias=True, exclude_unset=True))
        if isinstance(message, JSONRPCResponse | JSONRPCError) and message.id in self._unanswered:
            if self._shortcut and isinstance(message, JSONRPCResponse):
                request = self._unanswered[message.id]
                self._shortcut.learn(request.method, request.params, message.result)
            await self._settle(message.id, data)
        else:
            self._pipes.notify(data)

    def _accept(self, item: Item) -> SessionMessage | None:
        if isinstance(item, Answer):
            self._pipes.settle(item.data)
            return None
        fields = item if isinstance(item, Rejected) else framing.parse(item)
        if not isinstance(fields, Rejected):
            try:
                return self._message(fields)
            except ValueError:
                problem = "The message is not a JSON-RPC 2.0 request with an id of its own."
                fields = Rejected(framing.INVALID_REQUEST, problem, framing.id_of(fields))
        error = {"code": fields.code, "message": fields.message}
        self._pipes.settle(framing.encode({"jsonrpc": "2.0", "id": fields.id, "error": error}))
        return None

    def _message(self, fields: dict[str, Any]) -> SessionMessage | None:
        if "method" not in fields and ("result" in fields or "error" in fields):
            self._pipes.settle()  # a response; this server sends no requests, so it is dropped
            return None
        if "id" not in fields:
            notification = JSONRPCNotification.model_validate(fields)
            self._pipes.settle()
            return SessionMessage(notification)
        request = JSONRPCRequest.model_validate(fields)
        if request.id in self._unanswered:
            raise ValueError("the id is in use")
        self._unanswered[request.id] = request
        if self._shortcut:
            self._shortcut.forget(request.method, request.params)
        cancelled = partial(self._settle, request.id)
        return SessionMessage(request, ServerMessageMetadata(on_request_unanswered=cancelled))

    async def _settle(self, request_id: int | str, reply: bytes = b"") -> None:
        del self._unanswered[request_id]
        self._pipes.settle(reply)
        self._changed.set()

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._changed.set)

    def __aiter__(self: S) -> S:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """Nothing to close: stdin and stdout stay open until the process exits."""

    async def __aenter__(self: S) -> S:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def serve_stdio(toolbox: Toolbox, instructions: str, pipes: Pipes, wrap: Wrapper | None) -> None:
    client = SoleClient(toolbox)
    server = build_server(toolbox, instructions, wrap, client.run)

    async def serve() -> None:
        # A wrapper must see every call, and may wait for the network.
        streams = _Streams(pipes, None if wrap else Shortcut(client))
        pipes.serving.set()
        await server.run(streams, streams, server.create_initialization_options())

    asyncio.run(serve())
