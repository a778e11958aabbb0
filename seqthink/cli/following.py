"""Watching a log grow. Only what is new is read, and no lock is held while it is shown."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol

from seqthink.cli.display.screen import Screen
from seqthink.cli.logs import StoredLog
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event
from seqthink.journal import Journal
from seqthink.journal.calls import now
from seqthink.storage.disk import Stat
from seqthink.storage.files import split_lines
from seqthink.storage.lines import seal_of
from seqthink.storage.store import CALLS, SESSIONS

_POLL_SECONDS = 0.1
_SESSIONS_AT_ONCE = 10


class Audience(Protocol):
    screen: Screen

    def take(self, event: Event, *, silently: bool = False) -> None: ...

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
        self._stat: Stat | None = None
        self._damage: str | None = None
        # A repair numbers and hashes every line anew, and keeps their times.
        self._times_shown: set[str] = set()
        self._times_before_rewrite: set[str] = set()

    def catch_up(self) -> bool:
        """Show what is new. Returns whether the log is still there."""
        stat = self._stat_now()
        if stat is None or stat == self._stat:
            return stat is not None
        try:
            events = self._appended()
            if events is None:
                if self.was_deleted():
                    return False
                self._times_before_rewrite = self._times_shown.copy()
                self._audience.restart()
                events = self._log.events()
            for event in events:
                self.last_time = at = event["at"]
                old = at < self._since or at in self._times_before_rewrite
                self._audience.take(event, silently=old)
                self._times_shown.add(at)
        except JournalError as error:
            if error.code == "STORAGE_BUSY" or self._stat_now() is None:
                return True  # the next look will tell
            if error.code != "SESSION_CORRUPT":
                raise
            if error.message != self._damage:
                self._audience.screen.remark(f"{error} Waiting for that.")
            self._damage = error.message
        else:
            self._damage = None
        self._stat = stat
        return True

    def _stat_now(self) -> Stat | None:
        store = self._log.store
        return store.disk.stat(store.log_path(self._log.folder, self._log.name))

    def _appended(self) -> Iterator[Event] | None:
        """None unless the last line read is still in its place."""
        log, scan = self._log, self._log.scan
        if not scan.offset or self._damage:
            return None
        ending = seal_of(scan.chain.head) + b"\n"
        start = scan.offset + scan.lacks_newline - len(ending)
        lines = split_lines(log.store.read_log(log.folder, log.name, start))
        if next(lines, b"") != ending:
            return None
        scan.offset, scan.lacks_newline = start + len(ending), False
        return scan.events(lines)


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
            log = StoredLog(journal.store, SESSIONS, session_id)
            followers[session_id] = _follower(journal, log, new_audience(), since)
        elif session_id != current:
            screen.remark(f"Back in session {session_id}.")
        return session_id

    if latest := journal.finder.sessions(all_projects=False, limit=1):
        current = turn_to(latest[0].id, "")
    else:
        screen.remark("Waiting for this project's first session.")
    while current is None or followers[current].catch_up():
        for session in journal.finder.sessions(all_projects=False, limit=_SESSIONS_AT_ONCE)[::-1]:
            shown = followers[session.id].last_time if session.id in followers else began
            if session.written_at > max(shown, began):
                current = turn_to(session.id, began)
                followers[current].catch_up()
        _pause(screen)
    screen.remark(f"Session {current} was deleted.")


def _follower(journal: Journal, log: StoredLog, audience: Audience, since: str = "") -> Follower:
    tombstones = journal.logbook.calls.tombstones
    earlier_deletions = len(tombstones(log.name))
    # The id may be in use again by the next look, as the staged tools' shared one often is.
    return Follower(log, audience, lambda: len(tombstones(log.name)) > earlier_deletions, since)


def follow_calls(journal: Journal, audience: Audience) -> None:
    followers: dict[str, Follower] = {}
    while True:
        for month in journal.store.log_names(CALLS):
            if month not in followers:
                followers[month] = Follower(StoredLog(journal.store, CALLS, month), audience)
            followers[month].catch_up()
        _pause(audience.screen)


def _pause(screen: Screen) -> None:
    screen.flush()
    time.sleep(_POLL_SECONDS)
