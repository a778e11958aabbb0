"""Opening a session's log: under its lock, and caught up with what other processes appended.

Readers take the lock too. Otherwise they could see a line that a failed write then cuts off.
A reader also finds a session that only the work tree's shared files hold. A writer never does.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, is_disk_full, unknown_session
from seqthink.domain.events import Entry
from seqthink.domain.session import Session
from seqthink.journal.cache import ReplayedLog, SessionCache
from seqthink.journal.call_log import CallLog
from seqthink.journal.rollbacks import Rollbacks
from seqthink.journal.shared_logs import SharedLogs, unreadable_files
from seqthink.journal.write_order import WriteClock
from seqthink.storage.store import SESSIONS, Store
from seqthink.workspace.shared_folder import FOLDER

# Work over many sessions waits only this long for each, and then goes on without it.
GLANCE_SECONDS = 0.25


class SessionLogs:
    def __init__(self, store: Store, cache_bytes: int, shared: SharedLogs) -> None:
        self.store, self.shared = store, shared
        self.calls = CallLog(store)
        self.rollbacks = Rollbacks()
        self.clock = WriteClock(store)
        self._cache = SessionCache(cache_bytes)

    @contextmanager
    def locked(
        self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS, *, reading: bool = False
    ) -> Iterator[ReplayedLog]:
        """The log in whatever state it is: missing, damaged or sound."""
        key, early = session_id, None  # `early` is replayed before the lock, so no writer waits
        if reading and self.is_only_shared(session_id):
            key = f"shared {session_id}"
            early = self._cache.get(key)
            if not (early and early.shared and self.shared.is_current(early.shared)):
                early = self._rebuilt(session_id)
        elif not self._cache.get(key):
            early = self.read_unlocked(session_id)
        try:
            with self.store.lock(SESSIONS, session_id, wait, reading=reading):
                cached = self._cache.get(key) if key == session_id else None
                replayed = cached or early or self._unread(session_id)
                try:
                    replayed.catch_up()
                    if not reading:
                        self.finish_deletion(replayed)
                        self._look_at(replayed)
                    yield replayed
                    if not reading:
                        self._look_at(replayed)
                finally:
                    self._cache.keep(key, replayed)
        except JournalError as error:
            error.session_id = error.session_id or session_id
            raise

    @contextmanager
    def reading(self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS) -> Iterator[Session]:
        """The session, or as much as precedes any damage. Keep nothing of it past the block."""
        if not self.is_only_shared(session_id):
            self.require(session_id)
        with self.locked(session_id, wait, reading=True) as replayed:
            session, damage = replayed.session, replayed.log.damage
            if damage and (session is None or damage.code != "SESSION_CORRUPT"):
                raise damage.with_traceback(None)
            if session is None and replayed.shared:
                raise unreadable_files(replayed.shared.problems)
            if session is None or session.deletion:
                raise unknown_session(session_id)
            yield session

    def read_unlocked(self, session_id: str) -> ReplayedLog:
        """A replay that keeps no writer waiting. Its last line may yet be cut off."""
        replayed = self._unread(session_id)
        with suppress(OSError, MemoryError):  # the reading under the lock reports it
            replayed.catch_up()
        if replayed.log.damage:  # it may only be a write in progress, so read again under the lock
            replayed.log.forget()
        return replayed

    def require(self, session_id: str) -> None:
        """Refuse unless the store has its log."""
        if not self._cache.get(session_id) and not self.store.has_log(session_id):
            raise self.not_in_store(session_id)

    def not_in_store(self, session_id: str) -> JournalError:
        if not self.is_only_shared(session_id):
            return unknown_session(session_id)
        return JournalError(
            "INVALID_INPUT",
            f"session {session_id} is only in the repository's {FOLDER}/, which seqthink never "
            "changes. Add a step to continue it here, or remove its files with git.",
        )

    def is_only_shared(self, session_id: str) -> bool:
        """The cache cannot tell, since another process may have deleted the log."""
        return session_id in self.shared.listing().names and not self.store.has_log(session_id)

    def knows(self, session_id: str) -> bool:
        return self.store.has_log(session_id) or session_id in self.shared.listing().names

    def has_session(self, session_id: str, *, durably: bool = False) -> bool:
        """A file is not enough, since it may hold only a torn first line or a tombstone.

        `durably` also syncs it, in case the process that wrote it died before its own fsync.
        """
        if not self.store.has_log(session_id):
            return False
        with self.locked(session_id, reading=not durably) as replayed:
            session = replayed.session
            found = not session.deletion if session else bool(replayed.log.damage)
            if found and durably:
                replayed.log.sync()
            return found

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

    def _look_at(self, replayed: ReplayedLog) -> None:
        if replayed.session:
            self.rollbacks.look_at(replayed.session)

    def _rebuilt(self, session_id: str) -> ReplayedLog:
        store, state = self.shared.read(session_id)
        return ReplayedLog(store.log(SESSIONS, session_id), state)

    def _unread(self, session_id: str) -> ReplayedLog:
        return ReplayedLog(self.store.log(SESSIONS, session_id))
