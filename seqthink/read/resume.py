"""Choosing the session to resume, and briefing it against the files as they are now."""

from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from seqthink.clock import as_logged, now
from seqthink.domain import routing
from seqthink.domain.across import Edges
from seqthink.domain.callers import Bookmark, Caller
from seqthink.domain.card import Card
from seqthink.domain.errors import JournalError
from seqthink.domain.projects import Identity
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.domain.targets import OpenSession
from seqthink.domain.text import branch_label, clip, one_line
from seqthink.index.sessions import SessionSummary
from seqthink.read import recall
from seqthink.read.view import View
from seqthink.repo.sources import find_drift
from seqthink.views.brief import DEFAULT_CHARS, brief, nothing_to_resume, pinned_alone
from seqthink.views.resume import WATCHED_STEPS, Drift

_OTHER_SESSIONS, _NAMED_SESSIONS, _OPEN_SESSIONS = 5, 3, 20
# A client starts its hook and its server at about the same time, in either order.
_HOOK_LEAD = timedelta(minutes=2)


class Brief(NamedTuple):
    session_id: str
    version: int
    text: str
    other_sessions: list[SessionSummary]
    place: Bookmark | None  # None if the session is finalized
    borrowed: bool  # it is only the project's latest, and was written on another branch


class ViewLookup:
    """Answers what the rules in `domain/routing.py` ask, for a read."""

    def __init__(self, view: View) -> None:
        self.view = view

    def used_by(self, caller_id: str) -> list[str]:
        return [session.id for session in self.view.sessions.used_by(caller_id)]

    def note_brief(self, caller_id: str | None, session_id: str) -> None:
        noted = {"session": session_id, "at": now()}
        self.view.reader.hook_states.revise(
            self._brief_key(caller_id), lambda kept: kept.update(noted)
        )

    def briefed_to(self, caller_id: str | None, connected_at: str) -> str | None:
        if not (caller_id or connected_at):
            return None
        kept = self.view.reader.hook_states.read(self._brief_key(caller_id))
        # Without ids, the hook and the server are matched by their branch and their time.
        since = "" if caller_id else as_logged(datetime.fromisoformat(connected_at) - _HOOK_LEAD)
        return kept.get("session") if kept.get("at", "") >= since else None

    def open_session(self, session_id: str) -> OpenSession | None:
        try:
            with self.view.alone(session_id) as session:
                if not session.is_open or (session.version and not session.history.steps):
                    return None
                title, claimed = Scrubber().title(session), bool(session.used_by)
                found = OpenSession(
                    session.id,
                    title,
                    session.git_branch,
                    session.is_completed_chain,
                    claimed,
                    session.line_of_work,
                )
                is_shared, last_step = session.shared_by is not None, session.last_ordinal
            if is_shared and self.was_finalized_since(session_id, last_step):
                return None
            return found
        except JournalError as error:
            if not error.is_storage_failure:
                return None
            # It may well be open, so routing must not pass it over.
            return OpenSession(session_id, "", branch=None, completed=False, claimed=True)

    def was_finalized_since(self, session_id: str, last_step: int) -> bool | None:
        """Whether the latest session that went on from there has ended. None if none went on."""
        went_on = self.view.sessions.continuing(session_id, last_step)
        return went_on[0].status == "finalized" if went_on else None

    def open_sessions(self, *, this_branch: bool, completed: bool) -> list[OpenSession]:
        line = self.view.line_of_work()
        found = self.view.sessions.open(line, this_branch=this_branch, completed=completed)
        return [each for each in found if not is_merged(self.view, each.id, each.branch)]

    def is_under_way_elsewhere(self, session: OpenSession) -> bool:
        return self.view.project is not None and session.line in self.view.project.lines_elsewhere()

    def is_work_here(self, session: OpenSession) -> bool:
        return not (self.view.holding and self.view.holding.of_latest_work(session.id))

    def _brief_key(self, caller_id: str | None) -> str:
        project = self.view.project
        if caller_id:
            return f"brief {project and project.key} {caller_id}"
        return f"brief {project and project.root} {self.view.line_of_work()}"


def is_merged(view: View, session_id: str, branch: str | None) -> bool:
    return view.holding is not None and view.holding.is_merged(session_id, branch)


