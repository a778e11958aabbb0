"""The index's table of which caller has used which session, or was given its brief."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.session import Session

SCHEMA = """
CREATE TABLE IF NOT EXISTS visits (
    session_id TEXT, caller TEXT, briefed INTEGER, at TEXT,
    PRIMARY KEY (session_id, caller, briefed)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS visits_by_caller ON visits (caller, briefed, at);
"""


class VisitRow(NamedTuple):
    caller: str
    briefed: bool
    at: str


def rows_of(session: Session) -> list[VisitRow]:
    used = [VisitRow(caller, False, at) for caller, at in session.used_by.items()]
    return used + [VisitRow(caller, True, at) for caller, at in session.briefed.items()]


def store(db: sqlite3.Connection, session_id: str, rows: Sequence[VisitRow]) -> None:
    db.execute("DELETE FROM visits WHERE session_id = ?", (session_id,))
    db.executemany("INSERT INTO visits VALUES (?, ?, ?, ?)", ((session_id, *row) for row in rows))
