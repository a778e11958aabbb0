"""Running the calls of a server's only client, in the order that they arrived."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

import anyio.to_thread

from seqthink.server import framing
from seqthink.server.app import RequestContext, client_name, wire_result
from seqthink.server.pipes import ShortCall
from seqthink.toolkit.context import Connection
from seqthink.toolkit.toolbox import Reply, Toolbox

_PROTOCOL_KEYS = "io.modelcontextprotocol/"
_PLAIN_PARAMS = {"name", "arguments", "_meta"}
_OWN_KEYS = ("content", "structuredContent", "isError")


class SoleClient:
    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.connection = Connection()
        self.name: str | None = None
        self.handed_over: tuple[int | str, Future[Reply]] | None = None  # a slow short-path call
        self._turn = asyncio.Lock()  # first come, first served

    async def run(self, request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
        """On a worker thread, so that a call that waits for a lock does not hold up a ping."""
        async with self._turn:
            if self.handed_over:
                request_id, running = self.handed_over
                reply = await anyio.to_thread.run_sync(running.result)
                self.handed_over = None
                if request_id == request.request_id:
                    return reply
            self.name = client_name(request)
            return await anyio.to_thread.run_sync(
                self.toolbox.call, name, arguments, self.connection, self.name
            )


class Shortcut:
    """Answers a quick tool's call without the SDK, whose dispatch costs more than the write.

    It knows no rule of the protocol. Once the SDK has accepted and answered a call, a later one
    that differs only in its id, tool and arguments gets a reply of the same form. Anything else
    goes to the SDK. So does a call that proves slow, but the SDK then only waits for its result.
    """

    def __init__(self, client: SoleClient) -> None:
        self._client = client
        self._accepted_envelope: dict[str, Any] | None = None
        self._result_envelope: dict[str, Any] = {}

    def learn(self, method: str, params: Mapping[str, Any] | None, result: dict[str, Any]) -> None:
        if method == "tools/call" and params:
            self._accepted_envelope = _envelope(params)
            self._result_envelope = {k: v for k, v in result.items() if k not in _OWN_KEYS}

    def prepare(self, line: bytes) -> ShortCall | None:
        client = self._client
        message = None if self._accepted_envelope is None else framing.parse(line)
        if client.handed_over or not isinstance(message, dict) or not self._is_familiar(message):
            return None
        name, arguments = message["params"]["name"], message["params"]["arguments"]
        running: Future[Reply] = Future()

        def run() -> bytes:
            reply = client.toolbox.call(name, arguments, client.connection, client.name)
            running.set_result(reply)
            result = wire_result(reply) | self._result_envelope
            return framing.encode({"jsonrpc": "2.0", "id": message["id"], "result": result})

        def hand_over() -> None:
            client.handed_over = message["id"], running

        return ShortCall(run, hand_over)

    def _is_familiar(self, message: dict[str, Any]) -> bool:
        match message:
            case {
                "jsonrpc": "2.0",
                "method": "tools/call",
                "params": {"name": str(name), "arguments": dict()} as params,
            } if framing.id_of(message) is not None and _PLAIN_PARAMS.issuperset(params):
                tool = self._client.toolbox.tools.get(name)
                return bool(tool and tool.quick) and _envelope(params) == self._accepted_envelope
        return False


def _envelope(params: Mapping[str, Any]) -> dict[str, Any] | None:
    """The protocol's part of `_meta`: its version, and who the client is."""
    meta = params.get("_meta", {})
    if not isinstance(meta, dict):
        return None
    return {key: value for key, value in meta.items() if key.startswith(_PROTOCOL_KEYS)}
