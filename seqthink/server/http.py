"""The HTTP transports: the SDK's apps behind our gate, on uvicorn."""

import asyncio
import logging
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import uvicorn
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.server import http_gate
from seqthink.server.app import RequestContext, Runner
from seqthink.server.http_clients import Clients, SessionCap
from seqthink.server.http_connections import accept_connections, connection_limit
from seqthink.server.http_gate import Gate
from seqthink.server.process import bound_stderr
from seqthink.tools.toolbox import Toolbox

_PATHS = {"streamable-http": "/mcp", "sse": "/sse"}
_SSE_MESSAGES = "/messages/"
_QUIET_SECONDS = 0.05
_CLOSING_SECONDS = 2  # for event streams to end, once every call is answered


class HttpOptions(NamedTuple):  # `serve` fills these from its options of the same names
    transport: str
    host: str
    port: int
    no_auth: bool
    allow_nonlocal_http: bool
    allowed_host: Sequence[str]
    drain_seconds: float


def serve_http(
    toolbox: Toolbox, make_server: Callable[[Runner], Server[Any]], options: HttpOptions
) -> None:
    _check_exposure(options)
    security = http_gate.security_settings(options.host, options.allowed_host)
    with http_gate.listen(options.host, options.port) as listener:
        token = None if options.no_auth else http_gate.token_for(toolbox.journal)
        address = f"{http_gate.in_url(options.host)}:{listener.getsockname()[1]}"
        greeting = (
            f"seqthink: serving http://{address}{_PATHS[options.transport]}\n"
            f"seqthink: bearer token: {token.shown_as if token else 'none (--no-auth)'}"
        )

        async def serve() -> None:
            server = make_server(Clients(toolbox).run)
            app = _app(options.transport, server, security)
            gate = Gate(app, token.secret if token else None, security)
            web = _WebServer(gate, listener, options.drain_seconds)
            server.middleware.append(web.count_request)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: web.stop())
            print(greeting, file=sys.stderr, flush=True)
            await web.serve()

        bound_stderr()
        # The SDK would log every bad request, though the client already gets the error.
        logging.getLogger("mcp").setLevel(logging.ERROR)
        logging.getLogger("mcp.server.sse").setLevel(logging.CRITICAL)
        asyncio.run(serve())


def _check_exposure(options: HttpOptions) -> None:
    if http_gate.is_loopback(options.host):
        return
    if options.no_auth:
        raise JournalError(
            "INVALID_INPUT",
            f"--no-auth works on loopback only, and --host is {quoted(options.host)}. "
            "Leave out one of the two.",
        )
    if not options.allow_nonlocal_http:
        raise JournalError(
            "INVALID_INPUT",
            f"--host {quoted(options.host)} is not loopback, so the token and the notes would "
            "cross a network unencrypted. Use a TLS proxy, or add --allow-nonlocal-http.",
        )


def _app(transport: str, server: Server[Any], security: TransportSecuritySettings) -> ASGIApp:
    if transport == "sse":
        sse = SseServerTransport(_SSE_MESSAGES, security, limits.REQUEST_BYTES)
        stream = Route(_PATHS[transport], _EventStream(server, sse), methods=["GET"])
        app = Starlette(routes=[stream, Mount(_SSE_MESSAGES, sse.handle_post_message)])
    else:
        app = server.streamable_http_app(
            streamable_http_path=_PATHS[transport],
            json_response=True,  # no tool streams its result
            max_request_body_size=limits.REQUEST_BYTES,
            transport_security=security,
        )
    app.router.redirect_slashes = False  # behind a TLS proxy, a redirect would lead to http://
    return app if transport == "sse" else SessionCap(app)  # an SSE session ends with its stream


class _EventStream:
    """One client of the older transport, for as long as its stream is open."""

    def __init__(self, server: Server[Any], transport: SseServerTransport) -> None:
        self._server = server
        self._transport = transport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._transport.connect_sse(scope, receive, send) as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())


class _WebServer(uvicorn.Server):
    """Answers the calls under way before it stops. Plain uvicorn would drop their replies."""

    def __init__(self, gate: Gate, listener: socket.socket, drain_seconds: float) -> None:
        config = uvicorn.Config(
            gate,
            lifespan="on",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)
        self._gate = gate
        self._listener = listener
        self._drain_seconds = drain_seconds
        self._unanswered = 0

    async def count_request(
        self, ctx: RequestContext, call_next: Callable[[RequestContext], Awaitable[Any]]
    ) -> Any:
        self._unanswered += 1
        try:
            return await call_next(ctx)
        finally:
            self._unanswered -= 1

    def stop(self) -> None:
        self._gate.closed = self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve_http` handles the signals

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])  # with no socket, uvicorn leaves the accepting to us
        accepting = accept_connections(self._listener, self, connection_limit())
        self._accepting = asyncio.create_task(accepting)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._drain_seconds
        await asyncio.sleep(_QUIET_SECONDS)  # for the last request that the gate let in
        while self._unanswered and clock() < deadline:
            await asyncio.sleep(_QUIET_SECONDS)
        await asyncio.sleep(_QUIET_SECONDS)  # for the last reply to reach its stream
        self._accepting.cancel()
        self.handle_exit(signal.SIGTERM, None)  # the SDK's event streams watch for this call
        await super().shutdown(sockets)
