"""The requests that open a connection, in the revisions that seqthink answers without the SDK.

tests/server/test_opening.py holds each of these replies equal to the SDK's own.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from seqthink._version import __version__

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


def has_envelope(params: Mapping[str, Any]) -> bool:
    meta = params.get("_meta")
    return isinstance(meta, dict) and _ENVELOPE[0] in meta


def hello_in_handshake(params: Mapping[str, Any]) -> Hello | None:
    parts = map(params.get, ("protocolVersion", "clientInfo", "capabilities"))
    return _hello(HANDSHAKE_REVISIONS, *parts)


def hello_in_envelope(meta: Mapping[str, Any]) -> Hello | None:
    if any(key.startswith(_PREFIX) and key not in _KNOWN_KEYS for key in meta):
        return None
    return _hello(ENVELOPE_REVISIONS, *map(meta.get, _ENVELOPE))


def _hello(known: tuple[str, ...], revision: Any, client: Any, capabilities: Any) -> Hello | None:
    match client, capabilities:
        case {"name": str(name), "version": str(version)}, dict() if revision in known:
            return Hello(revision, name, version)
    return None


def result_of(
    method: str, hello: Hello, instructions: str, listing: dict[str, Any]
) -> dict[str, Any] | None:
    """None if that is no opening request in the client's revision."""
    about = {"capabilities": _CAPABILITIES, "instructions": instructions}
    if hello.revision in ENVELOPE_REVISIONS:
        results = {
            "server/discover": about | {"supportedVersions": ENVELOPE_REVISIONS} | _NOT_CACHED,
            "tools/list": listing | _NOT_CACHED,
        }
    else:
        results = {
            "initialize": about | {"protocolVersion": hello.revision, "serverInfo": _SERVER_INFO},
            "tools/list": listing,
            "ping": {},
        }
    return results.get(method)
