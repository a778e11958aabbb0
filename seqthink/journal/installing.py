"""Putting a whole session into a store: checked first, and then all or nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event, ProjectMark
from seqthink.domain.session import Session
from seqthink.domain.snapshot import Snapshot, rebuilt_events
from seqthink.files import bad_file, empty_file
from seqthink.journal import Journal
from seqthink.journal.calls import Call
from seqthink.journal.validation import evolve_checked
from seqthink.storage.lines import HashChain

Line = tuple[bytes, Event]  # as it will be stored, and what it says
Progress = Callable[[int], None]  # is told how many more steps have been checked


def sealed(events: Iterable[Event]) -> Iterator[Line]:
    chain = HashChain()
    for event in events:
        line, stored = chain.seal(event)
        chain.advance(stored)
        yield line, stored


class CheckedLog:
    """The lines of a log that is not yet in a store, and the session that they replay to."""

    def __init__(self, lines: Iterable[Line], progress: Progress | None = None) -> None:
        self.lines: list[bytes] = []
        session: Session | None = None
        for line, event in lines:
            session = evolve_checked(session, event)
            self.lines.append(line)
            if progress:
                progress(len(event.get("steps", ())))
        if session is None:
            raise empty_file()
        self.session = session

    @classmethod
    def of(cls, state: Snapshot, tool: str, progress: Progress | None = None) -> "CheckedLog":
        try:
            log = cls(sealed(rebuilt_events(state, tool)), progress)
        except JournalError as error:
            if error.code != "SESSION_CORRUPT":
                raise
            # The file has no lines of a log, so the line's number would mislead.
            raise bad_file(f"the session is malformed: {error.__cause__}. Mend it.") from None
        if log.session.version != state.version:
            raise bad_file(
                f"session_version is {state.version}, but the last write made version "
                f"{log.session.version}. Mend it."
            )
        return log

    def install(
        self, journal: Journal, call: Call, origin: dict[str, Any], project: ProjectMark | None
    ) -> None:
        """Store the log, ending with an `imported` event that says where it came from."""
        imported: Event = {
            "type": "imported",
            "arguments": audited(call, origin),
            "step_count": len(self.session.history.steps),
        }
        if project:
            imported["project"] = project
        last, _ = HashChain(self.session.seq, self.session.head).seal(call.stamp(imported))
        journal.logbook.install(self.session.id, [*self.lines, last], call)


def audited(call: Call, origin: dict[str, Any]) -> Any:
    """A tool's own arguments, and what is known of the file."""
    return replace(call, arguments={**origin, **(call.arguments or {})}).audited_arguments()
