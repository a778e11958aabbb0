"""Every write to a session. docs/architecture.md traces one from the tool to the disk.

A write is prepared without a lock. It then takes its session's lock once: to catch up, check,
decide, append, sync and apply. After that it updates the index, and only then does it reply.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from seqthink.clock import now
from seqthink.domain import decide, events, routing
from seqthink.domain.across import Others, laid_over, time_after
from seqthink.domain.callers import Bookmark
from seqthink.domain.errors import JournalError, no_project
from seqthink.domain.events import Analysis, Completion, Event, Request
from seqthink.domain.history import History
from seqthink.domain.projects import Identity, identity_of
from seqthink.domain.references import LEGACY_SESSION, LEGACY_TITLE, is_legacy
from seqthink.domain.routing import Route
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import Step
from seqthink.domain.targets import Current, Named, Target
from seqthink.domain.text import title_from
from seqthink.domain.work import WorkMark
from seqthink.read.resume import Brief
from seqthink.read.view import Reader, View
from seqthink.views.similarity import resemblance_warnings
from seqthink.write.calls import Call, CallResult, request_for
from seqthink.write.prepare import EndingInputs, StepInputs, prepare_ending, prepare_steps
from seqthink.write.rollbacks import Rollbacks
from seqthink.write.routing import Router
from seqthink.write.transaction import LockedLogs, Start, Transaction, unwritten_session
from seqthink.write.validation import (
    secrets_in_field,
    secrets_in_steps,
    validated,
    validated_completion,
)
from seqthink.write.work import may_come_back, work_mark

T = TypeVar("T")
Warn = Callable[[str], None]


class Write(NamedTuple):
    """The steps that a call wants to add."""

    target: Target
    drafts: Sequence[Step]
    request: Request | None = None
    expected_version: int | None = None
    strict: bool = True  # see `decide.add_steps`; without it, other sessions are not consulted
    stands_alone: bool = False  # if this write starts a session, that is finalized at once
    # Runs under the lock, to give a draft what depends on the steps before it, such as its number.
    complete: Callable[[Step, History, Warn], Step] | None = None


class Writer:
    def __init__(self, reader: Reader, rollbacks: Rollbacks | None = None) -> None:
        self.reader, self.logs = reader, LockedLogs(reader, rollbacks or Rollbacks())

    def add_steps(
        self, call: Call, write: Write, answer: Callable[[Session, Receipt], T]
    ) -> tuple[T, routing.Written]:
        """`answer` sees the session just after the write, before any other writer changes it."""
        closed: dict[str, str] = {}
        target, request = write.target, write.request
        while True:
            router = Router(self.reader.view())
            route = routing.route(target, call.caller, request, router, closed)
            try:
                to = router.continued(
                    route, call.caller, request, if_open=isinstance(target, Current)
                )
                result, place, retried = self._add_to(router.view, to, call, write, answer)
            except JournalError as error:
                if error.code not in route.reroute_on:
                    raise
                closed[route.session_id] = error.code
            else:
                left = [*closed, *{route.session_id} - {to.session_id}]
                return result, routing.Written(target, route, place, bool(request), retried, left)

    def create(self, call: Call, title: str, request_id: str | None) -> str:
        decide.check_title(title)
        request = request_for(request_id, title)
        session_id = Router(self.reader.view()).new_id(request and f"create {request['id']}")
        with self.logs.transaction(session_id, call, title) as log:
            if not log.retry(events.SessionCreated, request) and log.is_new:
                warnings = secrets_in_field("title", title) or None
                log.commit(events.SessionCreated(0), request=request, warnings=warnings)
        return session_id

    def finalize(
        self,
        call: Call,
        session_id: str | None,
        completion: Completion,
        expected_version: int | None,
        request_id: str | None,
    ) -> Receipt:
        completion, router = validated_completion(completion), Router(self.reader.view())
        request = request_for(request_id, completion, expected_version)
        route = routing.session_to_finalize(session_id, call.caller, request, router)
        route = router.continued(route, call.caller, request, if_open=True)
        start = _start_of(route, "")
        peek = partial(self._peek, route.session_id, start, call)
        inputs = EndingInputs(completion, Others())
        with peek() as session:
            is_due, work = _is_due(session, events.SessionFinalized, request, None), session.work
            is_its_work = not call.person and session.line_of_work == router.view.line_of_work()
        if is_due and is_its_work and work:
            work = work_mark(router.view, work, (), with_edits=True)
        if is_due:  # a person has not checked the changed lines, so closing accepts none
            inputs = prepare_ending(router.view, peek, completion, accepts_changes=not call.person)
        with self.logs.transaction(route.session_id, call, start) as log:
            if earlier := log.retry(events.SessionFinalized, request):
                return earlier
            history = laid_over(log.session.history, route.session_id, inputs.others)
            change = decide.finalize(log.session, inputs.completion, expected_version, history)
            change = change._replace(
                commit=inputs.commit,
                fingerprints=inputs.fingerprints,
                option_sources=inputs.option_sources,
            )
            warnings = [*route.warnings, *decide.left_open(history)]
            warnings += secrets_in_field("outcome", completion)
            receipt = log.commit(change, work, request=request, warnings=warnings or None)
            stretches = log.session.stretches.copy()
        if router.view.holding:
            router.view.holding.tracer.keep_up(receipt.session_id, stretches)
        return receipt

    def reopen(self, call: Call, session_id: str) -> bool:
        with self.logs.transaction(session_id, call) as log:
            if change := decide.reopen(log.session):
                log.commit(change)
            return change is not None

    def replace_history(
        self,
        call: Call,
        session_id: str,
        drafts: Sequence[Step] = (),
        origin: Mapping[str, Any] | None = None,
    ) -> tuple[int, Session]:
        """Returns how many steps were replaced, and the session as it is then.

        `origin` describes the file that the drafts came from, if they are an import.
        """
        drafts = list(map(validated, drafts))
        was_free = not self.reader.logs.holds_session(LEGACY_SESSION)
        route = routing.route(Named(session_id), call.caller, None, Router(self.reader.view()), {})
        with self.logs.transaction(route.session_id, call, _start_of(route, "")) as log:
            if route.session_id == LEGACY_SESSION and was_free:
                _check_still_ours(log, {})
            replaced = len(log.session.history.steps)
            if change := decide.replace_history(log.session, drafts):
                log.commit(
                    change, arguments=None if origin is None else call.audited_arguments(origin)
                )
            session = log.session.copy()
        if change is None:
            self.log_read(call, session.id, events.Read() if origin is None else events.Imported(0))
        return replaced, session

    def adopt(self, call: Call, session_id: str) -> bool:
        if self.reader.project is None:
            raise no_project()
        with self.logs.transaction(session_id, call) as log:
            mark = log.here.mark
            if not mark or identity_of(mark) in log.session.projects:
                return False
            log.append(events.Adopted(), project=mark)
            return True

    def add_analysis(self, call: Call, session_id: str, step: Step, analysis: Analysis) -> None:
        with self.logs.transaction(session_id, call) as log:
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

    def log_resume(self, call: Call, brief: Brief | None) -> None:
        """The log notes that this caller now works in the session, which outlasts a restart."""
        goes_on = brief and brief.place and call.caller.id
        self.log_read(call, brief and brief.session_id, events.Read("resumed" if goes_on else None))

    def log_call(self, call: Call, session_id: str | None, event: Event) -> None:
        """Append to the session's log or, if there is none that takes lines, to the call log."""
        known_id = session_id if session_id and self.reader.logs.has(session_id) else None
        if known_id:
            try:
                with self.logs.transaction(known_id, call) as log:
                    claim = log.here.mark if log.session.is_unclaimed else None
                    log.append(event, arguments=call.audited_arguments(), project=claim)
                return
            except JournalError as error:
                if error.is_storage_failure:
                    raise
        self.logs.calls.append(call.entry(event, session_id=known_id))

    @contextmanager
    def _peek(self, session_id: str, start: Start, call: Call) -> Iterator[Session]:
        """The session as a transaction would find it, without its lock."""
        if start is None:
            self.logs.require(session_id)
        with self.reader.logs.replayed(session_id) as replayed:
            if replayed.log.damage:
                raise replayed.log.damage.with_traceback(None)
            stored = replayed.session
            if stored and not stored.deletion:
                yield stored
            else:
                yield unwritten_session(session_id, start, call)

    def _add_to(
        self,
        view: View,
        route: Route,
        call: Call,
        write: Write,
        answer: Callable[[Session, Receipt], T],
    ) -> tuple[T, Bookmark, bool]:
        inputs = StepInputs(list(map(validated, write.drafts)))
        start = _start_of(route, inputs.drafts[0].text if inputs.drafts else "")
        peek = partial(self._peek, route.session_id, start, call)
        with peek() as session:
            is_due = _is_due(session, events.StepsAdded, write.request, write.expected_version)
            projects, before = dict(session.projects), session.work
        if route.session_id == LEGACY_SESSION and not view.includes(projects):
            projects = {}
        if is_due and write.strict:
            inputs = prepare_steps(view, peek, inputs.drafts)
        with_edits = is_due and write.strict and any(map(may_come_back, inputs.drafts))
        work = work_mark(view, before, inputs.drafts, with_edits=with_edits)
        with self.logs.transaction(route.session_id, call, start) as log:
            earlier = log.retry(events.StepsAdded, write.request)
            if route.session_id == LEGACY_SESSION and not earlier:
                _check_still_ours(log, projects)
            receipt = earlier or _commit_steps(
                log, write, inputs, work, [*call.warnings, *route.warnings]
            )
            result = answer(log.session, receipt), Bookmark.of(log.session), bool(earlier)
            stretches = log.session.stretches.copy() if with_edits or work != before else []
        if view.holding:
            view.holding.tracer.keep_up(route.session_id, stretches)
        return result


