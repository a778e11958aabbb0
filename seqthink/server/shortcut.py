"""The short path: answering a quick tool's call without the SDK's dispatch.

That dispatch costs more than the write itself.
"""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from seqthink.server import framing
from seqthink.server.app import wire_result
from seqthink.server.pipes import ShortCall
from seqthink.server.sole_client import SoleClient
from seqthink.toolkit.toolbox import Reply

_PROTOCOL_KEYS = "io.modelcontextprotocol/"
_PLAIN_PARAMS = {"name", "arguments", "_meta"}
_OWN_KEYS = ("content", "structuredContent", "isError")


class Shortcut:
    """Copies the SDK's replies, so that it needs to know no revision of the protocol.

    Once the SDK has accepted and answered a call, a later one that differs only in its id, tool
    and arguments gets a reply of the same form. Anything else goes to the SDK. So does a call that
    proves slow, but the SDK then only waits for its result: no tool runs twice.
    """

    def __init__(self, client: SoleClient) -> None:
        self._client = client
        self._accepted_envelope: dict[str, Any] | None = None
        self._latest_envelope: dict[str, Any] | None = None
        self._result_envelope: dict[str, Any] = {}

    def forget(self, method: str, params: Mapping[str, Any] | None) -> None:
        """Called when the SDK gets a request that may change the client's name or revision."""
        if method in ("initialize", "tools/call"):
            self._accepted_envelope, self._latest_envelope = None, _envelope(params or {})

    def learn(self, method: str, params: Mapping[str, Any] | None, result: dict[str, Any]) -> None:
        if method == "tools/call" and params and _envelope(params) == self._latest_envelope:
            self._accepted_envelope = self._latest_envelope
            self._result_envelope = {k: v for k, v in result.items() if k not in _OWN_KEYS}

    def prepare(self, line: bytes) -> ShortCall | None:
        client = self._client
        message = None if self._accepted_envelope is None else framing.parse(line)
        if client.handed_over or not isinstance(message, dict) or not self._is_familiar(message):
            return None
        name, arguments = message["params"]["name"], message["params"]["arguments"]
        meta = message["params"].get("_meta")
        running: Future[Reply] = Future()

        def run() -> bytes | None:
            try:
                reply = client.toolbox.call(name, arguments, client.connection, client.name, meta)
                result = wire_result(reply) | self._result_envelope
                encoded = framing.encode({"jsonrpc": "2.0", "id": message["id"], "result": result})
            except Exception as error:
                running.set_exception(error)
                return None
            running.set_result(reply)
            return encoded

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
    """The protocol's part of `_meta`: its version, and who the client is. None if malformed."""
    meta = params.get("_meta", {})
    if not isinstance(meta, dict) or type(meta.get("progressToken", 0)) not in (int, str):
        return None
    return {key: value for key, value in meta.items() if key.startswith(_PROTOCOL_KEYS)}
