"""Appending to one session's log while its lock is held."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from seqthink.domain import decide, events
from seqthink.domain.continuing import Inheritance
from seqthink.domain.errors import unknown_session
from seqthink.domain.events import Change, Event, ProjectMark, Request
from seqthink.domain.session import (
    LEGACY_SESSION,
    LEGACY_TITLE,
    Receipt,
    Session,
    evolve,
    foreseen_receipt,
)
from seqthink.journal.cache import ReplayedLog
from seqthink.journal.calls import Call, CallResult
from seqthink.journal.rollbacks import LOST_WRITES
from seqthink.journal.session_logs import SessionLogs
from seqthink.workspace.asking import branches_elsewhere
from seqthink.workspace.project import Project


class Transaction:
    def __init__(
        self, logs: SessionLogs, replayed: ReplayedLog, call: Call, start: str | Inheritance | None
    ) -> None:
        self._logs, self._replayed, self._call = logs, replayed, call
        self._inherited: events.StepsAdded | None = None
        self.is_new = replayed.session is None
        self.session = replayed.session or self._new_session(start)

    def _new_session(self, start: str | Inheritance | None) -> Session:
        """It is only in memory until its first line is written, so a refusal leaves none."""
        session_id = self._replayed.log.name
        if start is None:
            raise unknown_session(session_id)
        self._logs.rollbacks.pending.pop(session_id, None)
        if isinstance(start, str):
            self._header = events.Header(id=session_id, title=start)
            return Session(self._header)
        self._header, self._inherited = start
        return evolve(Session(self._header), self._call.entry(self._inherited))

    def retry(self, event_type: type, request: Request | None) -> Receipt | None:
        """The first result, if this request was made before."""
        receipt = decide.earlier_receipt(self.session, event_type, request)
        if receipt and request:
            # Syncing this event also syncs the first try's, whose process may have died first.
            self.append(events.Retried(), arguments={"request_id": request["id"]})
            self._call.report(CallResult(receipt.warnings, receipt, retried=True))
        return receipt

    def commit(self, change: Change, project: Project | None, **fields: Any) -> Receipt:
        """Append an event that changes the session."""
        session, pending = self.session, self._logs.rollbacks.pending
        # A plain write trusts the last look at the repository. A session's last mark must be
        # up to date.
        if project and (
            project.mark() != session.project or isinstance(change, events.SessionFinalized)
        ):
            fields["project"] = self._new_mark(change, project)
        self._logs.store.mark_changed(session.id)
        if lost_writes := session.id in pending:
            fields["warnings"] = [LOST_WRITES, *(fields.get("warnings") or ())]
        if self._inherited and self._replayed.session is None:
            self.append(self._inherited, project=fields.pop("project", None))
        receipt = self.append(change, **fields)
        if lost_writes:
            pending.pop(session.id, None)
        self._call.report(CallResult(receipt.warnings, receipt))
        return receipt

    def _new_mark(self, change: Change, project: Project) -> ProjectMark | None:
        """None if the session keeps the one that it has."""
        # A person may write from any git branch, and must not move an agent's session there.
        # An import is the exception: it brings a history to this project.
        if self._call.person and not self.is_new and not isinstance(change, events.HistoryReplaced):
            return None
        mark = project.fresh_mark()
        stays = mark == self.session.project or self._is_at_home_elsewhere(project, mark)
        return None if stays else mark

    def _is_at_home_elsewhere(self, project: Project, mark: ProjectMark) -> bool:
        """A write from another work tree must not take a session from the one that works on it."""
        home = self.session.project
        if not home or home["path"] != mark["path"] or home.get("branch") == mark.get("branch"):
            return False
        return home.get("branch") in branches_elsewhere(project)

    def append(self, event: Event, **fields: Any) -> Receipt:
        recovery = self._replayed.log.mend_tail()
        if self._replayed.session is None:
            fields["session"] = self._header
        elif recovery:
            self.append(events.TailRecovered(recovery))
        entry = self._logs.clock.ordered(lambda: self._call.entry(event, **fields))
        session, acknowledge, on_disk = self._replayed.session, self._call.acknowledge, None
        if session and acknowledge and (foreseen := foreseen_receipt(session, entry)):
            on_disk = partial(acknowledge, session, foreseen)
        receipt = self._replayed.append(entry, on_disk)
        self._logs.clock.written(entry.at)
        self.session = self._replayed.session or self.session
        return receipt


@contextmanager
def transaction(
    logs: SessionLogs, session_id: str, call: Call, start: str | Inheritance | None = None
) -> Iterator[Transaction]:
    """With a title or an inheritance as its `start`, the first commit may create the session."""
    if start is None and session_id == LEGACY_SESSION:
        start = LEGACY_TITLE
    if start is None:
        logs.require(session_id)
    with logs.locked(session_id) as replayed:
        if replayed.log.damage:
            raise replayed.log.damage.with_traceback(None)
        log, pending = Transaction(logs, replayed, call, start), logs.rollbacks.pending
        if (rollback := pending.get(session_id)) and not rollback.is_recorded:
            # This event keeps the lost ids from being given out again, even by an older seqthink.
            event = events.Imported(recovery={"last_step": rollback.last_ordinal})
            log.append(event, warnings=[LOST_WRITES])
            pending[session_id] = rollback._replace(is_recorded=True)
        yield log
        if session_id in pending:  # the call changed nothing, so no receipt holds the warning
            call.report(CallResult([LOST_WRITES]))
