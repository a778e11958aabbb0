"""Finding the steps that may be worth recalling. Their statuses decide later which really are."""

import math
import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson

from seqthink.domain.steps import Kind
from seqthink.journal.index import projects
from seqthink.journal.index.graph import LISTED, listed, range_of
from seqthink.workspace.sources.locator import within

_BEST_MATCHES = 30
_LATEST = 200
_RARE_STEMS = 4  # that a step must hold before all its stems are compared
_MOST_STEMS_TRIED = 20


class Candidate(NamedTuple):
    id: str
    kind: Kind
    at: str
    pinned: bool
    doubted: bool  # something refutes it, or abandons its branch
    # If it was found by a path: the step that cites it, which may be the one that refutes this.
    cited_by: str = ""
    path: str = ""
    first: int | None = None
    last: int | None = None

    @property
    def lines(self) -> tuple[int, int] | None:
        """As they were cited. They may be elsewhere by now."""
        return (self.first, self.last) if self.first and self.last else None


_COLUMNS = "steps.step, kind, at, pinned, steps.doubted"
_STEPS = "steps INDEXED BY steps_in_brief"  # the table's own rows are long, so slow to read


class Candidates:
    """Every answer but `all_watched` is about the sessions of one project."""

    def __init__(self, db: sqlite3.Connection, project_ids: Sequence[int] | None) -> None:
        self._db = db
        self._here = projects.membership("steps.session", project_ids)

    def all_watched(self) -> list[str]:
        """The watched paths of every project."""
        (every,) = self._db.execute("SELECT json_group_array(path) FROM watched_paths").fetchone()
        paths: list[str] = orjson.loads(every)
        return paths

    def watched_paths(self, among: Collection[str] | None = None) -> list[str]:
        here = self._here.replace("steps.session", "substr(step, 1, instr(step, ':') - 1)")
        rows = self._db.execute(
            f"""SELECT value FROM json_each(?) WHERE EXISTS (
                    SELECT 1 FROM citations c WHERE c.path = value AND watched AND {here}
                )""",
            [listed(self.all_watched() if among is None else among)],
        )
        return [path for (path,) in rows]

    def citing(self, path: str, *, or_refuted: bool = True) -> list[Candidate]:
        """The steps that cite that file, or one in that folder, and what those steps refute."""
        found = self._cited(path, f"{_STEPS} USING (step)")
        if or_refuted:
            refuted = f"links ON source = c.step AND name = 'refutes' CROSS JOIN {_STEPS}"
            found += self._cited(path, f"{refuted} ON steps.step = target")
        return found

    def commitments_citing(self, path: str) -> list[Candidate]:
        """Only the constraints and decisions, which is quicker."""
        return self._cited(path, f"{_STEPS} USING (step)", "commitment")

    def pinned(self) -> list[Candidate]:
        return self._where("pinned")

    def named(self, ids: Collection[str]) -> list[Candidate]:
        return self._where(f"step IN {LISTED}", listed(ids))

    def latest_key_steps(self, session_id: str | None = None) -> list[Candidate]:
        key = "(kind IN ('constraint', 'decision') OR doubted OR pinned)"
        if session_id:
            return self._where(f"{key} AND step BETWEEN ? AND ?", *range_of(session_id))
        return self._where(key, limit=_LATEST)

    def has_doubted(self, but: str) -> bool:
        return bool(self._where("doubted AND session != ?", but, limit=1, order="session"))

    def sharing(self, stems: Collection[str], share: float, *, doubted: bool) -> list[Candidate]:
        """Constraints, decisions and doubted steps with that share of the stems, the best first."""
        rows = self._db.execute(
            f"""SELECT {_COLUMNS} FROM ({_matches(doubted)}) CROSS JOIN steps USING (step)
                WHERE {self._here} ORDER BY shared DESC, at DESC LIMIT {_BEST_MATCHES}""",
            _wanted(stems, share),
        )
        return [Candidate(*row) for row in rows]

    def titles_sharing(self, stems: Collection[str], share: float) -> list[str]:
        """The ids of the sessions whose titles hold that share of the stems, the best first."""
        here = self._here.replace("steps.session", "sessions.id")
        rows = self._db.execute(
            f"""SELECT id FROM ({_matches(False)}) CROSS JOIN sessions ON id = rtrim(step, ':')
                WHERE {here} ORDER BY shared DESC, written_at DESC LIMIT {_BEST_MATCHES}""",
            _wanted(stems, share),
        )
        return [session_id for (session_id,) in rows]

    def _cited(self, path: str, joined: str, test: str = "1") -> list[Candidate]:
        # One range of the index, since "0" follows "/". It also holds such names as `PATH.old`.
        in_range = "1" if path == "." else "path BETWEEN :path AND :path || '0'"
        rows = self._db.execute(
            f"""SELECT {_COLUMNS}, c.step, path, first, last FROM citations c CROSS JOIN {joined}
                WHERE {in_range} AND {test} AND {self._here}""",
            {"path": path},
        )
        return [row for row in map(Candidate._make, rows) if within(row.path, path)]

    def _where(
        self, test: str, *values: object, limit: int = -1, order: str = "at DESC"
    ) -> list[Candidate]:
        query = (
            f"SELECT {_COLUMNS} FROM steps WHERE {test} AND {self._here} ORDER BY {order} LIMIT ?"
        )
        return [Candidate(*row) for row in self._db.execute(query, (*values, limit))]


def _matches(doubted: bool) -> str:
    """SQL for the steps that hold `:needed` of the `:stems`, and how many each holds.

    A common stem leads to most of a project. So steps are found by the rarer stems alone: one
    that holds enough of all the stems must hold `:rare` of the `:tried` rarest.

    Every write looks for dead ends, so there only the rarest that any dead end has are tried. That
    can miss one that shares a long text's common words and next to none of its rare ones.
    """
    rarest = """SELECT value, dead_ends FROM json_each(:stems) LEFT JOIN stem_counts ON stem = value
        ORDER BY dead_ends LIMIT :tried"""
    fewer = f"WHERE dead_ends ORDER BY dead_ends LIMIT {_MOST_STEMS_TRIED}" if doubted else ""
    asked = "(SELECT value FROM json_each(:stems))"
    rows = "stems WHERE doubted = 1 AND" if doubted else "stems WHERE"
    return f"""
        SELECT step, (
            SELECT count(DISTINCT stem) FROM {rows} step = found.step AND +stem IN {asked}
        ) AS shared FROM (
            SELECT step FROM {rows} stem IN (SELECT value FROM ({rarest}) {fewer})
            GROUP BY step HAVING count(*) >= :rare
        ) found WHERE shared >= :needed"""


def _wanted(stems: Collection[str], share: float) -> dict[str, object]:
    needed = math.ceil(share * len(stems))
    rare = min(needed, _RARE_STEMS)
    tried = len(stems) - needed + rare
    return {"stems": listed(stems), "needed": needed, "rare": rare, "tried": tried}
