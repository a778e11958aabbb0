"""The short path: answering the opening and the quick tools without the SDK.

Importing the SDK takes longer than all the rest of start-up, and its dispatch longer than a write.
"""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from seqthink.server import framing, opening, replies
from seqthink.server.opening import Hello
from seqthink.server.pipes import SENT, ShortCall
from seqthink.toolkit.context import Connection
from seqthink.toolkit.toolbox import Reply, Toolbox

Outcome = SimpleQueue[Reply | Exception]

_PLAIN_CALL = {"name", "arguments", "_meta"}


class Shortcut:
    """Leaves anything unfamiliar to the SDK. It is asked only while the SDK has nothing to do.

    A call that proves slow goes to the SDK too, which then only waits for its result.
    """

    def __init__(self, toolbox: Toolbox, instructions: str, *, wrapped: bool) -> None:
        self.toolbox = toolbox
        self.connection = Connection()
        self.handshake: Hello | None = None
        self.sdk_missed_handshake = False
        self.handed_over: tuple[int | str, Outcome] | None = None
        self._instructions = instructions
        self._listing = replies.listing(toolbox, calls_out=wrapped)
        self._wrapped = wrapped  # a wrapper must see every call, and may wait for the network

    def prepare(self, line: bytes) -> bytes | ShortCall | None:
        """The reply, a call that makes the reply, or None if the line is for the SDK."""
        message = framing.parse(line)
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            return None
        method, params = message.get("method"), message.get("params", {})
        request_id = framing.id_of(message)
        if "id" not in message and method == "notifications/initialized" and self.handshake:
            return b""
        if request_id is None or not isinstance(method, str) or not isinstance(params, dict):
            return None
        if not (hello := self._hello(method, params)):
            return None
        if method == "tools/call":
            return self._call(request_id, hello, params)
        result = opening.result_of(method, hello, self._instructions, self._listing)
        if result is None or params.get("cursor") is not None:
            return None
        if method == "initialize":
            self.handshake, self.sdk_missed_handshake = hello, True
        return _response(request_id, hello.stamped(result))

    def _hello(self, method: str, params: dict[str, Any]) -> Hello | None:
        if "_meta" not in params and method != "initialize":
            return self.handshake
        meta = params.get("_meta", {})
        if not isinstance(meta, dict) or type(meta.get("progressToken", 0)) not in (int, str):
            return None
        if method == "initialize":
            return opening.hello_in_handshake(params)
        return opening.hello_in_envelope(meta) if opening.has_envelope(params) else self.handshake

    def _call(
        self, request_id: int | str, hello: Hello, params: dict[str, Any]
    ) -> ShortCall | None:
        name, arguments = params.get("name"), params.get("arguments", {})
        tool = self.toolbox.tools.get(name) if isinstance(name, str) else None
        is_plain = isinstance(arguments, dict) and _PLAIN_CALL.issuperset(params)
        if not (tool and tool.quick and is_plain) or self._wrapped or self.handed_over:
            return None
        return _Call(self, request_id, hello, params)


class _Call:
    def __init__(
        self, shortcut: Shortcut, request_id: int | str, hello: Hello, params: dict[str, Any]
    ) -> None:
        self._shortcut, self._id, self._hello, self._params = shortcut, request_id, hello, params
        self._outcome: Outcome = SimpleQueue()  # far cheaper than a `Future`
        self._is_sent = False

    def run(self, send_early: Callable[[bytes], bool]) -> bytes | None:
        shortcut, params = self._shortcut, self._params
        try:
            reply = shortcut.toolbox.call(
                params["name"],
                params.get("arguments", {}),
                shortcut.connection,
                replies.logged_name(self._hello.name),
                params.get("_meta"),
                partial(self._offer, send_early),
            )
            encoded = SENT if self._is_sent else self._encoded(replies.wire_result(reply))
        except Exception as error:
            self._outcome.put(error)
            return SENT if self._is_sent else None
        self._outcome.put(reply)
        return encoded

    def hand_over(self) -> None:
        self._shortcut.handed_over = self._id, self._outcome

    def _offer(self, send_early: Callable[[bytes], bool], result: object) -> bool:
        self._is_sent = send_early(self._encoded(replies.wire_success(result)))
        return self._is_sent

    def _encoded(self, result: dict[str, Any]) -> bytes:
        return _response(self._id, self._hello.stamped(result))


def _response(request_id: int | str, result: dict[str, Any]) -> bytes:
    return framing.encode({"jsonrpc": "2.0", "id": request_id, "result": result})
