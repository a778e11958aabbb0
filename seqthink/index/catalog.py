"""The catalog: every session's steps, links and citations, so that no question opens every log.

A write indexes itself. Whatever else changes a log or a shared file is found by `refresh`, which
compares each file's size and time with what was indexed.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from heapq import nlargest
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from seqthink.domain.errors import as_storage_errors
from seqthink.domain.projects import Identity, by_last_use, same_project
from seqthink.index import schema
from seqthink.index.database import LISTED, Database, Work, batched_transactions, listed
from seqthink.index.keys import NO_PROJECT, is_intact, log_key, project_name, stamp_of
from seqthink.index.schema import HERE, SHADOWED
from seqthink.repo.project import Project
from seqthink.repo.shared_folder import Listing, SharedFolder
from seqthink.storage.disk import Stat
from seqthink.storage.store import SESSIONS, Store

if TYPE_CHECKING:
    from seqthink.index.indexer import Indexer

T = TypeVar("T")

_CHECKED_SESSIONS = 10  # the latest, among which is the one to resume
# Key 0 marks a scope as complete. Another process may have removed shared files' rows since.
_IS_SCOPE_WHOLE = """SELECT EXISTS (SELECT 1 FROM scope WHERE key = 0) AND NOT EXISTS (
    SELECT 1 FROM scope WHERE key < 0 AND key NOT IN (SELECT key FROM sessions))"""


class Selection(NamedTuple):
    """What decides which rows a reader sees. Finding it out may run git, so no lock is held."""

    identities: Sequence[Identity] | None  # None outside any project
    listing: Listing


class Catalog:
    def __init__(
        self,
        store: Store,
        project: Project | None,
        folder: SharedFolder | None,
        indexer: Callable[[], "Indexer"],
    ) -> None:
        """`indexer` is called only when there is something to index or to remove."""
        self._store, self._project, self._folder, self._indexer = store, project, folder, indexer
        self._database = Database(store, schema.NAME, schema.SCHEMA)
        self._has_checked_rows = False

    def close(self) -> None:
        self._database.close()

    def selection(self) -> Selection:
        with as_storage_errors():
            listing = self._folder.listing() if self._folder else Listing()
        return Selection(self._project.identities() if self._project else None, listing)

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
        self._database.run_if_free(partial(self._indexer().index_logs, session_ids=[session_id]))

    def purge(self, session_ids: Collection[str], shared_too: bool) -> None:
        """Remove the sessions' text now. What still has a log or a file is read again later."""

        def removal(db: sqlite3.Connection) -> None:
            shared = db.execute("SELECT key FROM sessions WHERE key < 0") if shared_too else ()
            self._indexer().remove(db, [*map(log_key, session_ids), *(key for (key,) in shared)])

        self._database.purge(removal)

    def check(self) -> bool:
        """Compare the logs' rows with fresh ones, and start over if they differ. False if so."""
        selection = self.selection()
        stored = self.query(_rows_by_log, selection, refresh=True)
        with closing(self._database.empty_copy()) as fresh:
            self._indexer().index_logs(fresh, self._store.log_names(SESSIONS))
            expected = _rows_by_log(fresh)
        # A log that was written in the meantime has another stamp, and is not compared.
        is_sound = all(expected.get(stamp, found) == found for stamp, found in stored.items())
        if not is_sound:
            with as_storage_errors():
                self._database.discard()
        return is_sound

    def _refresh(self, db: sqlite3.Connection, selection: Selection) -> None:
        db.execute("DELETE FROM scope")
        logs = self._store.log_stats(SESSIONS)
        if not self._has_checked_rows and (garbled := _garbled(db, logs)):
            self._indexer().remove(db, batched_transactions(db, garbled))
        self._has_checked_rows = True
        stamps = {id_: stamp_of(stat) for id_, stat in logs.items()}
        indexed = dict(db.execute("SELECT id, stamp FROM sessions WHERE stamp IS NOT NULL"))
        if stamps != indexed:
            self._indexer().index_logs(db, {id_ for id_, _ in stamps.items() ^ indexed.items()})
        shared = self._shared_keys(db, selection.listing, logs)
        ours = [NO_PROJECT]
        if selection.identities:
            ours = [*same_project(selection.identities, by_last_use(known_projects(db)))]
        with db:
            db.execute("BEGIN")
            members = (
                f"REPLACE INTO scope SELECT key, {HERE} FROM members WHERE project IN {LISTED}"
            )
            db.execute(members, [listed(map(project_name, ours))])
            files = f"""INSERT INTO scope
                SELECT key, CASE WHEN damaged THEN {SHADOWED} ELSE {HERE} END
                FROM sessions WHERE key IN {LISTED}"""
            db.execute(files, [listed(shared.values())])
            db.execute(f"INSERT INTO scope VALUES (0, {SHADOWED})")

    def _shared_keys(
        self, db: sqlite3.Connection, listing: Listing, logs: Collection[str]
    ) -> dict[str, int]:
        """The key of each session in this work tree's files."""
        if not ((folder := self._folder) and listing.names):
            return {}
        tree = os.fsencode(folder.place)
        stamps = {
            id_: f"{folder.stamp(names)} {id_ in logs}" for id_, names in listing.names.items()
        }
        seen = db.execute(schema.SEEN_FILES, [tree])
        keys = {id_: key for id_, stamp, key in seen if stamps.get(id_) == stamp}
        changed = {id_: stamp for id_, stamp in stamps.items() if id_ not in keys}
        if changed:
            keys |= self._indexer().index_shared(db, tree, changed, listing, logs)
        return keys


def known_projects(db: sqlite3.Connection) -> dict[Identity, str]:
    """Every repository that a log names, with the time when it was last used."""
    uses = db.execute("SELECT project, max(used_at) FROM members GROUP BY project")
    try:
        return {Identity(*json.loads(project)): used_at for project, used_at in uses}
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a project's row is damaged") from error


def _garbled(db: sqlite3.Connection, logs: Mapping[str, Stat]) -> list[int]:
    """Damage that SQLite still parses must not change which session is resumed."""
    latest = nlargest(_CHECKED_SESSIONS, logs, key=lambda id_: logs[id_].modified)
    with db:
        db.execute("BEGIN")
        return [key for key in map(log_key, latest) if not is_intact(db, key)]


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
