"""A checksum of each session's rows in the catalog, to notice damage that SQLite still parses.

It covers every table that has a `session_id` column. So such a table needs an index that starts
with that column, and its rows may change only when that session is stored.
"""

import sqlite3
from collections.abc import Iterable
from zlib import crc32

SCHEMA = """
CREATE TABLE IF NOT EXISTS checksums (id TEXT PRIMARY KEY, checksum INTEGER) WITHOUT ROWID;
"""
ALL_SESSIONS = "SELECT id FROM sessions UNION SELECT id FROM checksums"
_TABLES = """SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND c.name = 'session_id'"""


class Checksums:
    def __init__(self) -> None:
        self._queries: list[str] = []

    def store(self, db: sqlite3.Connection, session_id: str) -> None:
        db.execute("DELETE FROM checksums WHERE id = ?", (session_id,))
        if checksum := self._of(db, session_id):
            db.execute("INSERT INTO checksums VALUES (?, ?)", (session_id, checksum))

    def verify(self, db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
        """Raises the error on which `Database` starts over.

        Call it inside a transaction, or another process could write between the rows and their sum.
        """
        for session_id in session_ids:
            stored = db.execute("SELECT checksum FROM checksums WHERE id = ?", (session_id,))
            if (stored.fetchone() or (0,))[0] != self._of(db, session_id):
                raise sqlite3.DatabaseError("a session's rows do not match their checksum")

    def _of(self, db: sqlite3.Connection, session_id: str) -> int:
        """A sum, so that the order of the rows does not matter. Without rows it is 0."""
        self._queries = self._queries or [
            "SELECT * FROM sessions WHERE id = ?",
            *(f"SELECT * FROM {name} WHERE session_id = ?" for (name,) in db.execute(_TABLES)),
        ]
        rows = (row for query in self._queries for row in db.execute(query, (session_id,)))
        return sum(crc32(ascii(row).encode()) for row in rows)