def open_elsewhere(view: View, limit: int, *, completed: bool) -> list[SessionSummary]:
    """The latest open sessions, for naming them. Those whose work was merged are done."""
    found = view.sessions.resumable(_OPEN_SESSIONS, completed=completed)
    return [*islice((each for each in found if not is_merged(view, each.id, each.branch)), limit)]


def resume(
    view: View,
    caller: Caller,
    session_id: str | None,
    query: str | None,
    max_chars: int,
    *,
    unasked: bool = False,
) -> Brief | None:
    """A hook asks with `unasked`. Its brief has a date for an age, or a client would repeat it."""
    others: list[SessionSummary] = []
    borrowed, as_written = False, session_id is not None and not unasked
    if session_id is None and query:
        others = _matching(view, query)
        session_id = others[0].id if others else None
    elif session_id is None:
        chosen, borrowed = routing.session_to_resume(caller, ViewLookup(view), unasked=unasked)
        session_id = chosen.id if chosen else None
        others = open_elsewhere(view, 1 + _OTHER_SESSIONS, completed=not unasked)
    if session_id is None:
        return None
    others = [s for s in others if s.status == "active" and s.id != session_id][:_OTHER_SESSIONS]
    named = [(s.id, s.title, s.branch if s.branch != view.branch() else None) for s in others]
    continued_in = [later.id for later in view.sessions.continuing(session_id)]
    pinned = _pinned(view)

    with view.alone(session_id) as own:
        edges = Edges.of(own)
    around = view.around(edges)
    with view.alone(session_id) as own:
        watched = _watched_steps(view.shown(own, around, as_written=as_written))
        projects = dict(own.projects)
    drift = _drift(view, watched, projects)  # it may run git, and a writer may want the session
    with view.alone(session_id) as own:
        session = view.shown(own, around, as_written=as_written)
        text = brief(
            session,
            None if unasked else now(),
            max_chars,
            drift,
            named,
            from_other_branch=borrowed,
            pinned=pinned,
            continued_in=continued_in,
            unasked=unasked,
        )
        place = Bookmark.of(session) if session.is_open else None
        return Brief(session.id, session.version, text, others, place, borrowed)


def pinned_only(view: View, max_chars: int) -> str:
    """What a brief says when no session is open. Often nothing."""
    return pinned_alone(_pinned(view), max_chars)


def without_a_session(view: View, query: str | None, max_chars: int) -> str:
    named = "" if query else named_sessions(view, completed=True)
    text = clip(nothing_to_resume(query, named), max_chars)
    return f"{text}\n{pinned_only(view, max_chars - len(text) - 1)}".rstrip()


def named_sessions(view: View, *, completed: bool) -> str:
    """The open sessions that were not handed over, since their work is elsewhere."""
    return ", ".join(
        f'{each.id} "{one_line(each.title, 80)}" (on {branch_label(each.branch)})'
        for each in open_elsewhere(view, _NAMED_SESSIONS, completed=completed)
        if not (view.holding and view.holding.is_gone(each.branch))
    )


def brief_of(view: View, session: Session, *, is_current: bool) -> str:
    """For a session that the caller replayed itself, perhaps only to a past moment."""
    if not is_current:
        return brief(session, now())
    drift = _drift(view, _watched_steps(session), session.projects)
    return brief(session, now(), DEFAULT_CHARS, drift, pinned=_pinned(view))


def _pinned(view: View) -> list[Card]:
    return [card for card in recall.pinned(view) if recall.may_come_unasked(view, card)]


def _matching(view: View, query: str) -> list[SessionSummary]:
    """This project's sessions, the best first: by title, and then by contents."""
    from seqthink.read.search import matches

    limit = 1 + _OTHER_SESSIONS
    found = view.sessions.page(query, limit=limit)
    try:
        by_contents = [match.session_id for match in matches(view, query, None, False, 30)]
        found += filter(None, map(view.sessions.named, dict.fromkeys(by_contents)))
    except JournalError:
        if not found:  # a title is enough where search does not work, as without FTS5
            raise
    return list(dict.fromkeys(found))[:limit]


def _drift(view: View, steps: list[Step], projects: dict[Identity, str]) -> dict[str, list[Drift]]:
    """Another project's paths mean nothing here, so its sources are not checked."""
    if view.locator and steps and view.includes(projects):
        return find_drift(view.locator, steps)
    return {}


def _watched_steps(session: Session) -> list[Step]:
    return list(islice(reversed(session.history.watched.values()), WATCHED_STEPS))
