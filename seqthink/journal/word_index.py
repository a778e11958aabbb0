"""The full-text part of the index, on SQLite's FTS5. Only a search fills it."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.steps import Step
from seqthink.views.resume import source_label
from seqthink.views.words import STOPWORDS, is_unspaced, searchable_words, words

# The words are split here and not by SQLite, whose tokenizers miss identifiers and CJK text.
SCHEMA = """
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (terms, tokenize = 'porter ascii');
CREATE TABLE IF NOT EXISTS steps (
    row INTEGER PRIMARY KEY, session_id TEXT, step_id TEXT, kind TEXT
);
CREATE INDEX IF NOT EXISTS steps_by_session ON steps (session_id);
CREATE TABLE IF NOT EXISTS progress (
    session_id TEXT PRIMARY KEY, step_count INTEGER, last_step TEXT, behind INTEGER
);
CREATE INDEX IF NOT EXISTS progress_behind ON progress (behind) WHERE behind
"""

_QUERY_WORDS = 24
_STEPS_AT_ONCE = 500
# Ranking costs time for each match, so a very common word is ranked among its latest matches.
_RANKED_MATCHES = 1000


class Match(NamedTuple):
    session_id: str
    step_id: str


def note_change(db: sqlite3.Connection, session_id: str) -> None:
    db.execute(
        "INSERT INTO progress VALUES (?, 0, '', 1) "
        "ON CONFLICT (session_id) DO UPDATE SET behind = 1",
        (session_id,),
    )


def behind(db: sqlite3.Connection, project: str) -> list[str]:
    """The sessions that may have steps not yet indexed, the oldest first."""
    rows = db.execute(
        "SELECT id FROM progress CROSS JOIN sessions ON id = session_id "
        "WHERE behind AND instr(projects, ?) ORDER BY written_at",
        (project,),
    )
    return [session_id for (session_id,) in rows]


def add_some(db: sqlite3.Connection, session_id: str, steps: Sequence[Step]) -> bool:
    """Index the next new steps. Returns whether that was all of them.

    A history that was cleared or repaired starts over.
    """
    found = db.execute(
        "SELECT step_count, last_step FROM progress WHERE session_id = ?", (session_id,)
    ).fetchone()
    count, last = found or (0, "")
    if _mark(steps[:count]) != last or count > len(steps):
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
        (session_id, stop, _mark(steps[:stop]), stop < len(steps)),
    )
    return stop == len(steps)


def erase(db: sqlite3.Connection, session_ids: Sequence[str]) -> None:
    """Remove sessions so that none of their words stays in the file."""
    db.executemany("DELETE FROM progress WHERE session_id = ?", ((s,) for s in session_ids))
    _remove(db, session_ids)


def find(
    db: sqlite3.Connection, query: str, kind: str | None, project: str, limit: int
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
    matches: dict[Match, None] = {}
    for expression in dict.fromkeys(filter(None, tiers)):
        rows = db.execute(
            """SELECT session_id, step_id FROM (
                   SELECT session_id, step_id, row, bm25(words) AS score
                   FROM words CROSS JOIN steps ON row = words.rowid
                              CROSS JOIN sessions ON id = session_id
                   WHERE words MATCH ? AND kind = coalesce(?, kind) AND instr(projects, ?)
                   ORDER BY words.rowid DESC LIMIT ?
               ) ORDER BY score, row DESC LIMIT ?""",
            (expression, kind, project, _RANKED_MATCHES, limit),
        )
        matches.update(dict.fromkeys(map(Match._make, rows)))
        if len(matches) >= limit:
            break
    return list(matches)[:limit]


def _term(word: str) -> str:
    # A word holds only letters and digits, so quoting it leaves no way to a syntax error.
    return f'"{word}"*' if len(word) == 1 and is_unspaced(word) else f'"{word}"'


def _searched_text(step: Step) -> str:
    return " ".join([step.text, *step.tags, *map(source_label, step.sources)])


def _mark(steps: Sequence[Step]) -> str:
    return f"{steps[-1].id} {steps[-1].at}" if steps else ""


def _remove(db: sqlite3.Connection, session_ids: Sequence[str]) -> None:
    each = [(session_id,) for session_id in session_ids]
    db.executemany(
        "DELETE FROM words WHERE rowid IN (SELECT row FROM steps WHERE session_id = ?)", each
    )
    if db.executemany("DELETE FROM steps WHERE session_id = ?", each).rowcount > 0:
        # FTS5 only marks a word as deleted, until its segments are merged.
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
