"""A session together with the steps of other sessions that bear on it.

The catalog is asked before the session's lock is taken, since it reads other logs to catch up.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Literal, NamedTuple

from seqthink.domain import across, limits
from seqthink.domain.errors import JournalError, bad_reference, quoted
from seqthink.domain.projects import Identity
from seqthink.domain.references import Viewpoint, parse_reference, session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.index.graph import StoredGraph
from seqthink.journal.membership import Membership
from seqthink.journal.session_logs import SessionLogs

# How far to follow links: to what decides the session's statuses, or also to the steps that rest
# on it.
Reach = Literal["statuses", "dependents"]


class Edges(NamedTuple):
    """Where a session touches others. It is copied, so that it can be used without the lock."""

    view: Viewpoint
    outward: Mapping[str, bool] = {}  # see `History.outward`
    inherited: Collection[str] = ()  # those steps and their branches, as their homes name them

    @classmethod
    def of(cls, session: Session) -> "Edges":
        history, view = session.history, Viewpoint(session.id, session.history.inherited)
        evidence = (session.completion or {}).get("evidence_step_ids", ())
        outward = {id_: session.shared_by is not None for id_ in evidence if ":" in id_}
        steps = [history.by_id[step_id] for step_id in history.inherited]
        branches = {across.branch_id(step.home, step.branch) for step in steps}
        return cls(
            view, outward | history.outward, [*map(view.reference, view.inherited), *branches]
        )

    def also_to(self, steps: Iterable[Step]) -> "Edges":
        return self._replace(outward={**self.outward, **{step.id: False for step in steps}})


class Neighbours:
    def __init__(self, logs: SessionLogs, catalog: Catalog, here: Membership) -> None:
        self._logs, self._catalog, self._here = logs, catalog, here

    @contextmanager
    def reading(self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS) -> Iterator[Session]:
        """Like `SessionLogs.reading`, with the statuses that hold across the project."""
        with self._logs.reading(session_id, wait) as session:
            edges = Edges.of(session)
        others = self.around(edges)
        with self._logs.reading(session_id, wait) as session:
            yield with_others(session, others)

    def laid_over(
        self, session: Session, *, past: bool = False, reach: Reach = "statuses", depth: int = 0
    ) -> Session:
        """For a session that the caller replayed itself, perhaps only to a `past` moment."""
        others = self.around(Edges.of(session), reach, depth)
        if past:
            until = max([session.written_at, *(step.at for step in session.history.steps)])
            others = [step for step in others if step.at <= until]
        return with_others(session, others)

    def around(self, edges: Edges, reach: Reach = "statuses", depth: int = 0) -> list[Step]:
        """The steps that the session links to, and those that judge its own.

        With a `depth`, also the steps that so many further links lead to.
        """
        view = edges.view

        def question(db: sqlite3.Connection) -> list[Step]:
            graph = StoredGraph(db)

            def pointing_in(links: Sequence[str]) -> set[str]:
                inherited = graph.pointing_at(edges.inherited, links) if edges.inherited else ()
                return graph.pointing_into(view.session_id, links).union(inherited)

            ids = pointing_in(across.VERDICTS) | _allowed(graph, edges.outward)
            if reach == "dependents":
                resting = pointing_in(["based_on", "forks_from"])
                ids |= across.affected_by(graph, ids | resting, but=view)
            ids = across.grounds_of(graph, ids, depth, but=view)
            return across.with_context(graph, ids, but=view)

        return [] if self._catalog.has_no_store() else self._catalog.ask(question, view.session_id)

    def named(
        self, typed: Mapping[str, str], linking: str, projects: Collection[Identity]
    ) -> tuple[dict[str, str], list[Step]]:
        """The stored form of each `SESSION:STEP`, and those steps. `typed` gives each its argument.

        The steps come from their logs, so a link never depends on the index.
        """
        ids, steps = {}, []
        for text, field in typed.items():
            if (parsed := parse_reference(text)) and parsed[0] == linking:
                ids[text] = parsed[1]
            elif parsed:
                steps.append(self._step(*parsed, field, projects))
                ids[text] = steps[-1].id
        return ids, steps

    def _step(
        self, session_id: str, step_id: str, field: str, linked_from: Collection[Identity]
    ) -> Step:
        named = f"{field} names {quoted(f'{session_id}:{step_id}')}"
        try:
            with self._logs.reading(session_id) as session:
                history, projects = session.history, dict(session.projects)
                step = history.find(step_id)
                if step:
                    until = (each.at for each in history.steps if each.ordinal <= step.ordinal)
                    step = history.as_watched(step)._replace(at=max(until))
                    step = Viewpoint(session_id, history.inherited).qualified(step)
        except JournalError as error:
            if error.is_storage_failure:
                raise
            raise bad_reference(f"{named}, but {error.message}") from None
        if step is None:
            raise bad_reference(
                f"{named}, but that session has no such step. Use an id from recall."
            )
        if projects.keys().isdisjoint(linked_from) and not self._here.has(projects):
            raise bad_reference(
                f"{named}, which is in another project. If it belongs here, a person can run "
                f"`seqthink adopt {session_id}`."
            )
        return step


def with_others(session: Session, others: list[Step]) -> Session:
    if not others:
        return session
    seen = copy(session)
    seen.history = across.laid_over(session.history, session.id, others)
    return seen


def _allowed(graph: StoredGraph, outward: Mapping[str, bool]) -> set[str]:
    """A step from the repository cannot lead to one that was never shared."""
    limited = {session_of(target) for target, from_repository in outward.items() if from_repository}
    last_shared = graph.shared_through(limited) if limited else {}
    return {to for to in outward if not outward[to] or across.was_shared(to, last_shared)}
