"""A session's lock, and appending to its log while that is held. Nothing here runs git."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from seqthink.domain import decide, events
from seqthink.domain.errors import JournalError, as_storage_errors, is_disk_full, unknown_session
from seqthink.domain.events import Change, Entry, Event, Request
from seqthink.domain.projects import ProjectMark, line_of_work
from seqthink.domain.session import Receipt, Session, evolve
from seqthink.domain.shared_sessions import Inheritance
from seqthink.domain.work import WorkMark
from seqthink.origins.logs import ReplayedLog
from seqthink.read.view import Reader
from seqthink.repo.shared_folder import FOLDER
from seqthink.storage.store import SESSIONS
from seqthink.write.call_log import CallLog
from seqthink.write.calls import Call, CallResult
from seqthink.write.rollbacks import LOST_WRITES, Rollbacks

# What a session begins with if it has no log yet: a title, or the steps that it inherits.
Start = str | Inheritance | None


class Whereabouts(NamedTuple):
    """Where a write comes from."""

    mark: ProjectMark | None = None
    lines_elsewhere: Collection[str] = ()  # of work, in the repository's other work trees


class LockedLogs:
    """The store's logs, for whoever changes one."""

    def __init__(self, reader: Reader, rollbacks: Rollbacks) -> None:
        self.reader, self.store = reader, reader.store
        self.calls, self.rollbacks = CallLog(reader.store), rollbacks

    @contextmanager
    def locked(self, session_id: str) -> Iterator[ReplayedLog]:
        """The log in whatever state it is: missing, damaged or sound. It is indexed afterwards."""
        try:
            with (
                self.store.lock(SESSIONS, session_id),
                self.reader.logs.replayed(session_id) as replayed,
            ):
                self.finish_deletion(replayed)
                self.rollbacks.look_at(replayed.session)
                yield replayed
                self.rollbacks.look_at(replayed.session)
        except JournalError as error:
            error.session_id = error.session_id or session_id
            raise
        self.reader.catalog.update(session_id)

    @contextmanager
    def transaction(
        self, session_id: str, call: Call, start: Start = None
    ) -> Iterator["Transaction"]:
        """With a `start`, the first commit may create the session."""
        if start is None:
            self.require(session_id)
        with as_storage_errors():
            self.store.create()  # so that what git says next can be kept for other processes
        project = self.reader.project
        here = Whereabouts(project.mark(), project.lines_elsewhere()) if project else Whereabouts()
        with self.locked(session_id) as replayed:
            if replayed.log.damage:
                raise replayed.log.damage.with_traceback(None)
            log, pending = Transaction(self, replayed, call, start, here), self.rollbacks.pending
            if (rollback := pending.get(session_id)) and not rollback.is_recorded:
                log.append(events.WritesLost(rollback.last_ordinal), warnings=[LOST_WRITES])
                pending[session_id] = rollback._replace(is_recorded=True)
            yield log
            if session_id in pending:  # the call changed nothing, so no receipt holds the warning
                call.report(CallResult([LOST_WRITES]))

    def require(self, session_id: str) -> None:
        """Refuse unless the store has its log."""
        if not self.store.has_log(session_id):
            raise self.not_in_store(session_id)

    def not_in_store(self, session_id: str) -> JournalError:
        if not self.reader.shared.has(session_id):
            return unknown_session(session_id)
        return JournalError(
            "INVALID_INPUT",
            f"session {session_id} is only in the repository's {FOLDER}/, which seqthink never "
            "changes. Add a step to continue it here, or remove its files with git.",
        )

    def finish_deletion(self, replayed: ReplayedLog) -> None:
        """If the log is a tombstone, copy that to the call log and remove the session's files."""
        if replayed.session and replayed.session.deletion:
            self.store.disk.sync_folder(self.store.path(SESSIONS))
            tombstone = replayed.session.deletion
            self.remove(replayed, None if self._keep(replayed, tombstone) else tombstone)

    def remove(self, replayed: ReplayedLog, unkept_tombstone: Entry | None) -> None:
        """A tombstone for which the disk had no room is tried again once the files are gone."""
        session_id = replayed.log.name
        self.store.remove_session(session_id)
        self.rollbacks.forget(session_id)
        replayed.catch_up()
        if unkept_tombstone:
            self._keep(replayed, unkept_tombstone)

    def _keep(self, replayed: ReplayedLog, tombstone: Entry) -> bool:
        """False if the disk is full."""
        try:
            self.calls.keep_tombstone(replayed.log.name, tombstone)
        except JournalError as error:
            if not is_disk_full(error):
                raise
            return False
        return True


