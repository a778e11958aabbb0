"""Questions to the catalog about steps: their links, and which of them may be worth recalling.

Every id here names its session. Only `domain/across.py` can tell what became of a step.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from seqthink.domain.across import CLOSES_BRANCH, confined, links_in_graph
from seqthink.domain.references import session_of
from seqthink.domain.steps import Kind, Step
from seqthink.index.database import LISTED, listed
from seqthink.index.schema import HERE, Query, in_scope, is_log
from seqthink.repo.sources.citations import within
from seqthink.views.similarity import overlap_with, stems

_BEST_MATCHES = 30
_LATEST = 200
_COMMON = 8  # a line that is cited in more files than this identifies nothing

_HERE = in_scope("steps", HERE)
_DOUBTS = f"name IN ('refutes', '{CLOSES_BRANCH}') AND {in_scope('links')}"
# Closing a branch says nothing of the steps that were written on it afterwards.
_IS_DOUBTED = f"""(kind = 'dead_end' OR EXISTS (
    SELECT 1 FROM links WHERE target IN (steps.id, steps.branch) AND {_DOUBTS}
    AND (name = 'refutes' OR steps.at <= (SELECT max(at) FROM steps s WHERE s.id = source))))"""
_IS_COMMITMENT = "kind IN ('constraint', 'decision')"
_DOUBTED_STEPS = f"""SELECT steps.rowid FROM links INDEXED BY doubts CROSS JOIN steps
    ON steps.id = target OR steps.branch = target WHERE {_DOUBTS}
    UNION SELECT rowid FROM steps WHERE kind = 'dead_end'"""
_CANDIDATE = f"steps.id, kind, at, pinned, {_IS_DOUBTED}"


class StoredGraph:
    """The `Graph` of `domain/across.py`. It is good for one query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def steps(self, ids: Collection[str]) -> list[Step]:
        query = f"SELECT record FROM steps WHERE id IN {LISTED} AND {in_scope('steps')}"
        rows = self._db.execute(query, [listed(ids)]) if ids else ()
        steps = [stored_step(record) for (record,) in rows]
        strangers = [step for step in steps if step.shared_by is not None]
        if not strangers:
            return steps
        aimed_at = {session_of(target) for s in strangers for _, target in links_in_graph(s)}
        limits = self.shared_through(aimed_at)
        return [step if step.shared_by is None else confined(step, limits) for step in steps]

    def shared_through(self, session_ids: Iterable[str]) -> dict[str, int]:
        query = (
            f"SELECT id, shared_through FROM sessions WHERE id IN {LISTED} AND {is_log('sessions')}"
        )
        return dict(self._db.execute(query, [listed(session_ids)]))

    def pointing_at(self, targets: Collection[str], links: Sequence[str]) -> set[str]:
        return self._sources(f"target IN {LISTED}", [listed(targets)], links)

    def pointing_into(self, session_id: str, links: Sequence[str]) -> set[str]:
        return self._sources("crosses AND target BETWEEN ? AND ?", _range_of(session_id), links)

    def _sources(self, where: str, values: Sequence[str], links: Sequence[str]) -> set[str]:
        query = f"SELECT source, name FROM links WHERE {where} AND {in_scope('links')}"
        return {source for source, name in self._db.execute(query, values) if name in links}


class Candidate(NamedTuple):
    id: str
    kind: Kind
    at: str
    pinned: bool
    doubted: bool  # it is a dead end, or something refutes it or closes its branch
    # If it was found by a path: the step that cites it, which may be the one that refutes this.
    cited_by: str = ""
    path: str = ""
    first: int = 0
    last: int = 0

    @property
    def lines(self) -> tuple[int, int] | None:
        """As they were cited. They may be elsewhere by now."""
        return (self.first, self.last) if self.first else None


