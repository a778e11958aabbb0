"""Watching a log grow. Only what is new is read, and no lock is held while it is shown."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol

from seqthink.cli.display.screen import Screen
from seqthink.cli.logs import StoredLog
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event
from seqthink.journal import Journal
from seqthink.storage.disk import Stat
from seqthink.storage.lines import seal_of, split_lines
from seqthink.storage.store import CALLS

_POLL_SECONDS = 0.1


class Audience(Protocol):
    screen: Screen

    def take(self, event: Event, *, silently: bool = False) -> None: ...

    def restart(self) -> None: ...


class Follower:
    def __init__(
        self, log: StoredLog, audience: Audience, was_deleted: Callable[[], bool] = lambda: False
    ) -> None:
        self._log, self._audience, self._was_deleted = log, audience, was_deleted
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
                if self._was_deleted():
                    return False
                self._times_before_rewrite = self._times_shown.copy()
                self._audience.restart()
                events = self._log.events()
            for event in events:
                self._audience.take(event, silently=event["at"] in self._times_before_rewrite)
                self._times_shown.add(event["at"])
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
    tombstones = journal.logbook.calls.tombstones
    earlier_deletions = len(tombstones(log.name))
    # The id may be in use again by the next look, as the staged tools' shared one often is.
    follower = Follower(log, audience, lambda: len(tombstones(log.name)) > earlier_deletions)
    while follower.catch_up():
        _pause(audience)
    audience.screen.remark(f"Session {log.name} was deleted.")


def follow_calls(journal: Journal, audience: Audience) -> None:
    followers: dict[str, Follower] = {}
    while True:
        for month in journal.store.log_names(CALLS):
            if month not in followers:
                followers[month] = Follower(StoredLog(journal.store, CALLS, month), audience)
            followers[month].catch_up()
        _pause(audience)


def _pause(audience: Audience) -> None:
    audience.screen.flush()
    time.sleep(_POLL_SECONDS)
