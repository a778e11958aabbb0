"""Running the calls of a server's only client, in the order that they arrived."""

import asyncio
from collections.abc import Mapping
from typing import Any

import anyio.to_thread

from seqthink.server import framing
from seqthink.server.app import RequestContext, client_name, wire_result
from seqthink.toolkit.tool import Connection
from seqthink.toolkit.toolbox import Reply, Toolbox, WouldWaitError

_PROTOCOL_KEYS = "io.modelcontextprotocol/"
_PLAIN_PARAMS = {"name", "arguments", "_meta"}
_OWN_KEYS = ("content", "structuredContent", "isError")


class SoleClient:
    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.connection = Connection()
        self.name: str | None = None
        self._turn = asyncio.Lock()  # first come, first served

    async def run(self, request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
        """On a worker thread, so that a call that waits for a lock does not hold up a ping."""
        async with self._turn:
            self.name = client_name(request)
            return await anyio.to_thread.run_sync(
                self.toolbox.call, name, arguments, self.connection, self.name
            )


class Shortcut:
    """Answers a quick tool's call without the SDK, whose dispatch costs more than the write.

    It knows no rule of the protocol. Once the SDK has accepted and answered a call, a later one
    that differs only in its id, tool and arguments gets a reply of the same form. Anything else,
    and any call that would have to wait, goes to the SDK.
    """

    def __init__(self, client: SoleClient) -> None:
        self._client = client
        self._accepted_envelope: dict[str, Any] | None = None
        self._result_envelope: dict[str, Any] = {}

    def learn(self, method: str, params: Mapping[str, Any] | None, result: dict[str, Any]) -> None:
        if method == "tools/call" and params:
            self._accepted_envelope = _envelope(params)
            self._result_envelope = {k: v for k, v in result.items() if k not in _OWN_KEYS}

    def answer(self, line: bytes) -> bytes | None:
        message = None if self._accepted_envelope is None else framing.parse(line)
        if not isinstance(message, dict) or not self._is_familiar(message):
            return None
        client, params = self._client, message["params"]
        try:
            reply = client.toolbox.call(
                params["name"], params["arguments"], client.connection, client.name, wait=False
            )
        except WouldWaitError:
            return None
        result = wire_result(reply) | self._result_envelope
        return framing.encode({"jsonrpc": "2.0", "id": message["id"], "result": result})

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
