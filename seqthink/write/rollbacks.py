"""Noticing that a log has lost writes which this process saw in it.

A backup tool or a sync service may put an older copy in the log's place. That copy verifies, so
only a process that knew the log before can tell.
"""

import threading
from typing import NamedTuple

from seqthink.domain.session import Session

LOST_WRITES = (
    "This session's log has lost writes that it held before, as when a backup or a sync puts "
    "another copy in its place. Read the session before you rely on earlier step ids, and add "
    "again what is missing."
)
_SESSIONS_REMEMBERED = 10_000


class Rollback(NamedTuple):
    last_ordinal: int  # the highest step number that had been given out
    is_recorded: bool = False  # in the log


class _Seen(NamedTuple):
    created_at: str  # tells a session from a later one with the same id
    version: int
    last_ordinal: int
    last_step: tuple[str, str]  # its id and its time

    def is_lost_in(self, session: Session) -> bool:
        step_id, at = self.last_step
        namesake = session.history.by_id.get(step_id)
        return (
            session.version < self.version
            or session.last_ordinal < self.last_ordinal
            or (namesake is not None and namesake.at != at)
        )


class Rollbacks:
    """It is kept apart from the cache of sessions, so that an eviction does not make it forget."""

    def __init__(self) -> None:
        self.pending: dict[str, Rollback] = {}  # by session, until a write has warned of it
        self._seen: dict[str, _Seen] = {}  # the least recently used first
        self._mutex = threading.Lock()

    def look_at(self, session: Session | None) -> None:
        """The caller holds the session's lock."""
        if session is None:
            return
        with self._mutex:
            seen = self._seen.pop(session.id, None)
            if seen and session.created_at != seen.created_at:
                seen = None
                self.pending.pop(session.id, None)
            if seen and session.damage:
                # A repair may lose writes, and says so itself. Their ids must still not return.
                self._seen[session.id] = seen._replace(version=0)
                return
            if seen and seen.is_lost_in(session):
                earlier = self.pending.get(session.id)
                last_ordinal = max(seen.last_ordinal, earlier.last_ordinal if earlier else 0)
                self.pending[session.id] = Rollback(last_ordinal)
            steps = session.history.steps
            last_step = (steps[-1].id, steps[-1].at) if steps else ("", "")
            self._seen[session.id] = _Seen(
                session.created_at, session.version, session.last_ordinal, last_step
            )
            if len(self._seen) > _SESSIONS_REMEMBERED:
                self._forget(next(iter(self._seen)))

    def forget(self, session_id: str) -> None:
        with self._mutex:
            self._forget(session_id)

    def _forget(self, session_id: str) -> None:
        self._seen.pop(session_id, None)
        self.pending.pop(session_id, None)
