"""Our own streams between the pipes and the SDK's `Server.run`.

The SDK's own stdio drops replies at the end of input, has no bound on a line and leaves a bad
line unanswered. These streams mend that, and leave the protocol itself to the SDK.
"""

import asyncio
import uuid
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp.server import Server
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from seqthink.server import framing, opening
from seqthink.server.app import Wrapper, build_server
from seqthink.server.framing import Rejected
from seqthink.server.pipes import Answer, Item, Pipes
from seqthink.server.shortcut import Shortcut
from seqthink.server.sole_client import SoleClient

_CALLS_IN_FLIGHT = 256
_OWN_ID = uuid.uuid4().hex  # of the request that repeats a handshake to the SDK


class _Streams:
    """Feeds the SDK, and is its write stream, so that reading ends after the last reply.

    The SDK ties a connection to the era of its first request, but a client that gives up on
    `server/discover` goes on with `initialize`. So each era has an SDK connection of its own.
    """

    def __init__(self, pipes: Pipes, shortcut: Shortcut) -> None:
        self._pipes = pipes
        self._shortcut = shortcut
        self._changed = asyncio.Event()
        self._unanswered: dict[int | str, JSONRPCRequest] = {}

    async def serve(self, server: Server[Any]) -> None:
        self._pipes.wake = partial(self._wake, asyncio.get_running_loop())
        self._handshake_era, older = anyio.create_memory_object_stream[SessionMessage]()
        self._envelope_era, newer = anyio.create_memory_object_stream[SessionMessage]()
        async with anyio.create_task_group() as tasks, self._handshake_era, self._envelope_era:
            for incoming in (older, newer):
                tasks.start_soon(server.run, incoming, self, server.create_initialization_options())
            while (item := await self._next_item()) is not None:
                await self._repeat_handshake()
                await self._accept(item)

    async def _next_item(self) -> Item | None:
        pipes = self._pipes
        while not pipes.out_of_time:
            ended = pipes.ended  # read first, or lines that arrive just before the end are lost
            if pipes.lines and len(self._unanswered) < _CALLS_IN_FLIGHT:
                return pipes.take()
            if ended and pipes.idle:
                break
            await self._changed.wait()
            self._changed.clear()
        return None

    async def _repeat_handshake(self) -> None:
        if self._shortcut.sdk_missed_handshake and (hello := self._shortcut.handshake):
            self._shortcut.sdk_missed_handshake = False
            params = hello.as_handshake()
            request = JSONRPCRequest(jsonrpc="2.0", id=_OWN_ID, method="initialize", params=params)
            await self._handshake_era.send(SessionMessage(request))

    async def _accept(self, item: Item) -> None:
        if isinstance(item, Answer):
            return self._pipes.settle(item.data)
        fields = item if isinstance(item, Rejected) else framing.parse(item)
        if not isinstance(fields, Rejected):
            try:
                return await self._pass_on(fields)
            except ValueError:
                problem = "The message is not a JSON-RPC 2.0 request with an id of its own."
                fields = Rejected(framing.INVALID_REQUEST, problem, framing.id_of(fields))
        return self._pipes.settle(fields.response())

    async def _pass_on(self, fields: dict[str, Any]) -> None:
        if "method" not in fields and ("result" in fields or "error" in fields):
            self._pipes.settle()  # a response; this server sends no requests, so it is dropped
        elif "id" not in fields:
            notification = SessionMessage(JSONRPCNotification.model_validate(fields))
            self._pipes.settle()
            for era in (self._handshake_era, self._envelope_era):  # it may cancel a call of either
                await era.send(notification)
        else:
            request = JSONRPCRequest.model_validate(fields)
            if request.id in self._unanswered:
                raise ValueError("the id is in use")
            self._unanswered[request.id] = request
            params = request.params or {}
            enveloped = request.method != "initialize" and opening.has_envelope(params)
            era = self._envelope_era if enveloped else self._handshake_era
            metadata = ServerMessageMetadata(
                on_request_unanswered=partial(self._settle, request.id)
            )
            await era.send(SessionMessage(request, metadata))

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        data = framing.encode(message.model_dump(by_alias=True, exclude_unset=True))
        if not isinstance(message, JSONRPCResponse | JSONRPCError):
            self._pipes.notify(data)
        elif message.id in self._unanswered:
            request = self._unanswered[message.id]
            if request.method == "initialize" and isinstance(message, JSONRPCResponse):
                agreed = {"protocolVersion": message.result["protocolVersion"]}
                self._shortcut.handshake = opening.hello_in_handshake(
                    (request.params or {}) | agreed
                )
            await self._settle(message.id, data)

    async def _settle(self, request_id: int | str, reply: bytes = b"") -> None:
        del self._unanswered[request_id]
        self._pipes.settle(reply)
        self._changed.set()

    def _wake(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._changed.set)

    async def aclose(self) -> None:
        """Nothing to close: stdout stays open until the process exits."""

    async def __aenter__(self) -> "_Streams":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def serve_with_sdk(
    shortcut: Shortcut, instructions: str, pipes: Pipes, wrap: Wrapper | None
) -> None:
    server = build_server(shortcut.toolbox, instructions, wrap, SoleClient(shortcut).run)
    asyncio.run(_Streams(pipes, shortcut).serve(server))
