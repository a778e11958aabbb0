"""A session together with the steps of other sessions that bear on it.

The catalog is asked before the session's lock is taken, since it reads other logs to catch up.
"""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Literal

from seqthink.domain import across, limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.projects import Identity
from seqthink.domain.references import parse_reference, qualified
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.index.graph import StoredGraph
from seqthink.journal.membership import Membership
from seqthink.journal.session_logs import SessionLogs

# How far to follow links: to what decides the session's statuses, also to the steps that rest on
# it, or also to all that those link to.
Reach = Literal["statuses", "dependents", "every link"]


class Neighbours:
    def __init__(self, logs: SessionLogs, catalog: Catalog, here: Membership) -> None:
        self._logs, self._catalog, self._here = logs, catalog, here

    @contextmanager
    def reading(self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS) -> Iterator[Session]:
        """Like `SessionLogs.reading`, with the statuses that hold across the project."""
        with self._logs.reading(session_id, wait) as session:
            outward = outward_of(session)
        others = self.around(session_id, outward)
        with self._logs.reading(session_id, wait) as session:
            yield with_others(session, others)

    def laid_over(
        self, session: Session, *, past: bool = False, reach: Reach = "statuses"
    ) -> Session:
        """For a session that the caller replayed itself, perhaps only to a `past` moment."""
        others = self.around(session.id, outward_of(session), reach)
        if past:
            until = max([session.written_at, *(step.at for step in session.history.steps)])
            others = [step for step in others if step.at <= until]
        return with_others(session, others)

    def around(
        self, session_id: str, outward: Collection[str], reach: Reach = "statuses"
    ) -> list[Step]:
        """The steps that the session links to, which are in `outward`, and those that judge it."""

        def question(db: sqlite3.Connection) -> list[Step]:
            graph = StoredGraph(db)
            ids = graph.pointing_into(session_id, across.VERDICTS) | {*outward}
            if reach != "statuses":
                resting = graph.pointing_into(session_id, ["based_on", "forks_from"])
                ids |= across.affected_by(graph, ids | resting, but=session_id)
            if reach == "every link":
                ids = across.grounds_of(graph, ids, but=session_id)
            return across.with_context(graph, ids, but=session_id)

        return [] if self._catalog.has_no_store() else self._catalog.ask(question, but=session_id)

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
        except JournalError as error:
            if error.code.startswith("STORAGE"):
                raise
            raise _bad_link(f"{named}, but {error.message}") from None
        if step is None:
            raise _bad_link(f"{named}, but that session has no such step. Use an id from recall.")
        if projects.keys().isdisjoint(linked_from) and not self._here.has(projects):
            raise _bad_link(
                f"{named}, which is in another project. If it belongs here, a person can run "
                f"`seqthink adopt {session_id}`."
            )
        return qualified(step, session_id)


def with_others(session: Session, others: list[Step]) -> Session:
    if not others:
        return session
    seen = copy(session)
    seen.history = across.laid_over(session.history, session.id, others)
    return seen


def outward_of(session: Session) -> set[str]:
    evidence = (session.completion or {}).get("evidence_step_ids", ())
    return session.history.outward | {step_id for step_id in evidence if ":" in step_id}


def _bad_link(message: str) -> JournalError:
    return JournalError("INVALID_REFERENCE", message)
