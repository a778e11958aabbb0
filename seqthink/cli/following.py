"""`replay --follow`: showing each event as it is written."""

import time
from collections.abc import Callable
from typing import Protocol

from seqthink.cli.display.screen import Screen
from seqthink.clock import now
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Record
from seqthink.journal import Journal, StoredLog

_POLL_SECONDS = 0.1
_SESSIONS_AT_ONCE = 10


class Audience(Protocol):
    screen: Screen

    def take(self, record: Record, *, silently: bool = False) -> None: ...

    def restart(self) -> None: ...


class Follower:
    def __init__(
        self,
        log: StoredLog,
        audience: Audience,
        was_deleted: Callable[[], bool] = lambda: False,
        since: str = "",
    ) -> None:
        self.last_time = ""  # of the last event taken in
        self._since = since
        self._log, self._audience, self.was_deleted = log, audience, was_deleted
        self._damage: str | None = None
        # A repair renumbers the lines but keeps their times, so times tell what was shown before.
        self._times_shown: set[str] = set()

    def catch_up(self) -> bool:
        """Show what is new. Returns whether the log is still there."""
        try:
            growth = self._log.growth()
            if growth is None or (growth.from_start and self.was_deleted()):
                return False
            self._show(growth.records, growth.from_start)
            if growth.damage:
                raise growth.damage
        except JournalError as error:
            if error.code not in ("SESSION_CORRUPT", "STORAGE_BUSY"):
                raise
            if error.code == "SESSION_CORRUPT" and error.message != self._damage:
                self._audience.screen.remark(f"{error} Waiting for that.")
                self._damage = error.message
        return True

    def _show(self, records: list[Record], from_start: bool) -> None:
        if from_start:
            self._audience.restart()
        shown_before = self._times_shown.copy() if from_start else set()
        for record in records:
            self.last_time = at = record["at"]
            self._audience.take(record, silently=at < self._since or at in shown_before)
            self._times_shown.add(at)


def follow_session(journal: Journal, log: StoredLog, audience: Audience) -> None:
    """Until the session is deleted."""
    follower = _follower(journal, log, audience)
    while follower.catch_up():
        _pause(audience.screen)
    audience.screen.remark(f"Session {log.name} was deleted.")


def follow_project(journal: Journal, screen: Screen, new_audience: Callable[[], Audience]) -> None:
    """This project's latest session, and from now on whichever of its sessions is written to."""
    followers: dict[str, Follower] = {}
    began, current = now(), None

    def turn_to(session_id: str, since: str) -> str:
        if session_id not in followers or followers[session_id].was_deleted():
            log = journal.logs.of_session(session_id)
            followers[session_id] = _follower(journal, log, new_audience(), since)
        elif session_id != current:
            screen.remark(f"Back in session {session_id}.")
        return session_id

    if latest := journal.sessions.page(all_projects=False, limit=1):
        current = turn_to(latest[0].id, "")
    else:
        screen.remark("Waiting for this project's first session.")
    while current is None or followers[current].catch_up():
        for session in journal.sessions.page(all_projects=False, limit=_SESSIONS_AT_ONCE)[::-1]:
            shown = followers[session.id].last_time if session.id in followers else began
            if session.written_at > max(shown, began):
                current = turn_to(session.id, began)
                followers[current].catch_up()
        _pause(screen)
    screen.remark(f"Session {current} was deleted.")


def _follower(journal: Journal, log: StoredLog, audience: Audience, since: str = "") -> Follower:
    deletions = journal.logs.deletions(log.name)
    # The id may be in use again by the next look, as the staged tools' shared one often is.
    return Follower(log, audience, lambda: journal.logs.deletions(log.name) > deletions, since)


def follow_calls(journal: Journal, audience: Audience) -> None:
    followers: dict[str, Follower] = {}
    while True:
        for month in journal.logs.of_calls():
            followers.setdefault(month.name, Follower(month, audience)).catch_up()
        _pause(audience.screen)


def _pause(screen: Screen) -> None:
    screen.flush()
    time.sleep(_POLL_SECONDS)
