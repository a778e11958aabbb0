"""Checking a log from its first line to its last, for `verify`, `repair` and `doctor`."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

from seqthink.domain.errors import JournalError, storage_error
from seqthink.domain.events import Record
from seqthink.journal.cache import evolve_named
from seqthink.journal.raw_logs import LogSource, StoredLog
from seqthink.storage.store import CALLS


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
    erasures: int = 0
    pin_erasure: Record | None = None  # the event of the erasure that changed that hash
    error: JournalError | None = None

    @property
    def is_unread(self) -> bool:
        """The machine failed or the log was locked, so nothing is known of the log itself."""
        return self.error is not None and self.error.is_storage_failure


def check_log(
    log: LogSource, track: Callable[[Iterable[Record]], Iterable[Record]], pin: str | None = None
) -> Verdict:
    """The hash chain must hold, and a session's events must replay as a server would replay them.

    The records pass through `track`, so that a command can show its progress.
    """
    stored = log if isinstance(log, StoredLog) else None
    is_session = stored is None or stored.is_session
    verdict = Verdict(log.name if is_session else f"{CALLS}/{log.name}", is_session)
    session = None
    try:
        with closing(log.records()) as records:
            for record in track(records):
                if is_session:
                    session = evolve_named(session, record, stored.name if stored else None)
                    verdict.title = session.title
                verdict.lines, verdict.head = record["seq"], record["hash"]
                verdict.repairs += record["type"] == "log_repaired"
                if pin and record["hash"].startswith(pin):
                    verdict.pinned_line = record["seq"]
                if record["type"] == "text_erased":
                    verdict.erasures += 1
                    if pin and any(map(pin.startswith, record.get("former_hashes", ()))):
                        verdict.pin_erasure = record
    except JournalError as error:
        verdict.error = error
    except MemoryError as error:
        verdict.error = storage_error(error)
    session = None  # the error's traceback holds this frame, and the next log needs the memory
    verdict.torn_bytes = log.torn_bytes
    return verdict
