"""Which work trees have which shared sessions.

One catalog serves every work tree of a store, and each has its own shared files. A session's rows
are made from the files of the last work tree that read it. The others whose files were the same
keep their claim on the rows, and any other reads the session again when it next asks.
"""

import os
import sqlite3
from collections.abc import Mapping
from hashlib import sha256

import orjson

from seqthink.journal.index.graph import LISTED, listed
from seqthink.journal.shared_logs import SharedLogs, SharedState
from seqthink.workspace.shared_folder import Listing

SCHEMA = """
CREATE TABLE IF NOT EXISTS trees (tree INTEGER PRIMARY KEY, root BLOB);
CREATE TABLE IF NOT EXISTS claims (
    tree INTEGER, session TEXT, stamp INTEGER, problems BLOB, PRIMARY KEY (tree, session)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS claims_by_session ON claims (session);
CREATE TABLE IF NOT EXISTS continuations (
    session_id TEXT, home TEXT, last_step INTEGER, PRIMARY KEY (session_id, home)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS continuations_by_home ON continuations (home);
"""


class WorkTree:
    def __init__(self, shared: SharedLogs) -> None:
        self._shared = shared
        self._root = os.fsencode(shared.folder.root) if shared.folder else b""
        # It stands for a project in `members`, where it is negative so that none has the same id.
        self.id = -int(sha256(self._root).hexdigest()[:15], 16)
        self._stamps: dict[str, int] = {}
        self._indexed: Listing | None = None

    @property
    def has_files(self) -> bool:
        return bool(self._shared.listing().names)

    def views(self) -> str:
        """SQL for each new connection. `unseen` lists what only other work trees have."""
        return f"""CREATE TEMP VIEW IF NOT EXISTS unseen AS
            SELECT id AS unseen_id FROM sessions INDEXED BY shared_sessions
            WHERE from_files IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM claims WHERE tree = {self.id} AND session = id)"""

    def stale(self, db: sqlite3.Connection, *, look: bool, others_wrote: bool) -> set[str]:
        """The sessions to read. Only a `look` notices a file that was edited in its place."""
        listing = self._shared.listing()
        if look or listing is not self._indexed:
            self._stamps = self._shared.stamps()
        elif not others_wrote:
            return set()
        query = "SELECT session, stamp, problems IS NULL FROM claims WHERE tree = ?"
        rows = db.execute(query, (self.id,)).fetchall()
        self._shared.known_sound = {session: stamp for session, stamp, is_sound in rows if is_sound}
        claimed = {session: stamp for session, stamp, _ in rows}
        stale = {session for session, _ in claimed.items() ^ self._stamps.items()}
        self._indexed = None if stale else listing
        if stale:
            query = f"SELECT session_id FROM continuations WHERE home IN {LISTED}"
            stale |= listing.names.keys() & {id_ for (id_,) in db.execute(query, [listed(stale)])}
        return stale

    def claim(self, db: sqlite3.Connection, session_id: str, state: SharedState | None) -> None:
        """None if this work tree has no file of that session."""
        db.execute("DELETE FROM claims WHERE tree = ? AND session = ?", (self.id, session_id))
        if state:
            if db.execute(
                "INSERT OR IGNORE INTO trees VALUES (?, ?)", (self.id, self._root)
            ).rowcount:
                _forget_removed_trees(db)
            problems = orjson.dumps(state.problems) if state.problems else None
            row = self.id, session_id, state.stamps[session_id], problems
            db.execute("INSERT INTO claims VALUES (?, ?, ?, ?)", row)

    def problems(self, db: sqlite3.Connection) -> dict[str, str]:
        query = "SELECT problems FROM claims WHERE tree = ? AND problems IS NOT NULL"
        rows = db.execute(query, (self.id,))
        return {path: problem for (row,) in rows for path, problem in orjson.loads(row).items()}


def claimants(db: sqlite3.Connection, session_id: str) -> list[int]:
    return [
        tree for (tree,) in db.execute("SELECT tree FROM claims WHERE session = ?", [session_id])
    ]


def drop_claims(db: sqlite3.Connection, session_id: str) -> None:
    db.execute("DELETE FROM claims WHERE session = ?", (session_id,))


def store_continuation(db: sqlite3.Connection, session_id: str, homes: Mapping[str, int]) -> None:
    db.execute("DELETE FROM continuations WHERE session_id = ?", (session_id,))
    rows = ((session_id, *home) for home in homes.items())
    db.executemany("INSERT INTO continuations VALUES (?, ?, ?)", rows)


def _forget_removed_trees(db: sqlite3.Connection) -> None:
    for tree, root in db.execute("SELECT * FROM trees").fetchall():
        if not os.path.isdir(root):
            db.execute("DELETE FROM claims WHERE tree = ?", (tree,))
            db.execute("DELETE FROM trees WHERE tree = ?", (tree,))
