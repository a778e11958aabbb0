"""`replay --follow`: showing each event as it is written."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime

from seqthink.api import Journal
from seqthink.cli.display.screen import Screen
from seqthink.cli.display.trail import Printer
from seqthink.clock import now
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Record
from seqthink.origins.origin import StoredLog
from seqthink.read import trail
from seqthink.storage.store import CALLS

_POLL_SECONDS = 0.1
_SESSIONS_AT_ONCE = 10


class Follower:
    def __init__(self, journal: Journal, log: StoredLog, printer: Printer, since: str = "") -> None:
        self.last_time = ""  # of the latest record that was read
        self._journal, self._log, self._printer, self._since = journal, log, printer, since
        self._deletions_at_start = self._deletions()
        self._damage: str | None = None
        # A repair renumbers the lines but keeps their times, so times tell what was shown before.
        self._times_shown: set[str] = set()

    def was_deleted(self) -> bool:
        """Also if a new session has taken its id since, as happens to the staged tools' one."""
        return self._deletions() > self._deletions_at_start

    def _deletions(self) -> int:
        return (
            len(self._journal.writer.logs.calls.tombstones(self._log.name))
            if self._log.is_session
            else 0
        )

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
            if error.code != "SESSION_CORRUPT":
                raise
            if error.message != self._damage:
                self._printer.screen.remark(f"{error} Waiting for that.")
                self._damage = error.message
        return True

    def _show(self, records: list[Record], from_start: bool) -> None:
        if from_start:
            self._printer.session = None
        shown_before = self._times_shown.copy() if from_start else set()
        for record in records:
            self.last_time = at = record["at"]
            self._printer.take(record, silently=at < self._since or at in shown_before)
            self._times_shown.add(at)


def follow_session(journal: Journal, log: StoredLog, printer: Printer) -> None:
    """Runs until the session is deleted."""
    follower = Follower(journal, log, printer)
    while follower.catch_up():
        _pause(printer.screen)
    printer.screen.remark(f"Session {log.name} was deleted.")


def follow_project(journal: Journal, screen: Screen, new_printer: Callable[[], Printer]) -> None:
    """Follows this project's latest session, and then whichever of its sessions is written to."""
    followers: dict[str, Follower] = {}
    began, current = now(), None

    def turn_to(session_id: str, since: str) -> str:
        if session_id not in followers or followers[session_id].was_deleted():
            log = journal.reader.view().log(session_id)
            followers[session_id] = Follower(journal, log, new_printer(), since)
        elif session_id != current:
            screen.remark(f"Back in session {session_id}.")
        return session_id

    if latest := journal.reader.view().sessions.page(limit=1):
        current = turn_to(latest[0].id, "")
    else:
        screen.remark("Waiting for this project's first session.")
    while current is None or followers[current].catch_up():
        for session in journal.reader.view().sessions.page(limit=_SESSIONS_AT_ONCE)[::-1]:
            shown = followers[session.id].last_time if session.id in followers else began
            if session.written_at > max(shown, began):
                current = turn_to(session.id, began)
                followers[current].catch_up()
        _pause(screen)
    screen.remark(f"Session {current} was deleted.")


def follow_all(
    journal: Journal,
    screen: Screen,
    new_printer: Callable[[], Printer],
    began: datetime,
    shown_until: Mapping[str, str],
) -> None:
    """Goes on after `replay --all`. `shown_until` has the time of each session's last line."""
    followers: dict[str, Follower] = {}
    shown_until = dict(shown_until)
    while True:
        touched = trail.touched_since(journal.reader.view(), began)
        for session in sorted(touched, key=lambda each: each.ordered_at):
            if session.id not in followers and journal.reader.view().has(session.id):
                # Times are compared as text, so with a space added this sorts just after that one.
                just_after = shown_until.pop(session.id, "") + " "
                log = journal.reader.view().log(session.id)
                followers[session.id] = Follower(journal, log, new_printer(), just_after)
            if session.id in followers:
                followers[session.id] = followers.pop(session.id)  # the latest writer prints last
        for session_id, follower in list(followers.items()):
            if not follower.catch_up():
                screen.remark(f"Session {session_id} was deleted.")
                del followers[session_id]
        _pause(screen)


def follow_calls(journal: Journal, printer: Printer) -> None:
    followers: dict[str, Follower] = {}
    while True:
        for month in journal.reader.logs.logs(CALLS):
            followers.setdefault(month.name, Follower(journal, month, printer)).catch_up()
        _pause(printer.screen)


def _pause(screen: Screen) -> None:
    screen.flush()
    time.sleep(_POLL_SECONDS)
