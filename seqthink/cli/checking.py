"""Checking logs from their first line to their last, for `verify` and `doctor`."""

from collections.abc import Iterator
from dataclasses import dataclass

from seqthink.cli.display.progress import Progress
from seqthink.cli.logs import ExportedLog, StoredLog
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event
from seqthink.domain.session import Session, evolve
from seqthink.journal.cache import Loaded
from seqthink.storage.store import CALLS, SESSIONS, Store


@dataclass
class Verdict:
    name: str
    is_session: bool
    title: str = ""
    lines: int = 0  # that verify
    head: str | None = None
    torn_bytes: int = 0
    repairs: int = 0
    pinned_line: int | None = None  # the one with the hash that was asked about
    error: JournalError | None = None


def check_store(store: Store, progress: Progress, pin: str | None = None) -> Iterator[Verdict]:
    logs = [(folder, name) for folder in (SESSIONS, CALLS) for name in store.log_names(folder)]
    for folder, name in progress.over(logs, "log"):
        verdict = check_log(StoredLog(store, folder, name), progress, pin)
        if not (verdict.error and folder == SESSIONS) or store.has_log(name):  # else just deleted
            yield verdict


def check_log(log: StoredLog | ExportedLog, progress: Progress, pin: str | None = None) -> Verdict:
    """The chain must hold, and a session's events must replay as a server would replay them."""
    is_session = isinstance(log, ExportedLog) or log.folder == SESSIONS
    verdict = Verdict(log.name if is_session else f"{CALLS}/{log.name}", is_session)
    try:
        for event, session in progress.over(_replayed(log), "line"):
            verdict.lines, verdict.head = event["seq"], event["hash"]
            verdict.title = session.title if session else ""
            verdict.repairs += event["type"] == "log_repaired"
            if pin and event["hash"].startswith(pin):
                verdict.pinned_line = event["seq"]
    except JournalError as error:
        verdict.error = error
    verdict.torn_bytes = log.torn_bytes
    return verdict


def _replayed(log: StoredLog | ExportedLog) -> Iterator[tuple[Event, Session | None]]:
    session = None
    if isinstance(log, ExportedLog):
        for event in log.events():
            session, _ = evolve(session, event)
            yield event, session
        return
    loaded = Loaded(log.store.log(log.folder, log.name))  # which also checks the file's name
    for event in log.events():
        if log.folder == SESSIONS:
            loaded.take(event)
        yield event, loaded.session