class Candidates:
    """This project's steps that may answer a question. Their statuses decide which really do."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def watched_paths(self) -> list[str]:
        # Skips from one path to the next, because thousands of steps may cite each.
        query = f"""WITH RECURSIVE paths (path) AS (
                SELECT min(path) FROM citations
                UNION ALL SELECT (SELECT min(path) FROM citations WHERE path > paths.path)
                FROM paths WHERE path IS NOT NULL
            ) SELECT path FROM paths WHERE EXISTS (
                SELECT 1 FROM citations c WHERE c.path = paths.path AND watched
                AND {in_scope("c", HERE)}
            )"""
        return self._query(lambda db: [path for (path,) in db.execute(query)])

    def first_commits(self, paths: Collection[str]) -> dict[str, str]:
        """The commit at which each path was first cited."""
        query = f"""SELECT path, commit_id FROM citations c
            CROSS JOIN steps ON steps.id = c.step AND steps.key = c.key
            WHERE path IN {LISTED} AND commit_id IS NOT NULL AND {_HERE} ORDER BY at DESC"""
        return self._query(lambda db: dict(db.execute(query, [listed(paths)]))) if paths else {}

    def citing(
        self, paths: Iterable[str], hashes: Collection[str] = (), *, or_refuted: bool = True
    ) -> list[Candidate]:
        """The steps that cite those files, or one in those folders, and what those steps refute.

        Then those whose citation of another file has one of the `hashes` as a lookup key.
        """
        joins = ["steps ON steps.id = c.step AND steps.key = c.key"]
        if or_refuted:
            joins.append(
                "links r ON r.key = c.key AND r.source = c.step AND r.name = 'refutes' "
                "CROSS JOIN steps ON steps.id = r.target"
            )

        def question(db: sqlite3.Connection) -> list[Candidate]:
            cited = [*((path, "") for path in wanted), *_with_hashes(db, hashes, wanted)]
            return [each for one in cited for join in joins for each in _cited(db, join, *one)]

        wanted = list(paths)
        return self._query(question)

    def paths_with(self, hashes: Collection[str]) -> list[str]:
        """The cited paths with such lookup keys, those with the most citations first."""
        found = self._query(lambda db: _with_hashes(db, hashes, ()))
        return [path for path, _ in Counter(path for path, _ in found).most_common()]

    def every(self) -> list[Candidate]:
        return self._where("1")

    def pinned(self) -> list[Candidate]:
        return self._where("pinned")

    def named(self, ids: Collection[str]) -> list[Candidate]:
        return self._where(f"id IN {LISTED}", [listed(ids)])

    def latest_key_steps(self) -> list[Candidate]:
        """The latest constraints, decisions and pinned steps, and those that may be dead ends."""
        key_steps = f"""SELECT rowid FROM steps WHERE {_IS_COMMITMENT}
            UNION SELECT rowid FROM steps WHERE pinned UNION {_DOUBTED_STEPS}"""
        return self._where(f"rowid IN ({key_steps})", limit=_LATEST)

    def key_steps_of(self, session_id: str) -> list[Candidate]:
        is_key = f"({_IS_COMMITMENT} OR pinned OR {_IS_DOUBTED})"
        return self._where(f"id BETWEEN ? AND ? AND {is_key}", _range_of(session_id))

    def doubted_like(self, texts: Iterable[Collection[str]], share: float) -> set[str]:
        """Steps that may be dead ends, and may hold that share of the stems of one of the texts."""
        query = f"SELECT id, words FROM steps WHERE rowid IN ({_DOUBTED_STEPS}) AND {_HERE}"
        rows = self._query(lambda db: db.execute(query).fetchall())
        return {
            id_
            for wanted in texts
            if wanted
            for id_ in _likeliest(rows, wanted, share)[:_BEST_MATCHES]
        }

    def about(self, topic: Collection[str], share: float) -> list[Candidate]:
        """Commitments and doubted steps with that share of the topic's stems, the best first."""
        every = f"""SELECT id, words, at FROM steps WHERE {_IS_COMMITMENT} AND {_HERE} UNION
            SELECT id, words, at FROM steps WHERE rowid IN ({_DOUBTED_STEPS}) AND {_HERE}"""

        def question(db: sqlite3.Connection) -> list[str]:
            likely = _likeliest(
                db.execute(f"SELECT id, words FROM ({every}) ORDER BY at DESC"), topic, share
            )
            texts = {step.id: step.text for step in StoredGraph(db).steps(likely[:_LATEST])}
            return _holding({id_: texts[id_] for id_ in likely if id_ in texts}, topic, share)

        ids = self._query(question)
        return sorted(self.named(ids), key=lambda candidate: ids.index(candidate.id))

    def sessions_about(self, topic: Collection[str], share: float) -> list[str]:
        """The ids of the sessions whose titles hold that share of the stems, the best first."""
        query = f"""SELECT id, title_words, title FROM sessions
            WHERE title_words IS NOT NULL AND {in_scope("sessions", HERE)}
            ORDER BY written_at DESC"""
        rows = self._query(lambda db: db.execute(query).fetchall())
        titles = {id_: title for id_, _, title in rows}
        likely = _likeliest((row[:2] for row in rows), topic, share)
        return _holding({id_: titles[id_] for id_ in likely}, topic, share)

    def _where(self, test: str, values: Sequence[object] = (), limit: int = -1) -> list[Candidate]:
        query = f"SELECT {_CANDIDATE} FROM steps WHERE {test} AND {_HERE} ORDER BY at DESC LIMIT ?"
        return self._query(
            lambda db: [Candidate(*row) for row in db.execute(query, (*values, limit))]
        )


