"""A project at a glance. The catalog picks the sessions, and only those are replayed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from seqthink.domain.errors import JournalError
from seqthink.domain.limits import LARGEST_COUNT
from seqthink.domain.session import Session
from seqthink.domain.statuses import holds
from seqthink.index.sessions import SessionSummary
from seqthink.read import recall
from seqthink.read.resume import is_merged
from seqthink.read.view import View
from seqthink.views import overview
from seqthink.views.overview import ProjectStatus, SessionWork

_SESSIONS_AT_ONCE = 50


def status(view: View, limit: int) -> ProjectStatus:
    if limit < 1:
        raise JournalError("INVALID_INPUT", "limit must be 1 or more.")
    limit = min(limit, LARGEST_COUNT)
    open_sessions: list[SessionSummary] = []
    merged: list[SessionSummary] = []
    for summary in view.sessions.resumable_from(view.line_of_work()):
        (merged if is_merged(view, summary.id, summary.branch) else open_sessions).append(summary)
    left_open = list(islice(_left_open(view), limit + 1))
    return {
        "project": view.project.key if view.project else None,
        "branch": view.branch(),
        "pinned": list(map(overview.step_item, recall.pinned(view))),
        "open": [work for summary in open_sessions[:limit] if (work := _work_of(view, summary))],
        "open_count": len(open_sessions),
        "merged": [work for summary in merged[:limit] if (work := _work_of(view, summary))],
        "not_shared": [{"session_id": s.id, "title": s.title} for s in not_shared(view, limit)],
        "left_open": left_open[:limit],
        "more_left_open": len(left_open) > limit,
    }


def not_shared(view: View, limit: int = _SESSIONS_AT_ONCE) -> list[SessionSummary]:
    """In a repository that has shared files: the latest sessions whose notes belong among them."""
    with suppress(JournalError):  # it is only advice, and may follow a write that has succeeded
        if view.reader.check_sources and view.listing().names:
            found, holding = view.sessions.with_unshared_notes(_SESSIONS_AT_ONCE), view.holding
            return [s for s in found if not holding or holds(holding.of_latest_work(s.id))][:limit]
    return []


def _left_open(view: View) -> Iterator[SessionWork]:
    last = None
    while page := view.sessions.finalized_with_work(last, _SESSIONS_AT_ONCE):
        history = view.history([id_ for each in page for id_ in each.work_steps])
        for summary, work_steps, has_other_work in page:
            if has_other_work or any(map(history.is_live, work_steps)):
                work = _work_of(view, summary)
                if work and (work["next_actions"] or work["questions"]):
                    yield work
        last = page[-1].summary


def _work_of(view: View, summary: SessionSummary) -> SessionWork | None:
    """None if it was just deleted."""
    try:
        with view.session(summary.id, as_written=False) as session:
            return overview.session_work(session)
    except JournalError as error:
        if error.is_shortage:
            raise
        if error.code == "UNKNOWN_SESSION":
            return None
        unread = Session({"id": summary.id, "title": summary.title}, summary.written_at)
        unread.damage = error
        known = overview.session_work(unread)
        known["branch"], known["step_count"] = summary.branch, summary.step_count
        return known
