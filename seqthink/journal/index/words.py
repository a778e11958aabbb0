"""The word index, on SQLite's FTS5.

Only a search fills it, which can take long. So it has a file and a lock of its own, and listing
and resuming never wait for it.
"""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar

from seqthink.cancellation import stop_if_cancelled
from seqthink.domain.errors import JournalError
from seqthink.domain.session import Session
from seqthink.journal.index import projects, word_tables
from seqthink.journal.index.catalog import Catalog, generations
from seqthink.journal.index.database import Database, in_turns, is_stand_in
from seqthink.journal.index.graph import seen
from seqthink.journal.index.terms import Stemmer, Terms, expressions, path_terms
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.views.searched import Searched, ending, entry_ids, searched

T = TypeVar("T")

# `caught_up` has the catalog's generation at the last complete update for each set of projects.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS progress (
    session_id TEXT PRIMARY KEY, entry_count INTEGER, ending TEXT, generation INTEGER
);
CREATE TABLE IF NOT EXISTS caught_up (projects TEXT PRIMARY KEY, generation INTEGER);
{word_tables.SCHEMA}
{projects.MEMBERS}
"""

# Adding rows makes FTS5 write out its buffer of words, so many sessions get theirs in one go.
_SESSIONS_AT_ONCE, _SECONDS_AT_ONCE = 128, 0.1


class Match(NamedTuple):
    session_id: str
    step_id: str  # or `TITLE` or `OUTCOME`


class _Changed(NamedTuple):
    session_id: str
    generation: int
    project_ids: str  # between commas


class WordIndex:
    def __init__(self, logs: SessionLogs, catalog: Catalog) -> None:
        self._logs, self._catalog = logs, catalog
        self._database = Database(logs.store, "words-3", _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def discard(self) -> None:
        self._database.discard()

    def purge(self, session_ids: Collection[str], shared_too: bool) -> None:
        def removal(db: sqlite3.Connection) -> None:
            indexed = db.execute("SELECT session_id FROM progress").fetchall() if shared_too else ()
            shared = [id_ for (id_,) in indexed if not self._logs.store.has_log(id_)]
            for session_id in in_turns(db, [*session_ids, *shared]):
                _forget(db, session_id)

        self._database.purge(removal)

    def find(
        self, query: str, kind: str | None, all_projects: bool, limit: int, root: str | None
    ) -> list[Match]:
        """The best first. `root` is the work tree, in case the query is an absolute path."""
        if self._catalog.has_no_store():
            return []

        def updated(db: sqlite3.Connection) -> list[Match]:
            self._update(db, project_ids, Terms(stemmer))
            matches: dict[Match, None] = {}
            for expression in expressions(query, stemmer, root):
                found = word_tables.ranked(db, expression, kind, project_ids)
                matches.update(dict.fromkeys(map(Match._make, found[:limit])))
                if len(matches) >= limit:
                    break
            return list(matches)[:limit]

        with closing(Stemmer()) as stemmer:
            project_ids = self._catalog.ask(lambda db: self._catalog.project_ids(db, all_projects))
            return self._database.run(updated)

    def _update(self, db: sqlite3.Connection, project_ids: list[int] | None, terms: Terms) -> None:
        """It ends inside a transaction that sees every word, whatever is deleted meanwhile."""
        scope = str(project_ids)
        row = db.execute("SELECT generation FROM caught_up WHERE projects = ?", (scope,)).fetchone()
        since = row[0] if row else 0
        latest, changed, existing = self._catalog.ask(lambda c: _changes(c, since, project_ids))
        if existing is not None:
            indexed = {id_ for (id_,) in db.execute("SELECT session_id FROM progress")}
            for session_id in in_turns(db, indexed - existing):
                if not self._read(session_id, bool):  # else it is newer than that answer
                    _forget(db, session_id)
        pending = deque(changed)
        while True:
            for _ in in_turns(db, iter(lambda: bool(pending or word_tables.unfilled(db)), False)):
                stop_if_cancelled()  # the next search goes on from the last commit
                if gap := word_tables.unfilled(db):
                    self._fill(db, gap, terms)
                else:
                    self._enter_some(db, pending)
            if latest != since:
                with db:
                    db.execute("REPLACE INTO caught_up VALUES (?, ?)", (scope, latest))
            db.execute("BEGIN")
            if not word_tables.unfilled(db):
                return
            db.commit()

    def _enter_some(self, db: sqlite3.Connection, pending: deque[_Changed]) -> None:
        deadline = time.monotonic() + _SECONDS_AT_ONCE
        for _ in range(min(len(pending), _SESSIONS_AT_ONCE)):
            self._enter(db, pending.popleft())
            if time.monotonic() > deadline:
                return

    def _enter(self, db: sqlite3.Connection, changed: _Changed) -> None:
        """Give rows to a session's new entries. A cleared or repaired history starts over."""
        session_id, generation, project_ids = changed
        query = "SELECT entry_count, ending, generation FROM progress WHERE session_id = ?"
        count, last, known = db.execute(query, (session_id,)).fetchone() or (0, None, None)
        if known == generation:
            return

        def news(session: Session) -> tuple[int, list[tuple[str, str]], str | None]:
            kept = count if ending(session, count) == last else 0
            new = entry_ids(session, kept)
            return kept, new, ending(session, kept + len(new))

        found = self._read(session_id, news)
        if found is None:
            _forget(db, session_id)
            return
        kept, new, last = found
        if kept < count:
            word_tables.remove(db, session_id)
        word_tables.add(db, session_id, new)
        projects.set_members(db, session_id, [int(p) for p in project_ids.split(",") if p])
        progress = (session_id, kept + len(new), last, generation)
        db.execute("REPLACE INTO progress VALUES (?, ?, ?, ?)", progress)

    def _fill(self, db: sqlite3.Connection, gap: word_tables.Unfilled, terms: Terms) -> None:
        entries: list[Searched] = []
        for session_id, rows in groupby(gap.rows, itemgetter(1)):
            ids = [entry_id for _, _, entry_id in rows]
            found = session_id and self._read(session_id, partial(_entries, ids))
            entries += (entry or Searched() for entry in found or [None] * len(ids))
            if session_id and not (found and all(found)):
                self._start_over(db, session_id)
        texts = terms.of([entry.text for entry in entries])
        for place, entry in enumerate(entries):
            if entry.paths:
                texts[place] = " ".join([texts[place], *map(path_terms, entry.paths)])
        word_tables.fill(db, gap, texts)

    def _start_over(self, db: sqlite3.Connection, session_id: str) -> None:
        """It has changed or cannot be read here, so a later search enters it anew."""
        if not self._logs.knows(session_id) and self._catalog.is_unseen(session_id):
            # Only another work tree has this session. Removing its words would empty tables that
            # hold our own shared sessions too, and the two trees would undo each other's work for
            # ever. So its rows are only detached: shared text need not be wiped.
            db.execute("UPDATE entries SET session_id = '' WHERE session_id = ?", (session_id,))
            db.execute("DELETE FROM progress WHERE session_id = ?", (session_id,))
            db.execute("DELETE FROM caught_up")
        else:
            reset = "UPDATE progress SET ending = '', generation = 0 WHERE session_id = ?"
            db.execute(reset, (session_id,))
            self._logs.store.mark_changed(session_id)

    def _read(self, session_id: str, take: Callable[[Session], T]) -> T | None:
        """None if this one log is gone or cannot be read. A held lock is not waited for long."""
        try:
            with self._logs.reading(session_id, GLANCE_SECONDS) as session:
                return take(session)
        except JournalError as error:
            if error.is_shortage:
                raise
            if error.code == "STORAGE_ERROR":
                self._logs.store.mark_changed(session_id)  # so that the next search tries again
            if error.code != "STORAGE_BUSY":
                return None
        unlocked = self._logs.read_unlocked(session_id).session
        return take(unlocked) if unlocked and not unlocked.deletion else None


