"""The index: a row for each session and the words of each step, all derived from the logs.

A write only leaves an empty file under cache/changed/. Whoever next asks the index reads those
sessions. What leaves no hint (a log copied in, an old index put back) is caught by a sweep that
compares every log's size and time with its row.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from seqthink.domain.errors import JournalError
from seqthink.journal import word_index
from seqthink.journal.cache import Loaded
from seqthink.journal.logbook import GLANCE_SECONDS, Logbook
from seqthink.storage.database import Database, in_turns
from seqthink.storage.disk import Stat
from seqthink.storage.store import SESSIONS, is_session_id

T = TypeVar("T")

_SWEEP_SECONDS = 30

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, title TEXT, status TEXT, version INTEGER, created_at TEXT,
    written_at TEXT, step_count INTEGER, project TEXT, branch TEXT, damaged INTEGER,
    folded_title TEXT, projects TEXT, opened_by TEXT, stands_at INTEGER,
    size INTEGER, modified INTEGER
);
CREATE INDEX IF NOT EXISTS sessions_by_time ON sessions (written_at, id);
CREATE TABLE IF NOT EXISTS requests (session_id TEXT, digest TEXT, PRIMARY KEY (session_id, digest))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS requests_by_digest ON requests (digest);
CREATE TABLE IF NOT EXISTS generation (number INTEGER);
INSERT INTO generation SELECT 0 WHERE NOT EXISTS (SELECT * FROM generation);
{word_index.SCHEMA}
"""


class SessionSummary(NamedTuple):
    id: str
    title: str
    status: str
    version: int
    created_at: str
    written_at: str
    step_count: int
    project: str | None
    branch: str | None
    damaged: bool

    @property
    def cursor(self) -> str:
        return f"{self.written_at}@{self.id}"


class _Reading(NamedTuple):
    """What one log says, copied out so that its lock is free before the index is written."""

    row: tuple[Any, ...] | None
    digests: list[str]


def project_test(project: str | None) -> str:
    """The value that a session's `projects` column contains if it belongs to this project."""
    return f"\n{project or ''}\n"