def stored_step(record: bytes) -> Step:
    try:
        return Step(**json.loads(record))
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a step's row is damaged") from error


def _range_of(session_id: str) -> tuple[str, str]:
    return f"{session_id}:", f"{session_id};"


def _cited(db: sqlite3.Connection, join: str, path: str, step: str = "") -> list[Candidate]:
    # One range of the index, since "0" follows "/". It also holds such names as `PATH.old`.
    test = "1" if path == "." else "path BETWEEN :path AND :path || '0'"
    test = "path = :path AND c.step = :step" if step else test
    rows = db.execute(
        f"""SELECT {_CANDIDATE}, c.step, path, first, last FROM citations c CROSS JOIN {join}
            WHERE {test} AND {in_scope("c")} AND {_HERE}""",
        {"path": path, "step": step},
    )
    return [row for row in map(Candidate._make, rows) if within(row.path, path)]


def _with_hashes(
    db: sqlite3.Connection, hashes: Collection[str], but: Collection[str]
) -> list[tuple[str, str]]:
    """The paths and steps of the citations with one of these hashes, in other files."""
    paths = (
        f"SELECT DISTINCT l.path FROM line_hashes l WHERE l.hash = given.value LIMIT {_COMMON + 1}"
    )
    query = f"""SELECT DISTINCT h.path, step FROM json_each(?) given
        CROSS JOIN line_hashes h ON hash = given.value AND h.path NOT IN {LISTED}
        WHERE (SELECT count(*) FROM ({paths})) <= {_COMMON} AND {in_scope("h", HERE)}"""
    return db.execute(query, [listed(hashes), listed(but)]).fetchall()


def _likeliest(
    rows: Iterable[tuple[str, bytes]], wanted: Collection[str], share: float
) -> list[str]:
    """The ids whose signatures allow that share of the stems, the closest first."""
    at_most = overlap_with(wanted)
    bounds = {id_: bound for id_, words in rows if (bound := at_most(words)) >= share * len(wanted)}
    return sorted(bounds, key=lambda id_: -bounds[id_])


def _holding(texts: dict[str, str], wanted: Collection[str], share: float) -> list[str]:
    counts = {id_: len(stems(text).intersection(wanted)) for id_, text in texts.items()}
    enough = [id_ for id_, count in counts.items() if count >= share * len(wanted)]
    return sorted(enough, key=lambda id_: -counts[id_])[:_BEST_MATCHES]