def _entries(entry_ids: list[str], session: Session) -> list[Searched | None]:
    return [searched(session, entry_id) for entry_id in entry_ids]


def _changes(
    catalog: sqlite3.Connection, since: int, project_ids: list[int] | None
) -> tuple[int, list[_Changed], set[str] | None]:
    """The latest generation, the sessions changed since, and all ids if any may have gone."""
    latest, of_last_removal = generations(catalog)
    start = since if since <= latest else 0  # the catalog was rebuilt after the clock went back
    rows = catalog.execute(
        "SELECT id, generation, "
        "(SELECT coalesce(group_concat(project), '') FROM members WHERE session_id = id) "
        "FROM sessions INDEXED BY sessions_by_generation "
        f"WHERE generation > ? AND {projects.membership('id', project_ids)} AND {seen('id')} "
        "ORDER BY ordered_at",
        (start,),
    )
    changed, existing = list(map(_Changed._make, rows)), None
    if of_last_removal > start:
        existing = {id_ for (id_,) in catalog.execute("SELECT id FROM sessions")}
    # A stand-in's generations mean nothing to the shared catalog.
    return since if is_stand_in(catalog) else latest, changed, existing


def _forget(db: sqlite3.Connection, session_id: str) -> None:
    for table in ("progress", "members"):
        db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
    word_tables.remove(db, session_id)
