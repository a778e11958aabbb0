"""The word index's FTS5 tables, each of which covers a few thousand consecutive rows.

FTS5 only marks a deleted word, and takes it off the disk by rewriting its whole table. So a
deletion empties the few small tables that held the session, and the next search fills them again.
"""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from seqthink.journal.index import projects

SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    row INTEGER PRIMARY KEY, session_id TEXT, entry_id TEXT, kind TEXT
);
CREATE INDEX IF NOT EXISTS entries_by_session ON entries (session_id);
CREATE TABLE IF NOT EXISTS word_tables (number INTEGER PRIMARY KEY, next_row INTEGER);
"""

_ROWS = 5000
# BM25 weighs a word by how rare it is in its table, which a nearly empty table cannot tell. So
# each table also holds the last rows of the one before, though they are not found there.
_OVERLAP = 400
_ROWS_AT_ONCE = 1000
_BUFFER_BYTES = 16 << 20  # with the default of 1 MiB, FTS5 spends 40% of its time on merging
# Ranking costs time for each match, so a very common word is ranked among its latest matches.
_RANKED_MATCHES = 1000


class Unfilled(NamedTuple):
    """Rows whose words a table still lacks."""

    number: int
    rows: list[tuple[int, str, str]]  # each with its session's id and its entry's


def add(db: sqlite3.Connection, session_id: str, entries: list[tuple[str, str]]) -> None:
    """Give rows to these ids and kinds. Their words come later, through `unfilled` and `fill`."""
    first = db.execute("SELECT coalesce(max(row) + 1, 0) FROM entries").fetchone()[0]
    rows = ((row, session_id, *entry) for row, entry in enumerate(entries, first))
    db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", rows)
    for number in range(-(-first // _ROWS), -(-(first + len(entries)) // _ROWS)):
        table = f"words_{number}"
        db.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} "
            "USING fts5 (terms, content='', tokenize='ascii')"
        )
        db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('hashsize', {_BUFFER_BYTES})")
        db.execute("INSERT OR IGNORE INTO word_tables VALUES (?, ?)", (number, _start(number)))


def unfilled(db: sqlite3.Connection) -> Unfilled | None:
    waiting = f"FROM entries WHERE row >= next_row AND row < (number + 1) * {_ROWS}"
    query = f"SELECT number, next_row FROM word_tables WHERE EXISTS (SELECT 1 {waiting}) LIMIT 1"
    for number, next_row in db.execute(query).fetchall():
        rows = db.execute(
            "SELECT row, session_id, entry_id FROM entries WHERE row >= ? AND row < ? "
            "ORDER BY row LIMIT ?",
            (next_row, (number + 1) * _ROWS, _ROWS_AT_ONCE),
        )
        return Unfilled(number, rows.fetchall())
    return None


def fill(db: sqlite3.Connection, gap: Unfilled, terms: Iterable[str]) -> None:
    rows = [row for row, _, _ in gap.rows]
    insert = f"INSERT INTO words_{gap.number} (rowid, terms) VALUES (?, ?)"
    db.executemany(insert, zip(rows, terms, strict=True))
    db.execute("UPDATE word_tables SET next_row = ? WHERE number = ?", (rows[-1] + 1, gap.number))


def remove(db: sqlite3.Connection, session_id: str) -> None:
    holders = db.execute(
        f"""SELECT number FROM word_tables WHERE number IN (
                SELECT row / {_ROWS} FROM entries WHERE session_id = :id
                UNION SELECT (row + {_OVERLAP}) / {_ROWS} FROM entries WHERE session_id = :id
            )""",
        {"id": session_id},
    )
    for (number,) in holders.fetchall():
        db.execute(f"INSERT INTO words_{number} (words_{number}) VALUES ('delete-all')")
        db.execute("UPDATE word_tables SET next_row = ? WHERE number = ?", (_start(number), number))
    db.execute("DELETE FROM entries WHERE session_id = ?", (session_id,))


def ranked(
    db: sqlite3.Connection, expression: str, kind: str | None, project_ids: list[int] | None
) -> list[tuple[str, str]]:
    """The session's and the entry's id of each match, by BM25 and then the latest first."""
    here = projects.membership("entries.session_id", project_ids)
    found: list[tuple[float, int, str, str]] = []
    for (number,) in db.execute("SELECT number FROM word_tables ORDER BY number DESC").fetchall():
        table = f"words_{number}"
        found += db.execute(
            f"""SELECT bm25({table}), -row, session_id, entry_id
                FROM {table} CROSS JOIN entries ON row = {table}.rowid
                WHERE {table} MATCH ? AND {table}.rowid >= {number * _ROWS}
                AND kind = coalesce(?, kind) AND {here} ORDER BY {table}.rowid DESC LIMIT ?""",
            (expression, kind, _RANKED_MATCHES - len(found)),
        )
        if len(found) >= _RANKED_MATCHES:
            break
    return [match[2:] for match in sorted(found)]


def _start(number: int) -> int:
    return number * _ROWS - _OVERLAP
