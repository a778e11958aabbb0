"""Every write to a session. docs/architecture.md traces one from the tool to the disk."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from seqthink.clock import now
from seqthink.domain import decide, events, routing
from seqthink.domain.across import laid_over, time_after
from seqthink.domain.callers import Bookmark
from seqthink.domain.continuing import Inheritance
from seqthink.domain.errors import JournalError, no_project, unknown_session
from seqthink.domain.events import Analysis, Completion, Event, Request
from seqthink.domain.history import History
from seqthink.domain.projects import identity_of
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import Step
from seqthink.domain.targets import Current, Target
from seqthink.journal.calls import Call, CallResult, request_for
from seqthink.journal.continuing import continued
from seqthink.journal.dead_ends import DeadEnds
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.session_logs import SessionLogs
from seqthink.journal.surroundings import CitedFiles, Ending, OtherSessions, Surroundings
from seqthink.journal.transaction import Transaction, transaction
from seqthink.journal.validation import validated, validated_completion
from seqthink.views.secret_warnings import secrets_in_field, secrets_in_steps
from seqthink.views.similarity import resemblance_warnings
from seqthink.views.text import title_from
from seqthink.workspace.project import Project

T = TypeVar("T")
Warn = Callable[[str], None]


class Write(NamedTuple):
    """The steps that a call wants to add."""

    target: Target
    draft: Callable[[History, Warn], Sequence[Step]]  # it may be called more than once
    title_text: str  # if this write starts a session, its title is made from this
    request: Request | None = None
    expected_version: int | None = None
    strict: bool = True  # see `decide.add_steps`
    stands_alone: bool = False  # if this write starts a session, that is finalized at once


class Writer:
    def __init__(
        self,
        logs: SessionLogs,
        lookup: StoreLookup,
        neighbours: Neighbours,
        dead_ends: DeadEnds,
        project: Project | None,
        check_sources: bool,
    ) -> None:
        self._logs, self._lookup, self._project = logs, lookup, project
        self._neighbours, self._dead_ends = neighbours, dead_ends
        self._watched_project = project if check_sources else None

    def add_steps(
        self, call: Call, write: Write, answer: Callable[[Session, Receipt], T]
    ) -> tuple[T, routing.Written]:
        """`answer` sees the session just after the write, before any other writer changes it."""
        closed: dict[str, str] = {}
        target, request = write.target, write.request
        while True:
            route = routing.route(target, call.caller, request, self._lookup, closed)
            try:
                to, left = route, [*closed]
                if self._logs.is_only_shared(route.session_id):
                    to = self._continued(route, call, request, if_open=isinstance(target, Current))
                    left.append(route.session_id)
                result, place, retried = self._add_to(to, call, write, answer)
                return result, routing.Written(target, route, place, bool(request), retried, left)
            except JournalError as error:
                if error.code not in route.reroute_on:
                    raise
                closed[route.session_id] = error.code

    def create(self, call: Call, title: str, request_id: str | None) -> str:
        decide.check_title(title)
        request = request_for(request_id, title)
        session_id = self._lookup.new_id(request and f"create {request['id']}")
        with self._changing(session_id, call, title) as log:
            if not log.retry(events.SessionCreated, request) and log.is_new:
                warnings = secrets_in_field("title", title) or None
                log.commit(
                    events.SessionCreated(0), self._project, request=request, warnings=warnings
                )
        return session_id

    def finalize(
        self,
        call: Call,
        session_id: str | None,
        completion: Completion,
        expected_version: int | None,
        request_id: str | None,
    ) -> Receipt:
        completion = validated_completion(completion)
        request = request_for(request_id, completion, expected_version)
        route = routing.session_to_finalize(session_id, call.caller, request, self._lookup)
        if self._logs.is_only_shared(route.session_id):
            route = self._continued(route, call, request, if_open=True)
        ending = Ending(self._neighbours, self._lookup.here, self._watched_project)
        with self._changing(route.session_id, call, route.inheritance) as log:
            if earlier := log.retry(events.SessionFinalized, request):
                return earlier
            decide.check_open(log.session)
            ending.note(log.session, completion)
        ending.read()
        with self._changing(route.session_id, call, route.inheritance) as log:
            if earlier := log.retry(events.SessionFinalized, request):
                return earlier
            history = laid_over(log.session.history, route.session_id, ending.others)
            change = decide.finalize(log.session, ending.completion, expected_version, history)
            change = change._replace(commit=ending.commit, fingerprints=ending.fingerprints or None)
            warnings = [*route.warnings, *decide.left_open(history)]
            warnings += secrets_in_field("outcome", completion)
            return log.commit(change, self._project, request=request, warnings=warnings or None)

    def reopen(self, call: Call, session_id: str) -> bool:
        with self._changing(session_id, call) as log:
            if change := decide.reopen(log.session):
                log.commit(change, self._project)
            return change is not None

    def replace_history(
        self,
        call: Call,
        session_id: str,
        drafts: Sequence[Step] = (),
        origin: Mapping[str, Any] | None = None,
    ) -> tuple[int, str, int]:
        """Returns how many steps were replaced, and the session's title and new version.

        `origin` describes the file that the drafts came from, if they are an import.
        """
        with self._changing(session_id, call) as log:
            replaced = len(log.session.history.steps)
            change = decide.replace_history(log.session, [validated(draft) for draft in drafts])
            if change:
                arguments = None if origin is None else call.audited_arguments(origin)
                log.commit(change, self._project, arguments=arguments)
            result = replaced, log.session.title, log.session.version
        if change is None:
            self.log_read(call, session_id, events.Read() if origin is None else events.Imported(0))
        return result

    def adopt(self, call: Call, session_id: str) -> bool:
        if self._project is None:
            raise no_project()
        mark = self._project.fresh_mark()
        with transaction(self._logs, session_id, call) as log:
            if log.is_new:
                raise unknown_session(session_id)
            if identity_of(mark) in log.session.projects:
                return False
            self._logs.store.mark_changed(session_id)
            # An event of its own would make the log unreadable to an older seqthink.
            log.append(events.Imported(), project=mark)
        return True

    def add_analysis(self, call: Call, session_id: str, step: Step, analysis: Analysis) -> None:
        with transaction(self._logs, session_id, call) as log:
            if event := decide.add_analysis(log.session, step, analysis):
                log.append(event)

    def log_read(self, call: Call, session_id: str | None, event: Event | None = None) -> None:
        """Record a tool call that changed nothing. If that fails, the call only gets a warning."""
        if call.arguments is None:
            return
        warnings = []
        try:
            self.log_call(call, session_id, events.Read() if event is None else event)
        except JournalError as error:
            warnings.append(f"This call is missing from the audit trail: {error}")
        call.report(CallResult(warnings))

    def log_call(self, call: Call, session_id: str | None, event: Event) -> None:
        """Append to the session's log or, if there is none that takes lines, to the call log."""
        known_id = session_id if session_id and self._logs.store.has_log(session_id) else None
        if known_id:
            try:
                with transaction(self._logs, known_id, call) as log:
                    if isinstance(event, events.Read) and event.visit:
                        self._logs.store.mark_changed(known_id)
                    log.append(event, arguments=call.audited_arguments())
                return
            except JournalError as error:
                if error.is_storage_failure:
                    raise
        self._logs.calls.append(call.entry(event, session_id=known_id))

    def _continued(
        self, route: routing.Route, call: Call, request: Request | None, *, if_open: bool
    ) -> routing.Route:
        return continued(self._logs, self._lookup, route, call.caller, request, if_open=if_open)

    def _changing(
        self, session_id: str, call: Call, start: str | Inheritance | None = None
    ) -> AbstractContextManager[Transaction]:
        if self._project:
            self._project.last_identity()  # git may take a while the first time, so ask unlocked
        return transaction(self._logs, session_id, call, start)

    def _add_to(
        self,
        route: routing.Route,
        call: Call,
        write: Write,
        answer: Callable[[Session, Receipt], T],
    ) -> tuple[T, Bookmark, bool]:
        start = route.inheritance or (title_from(write.title_text) if route.may_create else None)
        around: Surroundings | None = None
        while True:
            with self._changing(route.session_id, call, start) as log:
                receipt = log.retry(events.StepsAdded, write.request)
                is_retry = receipt is not None
                if not is_retry:
                    session, warnings = log.session, [*call.warnings, *route.warnings]
                    decide.check_version(session, write.expected_version)
                    decide.check_open(session)
                    drafts = list(map(validated, write.draft(session.history, warnings.append)))
                    around = around or self._surroundings(session.id, drafts, write.strict)
                    receipt = self._commit_steps(log, write, drafts, around, warnings)
                if receipt:
                    return answer(log.session, receipt), Bookmark.of(log.session), is_retry
            if around:
                around.read()

    def _surroundings(
        self, session_id: str, drafts: list[Step], strict: bool
    ) -> Surroundings | None:
        """None if the drafts need nothing from outside their own log."""
        may_repeat_dead_end = strict and not self._dead_ends.are_none_outside(session_id)
        if not (may_repeat_dead_end or any(map(Step.points_anywhere, drafts))):
            return None
        others = OtherSessions(self._neighbours, self._dead_ends, session_id) if strict else None
        return Surroundings(CitedFiles(self._watched_project), others)

    def _commit_steps(
        self,
        log: Transaction,
        write: Write,
        drafts: list[Step],
        around: Surroundings | None,
        warnings: list[str],
    ) -> Receipt | None:
        """None if the surroundings must be read first, which is done without the lock."""
        session = log.session
        history, dead_ends = session.history, None
        if around:
            if (found := around.bearing_on(drafts, session)) is None:
                return None
            drafts, history, dead_ends, problems = found
            warnings += problems
        if session.continues:  # the clock of the other machine may be ahead of this one
            at = time_after(history.all_steps[0 if log.is_new else -1 :], now())
            drafts = [draft._replace(at=max(draft.at, at)) for draft in drafts]
        change, link_warnings = decide.add_steps(session, drafts, history, strict=write.strict)
        warnings += link_warnings + secrets_in_steps(change.steps)
        warnings += resemblance_warnings(history, change.steps, dead_ends)
        # A replay of this log alone cannot work out rechecks that involve other sessions, so they
        # are stored. Such a history is a copy, so adding to it leaves the session as it is.
        if history.others:
            change = change._replace(recheck=history.flagged_by_adding(change.steps))
        receipt = log.commit(
            change, self._project, request=write.request, warnings=warnings or None
        )
        if write.stands_alone and log.is_new and not session.continues:
            log.commit(decide.finalize(log.session, {}), self._project)
        return receipt
