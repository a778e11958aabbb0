"""Checking what comes from outside the store: imported events and shared files.

A hash shows only that a line is unchanged, not that the program that wrote it wrote sense.
"""

import re
from collections.abc import Mapping
from datetime import datetime

import orjson

from seqthink.domain import decide, events, limits
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, bad_file, damaged_line, quoted
from seqthink.domain.events import Entry, Record
from seqthink.domain.limits import LARGEST_COUNT, YEARS
from seqthink.domain.references import is_session_id
from seqthink.domain.session import Session, evolve
from seqthink.domain.shapes import check_fields
from seqthink.domain.shared_files import SharedFile
from seqthink.domain.steps import Fingerprint, Source, Step

_STEP_ID = re.compile(r"s[1-9][0-9]{0,14}")
# One spelling, so that times sort as text and every supported Python reads them.
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?\+00:00", re.ASCII)


def evolve_checked(session: Session | None, record: Record) -> Session:
    """`evolve`, for a line from outside the store. It refuses what a view could not show."""
    try:
        entry = _checked_entry(record, session)
    except (TypeError, ValueError) as error:
        raise damaged_line(record["seq"], f"is not a well-formed event: {error}") from error
    session = evolve(session, entry)
    decide.check_step_count(len(session.history.steps))
    return session


def check_shared_file(file: SharedFile) -> None:
    """As strict as for an import."""
    try:
        check_fields(SharedFile, file._asdict() | {"steps": []})
        for moment in (file.shared_at, file.created_at, file.written_at):
            _check_time(moment)
        continues = file.continues or {}
        for count in (file.version, file.first_step, file.step_count, *continues.values()):
            _check_count(count)
        _check_count(file.last_step or 0)
        if len(file.title) > limits.TITLE_CHARS:
            raise ValueError(f"a title holds at most {limits.TITLE_CHARS} characters")
        if len(continues) > limits.CONTINUED_SESSIONS or file.session in continues:
            raise ValueError("it continues itself, or too many sessions")
        if not all(map(is_session_id, continues)):
            raise ValueError("it continues something that is no session")
        for step in file.steps:
            check_step(step)
            if len(step.text) > limits.NOTE_CHARS:
                raise ValueError(f"a note holds at most {limits.NOTE_CHARS:,} characters")
        for step_id, marks in (file.fingerprints or {}).items():
            sources: list[Source] = [{"uri": step_id, "fingerprint": m} for m in marks if m]
            check_bounds(Step("", sources=sources))
        for named in file.option_sources or ():
            check_bounds(Step("", sources=named))
    except (TypeError, ValueError) as error:
        raise bad_file(f"it is not well-formed: {error}") from None


def _checked_entry(record: Record, session: Session | None) -> Entry:
    orjson.dumps(record)  # orjson can read deeper nesting than it can write
    try:
        entry = decode(record, mend=False)
    except JournalError as error:
        if error.code != "SESSION_CORRUPT":
            raise
        cause = error.__cause__
        raise ValueError(
            f"it has no {cause.args[0]}" if isinstance(cause, KeyError) else cause
        ) from None
    event = entry.event
    if stray := {"version", "steps"}.intersection(record).difference(event._fields):
        raise ValueError(f"such an event carries no {min(stray)}")
    check_fields(Entry, {name: getattr(entry, name) for name in Entry._fields if name != "event"})
    check_fields(type(event), event._asdict() | ({"steps": []} if "steps" in record else {}))
    _check_time(entry.at)
    if entry.session and len(entry.session["title"]) > limits.TITLE_CHARS:
        raise ValueError(f"a title holds at most {limits.TITLE_CHARS} characters")
    if isinstance(event, events.SessionDeleted):
        raise ValueError("the session was deleted")
    if isinstance(event, events.IdsReserved | events.WritesLost):
        _check_count(event.last_step)
    if isinstance(event, events.LogRepaired):
        _check_count(event.recovery.get("last_step", 0))
    if isinstance(event, events.Change):
        _check_count(event.version)
        if session and event.version <= session.version:
            raise ValueError("its version is not above the one before")
    if isinstance(event, events.SessionFinalized):
        for named in event.option_sources or ():
            check_bounds(Step("", sources=named))
    for step in events.steps_in(event):
        check_step(step)
    return entry


def check_step(step: Step) -> None:
    """Raise a `ValueError` that says why this cannot be a stored step."""
    check_fields(Step, step.record() | {"text": step.text, "id": step.id, "at": step.at})
    for source in step.sources:
        mark = source.get("fingerprint", {})
        if source.keys() - Source.__annotations__ or mark.keys() - Fingerprint.__annotations__:
            raise ValueError("a source has an unknown key")
    _check_time(step.at)
    check_bounds(step)
    if not _STEP_ID.fullmatch(step.id):
        raise ValueError(f"{quoted(step.id)} is no step id")
    if step.confidence is not None and not 0 <= step.confidence <= 100:
        raise ValueError("confidence is not from 0 to 100")
    # A link to a later step could make a cycle, and the views would follow it forever.
    for name, target in step.links():
        session_id, _, step_id = target.rpartition(":")
        if not _STEP_ID.fullmatch(step_id) or not (
            is_session_id(session_id) if ":" in target else int(step_id[1:]) < step.ordinal
        ):
            raise ValueError(f"{name} names {quoted(target)}, which is no earlier step")


def check_bounds(step: Step) -> None:
    for count in (step.number, step.total, step.position, step.version):
        if count:
            _check_count(count)
    for source in step.sources:
        lines = source["fingerprint"].get("lines") if "fingerprint" in source else None
        if lines is not None and not (
            len(lines) == 2 and 1 <= lines[0] <= lines[1] <= LARGEST_COUNT
        ):
            raise ValueError("a fingerprint's lines are not a first and a last")
    if step.details and _nests_deeper(step.details, limits.NESTING):
        raise ValueError(f"details nest deeper than {limits.NESTING} levels")


def _check_count(count: int) -> None:
    if not 0 <= count <= LARGEST_COUNT:
        raise ValueError(f"{quoted(count)} is not from 0 to {LARGEST_COUNT}")


def _check_time(moment: str) -> None:
    if not _UTC_TIME.fullmatch(moment) or datetime.fromisoformat(moment).year not in YEARS:
        raise ValueError(f"{quoted(moment)} is not a time like 2026-01-31T09:30:00.000000+00:00")


def _nests_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, Mapping | list | tuple):
        return False
    items = value.values() if isinstance(value, Mapping) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)
