"""A cap on MCP sessions, because many clients leave without closing theirs.

At its own cap the SDK refuses every new client, until the abandoned sessions have expired.
"""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SESSIONS = 1000
_HEADER = "mcp-session-id"


class SessionCap:
    """Makes room for a new session by closing the one that has been idle for longest."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests: dict[str, int] = {}  # how many are running, by session, oldest use first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        named = Headers(scope=scope).get(_HEADER) if scope["type"] == "http" else None
        used = named if named in self._requests else None

        async def watched(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                if used and scope["method"] == "DELETE":
                    self._requests.pop(used, None)
                elif not named and (opened := Headers(raw=message["headers"]).get(_HEADER)):
                    await self._make_room(scope)
                    self._requests[opened] = 0
            await send(message)

        self._count(used, +1)
        try:
            await self._app(scope, receive, watched)
        finally:
            self._count(used, -1)

    def _count(self, session: str | None, change: int) -> None:
        if session in self._requests:
            self._requests[session] = self._requests.pop(session) + change

    async def _make_room(self, opening: Scope) -> None:
        while len(self._requests) >= _SESSIONS:
            idle = next((session for session, busy in self._requests.items() if not busy), None)
            if idle is None:
                return
            del self._requests[idle]
            # The SDK has no call that ends a session, so send it the client's DELETE request.
            headers = [(b"host", b"localhost"), (_HEADER.encode(), idle.encode())]
            await self._app({**opening, "method": "DELETE", "headers": headers}, _no_body, _ignore)


async def _no_body() -> Message:
    return {"type": "http.request", "body": b""}


async def _ignore(message: Message) -> None:
    pass
