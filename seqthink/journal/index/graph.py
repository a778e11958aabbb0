"""The catalog's copy of the steps that other sessions may need, and of the links between them.

It holds no statuses: `domain/across.py` works those out from it. A plain note gets no row until
something links to it, which keeps long chains of thoughts out.
"""

import posixpath
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import orjson

from seqthink.domain.across import branch_id, confined, links_in_graph
from seqthink.domain.history import renewed
from seqthink.domain.ids import is_session_id
from seqthink.domain.references import Viewpoint, reference, session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Renewals, Source, Step
from seqthink.views.similarity import stems
from seqthink.workspace.sources.citations import lines_in_locator

# `step`, `source` and `target` hold references, so a session's rows are one range of each index.
# `watched_paths` and `stem_counts` sum up larger tables, and triggers keep them so.
SCHEMA = """
CREATE TABLE IF NOT EXISTS steps (
    step TEXT PRIMARY KEY, session TEXT, kind TEXT, at TEXT, pinned INTEGER,
    doubted INTEGER, record BLOB
);
CREATE INDEX IF NOT EXISTS steps_in_brief ON steps (step, session, kind, at, pinned, doubted);
CREATE INDEX IF NOT EXISTS pinned_steps ON steps (at) WHERE pinned;
CREATE INDEX IF NOT EXISTS work_steps ON steps (session, step, at, kind)
    WHERE kind IN ('next_action', 'question');
CREATE INDEX IF NOT EXISTS doubted_steps ON steps (session) WHERE doubted;
CREATE TABLE IF NOT EXISTS links (
    source TEXT, name TEXT, target TEXT, crosses INTEGER, PRIMARY KEY (source, name, target)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_target ON links (target, name);
CREATE INDEX IF NOT EXISTS crossing_links ON links (target, name) WHERE crosses;
CREATE TABLE IF NOT EXISTS citations (
    step TEXT, path TEXT, first INTEGER, last INTEGER, watched INTEGER, commitment INTEGER
);
CREATE INDEX IF NOT EXISTS citations_by_step ON citations (step);
CREATE INDEX IF NOT EXISTS citations_by_path
    ON citations (path, watched, commitment, step, first, last);
CREATE TABLE IF NOT EXISTS watched_paths (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS citation_added AFTER INSERT ON citations WHEN new.watched BEGIN
    INSERT OR IGNORE INTO watched_paths VALUES (new.path);
END;
CREATE TRIGGER IF NOT EXISTS citation_removed AFTER DELETE ON citations WHEN old.watched BEGIN
    DELETE FROM watched_paths WHERE path = old.path
    AND NOT EXISTS (SELECT 1 FROM citations WHERE path = old.path AND watched = 1);
END;
CREATE TABLE IF NOT EXISTS stems (
    stem TEXT, doubted INTEGER, step TEXT, PRIMARY KEY (stem, doubted, step)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS stems_by_step ON stems (step);
CREATE TABLE IF NOT EXISTS stem_counts (stem TEXT PRIMARY KEY, dead_ends INTEGER) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS stem_added AFTER INSERT ON stems WHEN new.doubted BEGIN
    INSERT INTO stem_counts VALUES (new.stem, 1)
        ON CONFLICT (stem) DO UPDATE SET dead_ends = dead_ends + 1;
END;
CREATE TRIGGER IF NOT EXISTS stem_removed AFTER DELETE ON stems WHEN old.doubted BEGIN
    UPDATE stem_counts SET dead_ends = dead_ends - 1 WHERE stem = old.stem;
    DELETE FROM stem_counts WHERE stem = old.stem AND dead_ends = 0;
END;
CREATE TABLE IF NOT EXISTS copied (session TEXT PRIMARY KEY, count INTEGER, stamp TEXT, at TEXT);
"""
_OWNER = {"steps": "step", "links": "source", "citations": "step", "stems": "step"}
_COMMITMENTS = ("constraint", "decision")
_LONGEST_LAG = 50  # steps
_BLANK = Step("")._asdict()  # merging with this is quicker than matching keywords to so many fields


