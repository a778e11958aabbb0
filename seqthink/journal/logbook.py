"""Every way into a session's log.

A write is one critical section: lock, read what other processes appended, mend the tail, look up
the request, decide, append, sync, evolve, unlock. Readers take the lock too, or they could see a
line that is then rolled back.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256

from seqthink.domain import decide, limits
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Event, Recovery, Request
from seqthink.domain.session import SHARED_SESSION, SHARED_TITLE, Session
from seqthink.journal.cache import Loaded, SessionCache
from seqthink.journal.call_log import CallLog
from seqthink.journal.calls import Call
from seqthink.journal.repairing import rewrite_from_intact_lines
from seqthink.journal.transaction import Transaction
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS, Store, is_session_id
from seqthink.workspace.project import Project

ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u to misread
ID_LENGTH = 10
GLANCE_SECONDS = 0.25


def is_short_id(text: str) -> bool:
    return len(text) == ID_LENGTH and all(char in ID_ALPHABET for char in text)


class Logbook:
    def __init__(self, store: Store, project: Project | None, cache_bytes: int) -> None:
        self.store = store
        self.calls = CallLog(store)
        self._project = project
        self._cache = SessionCache(cache_bytes)

    def new_id(self, key: str | None = None) -> str:
        """A random id, or the one that `key` always has in this store and project."""
        if key is not None:
            key = f"{self._project.key if self._project else ''}\n{key}"
        seed = os.urandom(32) if key is None else sha256(self.store.salt() + key.encode()).digest()
        # A leading letter, so that nothing on the way takes the id for a number.
        rest = (ID_ALPHABET[byte % 32] for byte in seed[1:ID_LENGTH])
        return ID_ALPHABET[10 + seed[0] % 22] + "".join(rest)

    @contextmanager
    def locked(
        self, session_id: str, wait: float = limits.LOCK_WAIT_SECONDS, *, reading: bool = False
    ) -> Iterator[Loaded]:
        """The session's log, locked and caught up, whatever state it is in."""
        early = None if self._cache.get(session_id) else self.read_ahead(session_id)
        with self.store.lock(SESSIONS, session_id, wait, reading=reading):
            loaded = self._cache.get(session_id) or early or self._blank(session_id)
            try:
                loaded.catch_up()
                yield loaded
            finally:
                self._cache.keep(session_id, loaded)

    @contextmanager
    def writing(
        self, session_id: str, call: Call, title: str | None = None
    ) -> Iterator[Transaction]:
        """With a `title`, a new session begins with the first commit. So does the shared one."""
        if title is None and session_id == SHARED_SESSION:
            title = SHARED_TITLE
        if title is None:
            self._require_log(session_id)
        call.session_id = session_id
        with self.locked(session_id, call.wait) as loaded:
            self._finish_deletion(loaded, call)
            if loaded.log.damage:
                raise _fresh(loaded.log.damage)
            if loaded.session is None and title is None:
                raise unknown_session(session_id)
            blank = loaded.session or Session({"id": session_id, "title": title or ""})
            yield Transaction(self.store, loaded, blank, call, self._project)

    @contextmanager
    def reading(self, session_id: str, call: Call | None = None) -> Iterator[Session]:
        """The session, or as much as precedes damage. Keep nothing of it past the block.

        A tool's call is audited if the block succeeds.
        """
        self._require_log(session_id)
        if call:
            call.session_id = session_id
        wait = call.wait if call else limits.LOCK_WAIT_SECONDS
        with self.locked(session_id, wait, reading=True) as loaded:
            yield _readable(loaded)
        if call:
            self.audit_read(call, {"type": "read"})

    @contextmanager
    def glancing(self, session_id: str) -> Iterator[Session]:
        """Like `reading`, for work over many sessions, which one held lock must not hold up."""
        with self.locked(session_id, GLANCE_SECONDS, reading=True) as loaded:
            yield _readable(loaded)

    def has_session(self, session_id: str, *, durably: bool = False) -> bool:
        """A log's file is not enough: it may hold only a torn first line, or a tombstone.

        Ask `durably` before calling work done that a process may have died in.
        """
        if not self.store.has_log(session_id):
            return False
        with self.locked(session_id, reading=not durably) as loaded:
            found = not loaded.session.deletion if loaded.session else bool(loaded.log.damage)
            if found and durably:
                loaded.log.sync()
            return found

    def audit_read(self, call: Call, event: Event) -> None:
        """Record a call that changed nothing. Its answer does not depend on that."""
        if call.arguments is None:
            return
        try:
            self.audit(call, event)
        except JournalError as error:
            if call.would_have_waited(error):
                raise  # the server tries again, and then waits
            call.warnings.append(f"This call is missing from the audit trail: {error}")

    def audit(self, call: Call, event: Event) -> None:
        """Append to the log of the call's session, or else to the store's."""
        if call.session_id and self.store.has_log(call.session_id):
            try:
                with self.writing(call.session_id, call) as transaction:
                    transaction.append({**event, "arguments": call.audited_arguments()})
                return
            except JournalError as error:
                if error.code in ("STORAGE_BUSY", "STORAGE_ERROR"):
                    raise
            event = {**event, "session_id": call.session_id}
        self.calls.append(call, event)

    def install(self, session_id: str, lines: Iterable[bytes], call: Call) -> None:
        """Bring in a whole log, all or nothing. The caller vouches for it."""
        if not is_session_id(session_id):
            raise JournalError(
                "INVALID_INPUT",
                f"{quoted(session_id)} cannot be a session id. Import it with `--copy`.",
            )
        with self.locked(session_id, call.wait) as loaded:
            self._finish_deletion(loaded, call)
            if loaded.session or loaded.log.damage:
                loaded.log.sync()  # a caller may take this refusal to mean that its work is done
                raise JournalError(
                    "CONFLICT",
                    f"session {session_id} is already in this store. "
                    "`seqthink import --copy` brings it in under a new id.",
                )
            self.store.mark_changed(session_id)
            self.store.replace_log(SESSIONS, session_id, lines)
        call.session_id = session_id

    def repair(self, session_id: str, call: Call) -> Recovery | None:
        """Returns what was set aside, or None if the log was sound."""
        self._require_log(session_id)
        with self.locked(session_id, call.wait) as loaded:
            self._finish_deletion(loaded, call)
            damage = loaded.log.damage
            if damage is None:
                recovery = loaded.log.mend_tail()
                if recovery and loaded.session:
                    event = call.stamp({"type": "tail_recovered", "recovery": recovery})
                    loaded.append(event)
                elif loaded.session:
                    loaded.log.sync()  # an earlier repair may have died just after its rename
                return recovery
            if damage.code != "SESSION_CORRUPT":
                raise _fresh(damage)
            self.store.mark_changed(session_id)
            return rewrite_from_intact_lines(self.store, SESSIONS, loaded.log, call)

    def delete(
        self, session_id: str, call: Call, expected_version: int | None, request: Request | None
    ) -> int:
        """Returns how many steps the session had.

        The log is first replaced by its tombstone. That one rename is the deletion; whoever
        next writes to the id finishes what a crash left undone.
        """
        if self.store.has_log(session_id):
            call.session_id = session_id
            with self.locked(session_id, call.wait) as loaded:
                self._finish_deletion(loaded, call)
                # The id may be in use again, and a retry must not delete what has it now.
                exists = loaded.session or loaded.log.damage
                if exists and not self._earlier_deletion(session_id, request):
                    return self._delete(loaded, call, expected_version, request)
        tombstone = self._earlier_deletion(session_id, request)
        if tombstone is None:
            raise unknown_session(session_id)
        with self.store.lock(SESSIONS, session_id, call.wait):
            self.store.disk.sync_folder(self.store.path(SESSIONS))
        self.calls.append(call, {"type": "retried", "session_id": session_id})
        return tombstone["step_count"]

    def _earlier_deletion(self, session_id: str, request: Request | None) -> Event | None:
        if request is None:
            return None
        for tombstone in self.calls.tombstones(session_id):
            if "request" in tombstone and tombstone["request"]["id"] == request["id"]:
                decide.check_same_input(request, tombstone["request"]["digest"])
                return tombstone
        return None

    def _delete(
        self, loaded: Loaded, call: Call, expected_version: int | None, request: Request | None
    ) -> int:
        session_id, session = loaded.log.name, loaded.session
        if loaded.log.damage and loaded.log.damage.code != "SESSION_CORRUPT":
            raise _fresh(loaded.log.damage)
        if session:
            decide.check_version(session, expected_version)
        count = len(session.history.steps) if session else 0
        tombstone: Event = {
            "type": "session_deleted",
            "session": {"id": session_id, "title": ""},
            "session_id": session_id,
            "step_count": count,
        }
        if request:
            tombstone["request"] = request
        self.store.mark_changed(session_id)
        self.store.replace_log(SESSIONS, session_id, HashChain().seal_all([call.stamp(tombstone)]))
        loaded.catch_up()
        self._finish_deletion(loaded, call)
        return count

    def _finish_deletion(self, loaded: Loaded, call: Call) -> None:
        tombstone = loaded.session and loaded.session.deletion
        if not tombstone:
            return
        self.store.disk.sync_folder(self.store.path(SESSIONS))
        self.calls.keep_tombstone(loaded.log.name, tombstone, call)
        self.store.remove_session(loaded.log.name)
        loaded.catch_up()

    def _require_log(self, session_id: str) -> None:
        if not self._cache.get(session_id) and not self.store.has_log(session_id):
            raise unknown_session(session_id)

    def _blank(self, session_id: str) -> Loaded:
        return Loaded(self.store.log(SESSIONS, session_id))

    def read_ahead(self, session_id: str) -> Loaded:
        """Replay before taking the lock, so a long log keeps nobody waiting.

        Nothing is served until the locked catch-up has confirmed the last hash.
        """
        loaded = self._blank(session_id)
        with suppress(OSError):
            loaded.catch_up()
        if loaded.log.damage:
            loaded.log.forget()
        return loaded


def _readable(loaded: Loaded) -> Session:
    damage = loaded.log.damage
    if damage and (loaded.session is None or damage.code != "SESSION_CORRUPT"):
        raise _fresh(damage)
    if loaded.session is None or loaded.session.deletion:
        raise unknown_session(loaded.log.name)
    return loaded.session


def _fresh(error: JournalError) -> JournalError:
    """A kept error gathers a traceback each time that it is raised."""
    return error.with_traceback(None)
