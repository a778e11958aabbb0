"""The replies that need no SDK: the opening of a connection, and the shapes of results.

tests/server/test_opening.py holds each of these replies equal to the SDK's own.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from seqthink._version import __version__
from seqthink.domain.text import one_line
from seqthink.tools.schemas import input_schema, output_schema
from seqthink.tools.toolbox import Reply, Tool, Toolbox
from seqthink.views.inert import for_model

# The protocol has two eras. In the older, a client introduces itself once, in `initialize`.
# In the newer, it does so in an envelope, which is in the `_meta` of every request.
HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_REVISIONS = ("2026-07-28",)

_PREFIX = "io.modelcontextprotocol/"
_ENVELOPE = tuple(_PREFIX + key for key in ("protocolVersion", "clientInfo", "clientCapabilities"))
_KNOWN_KEYS = {*_ENVELOPE, _PREFIX + "logLevel"}  # seqthink sends no log messages
_SERVER_INFO = {"name": "seqthink", "version": __version__}
_CAPABILITIES = {
    "prompts": {"listChanged": False},
    "resources": {"listChanged": False, "subscribe": False},
    "tools": {"listChanged": False},
}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}
_STAMP = {"resultType": "complete", "_meta": {_PREFIX + "serverInfo": _SERVER_INFO}}


def logged_name(client: str) -> str:
    return one_line(client.encode(errors="replace").decode(), 100)


def listing(toolbox: Toolbox, *, calls_out: bool) -> dict[str, Any]:
    return {"tools": [describe(tool, calls_out=calls_out) for tool in toolbox.tools.values()]}


def describe(tool: Tool, *, calls_out: bool = False) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": input_schema(tool.advertised or tool.arguments),
        "outputSchema": output_schema(tool.result),
        "annotations": {
            "readOnlyHint": tool.effect == "reads",
            "destructiveHint": tool.effect == "destroys",
            "idempotentHint": tool.effect == "reads",
            "openWorldHint": calls_out and tool.may_call_models,
        },
        **({"_meta": {"anthropic/alwaysLoad": True}} if tool.always_loaded else {}),
    }


def wire_result(reply: Reply) -> dict[str, Any]:
    """Some clients pass on only the text and some only the structure, so both say everything."""
    result = for_model(reply.result)
    text = for_model(str(reply.error)) if reply.error else orjson.dumps(result).decode()
    sent = {"content": [{"type": "text", "text": text}], "isError": reply.error is not None}
    return sent if result is None else sent | {"structuredContent": result}


class Hello(NamedTuple):
    """How a client introduced itself. Its capabilities are left out, since seqthink uses none."""

    revision: str
    name: str
    version: str

    def as_handshake(self) -> dict[str, Any]:
        client = {"name": self.name, "version": self.version}
        return {"protocolVersion": self.revision, "clientInfo": client, "capabilities": {}}

    def stamped(self, result: dict[str, Any]) -> dict[str, Any]:
        return result | _STAMP if self.revision in ENVELOPE_REVISIONS else result


class Opening:
    """Answers one client's opening, and remembers its handshake."""

    def __init__(self, instructions: str, listing: dict[str, Any]) -> None:
        self.handshake: Hello | None = None
        self._about = {"capabilities": _CAPABILITIES, "instructions": instructions}
        self._listing = listing

    def answer(self, method: str, params: Mapping[str, Any]) -> dict[str, Any] | None:
        """The result, or None if this is no opening request, or is unfamiliar in any way."""
        if not _has_usual_meta(params) or params.get("cursor") is not None:
            return None
        if method == "initialize":
            return self._initialize(params)
        if method == "ping" and not has_envelope(params):  # the newer era has no ping
            return {}
        if (hello := self.hello_for(params)) is None:
            return None
        if not has_envelope(params):
            return self._listing if method == "tools/list" else None
        results = {
            "server/discover": self._about | {"supportedVersions": ENVELOPE_REVISIONS},
            "tools/list": self._listing,
        }
        return hello.stamped(results[method] | _NOT_CACHED) if method in results else None

    def hello_for(self, params: Mapping[str, Any]) -> Hello | None:
        """Who sent a request, or None if its revision or its `_meta` is unfamiliar."""
        if not _has_usual_meta(params):
            return None
        if has_envelope(params):
            meta = params["_meta"]
            if any(key.startswith(_PREFIX) and key not in _KNOWN_KEYS for key in meta):
                return None
            return _hello(ENVELOPE_REVISIONS, *map(meta.get, _ENVELOPE))
        if self.handshake and self.handshake.revision in HANDSHAKE_REVISIONS:
            return self.handshake
        return None

    def note_handshake(self, params: Mapping[str, Any], result: Mapping[str, Any]) -> None:
        """Remembers an `initialize` that the SDK accepted."""
        client = params["clientInfo"]
        self.handshake = Hello(result["protocolVersion"], client["name"], client["version"])

    def _initialize(self, params: Mapping[str, Any]) -> dict[str, Any] | None:
        parts = map(params.get, ("protocolVersion", "clientInfo", "capabilities"))
        if (hello := _hello(HANDSHAKE_REVISIONS, *parts)) is None:
            return None
        self.handshake = hello
        return self._about | {"protocolVersion": hello.revision, "serverInfo": _SERVER_INFO}


def has_envelope(params: Mapping[str, Any]) -> bool:
    meta = params.get("_meta")
    return isinstance(meta, dict) and _ENVELOPE[0] in meta


def _has_usual_meta(params: Mapping[str, Any]) -> bool:
    meta = params.get("_meta", {})
    return isinstance(meta, dict) and type(meta.get("progressToken", 0)) in (int, str)


def _hello(known: tuple[str, ...], revision: Any, client: Any, capabilities: Any) -> Hello | None:
    match client, capabilities:
        case {"name": str(name), "version": str(version)}, dict() if revision in known:
            return Hello(revision, name, version)
    return None
