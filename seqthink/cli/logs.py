"""The log that a SESSION or FILE argument names, and reading it without changing it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from seqthink.cli.display.progress import Progress
from seqthink.cli.moments import Moment, until
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Event
from seqthink.domain.session import Session, replay
from seqthink.journal import Journal
from seqthink.storage.scan import Scan
from seqthink.storage.store import SESSIONS, Store


class StoredLog:
    def __init__(self, store: Store, folder: str, name: str) -> None:
        self.store, self.folder, self.name = store, folder, name
        self.scan = Scan()

    @property
    def torn_bytes(self) -> int:
        """Known once the events have been read to their end."""
        return len(self.scan.torn)

    def events(self) -> Iterator[Event]:
        self.scan = Scan()
        return self.scan.events(self.store.read_log(self.folder, self.name))


class ExportedLog(NamedTuple):
    name: str
    torn_bytes: int = 0

    def events(self) -> Iterator[Event]:
        from seqthink.importing.one_file import events_of_file

        return events_of_file(self.name)


def log_named(journal: Journal, name: str | None) -> StoredLog | ExportedLog:
    """An id comes first, then a file, then a prefix or a title's fragment."""
    if name and not journal.store.has_log(name) and os.path.isfile(name):
        return ExportedLog(name)
    try:
        return StoredLog(journal.store, SESSIONS, journal.finder.resolve(name))
    except JournalError as error:
        if error.code == "UNKNOWN_SESSION" and name and name.endswith((".json", ".jsonl")):
            raise JournalError(
                "NOT_FOUND", f"there is no file {quoted(name, 200)}. Check the path."
            ) from None
        raise


def session_at(log: StoredLog | ExportedLog, moment: Moment | None) -> Session:
    """The session as it stood then, or as far as damage lets it be read."""
    with Progress("Replaying") as progress:
        session = replay(progress.over(until(moment, log.events()), "event"))
    if session is None or session.deletion:
        raise unknown_session(log.name, "`seqthink list`")
    return session
