"""Keeping a result within its character budget. Each item is measured once."""

import json
from collections.abc import Iterable
from typing import Annotated, TypeVar

from pydantic import Field

from seqthink.domain.errors import JournalError

T = TypeVar("T")

Limit = Annotated[int, Field(ge=1, le=100)]
MaxChars = Annotated[int, Field(ge=1000, le=50_000)]
DEFAULT_CHARS = 12_000
SEPARATOR = len(", ")

_encode = json.JSONEncoder(ensure_ascii=False).encode


def size(value: object) -> int:
    """The value's length as JSON with spaces after separators, as some clients write it."""
    return len(_encode(value))


def fill(items: Iterable[T], limit: int, room: int) -> tuple[list[T], bool]:
    """The first items that fit, and whether any remain. Refuses a page with no room for one."""
    page: list[T] = []
    for item in items:
        room -= size(item) + SEPARATOR
        if room < 0 and not page:
            raise JournalError(
                "RESPONSE_LIMIT", "max_chars leaves no room for the next item. Raise max_chars."
            )
        if room < 0 or len(page) == limit:
            return page, True
        page.append(item)
    return page, False
