"""What git has said about one repository's history, so that a warm hook need not ask again.

Each commit gets a number, above those of its parents. A commit's history is then one integer with
a bit for each number, and going to another commit changes only the bits in which the two differ.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, TypeVar

from seqthink.index.database import LISTED, Database, begin_writing, listed
from seqthink.storage.store import Store

T = TypeVar("T")

_HISTORIES_KEPT, _ANSWERS_KEPT = 100, 200_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS commits (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, time INTEGER, has_paths INTEGER DEFAULT 0
);
CREATE INDEX IF NOT EXISTS without_paths ON commits (time) WHERE NOT has_paths;
CREATE TABLE IF NOT EXISTS paths (
    path TEXT, number INTEGER, PRIMARY KEY (path, number)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS renames (old TEXT, new TEXT, PRIMARY KEY (old, new)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS histories (head TEXT UNIQUE, bits BLOB);
CREATE TABLE IF NOT EXISTS answers (question BLOB UNIQUE, stamp BLOB, answer TEXT)
"""


class CommitIndex:
    def __init__(self, store: Store, repository: str) -> None:
        """`repository` names it, and changes if a shallow clone's history does."""
        name = f"commits-{sha256(os.fsencode(repository)).hexdigest()[:16]}-2"
        self._database = Database(store, name, _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def remembered(self, question: object, stamp: object, work: Callable[[Any], Any]) -> Any:
        """The answer as JSON reads back. For a new `stamp`, `work` makes it from the old one."""
        key, wanted = _digest(question), _digest(stamp)
        row = self._rows("SELECT stamp, answer FROM answers WHERE question = ?", key)
        kept, answer = (row[0][0], _loaded(row[0][1])) if row else (None, None)
        if kept != wanted or answer is None:
            encoded = json.dumps(work(answer))
            self._keep([(key, wanted, encoded)])
            answer = json.loads(encoded)
        return answer

    def remembered_each(
        self, kind: str, ids: Collection[str], work: Callable[[list[str]], Mapping[str, Any]]
    ) -> dict[str, Any]:
        """Answers that never change. `work` gets the ids that have none, and may leave some out."""
        query = "SELECT answer FROM answers WHERE question = ?"
        rows = {id_: self._rows(query, _digest([kind, id_])) for id_ in ids}
        found = {id_: answer for id_, row in rows.items() if row and (answer := _loaded(row[0][0]))}
        if new := work(missing) if (missing := sorted(rows.keys() - found.keys())) else {}:
            self._keep([(_digest([kind, i]), b"", json.dumps(a)) for i, a in new.items()])
        return found | {**new}

    def history(self, head: str) -> int | None:
        row = self._rows("SELECT bits FROM histories WHERE head = ?", head)
        return int.from_bytes(row[0][0], "little") if row else None

    def latest_head(self) -> str | None:
        row = self._rows("SELECT head FROM histories ORDER BY rowid DESC LIMIT 1")
        return row[0][0] if row else None

    def add_history(
        self, head: str, start: int, difference: Sequence[tuple[str, int, bool]]
    ) -> int:
        """`difference` says which commits `head` has gained or lost since the history `start`."""

        def work(db: sqlite3.Connection) -> int:
            begin_writing(db)
            gained = [(commit, time) for commit, time, is_new in difference if is_new]
            db.executemany("INSERT OR IGNORE INTO commits (id, time) VALUES (?, ?)", gained)
            lost = [commit for commit, _, is_new in difference if not is_new]
            # Where commit dates run backwards, git may call a commit gained that both have.
            bits = start & ~_bits_of(db, lost) | _bits_of(db, (commit for commit, _ in gained))
            row = head, bits.to_bytes(bits.bit_length() // 8 + 1, "little")
            saved = db.execute("REPLACE INTO histories VALUES (?, ?)", row).lastrowid
            db.execute("DELETE FROM histories WHERE rowid <= ? - ?", (saved, _HISTORIES_KEPT))
            return bits

        return self._database.run(work)

    def latest_number(self) -> int:
        return self._database.run(_latest)

    def earliest_time(self) -> int:
        return int(self._rows("SELECT coalesce(min(time), 0) FROM commits")[0][0])

    def numbers(self, commits: Iterable[str]) -> dict[str, int]:
        return dict(
            self._rows(f"SELECT id, number FROM commits WHERE id IN {LISTED}", listed(commits))
        )

    def without_paths(self, since: int, limit: int) -> list[str]:
        query = "SELECT id FROM commits WHERE NOT has_paths AND time >= ? LIMIT ?"
        return [commit for (commit,) in self._rows(query, since, limit)]

    def add_paths(self, changed: Mapping[str, Mapping[str, str]]) -> None:
        def work(db: sqlite3.Connection) -> None:
            begin_writing(db)
            pairs = ((path, commit) for commit, paths in changed.items() for path in paths)
            db.executemany(
                "INSERT OR IGNORE INTO paths SELECT ?, number FROM commits WHERE id = ?", pairs
            )
            renamed = (
                each for paths in changed.values() for each in paths.items() if each[0] != each[1]
            )
            db.executemany("INSERT OR IGNORE INTO renames VALUES (?, ?)", renamed)
            db.execute(f"UPDATE commits SET has_paths = 1 WHERE id IN {LISTED}", [listed(changed)])

        self._database.run(work)

    def later_names(self, paths: Iterable[str]) -> list[tuple[str, str]]:
        """Each path with itself, and with each name that its file has had since, on any branch."""
        query = """WITH RECURSIVE names (path, name) AS (
            SELECT value, value FROM json_each(?)
            UNION SELECT path, new FROM names JOIN renames ON old = name) SELECT * FROM names"""
        return self._rows(query, listed(paths))

    def changing(self, paths: Iterable[str], after: int, since: int) -> list[tuple[int, str, str]]:
        """The number, id and path for each change to those paths, by a commit above that number."""
        query = f"""SELECT number, id, path FROM paths JOIN commits USING (number)
            WHERE path IN {LISTED} AND number > ? AND time >= ? ORDER BY number"""
        return self._rows(query, listed(paths), after, since)

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._database.run(lambda db: db.execute(query, values).fetchall())

    def _keep(self, rows: Sequence[tuple[bytes, bytes, str]]) -> None:
        def work(db: sqlite3.Connection) -> None:
            begin_writing(db)
            db.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows)
            oldest = "(SELECT max(rowid) FROM answers) - ?"
            db.execute(f"DELETE FROM answers WHERE rowid <= {oldest}", [_ANSWERS_KEPT])

        self._database.run(work)


def _latest(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM commits").fetchone()[0])


def _bits_of(db: sqlite3.Connection, commits: Iterable[str]) -> int:
    bits = bytearray(_latest(db) // 8 + 1)
    query = f"SELECT number FROM commits WHERE id IN {LISTED}"
    for (number,) in db.execute(query, [listed(commits)]):
        bits[number // 8] |= 1 << number % 8
    return int.from_bytes(bits, "little")


def _digest(value: object) -> bytes:
    return sha256(json.dumps(value).encode()).digest()[:16]


def _loaded(answer: str) -> Any:
    try:
        return json.loads(answer)
    except (TypeError, ValueError):
        return None
