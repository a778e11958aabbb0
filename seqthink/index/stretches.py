"""The catalog's record of the work that each session's steps were written beside."""

import json
import sqlite3

from seqthink.domain.work import Stretch
from seqthink.index.keys import log_key
from seqthink.index.schema import HERE, Query, in_scope

_OF_SESSION = f"""SELECT record FROM stretches WHERE key = ? AND {in_scope("stretches", HERE)}
    ORDER BY number"""


def stretches_of(query: Query, session_id: str) -> list[Stretch]:
    """Empty unless the store has its log, and it is this project's."""
    key = log_key(session_id)
    return query(lambda db: [_stretch(record) for (record,) in db.execute(_OF_SESSION, [key])])


def _stretch(record: bytes) -> Stretch:
    try:
        return Stretch(*json.loads(record))
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a stretch's row is damaged") from error
