"""A bound on stderr. Some clients never read it, and a full pipe would stop the server."""

import logging
import os
from contextlib import suppress

_STDERR_BYTES = 4000  # less than the smallest pipe buffer


class _BoundedStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._left = _STDERR_BYTES

    def emit(self, record: logging.LogRecord) -> None:
        text = f"seqthink: {self.format(record)}\n".encode(errors="backslashreplace")
        text = text[: self._left]
        self._left -= len(text)
        with suppress(OSError):
            os.write(2, text)


def bound_stderr() -> None:
    logging.basicConfig(handlers=[_BoundedStderr()], format="%(message)s", force=True)
    logging.captureWarnings(True)
