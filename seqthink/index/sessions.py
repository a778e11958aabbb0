"""Questions to the catalog about sessions: this project's, unless they say otherwise."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from seqthink.domain.callers import CHAIN_TOOL, SESSIONS_REMEMBERED
from seqthink.domain.errors import JournalError
from seqthink.domain.references import LEGACY_PREFIX
from seqthink.domain.steps import KEY_KINDS
from seqthink.domain.targets import OpenSession
from seqthink.domain.text import LONE_SURROGATE
from seqthink.index.database import LISTED, listed
from seqthink.index.keys import NO_PROJECT, project_name
from seqthink.index.schema import HERE, SHADOWED, Query, in_scope, is_log

# "nearby" is this project's sessions, and those that are in no project.
Among = Literal["here", "nearby", "all"]

_AMONG: dict[Among, str] = {
    "here": in_scope("sessions", HERE),
    "nearby": f"""({in_scope("sessions", HERE)} OR {is_log("sessions")} AND NOT EXISTS (
        SELECT 1 FROM members WHERE members.key = sessions.key
        AND project != '{project_name(NO_PROJECT)}'))""",
    "all": in_scope("sessions"),
}
_LATEST_FIRST = "ordered_at DESC, id DESC"
_IN_STORE = is_log("sessions")
# There is nothing to resume if its history was cleared, or if another session took all its steps.
_RESUMABLE = f"""status = 'active' AND (step_count OR NOT version) AND NOT EXISTS (
    SELECT 1 FROM continuations c WHERE home = id AND {in_scope("c")}
    AND sessions.last_step <= min(c.last_step, shared_through))"""
_UNDER_WAY = "NOT completed AND NOT incomplete"
_CLAIMED = "EXISTS (SELECT 1 FROM visits WHERE visits.key = sessions.key)"
_OPEN_SESSIONS = 20
_SHAREABLE = f"{_IN_STORE} AND id != 'legacy' AND id NOT GLOB '{LEGACY_PREFIX}*'"
# It has a step that a clone must be told, or one that closes a step which a clone may know.
_WORTH_SHARING = f"""{_SHAREABLE} AND EXISTS (
    SELECT 1 FROM steps WHERE steps.key = sessions.key AND ordinal > {{after}} AND (
        kind IN {KEY_KINDS} OR EXISTS (
            SELECT 1 FROM links WHERE links.key = steps.key AND source = steps.id AND (
                name IN ('refutes', 'closes_branch')
                OR crosses AND name IN ('supersedes', 'retracts', 'resolves')))))"""
_IS_WORK_STEP = "steps.key = sessions.key AND kind IN ('next_action', 'question')"


class SessionSummary(NamedTuple):
    id: str
    title: str = ""
    status: str = "active"
    version: int = 0
    created_at: str = ""
    written_at: str = ""
    step_count: int = 0
    project: str | None = None
    branch: str | None = None
    damaged: bool = False
    ordered_at: str = ""  # `written_at`, unless the clock had stepped back
    shared_by: str | None = None  # set if it came from the repository; the name may be empty

    @property
    def cursor(self) -> str:
        return f"{self.ordered_at}@{self.id}"


class Finalized(NamedTuple):
    """A finalized session that may have left work open."""

    summary: SessionSummary
    work_steps: list[str]  # its actions and questions, whatever became of them
    has_other_work: bool  # in its outcome, or perhaps among the steps that it inherited


class Sessions:
    """Each list has the most recently written first."""

    def __init__(self, query: Query, project_path: str | None, *, whole: bool) -> None:
        self._query, self._project_path = query, project_path
        names = SessionSummary._fields
        self._columns = ", ".join(n if whole or n != "title" else "redacted_title" for n in names)

    def named(self, session_id: str) -> SessionSummary | None:
        return next(iter(self._select("id = ?", [session_id], among="all")), None)

    def titles(self, session_ids: Iterable[str]) -> dict[str, str]:
        """By id, in any project."""
        found = self._select(f"id IN {LISTED}", [listed(set(session_ids))], among="all")
        return {session.id: session.title for session in found}

    def page(
        self,
        search: str = "",
        status: str | None = None,
        *,
        among: Among = "here",
        after: str | None = None,
        limit: int = -1,
    ) -> list[SessionSummary]:
        """`search` is looked for in titles. `after` is the previous page's last `cursor`."""
        tests: dict[str, Sequence[object]] = {"1": ()}
        if search:
            tests["instr(folded_title, ?)"] = [search.casefold()]
        if status:
            tests["status = ?"] = [status]
        if after:
            if after.count("@") != 1 or LONE_SURROGATE.search(after):
                raise JournalError(
                    "INVALID_INPUT", "cursor must be the one that the last page gave."
                )
            tests["(ordered_at, id) < (?, ?)"] = after.split("@")
        values = [value for given in tests.values() for value in given]
        return self._select(" AND ".join(tests), values, limit, among)

    def best_named_by(self, folded: str, limit: int) -> list[SessionSummary]:
        """In any project: by the start of their id, else by their title, else by a part of it."""
        tests = ("instr(id, ?) = 1", "folded_title = ?", "instr(folded_title, ?)")
        return next(filter(None, (self._select(t, [folded], limit, "all") for t in tests)), [])

    def latest_work(self, line: str | None, *, in_store: bool) -> str | None:
        """The latest on that line of work, or else on any. A person's lone note comes last."""
        is_lone_note = "opened_by IS 'note' AND status = 'finalized'"
        first = f"line IS NOT ?1, line IS ?1 AND {is_lone_note}"
        found = self._select(_IN_STORE if in_store else "1", [line], 1, first_by=first)
        return found[0].id if found else None

    def resumable(self, limit: int, *, completed: bool = True) -> list[SessionSummary]:
        """The open sessions, with or without completed chains of thoughts."""
        return self._select(f"{_RESUMABLE} AND (? OR {_UNDER_WAY})", [completed], limit)

    def resumable_from(self, line: str | None) -> list[SessionSummary]:
        """That line of work's come first, and completed chains of thoughts last."""
        return self._select(_RESUMABLE, [line], first_by="completed, line IS NOT ?")

    def open(self, line: str | None, *, this_branch: bool, completed: bool) -> list[OpenSession]:
        """The store's own come before those that were pulled."""
        where = f"{_RESUMABLE} AND (? OR {_UNDER_WAY}) AND (NOT ? OR line IS ?)"
        columns = f"id, redacted_title, branch, completed, {_CLAIMED}, line"
        values = completed, this_branch, line
        rows = self._rows(columns, where, values, _OPEN_SESSIONS, first_by=f"NOT {_IN_STORE}")
        return list(map(OpenSession._make, rows))

    def finalized_with_work(self, after: SessionSummary | None, limit: int) -> list[Finalized]:
        other = "names_open_work OR key IN (SELECT key FROM continuations)"
        steps = f"(SELECT json_group_array(steps.id) FROM steps WHERE {_IS_WORK_STEP})"
        where = f"""status = 'finalized' AND (ordered_at, id) < (?, ?)
            AND ({other} OR EXISTS (SELECT 1 FROM steps WHERE {_IS_WORK_STEP}))"""
        start = (after.ordered_at, after.id) if after else ("~", "")  # later than any time
        rows = self._rows(f"{steps}, {other}, {self._columns}", where, start, limit)
        return [Finalized(self._summary(rest), json.loads(ids), has) for ids, has, *rest in rows]

    def touched_since(self, at: str, modified_ns: float) -> list[SessionSummary]:
        """Those written since that time, or whose log has gained any line since then."""
        modified = "CAST(substr(stamp, instr(stamp, ' ')) AS INTEGER)"
        return self._select(f"(ordered_at >= ? OR {modified} >= ?)", [at, modified_ns])

    def continuing(self, session_id: str, from_step: int = 0) -> list[SessionSummary]:
        """Those that inherited its steps, at least up to that number."""
        inheritors = "SELECT key FROM continuations c WHERE home = ? AND c.last_step >= ?"
        return self._select(f"key IN ({inheritors})", [session_id, from_step])

    def unshared(self, ids: Iterable[str]) -> list[SessionSummary]:
        """Those among the ids that are in the store, with steps that were never shared."""
        return self._select(
            f"{_IN_STORE} AND last_step > shared_through AND id IN {LISTED}", [listed(ids)]
        )

    def unshared_on(self, line: str | None, limit: int) -> list[SessionSummary]:
        where = f"{_SHAREABLE} AND last_step > shared_through AND line IS ?"
        return self._select(where, [line], limit)

    def worth_sharing(self, session_id: str) -> bool:
        return bool(self._latest_id(f"id = ? AND {_WORTH_SHARING.format(after=0)}", session_id))

    def with_unshared_notes(self, limit: int) -> list[SessionSummary]:
        return self._select(_WORTH_SHARING.format(after="shared_through"), [], limit)

    def auto_shared(self) -> set[str]:
        return {id_ for (id_,) in self._rows("id", "is_auto_shared", (), -1)}

    def own_default(self) -> str | None:
        """This project's `legacy` session, if that has an id of its own."""
        return self._latest_id(f"id GLOB '{LEGACY_PREFIX}*'")

    def that_took(self, digest: str, caller_id: str | None) -> str | None:
        """Two known callers may send the same request, and neither is the other's retry."""
        takers = "SELECT key FROM requests WHERE digest = ? AND coalesce(caller = ?, 1)"
        return self._latest_id(f"key IN ({takers})", digest, caller_id)

    def unfinished_chain(
        self, stands_at: int, caller_id: str | None, line: str | None
    ) -> str | None:
        """The caller's own, else one on that branch that is not another known caller's."""
        chain = "opened_by = ? AND stands_at = ? AND status = 'active' AND NOT damaged"
        own = f"{chain} AND key IN (SELECT key FROM visits WHERE caller = ?)"
        here = f"{chain} AND line IS ?" + (f" AND NOT {_CLAIMED}" if caller_id else "")
        found = caller_id and self._latest_id(own, CHAIN_TOOL, stands_at, caller_id)
        return found or self._latest_id(here, CHAIN_TOOL, stands_at, line)

    def used_by(self, caller_id: str) -> list[SessionSummary]:
        """Those that it created, wrote or resumed, the latest of these first."""
        visit = "SELECT at FROM visits WHERE visits.key = sessions.key AND caller = ?1"
        where = "key IN (SELECT key FROM visits WHERE caller = ?1)"
        return self._select(where, [caller_id], SESSIONS_REMEMBERED, first_by=f"({visit}) DESC")

    def have_steps_by(self, caller_id: str, since: str, unclaimed_since: str) -> bool:
        """Whether one that it or a sub-agent used has gained a step, or one of no known caller."""
        visited = """EXISTS (SELECT 1 FROM visits WHERE visits.key = sessions.key
            AND (caller = ?1 OR instr(caller, ?1 || '/') = 1))"""
        where = f"""{_IN_STORE} AND step_count
            AND ({visited} AND latest_at >= ?2 OR NOT {_CLAIMED} AND latest_at >= ?3)"""
        return self._latest_id(where, caller_id, since, unclaimed_since) is not None

    def outcomes(self) -> dict[str, str]:
        """By the id of each finalized session, its outcome and rationale, not redacted."""
        return dict(self._rows("id, outcome", "outcome IS NOT NULL", (), -1))

    def totals(self) -> tuple[int, int]:
        """How many sessions have steps, and how many files those cite."""
        query = f"""SELECT (SELECT count(*) FROM sessions WHERE step_count AND {_AMONG["here"]}),
            (SELECT count(DISTINCT path) FROM citations WHERE {in_scope("citations", HERE)})"""
        sessions, files = self._query(lambda db: db.execute(query).fetchone())
        return sessions, files

    def shared_problems(self) -> dict[str, str]:
        """By name, what is wrong with each of this work tree's shared files."""
        query = f"""SELECT problems FROM sessions
            WHERE problems IS NOT NULL AND {in_scope("sessions", SHADOWED)}"""
        rows = self._query(lambda db: db.execute(query).fetchall())
        return {name: problem for (row,) in rows for name, problem in json.loads(row).items()}

    def _latest_id(self, where: str, *values: object) -> str | None:
        return next((str(id_) for (id_,) in self._rows("id", where, values, 1)), None)

    def _select(
        self,
        where: str,
        values: Sequence[object],
        limit: int = -1,
        among: Among = "here",
        first_by: str = "",
    ) -> list[SessionSummary]:
        rows = self._rows(self._columns, where, values, limit, among, first_by)
        return list(map(self._summary, rows))

    def _rows(
        self,
        columns: str,
        where: str,
        values: Sequence[object],
        limit: int,
        among: Among = "here",
        first_by: str = "",
    ) -> list[Any]:
        order = ", ".join(filter(None, [first_by, _LATEST_FIRST]))
        query = f"""SELECT {columns} FROM sessions WHERE {where} AND {_AMONG[among]}
            ORDER BY {order} LIMIT ?"""
        return self._query(lambda db: db.execute(query, (*values, limit)).fetchall())

    def _summary(self, row: Sequence[Any]) -> SessionSummary:
        summary = SessionSummary._make(row)
        project = summary.project if summary.shared_by is None else self._project_path
        return summary._replace(damaged=bool(summary.damaged), project=project)
