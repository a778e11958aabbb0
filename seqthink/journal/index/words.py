"""The word index, on SQLite's FTS5.

Only a search fills it, which can take long. So it has a file and a lock of its own, and listing
and resuming never wait for it.
"""

import sqlite3
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from seqthink.cancellation import stop_if_cancelled
from seqthink.domain.errors import JournalError
from seqthink.domain.steps import Step
from seqthink.journal.index import projects
from seqthink.journal.index.catalog import Catalog, generations
from seqthink.journal.index.database import Database, in_turns
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.views.resume import source_label
from seqthink.views.words import STOPWORDS, is_unspaced, searchable_words, words

# The words are split here and not by SQLite, whose tokenizers miss identifiers and CJK text.
# `caught_up` has the catalog's generation at the last complete update for each set of projects.
_SCHEMA = f"""
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, tokenize = 'porter ascii');
CREATE TABLE IF NOT EXISTS steps (
    row INTEGER PRIMARY KEY, session_id TEXT, step_id TEXT, kind TEXT
);
CREATE INDEX IF NOT EXISTS steps_by_session ON steps (session_id);
CREATE TABLE IF NOT EXISTS progress (
    session_id TEXT PRIMARY KEY, step_count INTEGER, last_step TEXT, generation INTEGER
);
CREATE TABLE IF NOT EXISTS caught_up (projects TEXT PRIMARY KEY, generation INTEGER);
{projects.MEMBERS}
"""

_QUERY_WORDS = 24
_STEPS_AT_ONCE = 500
# Ranking costs time for each match, so a very common word is ranked among its latest matches.
_RANKED_MATCHES = 1000


class Match(NamedTuple):
    session_id: str
    step_id: str


class _Changed(NamedTuple):
    session_id: str
    generation: int
    project_ids: str  # between commas


