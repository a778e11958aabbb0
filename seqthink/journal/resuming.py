"""Choosing the session to resume, and briefing it against the files as they are now."""

from itertools import islice
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain.callers import Bookmark
from seqthink.domain.projects import Identity
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal.finder import Finder
from seqthink.journal.index.catalog import SessionSummary
from seqthink.journal.session_logs import SessionLogs
from seqthink.views.brief import DEFAULT_CHARS, brief
from seqthink.views.resume import WATCHED_STEPS, Drift
from seqthink.workspace.project import Project
from seqthink.workspace.sources import find_drift

_OTHER_SESSIONS = 5


class Brief(NamedTuple):
    session_id: str
    version: int
    text: str
    other_sessions: list[SessionSummary]
    place: Bookmark


class Resumer:
    def __init__(self, logs: SessionLogs, finder: Finder, watched_project: Project | None) -> None:
        self._logs, self._finder, self._project = logs, finder, watched_project

    def resume(self, session_id: str | None, query: str | None, max_chars: int) -> Brief | None:
        others: list[SessionSummary] = []
        if session_id is None:
            found = self._candidates(query)
            if not found:
                return None
            session_id, others = found[0].id, [s for s in found[1:] if s.status == "active"]
        with self._logs.reading(session_id) as session:
            watched, projects = _watched_steps(session), dict(session.projects)
        drift = self._drift(watched, projects)  # this takes time, so the lock is not held for it
        with self._logs.reading(session_id) as session:
            drift = {id_: each for id_, each in drift.items() if id_ in session.history.watched}
            text = brief(session, now(), max_chars, drift, [(s.id, s.title) for s in others])
            return Brief(session.id, session.version, text, others, Bookmark.of(session))

    def brief_of(self, session: Session, *, check_sources: bool) -> str:
        """For a session that the caller replayed itself."""
        drift = self._drift(_watched_steps(session), session.projects) if check_sources else {}
        return brief(session, now(), DEFAULT_CHARS, drift)

    def _candidates(self, query: str | None) -> list[SessionSummary]:
        """This project's sessions, the best first: by title or contents, or else by recency."""
        finder, limit = self._finder, 1 + _OTHER_SESSIONS
        if not query:
            return finder.resumable(limit)
        titled = finder.page(query, all_projects=False, limit=limit)
        holding = dict.fromkeys(m.session_id for m in finder.matches(query, None, False, 30))
        return list(dict.fromkeys([*titled, *filter(None, map(finder.summary, holding))]))[:limit]

    def _drift(self, steps: list[Step], projects: dict[Identity, str]) -> dict[str, list[Drift]]:
        """Another project's paths mean nothing here, so its sources are not checked."""
        if self._project and steps and self._finder.here.includes(projects):
            return find_drift(self._project, steps)
        return {}


def _watched_steps(session: Session) -> list[Step]:
    return list(islice(reversed(session.history.watched.values()), WATCHED_STEPS))
