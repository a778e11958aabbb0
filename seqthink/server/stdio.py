"""Serving one client over stdio.

The main thread takes each line. It answers the opening and pings itself, and queues every other
request for a worker, which serves them in the order that they arrived. The worker runs a plain
tool call directly, and passes anything else to the SDK. Importing the SDK takes longer than all
the rest of start-up, so it is loaded only when a request needs it.
"""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seqthink.cancellation import Cancelled, cancelled_by
from seqthink.server import framing, opening
from seqthink.server.framing import Message, Rejected
from seqthink.server.opening import Hello, Opening
from seqthink.server.pipes import Pipes
from seqthink.tools.context import Connection
from seqthink.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from seqthink.server.app import Wrapper
    from seqthink.server.streams import Sdk

_UNANSWERED_LIMIT = 256  # further lines wait unparsed, in the backlog of `Pipes`
_READ_THREADS = 32
# A read that ends within this time keeps its place in the order, so it sees no later write.
_SLOW_READ_SECONDS = 0.1
_PLAIN_CALL_KEYS = {"name", "arguments", "_meta"}

_log = logging.getLogger(__name__)


@dataclass
class _Request:
    id: int | str
    method: str
    params: dict[str, Any]
    hello: Hello | None  # who sent it; None if only the SDK can judge the request
    handshake: Hello | None  # the client's last `initialize` before it
    cancelled: threading.Event = field(default_factory=threading.Event)
    turn_ended: threading.Event = field(default_factory=threading.Event)  # the next may start
    sdk_task: Future[None] | None = None


class StdioServer:
    def __init__(
        self, toolbox: Toolbox, instructions: str, pipes: Pipes, wrap: "Wrapper | None"
    ) -> None:
        self._toolbox = toolbox
        self._instructions = instructions
        self._pipes = pipes
        self._wrap = wrap
        self._connection = Connection()
        self._opening = Opening(instructions, opening.listing(toolbox, calls_out=wrap is not None))
        self._unanswered: dict[int | str, _Request] = {}
        self._room = threading.Semaphore(_UNANSWERED_LIMIT)
        self._worker = ThreadPoolExecutor(1)
        self._read_threads = ThreadPoolExecutor(_READ_THREADS)
        self._sdk_lifetime = ExitStack()

    def serve(self) -> None:
        """Returns once the input has ended, and every request is answered or cancelled."""
        with self._sdk_lifetime, self._read_threads, self._worker:
            for line in self._pipes.lines():
                message = line if isinstance(line, Rejected) else framing.parse(line)
                rejected = message if isinstance(message, Rejected) else self._accept(message)
                if rejected:
                    self._pipes.write(rejected.response())

    # On the main thread

    def _accept(self, message: Message) -> Rejected | None:
        if framing.is_response(message):  # this server sends no requests
            return None
        request_id = framing.id_of(message)
        if not framing.is_well_formed(message) or request_id in self._unanswered:
            problem = "The message is not a JSON-RPC 2.0 request with an id of its own."
            return Rejected(framing.INVALID_REQUEST, problem, request_id)
        method, params = message["method"], message.get("params") or {}
        if request_id is None:  # a notification; the others ask nothing of this server
            if method == "notifications/cancelled":
                self._cancel(params.get("requestId"))
        elif (result := self._opening.answer(method, params)) is not None:
            self._pipes.write(framing.encode(framing.success(request_id, result)))
        else:
            hello, handshake = self._opening.hello_for(params), self._opening.handshake
            self._queue(_Request(request_id, method, params, hello, handshake))
        return None

    def _queue(self, request: _Request) -> None:
        self._room.acquire()
        self._unanswered[request.id] = request
        self._worker.submit(self._take_turn, request)
        if request.method == "initialize":  # its outcome decides how the next line is served
            request.turn_ended.wait()

    def _cancel(self, request_id: object) -> None:
        """A cancelled request gets no reply. A write that has begun still runs to its end."""
        for request in self._unanswered.copy().values():
            if str(request.id) == str(request_id):  # as in the SDK, "7" also cancels 7
                request.cancelled.set()
                if request.sdk_task:
                    request.sdk_task.cancel()

    # On the worker, and on the threads that it hands a request to

    def _take_turn(self, request: _Request) -> None:
        may_be_passed = self._may_be_passed(request)
        if request.cancelled.is_set():
            self._finish(request, None)
        elif not self._is_plain_call(request):
            self._pass_to_sdk(request)
        elif may_be_passed:
            self._read_threads.submit(self._run_read, request)
        else:
            self._run_tool(request)
        request.turn_ended.wait(_SLOW_READ_SECONDS if may_be_passed else None)

    def _may_be_passed(self, request: _Request) -> bool:
        """Whether later requests may start while this one is slow."""
        if request.method != "tools/call":
            return request.method != "initialize"
        tool = self._toolbox.tools.get(str(request.params.get("name")))
        return tool is not None and tool.independent

    def _is_plain_call(self, request: _Request) -> bool:
        params = request.params
        return (
            request.method == "tools/call"
            and request.hello is not None
            and self._wrap is None  # the models' wrapper needs the SDK's event loop
            and _PLAIN_CALL_KEYS.issuperset(params)
            and isinstance(params.get("name"), str)
            and isinstance(params.get("arguments", {}), dict)
        )

    def _run_read(self, request: _Request) -> None:
        with cancelled_by(request.cancelled):
            self._run_tool(request)

    def _run_tool(self, request: _Request) -> None:
        assert request.hello
        params, response = request.params, None
        try:
            reply = self._toolbox.call(
                params["name"],
                params.get("arguments", {}),
                self._connection,
                opening.logged_name(request.hello.name),
                params.get("_meta"),
            )
            result = request.hello.stamped(opening.wire_result(reply))
            response = framing.success(request.id, result)
        except Cancelled:
            pass
        except Exception:
            _log.exception("a tool call failed")
        finally:
            self._finish(request, response)

    def _pass_to_sdk(self, request: _Request) -> None:
        def finish(response: Message | None) -> None:
            if request.method == "initialize" and response and "result" in response:
                self._opening.note_handshake(request.params, response["result"])
            self._finish(request, response)

        message = {"id": request.id, "method": request.method, "params": request.params}
        try:
            request.sdk_task = self._sdk.start(
                message, request.handshake, request.turn_ended.set, finish
            )
        except Exception:
            _log.exception("the MCP SDK could not be loaded")
            finish(None)
        else:
            if request.cancelled.is_set():  # before there was a task to cancel
                request.sdk_task.cancel()

    @cached_property
    def _sdk(self) -> "Sdk":
        with self._pipes.timeout_paused():
            from seqthink.server.streams import Sdk

        sdk = Sdk(self._toolbox, self._connection, self._instructions, self._wrap)
        self._sdk_lifetime.callback(sdk.close)
        return sdk

    def _finish(self, request: _Request, response: Message | None) -> None:
        """Called once for each queued request. No response means that it failed or was stopped."""
        del self._unanswered[request.id]  # first, since the reply frees the id for another use
        try:
            if not request.cancelled.is_set():
                failure = Rejected(framing.INTERNAL_ERROR, "Internal server error", request.id)
                self._pipes.write(framing.encode(response) if response else failure.response())
        finally:
            self._room.release()
            request.turn_ended.set()
