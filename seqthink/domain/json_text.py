"""Parsing JSON so that a lack of memory is never mistaken for bad text."""

from typing import Any

import orjson

# orjson takes 12 bytes of working space for each byte, and its strings take up to 5 more.
_BYTES_PER_BYTE = 18


def loads(text: bytes | str) -> Any:
    """`orjson.loads`, except that running out of memory raises `MemoryError`.

    On its own, orjson then raises a syntax error or `SystemError`, or crashes the process.
    """
    bytes(len(text) * _BYTES_PER_BYTE)  # fails cleanly where orjson would crash
    try:
        return orjson.loads(text)
    except SystemError as error:
        raise MemoryError from error
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:
            raise MemoryError from None
        raise