class Contents(NamedTuple):
    """A session's steps. A history only ever grows, so they can be read after its lock is free."""

    title: str
    steps: Sequence[Step]
    size: int
    by_id: Mapping[str, Step]
    renewals: Renewals
    rewritten_at: int  # see `Session`
    view: Viewpoint

    @classmethod
    def of(cls, session: Session) -> "Contents":
        history, steps = session.history, session.history.steps
        state = history.by_id, history.renewals, session.rewritten_at
        return cls(
            session.title, steps, len(steps), *state, Viewpoint(session.id, history.inherited)
        )

    def stamp(self, count: int) -> str:
        """It differs once the first `count` steps are no longer those that were copied."""
        ends = (self.steps[0], self.steps[count - 1]) if 0 < count <= self.size else ()
        return " ".join([str(self.rewritten_at), *(f"{step.id} {step.at}" for step in ends)])


class StoredGraph:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def steps(self, ids: Collection[str]) -> list[Step]:
        query = f"SELECT record FROM steps WHERE step IN {LISTED} AND {seen('session')}"
        rows = self.db.execute(query, [listed(ids)]) if ids else ()
        steps = [Step._make((_BLANK | orjson.loads(record)).values()) for (record,) in rows]
        strangers = [step for step in steps if step.shared_by is not None]
        if not strangers:
            return steps
        aimed_at = {session_of(target) for s in strangers for _, target in links_in_graph(s)}
        limits = self.shared_through(aimed_at)
        return [step if step.shared_by is None else confined(step, limits) for step in steps]

    def shared_through(self, session_ids: Iterable[str]) -> dict[str, int]:
        """For those of the sessions that are in the store: the last step that was shared."""
        query = (
            f"SELECT id, shared_through FROM sessions WHERE id IN {LISTED} AND from_files IS NULL"
        )
        return dict(self.db.execute(query, [listed(session_ids)]))

    def pointing_at(self, targets: Collection[str], links: Sequence[str]) -> set[str]:
        query = f"SELECT source, name FROM links WHERE target IN {LISTED}"
        rows = self.db.execute(query, [listed(targets)])
        return {source for source, name in rows if name in links}

    def pointing_into(self, session_id: str, links: Sequence[str]) -> set[str]:
        """The ids of other sessions' steps that have one of these links into the session."""
        query = "SELECT source, name FROM links WHERE crosses AND target BETWEEN ? AND ?"
        rows = self.db.execute(query, range_of(session_id))
        return {source for source, name in rows if name in links}


LISTED = "(SELECT value FROM json_each(?))"


def listed(values: Iterable[str]) -> str:
    """The parameter for `LISTED`."""
    return orjson.dumps([*values]).decode()


def seen(column: str) -> str:
    """An SQL test: that session is in the store, or among this work tree's shared files."""
    return f"NOT EXISTS (SELECT 1 FROM unseen WHERE unseen_id = {column})"


def range_of(session_id: str) -> tuple[str, str]:
    return f"{session_id}:", f"{session_id};"


def store(db: sqlite3.Connection, session_id: str, contents: Contents | None) -> set[str]:
    """Copy what is new. Returns the sessions to store again, since it links to their steps."""
    query = "SELECT count, stamp, at FROM copied WHERE session = ?"
    count, stamp, at = db.execute(query, (session_id,)).fetchone() or (0, None, "")
    if contents is None or stamp != contents.stamp(count):
        _remove(db, session_id)
        if contents is None:
            return set()
        count, at = 0, ""
        _add_stems(db, f"{session_id}:", contents.title, doubted=False)

    new = contents.steps[count : contents.size]
    # A step's time here is never before that of the steps above it, even if the clock was set back.
    _, *times = accumulate((step.at for step in new), max, initial=at)
    links: list[tuple[str, str, str, bool]] = []
    for step, at in zip(new, times, strict=True):
        if step.inherited_from:  # its home has the row
            continue
        qualified, prefix = (
            contents.view.qualified(renewed(step, contents.renewals)),
            f"{session_id}:",
        )
        own = links_in_graph(qualified)
        links += [(qualified.id, name, to, not to.startswith(prefix)) for name, to in own]
        if own or step.kind != "note" or step.sources or step.pinned or step.branch != MAIN:
            _add_step(db, qualified._replace(at=at))
    db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", links)
    db.execute(
        "INSERT OR REPLACE INTO copied VALUES (?, ?, ?, ?)",
        (session_id, contents.size, contents.stamp(contents.size), at),
    )
    incoming = "SELECT name, target FROM links WHERE crosses AND target BETWEEN ? AND ?"
    aimed = db.execute(incoming, range_of(session_id)).fetchall()
    aimed += [(name, target) for _, name, target, crosses in links if not crosses]
    _add_targets(db, session_id, contents, aimed)
    outward = [(name, target) for _, name, target, crosses in links if crosses]
    stored = _doubts(db, (target for _, target in outward)) if outward else {}
    return {
        session_of(target)
        for name, target in outward
        if is_session_id(session_of(target))
        and (target not in stored or (name == "refutes" and not stored[target]))
    }


