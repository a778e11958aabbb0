"""Choosing the session to resume, and briefing it against the files as they are now."""

from itertools import islice
from typing import NamedTuple

from seqthink.clock import now
from seqthink.domain import routing
from seqthink.domain.callers import Bookmark
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Read, Visit
from seqthink.domain.projects import Identity
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal.calls import Call
from seqthink.journal.finder import Finder
from seqthink.journal.index.catalog import SessionSummary
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.neighbours import Edges, Neighbours, with_others
from seqthink.journal.recalling import Memory
from seqthink.journal.session_logs import SessionLogs
from seqthink.journal.writing import Writer
from seqthink.views.brief import DEFAULT_CHARS, brief, nothing_to_resume, pinned_alone
from seqthink.views.redaction import without_cut_word, without_secrets
from seqthink.views.resume import WATCHED_STEPS, Drift
from seqthink.workspace.project import Project
from seqthink.workspace.sources import find_drift

_OTHER_SESSIONS = 5


class Brief(NamedTuple):
    session_id: str
    version: int
    text: str
    other_sessions: list[SessionSummary]
    place: Bookmark | None  # None if the session is finalized
    borrowed: bool  # it is only the project's latest, and was written on another branch


class Resumer:
    def __init__(
        self,
        logs: SessionLogs,
        neighbours: Neighbours,
        memory: Memory,
        finder: Finder,
        lookup: StoreLookup,
        writer: Writer,
        watched_project: Project | None,
    ) -> None:
        self._logs, self._neighbours, self._memory = logs, neighbours, memory
        self._finder, self._lookup, self._writer = finder, lookup, writer
        self._project = watched_project

    def resume(
        self,
        call: Call,
        session_id: str | None,
        query: str | None,
        max_chars: int,
        *,
        unasked: bool = False,
        with_age: bool = True,
    ) -> Brief | None:
        """A hook asks with `unasked`. The log notes that this caller now knows the session."""
        others: list[SessionSummary] = []
        borrowed = False
        if session_id is None and query:
            others = self._matching(query)
            session_id = others[0].id if others else None
        elif session_id is None:
            chosen, borrowed = routing.session_to_resume(call.caller, self._lookup, unasked=unasked)
            session_id = chosen.id if chosen else None
            others = self._finder.resumable(1 + _OTHER_SESSIONS, completed=not unasked)
        if session_id is None:
            if not unasked:
                self._writer.log_read(call, None)
            return None
        others = [s for s in others if s.status == "active" and s.id != session_id]
        moment = now() if with_age else None
        found = self._brief(
            session_id, max_chars, others[:_OTHER_SESSIONS], borrowed, moment, unasked
        )
        visit: Visit | None = "briefed" if unasked else "resumed" if call.caller.id else None
        if unasked and found.place:
            self._lookup.note_brief(call.caller.id, session_id)
        self._writer.log_read(call, session_id, Read(visit if found.place else None))
        return found

    def _brief(
        self,
        session_id: str,
        max_chars: int,
        others: list[SessionSummary],
        borrowed: bool,
        moment: str | None,
        redacted: bool,
    ) -> Brief:
        with self._logs.reading(session_id) as session:
            edges = Edges.of(session)
            was_shared = session.shared_through or session.shared_by is not None
        continued_in = self._finder.continuations(session_id) if was_shared else []
        neighbours, pinned = self._neighbours.around(edges), self._memory.pinned()
        with self._logs.reading(session_id) as own:
            watched, projects = _watched_steps(with_others(own, neighbours)), dict(own.projects)
        drift = self._drift(watched, projects)  # this takes time, so the lock is not held for it
        here = self._lookup.branch()
        if redacted:
            others = [s._replace(title=without_secrets(without_cut_word(s.title))) for s in others]
        named = [(s.id, s.title, s.branch if s.branch != here else None) for s in others]
        with self._logs.reading(session_id) as own:
            session = with_others(own, neighbours)
            text = brief(
                session,
                moment,
                max_chars,
                drift,
                named,
                from_other_branch=borrowed,
                pinned=pinned,
                continued_in=continued_in,
                redacted=redacted,
            )
            place = Bookmark.of(session) if session.is_open else None
            return Brief(session.id, session.version, text, others, place, borrowed)

    def pinned_only(self, max_chars: int, *, redacted: bool = False) -> str:
        """What a brief says when no session is open. Often nothing."""
        return pinned_alone(self._memory.pinned(), max_chars, redacted=redacted)

    def without_a_session(self, query: str | None, max_chars: int) -> str:
        text = nothing_to_resume(query)
        return f"{text}\n{self.pinned_only(max_chars - len(text) - 1)}".rstrip()

    def brief_of(self, session: Session, *, is_current: bool) -> str:
        """For a session that the caller replayed itself, perhaps only to a past moment."""
        if not is_current:
            return brief(session, now())
        drift = self._drift(_watched_steps(session), session.projects)
        return brief(session, now(), DEFAULT_CHARS, drift, pinned=self._memory.pinned())

    def _matching(self, query: str) -> list[SessionSummary]:
        """This project's sessions, the best first: by title, and then by contents."""
        finder, limit = self._finder, 1 + _OTHER_SESSIONS
        titled = finder.page(query, all_projects=False, limit=limit)
        try:
            holding = dict.fromkeys(m.session_id for m in finder.matches(query, None, False, 30))
        except JournalError:  # search does not work, as on a SQLite without FTS5
            if not titled:
                raise
            holding = {}
        return list(dict.fromkeys([*titled, *filter(None, map(finder.summary, holding))]))[:limit]

    def _drift(self, steps: list[Step], projects: dict[Identity, str]) -> dict[str, list[Drift]]:
        """Another project's paths mean nothing here, so its sources are not checked."""
        if self._project and steps and self._lookup.here.includes(projects):
            return find_drift(self._project, steps)
        return {}


def _watched_steps(session: Session) -> list[Step]:
    return list(islice(reversed(session.history.watched.values()), WATCHED_STEPS))
