"""A project at a glance. The catalog picks the sessions, and only those are replayed."""

from collections.abc import Iterator
from itertools import islice

from seqthink.domain.errors import JournalError
from seqthink.domain.limits import LARGEST_COUNT
from seqthink.domain.session import Session
from seqthink.journal.index.catalog import IN_STORE, RESUMABLE, Catalog, SessionSummary
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.recalling import Memory
from seqthink.journal.session_logs import GLANCE_SECONDS
from seqthink.views import overview
from seqthink.views.overview import ProjectStatus, SessionWork
from seqthink.workspace.project import Project

# A step is surely closed if a later one links to it so, and nothing retracts that one. Whether the
# others are live is left to the replay, and so are inherited steps and links from shared files.
_HAS_OPEN_WORK = f"""names_open_work OR id IN (SELECT session_id FROM continuations) OR EXISTS (
    SELECT 1 FROM steps work INDEXED BY work_steps
    WHERE work.session = sessions.id AND work.kind IN ('next_action', 'question') AND NOT EXISTS (
        SELECT 1 FROM links closing
        WHERE closing.target = work.step
        AND closing.name IN ('resolves', 'supersedes', 'refutes', 'retracts')
        AND (NOT closing.crosses OR work.at < (
            SELECT at FROM steps JOIN sessions theirs ON theirs.id = session
            WHERE step = closing.source AND {IN_STORE}
        ))
        AND NOT EXISTS (SELECT 1 FROM links WHERE target = closing.source AND name = 'retracts')
    )
)"""


class Overview:
    def __init__(
        self, catalog: Catalog, neighbours: Neighbours, memory: Memory, project: Project | None
    ) -> None:
        self._catalog, self._neighbours, self._memory = catalog, neighbours, memory
        self._project = project

    def status(self, limit: int) -> ProjectStatus:
        if limit < 1:
            raise JournalError("INVALID_INPUT", "limit must be 1 or more.")
        limit = min(limit, LARGEST_COUNT)
        branch = self._project.branch() if self._project else None
        # This git branch's come first, and completed chains of thoughts last.
        first = "completed, branch IS NOT ?"
        open_sessions = self._catalog.select(RESUMABLE, [branch], -1, first_by=first)
        left_open = list(islice(self._left_open(limit + 1), limit + 1))
        return {
            "project": self._project.key if self._project else None,
            "branch": branch,
            "pinned": [overview.step_item(k.step, k.history) for k in self._memory.pinned()],
            "open": list(filter(None, map(self._work_of, open_sessions[:limit]))),
            "open_count": len(open_sessions),
            "left_open": left_open[:limit],
            "more_left_open": len(left_open) > limit,
        }

    def _left_open(self, page: int) -> Iterator[SessionWork]:
        where = f"status = 'finalized' AND (ordered_at, id) < (?, ?) AND ({_HAS_OPEN_WORK})"
        after = "~", ""  # later than any time
        while found := self._catalog.select(where, after, page):
            for work in filter(None, map(self._work_of, found)):
                if work["next_actions"] or work["questions"]:
                    yield work
            after = found[-1].ordered_at, found[-1].id

    def _work_of(self, summary: SessionSummary) -> SessionWork | None:
        """None if it was just deleted."""
        try:
            with self._neighbours.reading(summary.id, GLANCE_SECONDS) as session:
                return overview.session_work(session)
        except JournalError as error:
            if error.is_shortage:
                raise
            if error.code == "UNKNOWN_SESSION":
                return None
            unread = Session({"id": summary.id, "title": summary.title}, summary.written_at)
            unread.damage = error
            known: SessionWork = overview.session_work(unread)
            known["branch"], known["step_count"] = summary.branch, summary.step_count
            return known