def unwritten_session(session_id: str, start: Start, call: Call) -> Session:
    """It is only in memory until its first line is written, so a refusal leaves none."""
    if start is None:
        raise unknown_session(session_id)
    if isinstance(start, str):
        return Session({"id": session_id, "title": start})
    return evolve(Session(start.header), call.entry(start.event))


class Transaction:
    def __init__(
        self, logs: LockedLogs, replayed: ReplayedLog, call: Call, start: Start, here: Whereabouts
    ) -> None:
        self._logs, self._replayed, self._call, self._start = logs, replayed, call, start
        self.here, self.is_new = here, replayed.session is None
        self.session = replayed.session or unwritten_session(replayed.log.name, start, call)
        if self.is_new:
            logs.rollbacks.pending.pop(self.session.id, None)

    def retry(self, event_type: type, request: Request | None) -> Receipt | None:
        """The first result, if this request was made before."""
        receipt = decide.earlier_receipt(self.session, event_type, request)
        if receipt and request:
            # Syncing this event also syncs the first try's, whose process may have died first.
            self.append(events.Retried(), arguments={"request_id": request["id"]})
            self._call.report(CallResult(receipt.warnings, receipt, retried=True))
        return receipt

    def commit(self, change: Change, work: WorkMark | None = None, **fields: Any) -> Receipt:
        """Append an event that changes the session."""
        fields["work"] = None if work == self.session.work else work
        pending, mark = self._logs.rollbacks.pending, self._new_mark(change)
        if self.session.id in pending:
            fields["warnings"] = [LOST_WRITES, *(fields.get("warnings") or ())]
        if isinstance(self._start, Inheritance) and self._replayed.session is None:
            self.append(self._start.event, project=mark)
            mark = None
        receipt = self.append(change, project=mark, **fields)
        pending.pop(self.session.id, None)
        self._call.report(CallResult(receipt.warnings, receipt))
        return receipt

    def append(self, event: Event, **fields: Any) -> Receipt:
        recovery, clock = self._replayed.log.mend_tail(), self._logs.reader.clock
        if self._replayed.session is None:
            own = {"id": self.session.id, "title": self.session.title}
            fields["session"] = self._start.header if isinstance(self._start, Inheritance) else own
        elif recovery:
            self.append(events.TailRecovered(recovery))
        entry = clock.ordered(lambda: self._call.entry(event, **fields))
        receipt = self._replayed.append(entry)
        clock.written(entry.at)
        self.session = self._replayed.session or self.session
        return receipt

    def _new_mark(self, change: Change) -> ProjectMark | None:
        """None if the session keeps the one that it has."""
        mark, home = self.here.mark, self.session.project
        # A person may write from any git branch, and must not move an agent's session there.
        # An import is the exception: it brings a history to this project.
        if self._call.person and not self.is_new and not isinstance(change, events.HistoryReplaced):
            return None
        # Nor may a write from another work tree take a session from the one that works on it.
        is_at_work_elsewhere = (
            mark
            and home
            and home["path"] == mark["path"]
            and line_of_work(home) in self.here.lines_elsewhere
        )
        return None if mark == home or is_at_work_elsewhere else mark
