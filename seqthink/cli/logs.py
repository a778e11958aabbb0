"""The log that a SESSION or FILE argument names, and reading it without changing it."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

from seqthink.admin.verify import Verdict, check_log
from seqthink.api import Journal
from seqthink.cli.display.screen import Progress
from seqthink.cli.moments import Moment, until
from seqthink.domain.across import Others
from seqthink.domain.card import cards_of
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Record
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session, replay
from seqthink.origins.origin import LogSource
from seqthink.read.view import View
from seqthink.storage.store import CALLS, SESSIONS


class ExportedLog(NamedTuple):
    name: str
    torn_bytes: int = 0

    def records(self) -> Generator[Record, None, None]:
        from seqthink.importing.one_file import records_of_file

        yield from records_of_file(self.name)


def log_named(journal: Journal, name: str | None) -> LogSource:
    """Tries the name as a session id, then as a file, then as part of an id or a title."""
    if name and not journal.reader.view().has(name) and os.path.isfile(name):
        return ExportedLog(name)
    try:
        return journal.reader.view().log(journal.reader.view().resolve(name))
    except JournalError as error:
        if error.code == "UNKNOWN_SESSION" and name and name.endswith((".json", ".jsonl")):
            raise JournalError(
                "NOT_FOUND", f"there is no file {quoted(name, 200)}. Check the path."
            ) from None
        raise


def session_at(log: LogSource, moment: Moment | None, *, redact: bool = True) -> Session:
    """The session as it stood then, or as far as damage lets it be read."""
    with Progress("Replaying") as progress:
        records = progress.over(until(moment, log.records()), "event")
        session = replay(map(decode, map(Scrubber().record, records) if redact else records))
    if session is None or session.deletion:
        raise unknown_session(log.name, "`seqthink list`")
    return session


def foreign_text(view: View, reference: str) -> str | None:
    """The text of the step `SESSION:STEP`, if it can be read."""
    session_id, _, step_id = reference.partition(":")
    with suppress(JournalError), view.alone(session_id) as session:
        for card in cards_of(view.shown(session, Others()).history, [step_id]):
            return card.step.text
    return None


def checked(log: LogSource, progress: Progress, pin: str | None = None) -> Verdict:
    return check_log(log, lambda records: progress.over(records, "line"), pin)


def check_store(journal: Journal, progress: Progress, pin: str | None = None) -> Iterator[Verdict]:
    for log in progress.over(
        [*journal.reader.logs.logs(SESSIONS), *journal.reader.logs.logs(CALLS)], "log"
    ):
        verdict = checked(log, progress, pin)
        just_deleted = verdict.error and log.is_session and not journal.reader.view().has(log.name)
        if not just_deleted:
            yield verdict
