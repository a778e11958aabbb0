"""Who may reach the HTTP server, and the checks that every request passes before the SDK."""

import hmac
import ipaddress
import json
import os
import re
import secrets
import socket
from collections.abc import Iterable
from hashlib import sha256
from typing import Any, NamedTuple

import orjson
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqthink.admin.folder import StoreFolder
from seqthink.api import Journal
from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.server import framing
from seqthink.server.app import RequestContext
from seqthink.server.framing import INVALID_REQUEST, Rejected
from seqthink.server.http_connections import answering

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HOST_NAME = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?", re.ASCII)
_FITS_A_HEADER = re.compile(r"[!-~]+")

_AS_SENT = "seqthink.message"


class Token(NamedTuple):
    secret: str
    shown_as: str  # where it is kept, or the secret itself if it is kept nowhere


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise JournalError(
            "INVALID_INPUT",
            f"cannot listen on {in_url(host)}:{port} ({cause}). "
            "Choose another --host or --port; --port 0 picks a free one.",
        ) from None
    # asyncio leaves Nagle's algorithm on for a socket made this way, which costs 40 ms a reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def security_settings(host: str, further_names: Iterable[str]) -> TransportSecuritySettings:
    """The Host and Origin values to accept. A name without a port stands for any port."""
    names = [*_LOOPBACK_NAMES, in_url(host)]
    for name in further_names:
        if not _HOST_NAME.fullmatch(name):
            raise JournalError(
                "INVALID_INPUT",
                f"--allowed-host takes a name such as notes.example or notes.example:8443, "
                f"not {quoted(name)}.",
            )
        names.append(name)
    hosts = [pattern for name in names for pattern in (name, f"{name}:*")]
    origins = [f"{scheme}://{pattern}" for scheme in ("http", "https") for pattern in hosts]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)


def token_for(journal: Journal) -> Token:
    if given := os.environ.get("SEQTHINK_TOKEN"):
        return _checked(Token(given.strip(), "$SEQTHINK_TOKEN"))
    fresh = secrets.token_urlsafe(32)
    if not journal.store.on_file_system:
        return Token(fresh, fresh)
    kept, path = StoreFolder(journal.store).token(fresh)
    return _checked(Token(kept.strip(), f"the file {path}"))


def _checked(token: Token) -> Token:
    if not _FITS_A_HEADER.fullmatch(token.secret):
        raise JournalError(
            "INVALID_INPUT",
            f"{token.shown_as} must hold one word of printable ASCII. "
            "Change it, or remove it to have a token generated.",
        )
    return token


class Gate:
    def __init__(
        self, app: ASGIApp, token: str | None, security: TransportSecuritySettings
    ) -> None:
        self.closed = False  # set at shutdown, to refuse new requests
        self._app = app
        self._token_digest = None if token is None else _digest(token)
        self._security = TransportSecurityMiddleware(security)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        try:
            admitted = await self._admit(Request(scope, receive))
        except ClientDisconnect:
            return
        if isinstance(admitted, Response):
            await admitted(scope, receive, send)
        else:
            with answering(scope):
                await self._pass_on(scope, _replaying(admitted, receive), send)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        unfinished = False

        async def watched(message: Message) -> None:
            nonlocal unfinished
            unfinished = message["type"] == "http.response.start" or message.get("more_body", False)
            await send(message)

        await self._app(scope, receive, watched)
        if unfinished and self.closed:  # at exit the SDK drops its event streams without an end
            await send({"type": "http.response.body"})

    async def _admit(self, request: Request) -> bytes | Response:
        """The body to pass on, or the refusal. Nothing is read from a client without the token."""
        if not self._has_token(request):
            return Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
        if refusal := await self._security.validate_request(request):
            return refusal
        body = await _bounded_body(request)
        if body is None:
            too_long = f"A request holds at most {limits.REQUEST_BYTES >> 20} MiB. Send less."
            return _refusal(413, Rejected(INVALID_REQUEST, too_long))
        if self.closed:
            return _refusal(503, Rejected(INVALID_REQUEST, "The server is stopping. Retry later."))
        if request.method != "POST":
            return body
        message = framing.parse(body)
        if isinstance(message, Rejected):
            return _refusal(400, message)
        if _is_strict_json(body):
            return body
        # The SDK refuses JSON that the tools can mend, such as half a surrogate pair. So the SDK
        # gets a cleaned copy, and the tool gets the original from `arguments_as_sent`.
        request.scope[_AS_SENT] = message
        return json.dumps(message, ensure_ascii=False).encode(errors="replace")

    def _has_token(self, request: Request) -> bool:
        if self._token_digest is None:
            return True
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        # Comparing digests keeps the time taken from revealing the token's length.
        matches = hmac.compare_digest(_digest(sent.strip()), self._token_digest)
        return matches and scheme.lower() == "bearer"


def arguments_as_sent(request: RequestContext, parsed: dict[str, Any]) -> dict[str, Any]:
    message = request.request.scope.get(_AS_SENT) if request.request else None
    return (message["params"].get("arguments") or {}) if message else parsed


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


async def _bounded_body(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        return None
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limits.REQUEST_BYTES:
            return None
    return bytes(body)


def _is_strict_json(body: bytes) -> bool:
    try:
        orjson.loads(body)
    except orjson.JSONDecodeError:
        return False
    return True


def _refusal(status: int, why: Rejected) -> Response:
    return Response(why.response(), status, media_type="application/json")


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
