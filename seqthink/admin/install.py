"""Putting a whole session into a store: checked first, and then all or nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from seqthink.domain import events
from seqthink.domain.checks import evolve_checked
from seqthink.domain.codec import encode, loads
from seqthink.domain.errors import JournalError, bad_file, empty_file, passing_over_bad_logs, quoted
from seqthink.domain.events import Record, Request
from seqthink.domain.projects import ProjectMark
from seqthink.domain.references import is_session_id
from seqthink.domain.session import Session
from seqthink.domain.snapshot import Snapshot, growth, rebuilt_entries
from seqthink.origins.logs import ReplayedLog
from seqthink.storage.files import read_file, split_lines
from seqthink.storage.lines import HashChain
from seqthink.write.calls import Call, CallResult
from seqthink.write.transaction import LockedLogs

_MIGRATION_WAIT_SECONDS = 60  # another process holds that lock for one session at a time

Line = tuple[bytes, Record]  # as it will be stored, and what it says
Progress = Callable[[int], None]  # is told how many more steps have been checked


class CheckedLog:
    """The lines of a log that is not yet in a store, and the session that they replay to."""

    def __init__(self, lines: Iterable[Line], progress: Progress | None) -> None:
        self.lines: list[bytes] = []
        session: Session | None = None
        for line, record in lines:
            session = evolve_checked(session, record)
            self.lines.append(line)
            if progress:
                progress(len(record.get("steps", ())))
        if session is None:
            raise empty_file()
        self.session = session

    @classmethod
    def of_lines(
        cls, lines: Iterable[bytes], new_id: str | None, progress: Progress | None = None
    ) -> "CheckedLog":
        verified = _verified(lines)
        return cls(_sealed(_renamed(verified, new_id)) if new_id else verified, progress)

    @classmethod
    def of_snapshot(
        cls, snapshot: Snapshot, tool: str, progress: Progress | None = None
    ) -> "CheckedLog":
        try:
            log = cls(_sealed(map(encode, rebuilt_entries(snapshot, tool))), progress)
        except JournalError as error:
            if error.code != "SESSION_CORRUPT":
                raise
            # The error names a line of the rebuilt log, which the person has never seen.
            raise bad_file(f"the session is malformed: {error.__cause__}. Mend it.") from None
        if log.session.version != snapshot.version:
            raise bad_file(
                f"session_version is {snapshot.version}, but the last write made version "
                f"{log.session.version}. Mend it."
            )
        return log


class Installer:
    def __init__(self, logs: LockedLogs) -> None:
        self._logs = logs

    def install(
        self,
        call: Call,
        log: CheckedLog,
        origin: Mapping[str, Any],
        project: ProjectMark | None,
        *,
        or_grow: bool = False,
    ) -> int | None:
        """Store the log, ending with an `imported` event that says where it came from.

        With `or_grow`, the store may have an earlier state of it. Then the number of added steps
        is returned.
        """
        session = log.session
        if not is_session_id(session.id):
            raise bad_file(f"{quoted(session.id)} cannot be a session id. Import it with `--copy`.")

        def imported(step_count: int) -> Record:
            arguments = call.audited_arguments(origin)
            return encode(
                call.entry(events.Imported(step_count), arguments=arguments, project=project)
            )

        conflict = f"session {session.id} is already in this store"
        with self._logs.locked(session.id) as replayed:
            if not replayed.session and not replayed.log.damage:
                last, _ = HashChain(session.seq, session.head).seal(
                    imported(len(session.history.steps))
                )
                self._replace(call, replayed, [*log.lines, last])
                return None
            if or_grow and not replayed.log.damage:
                own = self._whole_lines(replayed)
                new = growth([*map(loads, own)], [*map(loads, log.lines)])
                if new:
                    count = sum(len(record.get("steps", ())) for record in new)
                    end = HashChain(replayed.log.scan.chain.seq, replayed.log.scan.chain.head)
                    self._replace(call, replayed, [*own, *end.seal_all([*new, imported(count)])])
                    return count
                conflict += ", and the two have diverged" if new is None else ", with all of this"
            replayed.log.sync()  # the caller may take the refusal to mean that its work is done
        raise JournalError(
            "CONFLICT", f"{conflict}. `seqthink import --copy` brings it in under a new id."
        )

    def _whole_lines(self, replayed: ReplayedLog) -> list[bytes]:
        replayed.log.mend_tail()
        return list(split_lines([read_file(self._logs.store.disk, replayed.log.path)]))

    def _replace(self, call: Call, replayed: ReplayedLog, lines: list[bytes]) -> None:
        replayed.log.replace(lines)
        call.report(CallResult())

    def migrating(self) -> AbstractContextManager[None]:
        """A lock that keeps two migrations from installing the same session."""
        return self._logs.store.lock("store", "migration", _MIGRATION_WAIT_SECONDS)

    def holds(self, session_id: str) -> bool:
        """It also syncs the log, in case the process that wrote it died before its own fsync."""
        if not self._logs.store.has_log(session_id):
            return False
        with self._logs.locked(session_id) as replayed:
            if is_there := bool(replayed.session or replayed.log.damage):
                replayed.log.sync()
            return is_there

    def has_marker(self, marker: Request) -> bool:
        with passing_over_bad_logs():
            return any(entry.request == marker for entry in self._logs.calls.entries())
        return False

    def add_marker(self, call: Call, marker: Request, session_id: str) -> None:
        """Note in the call log, which outlives the session, that it was installed."""
        self._logs.calls.append(
            call.entry(events.Migrated(), session_id=session_id, request=marker)
        )


def checked_records(lines: Iterable[bytes]) -> Iterator[Record]:
    """The records of an exported log, checked one at a time like an import."""
    session: Session | None = None
    for _, record in _verified(lines):
        session = evolve_checked(session, record)
        yield record


def _verified(lines: Iterable[bytes]) -> Iterator[Line]:
    """An export is written whole, so a torn last line counts as damage here."""
    hashes = HashChain()
    for line in lines:
        try:
            record = hashes.check(line.removesuffix(b"\n"))
        except JournalError as error:
            if error.code != "SESSION_CORRUPT":
                raise
            advice = "Run it in the store that the file came from, or export the session again."
            message = f"{error.message} {advice}"
            raise JournalError("SESSION_CORRUPT", message, line=error.line) from None
        hashes.advance(record)
        yield line + b"\n", record


def _sealed(records: Iterable[Record]) -> Iterator[Line]:
    hashes = HashChain()
    for record in records:
        line, stored = hashes.seal(record)
        hashes.advance(stored)
        yield line, stored


def _renamed(lines: Iterable[Line], session_id: str) -> Iterator[Record]:
    for _, record in lines:
        if isinstance(record.get("session"), dict):
            record["session"]["id"] = session_id
        record.pop("request", None)  # a retry belongs to the original
        yield record
