"""Cutting a byte stream into JSON-RPC messages, in bounded memory."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from seqthink.domain import limits

Message = dict[str, Any]

PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603

_TOO_DEEP = f"A request nests at most {limits.NESTING} levels deep. Flatten it."
_EDGE_BYTES = 256
_ID = rb'"id"\s*:\s*(-?\d{1,15}|"[\w.:-]{0,100}")'
_ID_FIRST = re.compile(rb'\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID)
_ID_LAST = re.compile(_ID + rb'(?:\s*,\s*"jsonrpc"\s*:\s*"2.0")?\s*\}\s*$')


class Rejected(NamedTuple):
    """Why a line was refused. The id, if known, tells the client which of its calls failed."""

    code: int
    message: str
    id: int | str | None = None

    def response(self) -> bytes:
        error = {"code": self.code, "message": self.message}
        return encode({"jsonrpc": "2.0", "id": self.id, "error": error})


class LineSplitter:
    def __init__(self) -> None:
        self._line = bytearray()
        self._start_of_overlong: bytes | None = None

    def feed(self, data: bytes) -> Iterator[bytes | Rejected]:
        *endings, rest = data.split(b"\n")
        for ending in endings:
            self._extend(ending)
            yield from self.finish()
        self._extend(rest)

    def finish(self) -> Iterator[bytes | Rejected]:
        """The line so far, at a newline or at the end of input."""
        line, start = bytes(self._line), self._start_of_overlong
        self._line.clear()
        self._start_of_overlong = None
        if start is not None:
            message = f"A request line holds at most {limits.REQUEST_BYTES >> 20} MiB. Send less."
            yield Rejected(INVALID_REQUEST, message, _guess_id(start, line))
        elif line and not line.isspace():
            yield line

    def _extend(self, data: bytes) -> None:
        self._line += data
        if self._start_of_overlong is None and len(self._line) > limits.REQUEST_BYTES:
            self._start_of_overlong = bytes(self._line[:_EDGE_BYTES])
        if self._start_of_overlong is not None:
            del self._line[:-_EDGE_BYTES]


def parse(line: bytes) -> Message | Rejected:
    try:
        try:
            message = orjson.loads(line)
        except orjson.JSONDecodeError:
            # Unlike orjson, this accepts half a surrogate pair, NaN and a byte order mark.
            message = json.loads(line.decode("utf-8-sig"))
    except RecursionError:
        return Rejected(INVALID_REQUEST, _TOO_DEEP, _guess_id(line, line))
    except ValueError:
        return Rejected(PARSE_ERROR, "The request is not JSON in UTF-8. Send one at a time.")
    if line.count(b"[") + line.count(b"{") > limits.NESTING and _is_too_deep(message):
        return Rejected(INVALID_REQUEST, _TOO_DEEP, id_of(message))
    if isinstance(message, list):
        no_batches = "seqthink serves no JSON-RPC batches, so none of this one ran."
        return Rejected(INVALID_REQUEST, f"{no_batches} Send each message on its own.")
    if not isinstance(message, dict):
        return Rejected(INVALID_REQUEST, "A message is one JSON object. Send one at a time.")
    return message


def id_of(message: object) -> int | str | None:
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (int, str) else None


def is_response(message: Message) -> bool:
    return "method" not in message and ("result" in message or "error" in message)


def is_well_formed(message: Message) -> bool:
    """Whether it is a JSON-RPC 2.0 request or notification."""
    return (
        message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method"), str)
        and isinstance(message.get("params"), dict | None)
        and ("id" not in message or id_of(message) is not None)
    )


def success(request_id: int | str, result: dict[str, Any]) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def encode(message: Message) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # the reply repeats a client's huge id or broken Unicode
        return json.dumps(message, default=str).encode() + b"\n"


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def _guess_id(start: bytes, end: bytes) -> int | str | None:
    found = _ID_FIRST.match(start[:_EDGE_BYTES]) or _ID_LAST.search(end[-_EDGE_BYTES:])
    if found is None:
        return None
    return found[1].strip(b'"').decode() if found[1].startswith(b'"') else int(found[1])
