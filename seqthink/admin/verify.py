"""Checking whole logs, shared files and the index, for `verify`, `repair` and `doctor`."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from seqthink.domain.errors import JournalError, as_storage_errors, storage_error
from seqthink.domain.events import Record
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.text import counted
from seqthink.files import text_pieces
from seqthink.origins.logs import evolve_named
from seqthink.origins.origin import LogSource, StoredLog
from seqthink.origins.shared import RESTORE_ADVICE, problem_of
from seqthink.read.view import Reader
from seqthink.repo.shared_folder import FOLDER, problem_line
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
                    verdict.title = verdict.title or Scrubber().title(session)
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


class SharedVerdict(NamedTuple):
    file_count: int
    problems: list[str]

    @property
    def failure(self) -> JournalError | None:
        failed = f"{counted(len(self.problems), 'shared file')} did not verify. {RESTORE_ADVICE}"
        return JournalError("SESSION_CORRUPT", failed) if self.problems else None


def check_shared_files(reader: Reader, session_id: str | None = None) -> SharedVerdict:
    """All the files, or one session's. They are read now, whatever the index knows."""
    listing = reader.shared.listing()
    ids = [id_ for id_ in listing.names if session_id in (None, id_)]
    found = dict(listing.problems) if session_id is None else {}
    for id_ in ids:
        found |= {
            f"{FOLDER}/{name}": problem for name, problem in reader.shared.verify(id_).items()
        }
    problems = [problem_line(*problem) for problem in sorted(found.items())]
    reader.told_problems.update(problems)
    return SharedVerdict(sum(len(listing.names[id_]) for id_ in ids), problems)


def check_shared_file(reader: Reader, path: str) -> SharedVerdict:
    name = os.path.basename(path)
    if problem := problem_of(name, b"".join(text_pieces(path))):
        reader.told_problems.add(problem_line(f"{FOLDER}/{name}", problem))
    return SharedVerdict(1, [problem_line(path, problem)] if problem else [])


def check_index(reader: Reader) -> bool:
    """Rebuild whatever may be damaged. False if damage was found."""
    with as_storage_errors():
        reader.words.discard()  # checking it would cost as much as building it again
    return reader.catalog.check()