class Catalog:
    def __init__(self, logbook: Logbook) -> None:
        self._logbook = logbook
        self._store = store = logbook.store
        # The layout's number is in the name, so that versions sharing a store do not fight.
        path = store.path("cache", "index-1.sqlite3") if store.on_file_system else None
        self._database = Database(path, _SCHEMA)
        self._generation = 0
        self._folder: Stat | None = None
        self._swept_at: float | None = None

    def close(self) -> None:
        self._database.close()

    def ask(self, question: Callable[[sqlite3.Connection], T], nothing: T) -> T:
        """Answer from an index that is up to date. A store without sessions needs none."""
        if self._store.on_file_system and not self._store.disk.stat(self._store.path(SESSIONS)):
            return nothing

        def refreshed(db: sqlite3.Connection) -> T:
            self._refresh(db)
            return question(db)

        return self._database.run(refreshed)

    def select(self, where: str, values: Iterable[object], limit: int) -> list[SessionSummary]:
        """Sessions that match, the most recently written first."""
        query = (
            f"SELECT {', '.join(SessionSummary._fields)} FROM sessions WHERE {where} "
            "ORDER BY written_at DESC, id DESC LIMIT ?"
        )
        given = (*values, limit)
        rows: list[Any] = self.ask(lambda db: db.execute(query, given).fetchall(), [])
        return [SessionSummary._make((*row[:-1], bool(row[-1]))) for row in rows]

    def purge(self, session_id: str) -> None:
        """Let go of a deleted session now, and not at the next question."""
        try:
            self._database.run(lambda db: self._update(db, {session_id}))
        except JournalError:
            self._database.discard()
        # Here, because the process that deletes need not be one that makes embeddings.
        vectors = self._store.path("cache", "vectors")
        for name in self._store.disk.names(vectors):
            if name.startswith(f"{session_id}."):
                self._store.disk.remove(self._store.path("cache", "vectors", name))

    def _refresh(self, db: sqlite3.Connection) -> None:
        disk = self._store.disk
        stale = set(filter(is_session_id, disk.names(self._store.path("cache", "changed"))))
        folder = disk.stat(self._store.path(SESSIONS))
        generation = db.execute("SELECT number FROM generation").fetchone()[0]
        # Unset until the end, because a failure on the way may have used up hints.
        swept_at, self._swept_at = self._swept_at, None
        if (
            swept_at is None
            or time.monotonic() - swept_at > _SWEEP_SECONDS
            or generation < self._generation  # the index is a new one, or an old one put back
        ):
            with suppress(OSError):
                disk.make_folder(self._store.path("cache", "changed"))
            stale |= self._sweep(db)
            swept_at = time.monotonic()
        elif folder != self._folder:
            known = {id_ for (id_,) in db.execute("SELECT id FROM sessions")}
            stale |= known.symmetric_difference(self._store.log_names(SESSIONS))
        if stale:
            self._update(db, stale)
            db.execute("UPDATE generation SET number = number + 1")
            db.commit()
        self._generation, self._folder, self._swept_at = generation + bool(stale), folder, swept_at

    def _sweep(self, db: sqlite3.Connection) -> set[str]:
        known = {row[0]: row[1:] for row in db.execute("SELECT id, size, modified FROM sessions")}
        found = self._store.log_stats(SESSIONS)
        changed = {name for name, stat in found if known.pop(name, None) != stat}
        return set(filter(is_session_id, changed)) | known.keys()

    def _update(self, db: sqlite3.Connection, stale: set[str]) -> None:
        gone = []
        for session_id in in_turns(db, sorted(stale)):
            reading = self._read(session_id)
            if reading is None:
                continue
            db.execute("DELETE FROM requests WHERE session_id = ?", (session_id,))
            if reading.row is None:
                gone.append(session_id)
                continue
            db.execute(f"REPLACE INTO sessions VALUES ({', '.join('?' * 16)})", reading.row)
            db.executemany(
                "INSERT OR IGNORE INTO requests VALUES (?, ?)",
                ((session_id, digest) for digest in reading.digests),
            )
            word_index.note_change(db, session_id)
        if gone:
            db.executemany("DELETE FROM sessions WHERE id = ?", ((id_,) for id_ in gone))
            word_index.erase(db, gone)

    def _read(self, session_id: str) -> _Reading | None:
        """None if the log cannot be read just now."""
        try:
            with self._logbook.locked(session_id, GLANCE_SECONDS, reading=True) as loaded:
                with suppress(OSError):
                    self._store.disk.remove(self._store.path("cache", "changed", session_id))
                return _reading(loaded)
        except JournalError as error:
            self._store.mark_changed(session_id)
            if error.code != "STORAGE_BUSY":
                return None
        # The busiest session is the one to resume. Its row is only a pointer, and is read again.
        return _reading(self._logbook.read_ahead(session_id))


def _reading(loaded: Loaded) -> _Reading:
    session, log = loaded.session, loaded.log
    if log.stat is None or (session is None and not log.damage) or (session and session.deletion):
        return _Reading(None, [])
    if session is None:
        unreadable = (log.name, "", "active", 0, "", "", 0, None, None, True, "", "", "", None)
        return _Reading((*unreadable, *log.stat), [])
    steps = session.history.steps
    mark = session.project or {"path": session.project_paths[-1] if session.project_paths else ""}
    row = (
        *(session.id, session.title, session.status, session.version, session.created_at),
        *(session.written_at, len(steps), mark["path"] or None, mark.get("branch")),
        *(bool(log.damage), session.title.casefold()),
        project_test("\n".join(session.project_paths)),
        session.opened_by,
        steps[-1].number if steps and steps[-1].more else None,
        *log.stat,
    )
    # Only a recent write can still be waiting for its retry.
    recent = islice(reversed(session.requests.values()), 100)
    return _Reading(row, [digest for digest, _ in recent])
