"""Choosing the session to resume, and briefing it against the files as they are now."""

from itertools import islice
from typing import NamedTuple

from seqthink.domain.session import Session
from seqthink.journal.calls import now
from seqthink.journal.catalog import SessionSummary
from seqthink.journal.finder import Finder
from seqthink.views.brief import brief
from seqthink.views.resume import WATCHED_STEPS, Drift
from seqthink.workspace.project import Project
from seqthink.workspace.sources import find_drift

OTHER_SESSIONS = 5


class Brief(NamedTuple):
    session_id: str
    version: int
    text: str
    other_sessions: list[SessionSummary]


def candidates(finder: Finder, query: str | None) -> list[SessionSummary]:
    """This project's sessions, the best first: by title or contents, or else by recency."""
    if not query:
        return finder.resumable(1 + OTHER_SESSIONS)
    titled = finder.sessions(query, all_projects=False, limit=1 + OTHER_SESSIONS)
    holding = dict.fromkeys(m.session_id for m in finder.matches(query, None, False, 30))
    found = [s for id_ in holding for s in finder.catalog.select("id = ?", [id_], 1)]
    return list(dict.fromkeys(titled + found))[: 1 + OTHER_SESSIONS]


def source_drift(session: Session, project: Project | None) -> dict[str, list[Drift]]:
    """Another project's paths mean nothing here, so its session's sources are not checked."""
    if project is None or project.key not in session.project_paths:
        return {}
    newest = islice(reversed(session.history.watched.values()), WATCHED_STEPS)
    return find_drift(project, newest)


def brief_of(
    session: Session, project: Project | None, max_chars: int, others: list[SessionSummary]
) -> Brief:
    drift = source_drift(session, project)
    others = [other for other in others if other.status == "active"]
    text = brief(session, now(), max_chars, drift, [(other.id, other.title) for other in others])
    return Brief(session.id, session.version, text, others)
