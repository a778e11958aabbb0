"""Appending to one session's log while its lock is held."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from seqthink.domain import decide, events
from seqthink.domain.continuing import Inheritance
from seqthink.domain.errors import unknown_session
from seqthink.domain.events import Change, Event, ProjectMark, Request
from seqthink.domain.session import LEGACY_SESSION, LEGACY_TITLE, Receipt, Session, evolve
from seqthink.journal.cache import ReplayedLog
from seqthink.journal.calls import Call, CallResult
from seqthink.journal.rollbacks import LOST_WRITES
from seqthink.journal.session_logs import SessionLogs
from seqthink.workspace.asking import branches_elsewhere
from seqthink.workspace.project import Project


class Transaction:
    def __init__(
        self, logs: SessionLogs, replayed: ReplayedLog, call: Call, start: str | Inheritance
    ) -> None:
        self._logs, self._replayed, self._call = logs, replayed, call
        self.is_new = replayed.session is None
        self._inherited: events.StepsAdded | None = None
        if isinstance(start, str):
            self._header = events.Header(id=replayed.log.name, title=start)
        else:
            self._header, self._inherited = start
        # A new session is only in memory until its first line is written, so a refusal leaves none.
        self.session = replayed.session or Session(self._header)
        if self.is_new and self._inherited:
            evolve(self.session, call.entry(self._inherited))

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
        # A person may write from any git branch, and must not move an agent's session there.
        # An import is the exception: it brings a history to this project.
        if self._call.person and not self.is_new and not isinstance(change, events.HistoryReplaced):
            project = None
        mark = project.mark() if project else None
        # A plain write trusts the last look at the repository. A mark that will be stored must be
        # up to date, and so must a session's last.
        if project and (
            mark != self.session.project or isinstance(change, events.SessionFinalized)
        ):
            mark = project.fresh_mark()
            if self._is_at_home_elsewhere(project, mark):
                mark = None
        self._logs.store.mark_changed(self.session.id)
        if self.session.id in self._logs.rollbacks.pending:
            fields["warnings"] = [LOST_WRITES, *(fields.get("warnings") or ())]
        if self._inherited and self._replayed.session is None:
            self.append(self._inherited, project=mark)
        receipt = self.append(
            change, project=mark if mark != self.session.project else None, **fields
        )
        self._logs.rollbacks.pending.pop(self.session.id, None)
        self._call.report(CallResult(receipt.warnings, receipt))
        return receipt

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
        receipt = self._replayed.append(entry)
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
        if replayed.session is None and start is None:
            raise unknown_session(session_id)
        log, pending = Transaction(logs, replayed, call, start or ""), logs.rollbacks.pending
        if log.is_new:
            pending.pop(session_id, None)
        elif (rollback := pending.get(session_id)) and not rollback.is_recorded:
            # This event keeps the lost ids from being given out again, even by an older seqthink.
            event = events.Imported(recovery={"last_step": rollback.last_ordinal})
            log.append(event, warnings=[LOST_WRITES])
            pending[session_id] = rollback._replace(is_recorded=True)
        yield log
        if session_id in pending:  # the call changed nothing, so no receipt holds the warning
            call.report(CallResult([LOST_WRITES]))
