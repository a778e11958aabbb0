"""The catalog: every session's steps, links and citations, so that no question opens every log.

A write indexes itself. Whatever else changes a log or a shared file is found by `refresh`, which
compares each file's size and time with what was indexed.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from heapq import nlargest
from typing import Any, NamedTuple, TypeVar

import orjson

from seqthink.domain.errors import JournalError, as_storage_errors
from seqthink.domain.projects import Identity, by_last_use, same_project
from seqthink.domain.session import replay
from seqthink.domain.shared_sessions import entries_of
from seqthink.index import rows, schema
from seqthink.index.database import LISTED, Database, Work, batched_transactions, listed
from seqthink.index.schema import ELSEWHERE, HERE, SHADOWED
from seqthink.origins.logs import LocalLogs, stamp_of
from seqthink.origins.shared import SharedFiles
from seqthink.repo.project import Project
from seqthink.repo.shared_folder import Listing
from seqthink.storage.store import SESSIONS
from seqthink.storage.write_order import WriteClock

T = TypeVar("T")

_BUSY_SESSION_SECONDS = 0.25  # the write lock is held meanwhile, so a busy session is replayed anew
_CHECKED_SESSIONS = 10  # the latest, among which is the one to resume
_UNUSED_FILES_SECONDS = 30 * 86400
# Key 0 marks a scope as complete. Another process may have removed shared files' rows since.
_IS_SCOPE_WHOLE = """SELECT EXISTS (SELECT 1 FROM scope WHERE key = 0) AND NOT EXISTS (
    SELECT 1 FROM scope WHERE key < 0 AND key NOT IN (SELECT key FROM sessions))"""


class Selection(NamedTuple):
    """What decides which rows a reader sees. Finding it out may run git, so no lock is held."""

    identities: Sequence[Identity] | None  # None outside any project
    listing: Listing


class Catalog:
    def __init__(
        self, logs: LocalLogs, shared: SharedFiles, project: Project | None, clock: WriteClock
    ) -> None:
        self._logs, self._shared, self._project, self._clock = logs, shared, project, clock
        self._store = logs.store
        self._database = Database(logs.store, schema.NAME, schema.SCHEMA)
        self._has_checked_rows = False

    def close(self) -> None:
        self._database.close()

    def selection(self) -> Selection:
        return Selection(
            self._project.identities() if self._project else None, self._shared.listing()
        )

    def is_empty(self, selection: Selection) -> bool:
        """Then no file is made, because a mere read must leave no store behind."""
        with as_storage_errors():
            return not (
                selection.listing.names or self._store.disk.stat(self._store.path(SESSIONS))
            )

    def query(self, question: Work[T], selection: Selection, *, refresh: bool) -> T:
        """All of the question's statements see one state. It must not ask again."""

        def answer(db: sqlite3.Connection) -> T:
            db.execute(schema.SCOPE)
            if refresh:
                self._refresh(db, selection)
            db.execute("BEGIN")
            while not db.execute(_IS_SCOPE_WHOLE).fetchone()[0]:
                db.commit()
                self._refresh(db, selection)
                db.execute("BEGIN")
            return question(db)

        if refresh and selection.listing.names:  # a fresh clone may have no store yet
            with suppress(OSError):
                self._store.disk.make_folder(self._store.path("cache"))
        use_file = not self.is_empty(selection)
        return self._database.run(answer, use_file=use_file)

    def update(self, session_id: str) -> None:
        """Index a log that was just written. If that fails, the next `refresh` does it."""
        self._database.run_if_free(partial(self._index_logs, session_ids=[session_id]))

    def purge(self, session_ids: Collection[str], shared_too: bool) -> None:
        """Remove the sessions' text now. What still has a log or a file is read again later."""

        def removal(db: sqlite3.Connection) -> None:
            shared = db.execute("SELECT key FROM sessions WHERE key < 0") if shared_too else ()
            for key in [*map(rows.log_key, session_ids), *(key for (key,) in shared)]:
                rows.remove(db, key)

        self._database.purge(removal)

    def check(self) -> bool:
        """Compare the logs' rows with fresh ones, and start over if they differ. False if so."""
        selection = self.selection()
        stored = self.query(_rows_by_log, selection, refresh=True)
        with closing(self._database.empty_copy()) as fresh:
            self._index_logs(fresh, self._logs.stamps())
            expected = _rows_by_log(fresh)
        # A log that was written in the meantime has another stamp, and is not compared.
        is_sound = all(expected.get(stamp, found) == found for stamp, found in stored.items())
        if not is_sound:
            with as_storage_errors():
                self._database.discard()
        return is_sound

    def _refresh(self, db: sqlite3.Connection, selection: Selection) -> None:
        db.execute("DELETE FROM scope")
        stamps = self._logs.stamps()
        if not self._has_checked_rows:
            _remove_garbled(db, stamps)
            self._has_checked_rows = True
        indexed = db.execute("SELECT id, stamp FROM sessions WHERE stamp IS NOT NULL")
        self._index_logs(db, {session_id for session_id, _ in stamps.items() ^ set(indexed)})
        shared = (
            self._index_shared(db, selection.listing, stamps) if selection.listing.names else {}
        )
        ours = [rows.NO_PROJECT]
        if selection.identities:
            ours = [*same_project(selection.identities, by_last_use(known_projects(db)))]
        with db:
            db.execute("BEGIN")
            db.execute(f"INSERT INTO scope SELECT key, {ELSEWHERE} FROM sessions WHERE key > 0")
            members = (
                f"REPLACE INTO scope SELECT key, {HERE} FROM members WHERE project IN {LISTED}"
            )
            db.execute(members, [listed(map(rows.project_name, ours))])
            files = f"""INSERT INTO scope
                SELECT key, CASE WHEN damaged THEN {SHADOWED} ELSE {HERE} END
                FROM sessions WHERE key IN {LISTED}"""
            db.execute(files, [listed(shared.values())])
            db.execute(f"INSERT INTO scope VALUES (0, {SHADOWED})")

    def _index_logs(self, db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
        # Each log is read under the write lock, or an older reading could overwrite a newer one.
        for session_id in batched_transactions(db, sorted(session_ids)):
            try:
                self._index_log(db, session_id)
            except JournalError as error:
                if error.is_shortage:  # else "too many open files" would read as "nothing found"
                    raise

    def _index_log(self, db: sqlite3.Connection, session_id: str) -> None:
        key = rows.log_key(session_id)
        with as_storage_errors():
            stat = self._store.disk.stat(self._store.log_path(SESSIONS, session_id))
        indexed = db.execute("SELECT stamp FROM sessions WHERE key = ?", [key]).fetchone()
        if stat and indexed == (stamp_of(stat),):  # another process has done it meanwhile
            return
        with self._logs.replayed(session_id, _BUSY_SESSION_SECONDS) as replayed:
            session, log = replayed.session, replayed.log
            if log.stat and session and not session.deletion:
                rows.store(db, key, session, stamp_of(log.stat))
                self._clock.witness(session.ordered_at)
            elif log.stat and log.damage:
                rows.store_unreadable(db, key, session_id, stamp_of(log.stat))
            else:
                rows.remove(db, key)

    def _index_shared(
        self, db: sqlite3.Connection, listing: Listing, logs: Collection[str]
    ) -> dict[str, int]:
        """The key of each session in this work tree's files. Content is indexed only once."""
        tree = os.fsencode(self._project.root if self._project else "")
        stamps = {id_: f"{stamp} {id_ in logs}" for id_, stamp in self._shared.stamps().items()}
        seen = """SELECT session_id, s.stamp, key FROM seen_files s JOIN sessions USING (key)
            WHERE tree = ?"""
        keys = {
            id_: key for id_, stamp, key in db.execute(seen, [tree]) if stamps.get(id_) == stamp
        }
        changed = sorted(stamps.keys() & listing.names.keys() - keys.keys())
        for session_id in batched_transactions(db, changed):
            row = db.execute(f"{seen} AND session_id = ?", (tree, session_id)).fetchone()
            if row and row[1] == stamps[session_id]:  # another process has done it meanwhile
                keys[session_id] = row[2]
                continue
            keys[session_id] = self._index_files(db, session_id, listing, session_id in logs)
            seen_now = tree, session_id, stamps[session_id], keys[session_id]
            db.execute("REPLACE INTO seen_files VALUES (?, ?, ?, ?)", seen_now)
            if session_id == changed[-1]:
                _remove_unused_files(db)
        return keys

    def _index_files(
        self, db: sqlite3.Connection, session_id: str, listing: Listing, has_log: bool
    ) -> int:
        """If the store has the log, only the files' problems count. They may hold erased text."""
        files = self._shared.files(session_id, listing)
        key = rows.files_key(files.digest) - has_log
        if not db.execute("SELECT 1 FROM sessions WHERE key = ?", [key]).fetchone():
            shared, problems = files.parse()
            if shared and not has_log and (session := replay(entries_of(shared, {}, {"path": ""}))):
                rows.store(db, key, session, problems=problems)
            else:
                rows.store_unreadable(db, key, session_id, None, problems)
        return key


def known_projects(db: sqlite3.Connection) -> dict[Identity, str]:
    """Every repository that a log names, with the time when it was last used."""
    uses = db.execute("SELECT project, max(used_at) FROM members GROUP BY project")
    try:
        return {Identity(*orjson.loads(project)): used_at for project, used_at in uses}
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a project's row is damaged") from error


def _remove_garbled(db: sqlite3.Connection, stamps: dict[str, str]) -> None:
    """Damage that SQLite still parses must not change which session is resumed."""
    latest = nlargest(_CHECKED_SESSIONS, stamps, key=lambda id_: int(stamps[id_].split()[1]))
    with db:
        db.execute("BEGIN")
        garbled = [key for key in map(rows.log_key, latest) if not rows.is_intact(db, key)]
    for key in batched_transactions(db, garbled):
        rows.remove(db, key)


def _remove_unused_files(db: sqlite3.Connection) -> None:
    """Old versions are kept for a while, since a checkout may bring their files back."""
    for (tree,) in db.execute("SELECT DISTINCT tree FROM seen_files").fetchall():
        if not os.path.isdir(tree):
            db.execute("DELETE FROM seen_files WHERE tree = ?", [tree])
    unused = """SELECT key FROM sessions WHERE key < 0 AND indexed_at < ?
        AND key NOT IN (SELECT key FROM seen_files)"""
    for (key,) in db.execute(unused, [time.time() - _UNUSED_FILES_SECONDS]).fetchall():
        rows.remove(db, key)


def _rows_by_log(db: sqlite3.Connection) -> dict[tuple[int, str], int]:
    """By each log's key and stamp, a hash of all its rows."""
    hashes = {}
    sessions = db.execute("SELECT * FROM sessions WHERE key > 0")
    names = [column[0] for column in sessions.description]
    for values in sessions.fetchall():
        row: dict[str, Any] = dict(zip(names, values, strict=True), indexed_at=None)
        tables = (*schema.FACT_TABLES, *schema.STEP_TABLES)
        others = (db.execute(f"SELECT * FROM {t} WHERE key = ?", [row["key"]]) for t in tables)
        hashes[row["key"], row["stamp"]] = hash((*row.values(), *map(frozenset, others)))
    return hashes