def can_lag(db: sqlite3.Connection, session_id: str, contents: Contents) -> bool:
    """Whether other sessions' statuses are right without the steps that are not yet copied."""
    query = "SELECT count, stamp FROM copied WHERE session = ?"
    count, stamp = db.execute(query, (session_id,)).fetchone() or (0, None)
    if stamp != contents.stamp(count) or contents.size - count > _LONGEST_LAG:
        return False
    return not any(step.judges for step in contents.steps[count : contents.size])


def _doubts(db: sqlite3.Connection, ids: Iterable[str]) -> dict[str, bool]:
    """For those of the steps that have a row: whether it is marked as `doubted`."""
    return dict(
        db.execute(f"SELECT step, doubted FROM steps WHERE step IN {LISTED}", [listed(ids)])
    )


def _remove(db: sqlite3.Connection, session_id: str) -> None:
    if db.execute("DELETE FROM copied WHERE session = ?", (session_id,)).rowcount:
        for table, column in _OWNER.items():
            db.execute(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ?", range_of(session_id))


def _add_step(db: sqlite3.Connection, step: Step) -> None:
    step = step._replace(details=None)
    db.execute(
        "INSERT INTO steps VALUES (?, ?, ?, ?, ?, 0, ?)",
        (step.id, step.home, step.kind, step.at, step.pinned, orjson.dumps(step.record())),
    )
    if step.sources:
        cited = dict.fromkeys(filter(None, map(citation_of, step.sources)))
        rows = ((step.id, *citation, step.kind in _COMMITMENTS) for citation in cited)
        db.executemany("INSERT INTO citations VALUES (?, ?, ?, ?, ?, ?)", rows)
    if step.kind in _COMMITMENTS:
        _add_stems(db, step.id, step.text, doubted=False)


def _add_targets(
    db: sqlite3.Connection, session_id: str, contents: Contents, aimed: list[tuple[str, str]]
) -> None:
    """Give each linked step a row, and mark as `doubted` those that may be dead ends."""
    if not aimed:
        return
    targets = {target for _, target in aimed}
    doubted = {target for name, target in aimed if name == "refutes"}
    if closed := {t for t in targets if ":#" in t and t != branch_id(session_id, MAIN)}:
        steps = contents.steps[: contents.size]
        on_them = (step for step in steps if branch_id(session_id, step.branch) in closed)
        doubted.update(reference(session_id, step.id) for step in on_them)
    stored = _doubts(db, targets | doubted)
    times: dict[str, str] = {}
    for target in targets | doubted:
        step = contents.by_id.get(target.partition(":")[2])
        if step and step.inherited_from:
            continue
        if step and target not in stored:
            times = times or dict(_times(contents))
            if step.id not in times:  # it was written after `contents` was taken
                continue
            _add_step(db, contents.view.qualified(step)._replace(at=times[step.id]))
        if step and target in doubted and not stored.get(target):
            db.execute("UPDATE steps SET doubted = 1 WHERE step = ?", (target,))
            _add_stems(db, target, step.text, doubted=True)


def _times(contents: Contents) -> Iterator[tuple[str, str]]:
    steps = contents.steps[: contents.size]
    return zip((step.id for step in steps), accumulate((s.at for s in steps), max), strict=True)


def _add_stems(db: sqlite3.Connection, step_id: str, text: str, *, doubted: bool) -> None:
    rows = ((stem, doubted, step_id) for stem in stems(text))
    db.executemany("INSERT OR IGNORE INTO stems VALUES (?, ?, ?)", rows)


def citation_of(source: Source) -> tuple[Any, ...] | None:
    """The path, the first and last line, and whether it is watched. None for a web address."""
    if mark := source.get("fingerprint"):
        first, last, *_ = *mark.get("lines", []), None, None
        return mark["path"], first, last, True
    if "://" in source["uri"]:
        return None
    lines = lines_in_locator(source.get("locator", "")) or (None, None)
    return posixpath.normpath(source["uri"]), *lines, False
