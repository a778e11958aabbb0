"""Reading a hook's event."""

import sys
import threading
from contextlib import suppress
from typing import Any

import orjson

_INPUT_SECONDS = 2


def read_event() -> dict[str, Any]:
    """The JSON object on stdin, or an empty one. A client may leave stdin open after it."""
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    # The unbuffered stream, since Python cannot exit while a thread waits in the buffered one.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    event: dict[str, Any] = {}

    def read() -> None:
        received = b""
        with suppress(OSError):
            while piece := stream.read(1 << 20):
                received += piece
                with suppress(orjson.JSONDecodeError):
                    parsed = orjson.loads(received.decode("utf-8-sig", errors="replace"))
                    event.update(parsed if isinstance(parsed, dict) else {})
                    return

    reader = threading.Thread(target=read, daemon=True)  # Windows cannot poll a pipe
    reader.start()
    reader.join(_INPUT_SECONDS)
    return event
