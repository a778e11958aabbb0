"""Telling a log that has only grown from one that has diverged.

Each store adds audit lines of its own to its copy, so the hashes soon differ. What counts is that
the copies agree on the events that change the session.
"""

from collections.abc import Sequence

import orjson

from seqthink.domain.events import Record

_PLACE_IN_LOG = ("seq", "prev", "hash")


def growth(own: Sequence[Record], other: Sequence[Record]) -> list[Record] | None:
    """The records to add from the other copy. Empty if it has no newer change, None if diverged."""
    ours, theirs = ([_content(r) for r in log if "version" in r] for log in (own, other))
    if ours[: len(theirs)] != theirs[: len(ours)]:
        return None
    if len(theirs) <= len(ours):
        return []
    known = set(map(_content, own))
    return [record for record in other if _content(record) not in known]


def _content(record: Record) -> bytes:
    fields = {name: value for name, value in record.items() if name not in _PLACE_IN_LOG}
    return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
