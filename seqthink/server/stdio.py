"""The stdio transport: our own pair of streams under the SDK's `Server.run`.

The SDK's own stdio drops replies at the end of input, has no bound on a line and leaves a bad
line unanswered. It keeps the protocol; these streams keep the edges.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import anyio
from mcp.server import Server
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse
from pydantic import ValidationError

from seqthink.server import framing
from seqthink.server.framing import Rejected
from seqthink.server.pipes import Pipes

S = TypeVar("S", bound="_Streams")

_CALLS_IN_FLIGHT = 256


class _Streams:
    """Both the read stream and the write stream: the end of one waits for the other."""

    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._changed = asyncio.Event()
        self._unanswered: Counter[int | str] = Counter()
        self._loop = asyncio.get_running_loop()
        pipes.wake = self._wake

    async def receive(self) -> SessionMessage | Exception:
        pipes = self._pipes
        while not pipes.out_of_time:
            ended = pipes.ended  # before looking for lines: the last ones arrive before it is set
            if pipes.lines and len(self._unanswered) < _CALLS_IN_FLIGHT:
                if message := self._accept(pipes.take()):
                    return message
            elif ended and not self._unanswered:
                break
            else:
                await self._changed.wait()
                self._changed.clear()
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        if isinstance(message, JSONRPCResponse):
            fields = {"jsonrpc": "2.0", "id": message.id, "result": message.result}
        else:
            fields = message.model_dump(by_alias=True, exclude_unset=True)
        self._pipes.write(framing.encode(fields))
        if isinstance(message, JSONRPCResponse | JSONRPCError) and message.id is not None:
            await self._settle(message.id)

    def _accept(self, line: bytes | Rejected) -> SessionMessage | None:
        fields = line if isinstance(line, Rejected) else framing.parse(line)
        if not isinstance(fields, Rejected):
            try:
                return self._message(fields)
            except ValidationError:
                problem = "The message is not a JSON-RPC 2.0 request or notification."
                fields = Rejected(framing.INVALID_REQUEST, problem, framing.id_of(fields))
        error = {"code": fields.code, "message": fields.message}
        self._pipes.write(framing.encode({"jsonrpc": "2.0", "id": fields.id, "error": error}))
        return None

    def _message(self, fields: dict[str, Any]) -> SessionMessage | None:
        if "method" not in fields and ("result" in fields or "error" in fields):
            return None  # a response, and this server asks nothing
        if "id" not in fields:
            return SessionMessage(JSONRPCNotification.model_validate(fields))
        request = JSONRPCRequest.model_validate(fields)
        self._unanswered[request.id] += 1
        cancelled = partial(self._settle, request.id)
        return SessionMessage(request, ServerMessageMetadata(on_request_unanswered=cancelled))

    async def _settle(self, request_id: int | str) -> None:
        self._unanswered[request_id] -= 1
        if self._unanswered[request_id] <= 0:
            del self._unanswered[request_id]
        if self._pipes.ended or self._pipes.lines:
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
        """The descriptors are the process's, and close with it."""

    async def __aenter__(self: S) -> S:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def serve_stdio(server: Server[Any], pipes: Pipes) -> None:
    async def serve() -> None:
        streams = _Streams(pipes)
        pipes.serving.set()
        await server.run(streams, streams, server.create_initialization_options())

    asyncio.run(serve())
