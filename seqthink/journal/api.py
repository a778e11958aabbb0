"""`Journal`: the public Python API. docs/python-api.md lists what of it is promised."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice, takewhile
from typing import Any

from seqthink.domain import decide, limits
from seqthink.domain.errors import unknown_session
from seqthink.domain.events import Completion, Event, Recovery, Request
from seqthink.domain.session import Receipt, Session, replay
from seqthink.domain.steps import Step
from seqthink.journal import resuming
from seqthink.journal.calls import Call, request_for, request_for_steps
from seqthink.journal.catalog import SessionSummary
from seqthink.journal.finder import Finder, Hit
from seqthink.journal.logbook import Logbook
from seqthink.journal.resuming import Brief
from seqthink.storage.scan import Scan
from seqthink.storage.store import SESSIONS, Store, configured_root
from seqthink.views.brief import DEFAULT_CHARS
from seqthink.views.text import title_from
from seqthink.workspace.project import find_project
from seqthink.workspace.sources import Citing, fingerprint


class Journal:
    """A store of sessions. Any number of threads and processes may share one.

    A write returns once it is on the disk. Every failure is a `JournalError`. The `call`
    arguments are the server's: they name the tool and the client in the audit trail.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Store | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
        ephemeral: bool = False,
        check_sources: bool = True,
        max_memory_mb: int = limits.CACHE_MB,
    ) -> None:
        if not isinstance(store, Store):
            store = Store.in_memory() if ephemeral else Store(os.fspath(store or configured_root()))
        self.store = store
        self.project = find_project(project)
        self.watched_project = self.project if check_sources else None
        self.logbook = Logbook(store, self.project, max_memory_mb << 20)
        self.finder = Finder(self.logbook, self.project.key if self.project else None)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.finder.catalog.close()

    def create_session(
        self, title: str, *, request_id: str | None = None, call: Call | None = None
    ) -> str:
        """Start a session and return its id."""
        decide.check_title(title)
        request = request_for(request_id, title)
        session_id = self.logbook.new_id(request and f"create {request['id']}")
        with self.logbook.writing(session_id, call or _python(), title) as transaction:
            if not transaction.retry("session_created", request) and transaction.is_new:
                transaction.commit({"type": "session_created", "version": 0}, request)
        return session_id

    def add_step(
        self,
        session_id: str | None,
        text: str,
        *,
        request_id: str | None = None,
        expected_version: int | None = None,
        **fields: Any,
    ) -> Receipt:
        """Add one step. `fields` are those of `Step`; a source may be a string."""
        from seqthink.journal.validation import checked_draft

        return self.add_steps(
            session_id,
            [checked_draft({"text": text, **fields})],
            request_id=request_id,
            expected_version=expected_version,
            call=_python(),
        )

    def add_steps(
        self,
        session_id: str | None,
        steps: Sequence[Step],
        *,
        request_id: str | None = None,
        expected_version: int | None = None,
        call: Call | None = None,
    ) -> Receipt:
        """Add all the steps or none. Without a session, start one titled from the first."""
        if call is None:  # a tool has checked its own
            from seqthink.journal.validation import checked_draft

            steps = [checked_draft(step.record()) for step in steps]
        request = request_for_steps(request_id, steps)
        call, title = call or _python(), None
        if session_id is None:
            title = title_from(steps[0].text if steps else "")
            session_id = self.id_for_retry(request, call)
        with self.logbook.writing(session_id, call, title) as transaction:
            if receipt := transaction.retry("steps_added", request):
                return receipt
            decide.check_version(transaction.session, expected_version)
            drafts = [self._fingerprinted(step, transaction.session, call) for step in steps]
            return transaction.add_steps(drafts, request)

    def finalize_session(
        self,
        session_id: str,
        completion: Completion,
        *,
        expected_version: int | None = None,
        request_id: str | None = None,
        call: Call | None = None,
    ) -> Receipt:
        """Record the outcome. The session takes no more steps."""
        if call is None:
            from seqthink.journal.validation import checked_completion

            completion = checked_completion(completion)
        request = request_for(request_id, completion, expected_version)
        with self.logbook.writing(session_id, call or _python()) as transaction:
            if receipt := transaction.retry("session_finalized", request):
                return receipt
            decide.check_open(transaction.session)
            decide.check_version(transaction.session, expected_version)
            return transaction.commit(decide.finalize(transaction.session, completion), request)

    def delete_session(
        self,
        session_id: str,
        *,
        expected_version: int | None = None,
        request_id: str | None = None,
        call: Call | None = None,
    ) -> int:
        """Remove a session's log, index rows and quarantined bytes. Returns its step count."""
        request = request_for(request_id, expected_version)
        count = self.logbook.delete(session_id, call or _python(), expected_version, request)
        self.finder.catalog.purge(session_id)
        return count

    def repair(self, session_id: str, *, call: Call | None = None) -> Recovery | None:
        """Make a damaged session writable again. Returns what was set aside, if anything."""
        return self.logbook.repair(session_id, call or _python())

    def list_sessions(
        self, search: str = "", *, status: str | None = None, all_projects: bool = True
    ) -> list[SessionSummary]:
        """Sessions whose title holds `search`, the most recently written first."""
        return self.finder.sessions(search, status, all_projects=all_projects)

    def search(
        self, query: str, *, kind: str | None = None, all_projects: bool = False, limit: int = 10
    ) -> list[Hit]:
        """Steps of this project's sessions, the best match first."""
        return self.finder.hits(self.finder.matches(query, kind, all_projects, limit), query)

    def resume(
        self,
        session_id: str | None = None,
        *,
        query: str | None = None,
        max_chars: int = DEFAULT_CHARS,
        call: Call | None = None,
    ) -> Brief | None:
        """The brief of a session, by default this project's latest open one. None if none."""
        others: list[SessionSummary] = []
        if session_id is None:
            found = resuming.candidates(self.finder, query)
            if not found:
                return None
            session_id, others = found[0].id, found[1:]
        with self.logbook.reading(session_id, call) as session:
            return resuming.brief_of(session, self.watched_project, max_chars, others)

    def reading(self, session_id: str, call: Call | None = None) -> AbstractContextManager[Session]:
        """The current state, without a replay. Writers wait until the block ends."""
        return self.logbook.reading(session_id, call)

    def load(self, session_id: str, *, at: int | None = None) -> Session:
        """A session of the caller's own, replayed from the log up to version `at`."""
        events = self.events(session_id)
        if at is not None:
            events = takewhile(lambda event: event.get("version", 0) <= at, events)
        session = replay(events)
        if session is None and at is not None:  # its first line already holds steps
            for first in islice(self.events(session_id), 1):
                session = Session(first["session"], first["at"], first["tool"])
        if session is None or session.deletion:
            raise unknown_session(session_id)
        return session

    def events(self, session_id: str) -> Iterator[Event]:
        """Each event of the log, verified. Raises on reaching damage."""
        if not self.store.has_log(session_id):
            raise unknown_session(session_id)
        return Scan().events(self.store.read_log(SESSIONS, session_id))

    def id_for_retry(self, request: Request | None, call: Call) -> str:
        """Where a write that names no session goes: where its first try went, else to a new id."""
        if request is None:
            return self.logbook.new_id()
        call.needs_time()
        return self.finder.session_of(request) or self.logbook.new_id(f"write {request['digest']}")

    def _fingerprinted(self, step: Step, session: Session, call: Call) -> Step:
        if self.watched_project and (step.sources or step.confirms):
            targets = filter(None, map(session.history.find, step.confirms))
            confirmed = [w for t in targets if (w := session.history.watched.get(t.id))]
            cited, problems = fingerprint(self.watched_project, [Citing(step.sources, confirmed)])
            step = step._replace(sources=cited[0])
            call.warnings += problems
        return step


def _python() -> Call:
    return Call("python")
