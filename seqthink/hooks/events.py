"""Reading a hook's event, and the fields that clients send in it."""

import json
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

Json = Mapping[str, Any]

# Seconds between attempts to parse the input. They double, so a large event is parsed few times.
_WAITS = tuple(0.02 * 2**attempt for attempt in range(8))


def read_event() -> dict[str, Any]:
    """The JSON object on stdin, or an empty one. A client may leave stdin open after it."""
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    # The unbuffered stream, since Python cannot exit while a thread waits in the buffered one.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    pieces: list[bytes] = []

    def read() -> None:
        with suppress(OSError):
            while piece := stream.read(1 << 20):
                pieces.append(piece)

    reader = threading.Thread(target=read, daemon=True)  # Windows cannot poll a pipe
    reader.start()
    for seconds in _WAITS:
        reader.join(seconds)
        has_ended = not reader.is_alive()
        with suppress(ValueError, RecursionError):
            event = json.loads(b"".join(pieces[:]).decode("utf-8-sig", errors="replace"))
            return event if isinstance(event, dict) else {}
        if has_ended:
            break
    return {}


def id_in(fields: Json, key: str) -> str | None:
    """An id that a client sent, as text that a log can hold."""
    value = fields.get(key)
    text = str(value).strip()[:200] if type(value) in (str, int, float) else ""
    return text.encode(errors="replace").decode() or None


def object_at(fields: Json, key: str) -> Json:
    """The object under this key, or an empty one if anything else is there."""
    found = fields.get(key)
    return found if isinstance(found, Mapping) else {}


def list_at(fields: Json, *keys: str) -> list[Any]:
    for key in keys[:-1]:
        fields = object_at(fields, key)
    found = fields.get(keys[-1])
    return found if isinstance(found, list) else []


def folder_in(event: Json) -> str:
    """Where an event's relative paths start."""
    folder = event.get("cwd")
    return folder if isinstance(folder, str) else ""


def caller_id(conversation: str, sub_agent: str | None) -> str:
    """A client's hook and its calls must arrive at the same id."""
    return conversation if sub_agent in (None, conversation) else f"{conversation}/{sub_agent}"