def _start_of(route: Route, first_text: str) -> Start:
    if route.inheritance or not route.may_create:
        return route.inheritance
    return LEGACY_TITLE if is_legacy(route.session_id) else title_from(first_text)


def _is_due(
    session: Session, event_type: type, request: Request | None, version: int | None
) -> bool:
    """False for a retry. It refuses early what the transaction would, before any other fault."""
    if request and (event_type, request["id"]) in session.requests:
        return False
    decide.check_version(session, version)
    decide.check_open(session)
    return True


def _check_still_ours(log: Transaction, ours: Mapping[Identity, str]) -> None:
    """Two projects may both find the log `legacy` free, and only the first may have it."""
    own = {identity_of(log.here.mark)} if log.here.mark else set()
    if log.session.projects.keys() - ours.keys() - own:
        raise JournalError(
            routing.TAKEN, f"another project has just begun {LEGACY_SESSION}. Retry."
        )


def _commit_steps(
    log: Transaction, write: Write, inputs: StepInputs, work: WorkMark | None, warnings: list[str]
) -> Receipt:
    session = log.session
    decide.check_version(session, write.expected_version)
    decide.check_open(session)
    drafts = inputs.drafts
    if write.complete:
        drafts = [validated(write.complete(d, session.history, warnings.append)) for d in drafts]
    history = laid_over(session.history, session.id, inputs.others)
    if session.continues:  # the clock of the other machine may be ahead of this one
        at = time_after(history.all_steps[0 if log.is_new else -1 :], now())
        drafts = [draft._replace(at=max(draft.at, at)) for draft in drafts]
    change, link_warnings = decide.add_steps(session, drafts, history, strict=write.strict)
    warnings += [*inputs.warnings, *link_warnings, *secrets_in_steps(change.steps)]
    warnings += resemblance_warnings(history, change.steps, inputs.dead_ends)
    # A replay of this log alone cannot work out rechecks that involve other sessions, so they
    # are stored. Such a history is a copy, so adding to it leaves the session as it is.
    if history.others:
        change = change._replace(recheck=history.flagged_by_adding(change.steps))
    receipt = log.commit(change, work, request=write.request, warnings=warnings or None)
    if write.stands_alone and log.is_new and not session.continues:
        log.commit(decide.finalize(log.session, {}))
    return receipt