class WordIndex:
    def __init__(self, logs: SessionLogs, catalog: Catalog) -> None:
        self._logs, self._catalog = logs, catalog
        self._database = Database(logs.store, "words-2", _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def find(self, query: str, kind: str | None, all_projects: bool, limit: int) -> list[Match]:
        if self._catalog.has_no_store():
            return []
        project_ids = self._catalog.ask(lambda db: self._catalog.project_ids(db, all_projects))

        def updated(db: sqlite3.Connection) -> list[Match]:
            self._update(db, project_ids)
            return _find(db, query, kind, project_ids, limit)

        return self._database.run(updated)

    def purge(self, session_id: str) -> None:
        self._database.run_or_discard(lambda db: _forget(db, [session_id]))

    def _update(self, db: sqlite3.Connection, project_ids: list[int] | None) -> None:
        scope = str(project_ids)
        row = db.execute("SELECT generation FROM caught_up WHERE projects = ?", (scope,)).fetchone()
        since = row[0] if row else 0
        latest, changed, existing = self._catalog.ask(
            lambda catalog: _changes(catalog, since, project_ids)
        )
        if existing is not None:
            indexed = {id_ for (id_,) in db.execute("SELECT session_id FROM progress")}
            _forget(db, sorted(indexed - existing))
            db.commit()
        pending = deque(changed)
        for _ in in_turns(db, iter(lambda: bool(pending), False)):
            stop_if_cancelled()  # the next search goes on from the last commit
            try:
                is_done = self._index_some(db, pending[0])
            except JournalError:  # its lock is held, so the next search must look at it again
                is_done, latest = True, since
            if is_done:
                pending.popleft()
        if latest != since:
            db.execute("REPLACE INTO caught_up VALUES (?, ?)", (scope, latest))

    def _index_some(self, db: sqlite3.Connection, changed: _Changed) -> bool:
        session_id, generation, project_ids = changed
        query = "SELECT 1 FROM progress WHERE session_id = ? AND generation = ?"
        if db.execute(query, (session_id, generation)).fetchone():
            return True
        try:
            with self._logs.reading(session_id, GLANCE_SECONDS) as session:
                steps = list(session.history.steps)
        except JournalError as error:
            if error.code == "STORAGE_BUSY":
                raise
            steps = []
        projects.set_members(db, session_id, [int(p) for p in project_ids.split(",") if p])
        return _add_some(db, session_id, steps, generation)


def _changes(
    catalog: sqlite3.Connection, since: int, project_ids: list[int] | None
) -> tuple[int, list[_Changed], set[str] | None]:
    """The latest generation, the sessions changed since, and all ids if any may have gone."""
    latest, of_last_removal = generations(catalog)
    since = since if since <= latest else 0  # the catalog was rebuilt after the clock went back
    rows = catalog.execute(
        "SELECT id, generation, "
        "(SELECT coalesce(group_concat(project), '') FROM members WHERE session_id = id) "
        "FROM sessions INDEXED BY sessions_by_generation "
        f"WHERE generation > ? AND {projects.membership('id', project_ids)} ORDER BY written_at",
        (since,),
    )
    changed = list(map(_Changed._make, rows))
    if of_last_removal <= since:
        return latest, changed, None
    return latest, changed, {id_ for (id_,) in catalog.execute("SELECT id FROM sessions")}


def _add_some(
    db: sqlite3.Connection, session_id: str, steps: Sequence[Step], generation: int
) -> bool:
    """Index the next new steps. Returns whether that was all of them.

    A history that was cleared or repaired starts over.
    """
    found = db.execute(
        "SELECT step_count, last_step FROM progress WHERE session_id = ?", (session_id,)
    ).fetchone()
    count, last = found or (0, "")
    if _last_step(steps[:count]) != last or count > len(steps):
        _remove(db, [session_id])
        count = 0
    first_row = db.execute("SELECT coalesce(max(row), 0) + 1 FROM steps").fetchone()[0]
    stop = min(len(steps), count + _STEPS_AT_ONCE)
    new = list(enumerate(steps[count:stop], first_row))
    db.executemany(
        "INSERT INTO steps VALUES (?, ?, ?, ?)", ((r, session_id, s.id, s.kind) for r, s in new)
    )
    db.executemany(
        "INSERT INTO words (rowid, terms) VALUES (?, ?)",
        ((row, " ".join(searchable_words(_searched_text(step)))) for row, step in new),
    )
    db.execute(
        "INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)",
        (session_id, stop, _last_step(steps[:stop]), generation if stop == len(steps) else 0),
    )
    return stop == len(steps)


def _forget(db: sqlite3.Connection, session_ids: Sequence[str]) -> None:
    """Remove sessions so that none of their words stays in the file."""
    for table in ("progress", "members"):
        db.executemany(f"DELETE FROM {table} WHERE session_id = ?", ((s,) for s in session_ids))
    _remove(db, session_ids)


def _find(
    db: sqlite3.Connection, query: str, kind: str | None, project_ids: list[int] | None, limit: int
) -> list[Match]:
    """Steps with the query as a phrase, then with all its words, then with any; by BM25 within."""
    asked = words(query)[:_QUERY_WORDS]
    telling = [word for word in asked if word not in STOPWORDS] or asked
    parts = [word for word in searchable_words(query)[:_QUERY_WORDS] if word not in STOPWORDS]
    tiers = (
        " + ".join(map(_term, asked)),
        " AND ".join(map(_term, dict.fromkeys(telling))),
        " OR ".join(map(_term, dict.fromkeys(telling + parts))),
    )
    here = projects.membership("steps.session_id", project_ids)
    matches: dict[Match, None] = {}
    for expression in dict.fromkeys(filter(None, tiers)):
        rows = db.execute(
            f"""SELECT session_id, step_id FROM (
                   SELECT session_id, step_id, row, bm25(words) AS score
                   FROM words CROSS JOIN steps ON row = words.rowid
                   WHERE words MATCH ? AND kind = coalesce(?, kind) AND {here}
                   ORDER BY words.rowid DESC LIMIT ?
               ) ORDER BY score, row DESC LIMIT ?""",
            (expression, kind, _RANKED_MATCHES, limit),
        )
        matches.update(dict.fromkeys(map(Match._make, rows)))
        if len(matches) >= limit:
            break
    return list(matches)[:limit]


def _term(word: str) -> str:
    # A word holds only letters and digits, so in quotes it cannot be read as query syntax.
    return f'"{word}"*' if len(word) == 1 and is_unspaced(word) else f'"{word}"'


def _searched_text(step: Step) -> str:
    return " ".join([step.text, *step.tags, *map(source_label, step.sources)])


def _last_step(steps: Sequence[Step]) -> str:
    return f"{steps[-1].id} {steps[-1].at}" if steps else ""


def _remove(db: sqlite3.Connection, session_ids: Sequence[str]) -> None:
    each = [(session_id,) for session_id in session_ids]
    db.executemany(
        "DELETE FROM words WHERE rowid IN (SELECT row FROM steps WHERE session_id = ?)", each
    )
    if db.executemany("DELETE FROM steps WHERE session_id = ?", each).rowcount > 0:
        # FTS5 only marks a word as deleted, until its segments are merged.
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
