"""Checking the shape of what no tool has checked: Python callers' input, and imported events.

A hash shows that a line is as it was sealed, not that whoever sealed it wrote a sound event.
"""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, cast

import orjson
from pydantic import TypeAdapter, ValidationError

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, damaged_line, quoted
from seqthink.domain.events import EVENT_TYPES, Completion, Event
from seqthink.domain.limits import LARGEST_COUNT
from seqthink.domain.session import Session, evolve, steps_of
from seqthink.domain.steps import Step
from seqthink.views.text import one_line
from seqthink.workspace.sources import parse_source

T = TypeVar("T")

YEARS = range(1970, 9999)  # every system can show these in every zone

_STEP_ID = re.compile(r"s[1-9][0-9]{0,14}")
# One spelling, so that times sort as text and every supported Python reads them.
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?\+00:00", re.ASCII)
_WRITES = ("session_created", "steps_added", "history_replaced", "session_finalized")
_PAYLOADS = {
    "steps_added": "steps",
    "history_replaced": "steps",
    "session_finalized": "completion",
    "analysis_added": "analysis",
    "refused": "error",
    "tail_recovered": "recovery",
    "log_repaired": "recovery",
}
_GIVEN_BY_THE_JOURNAL = ("id", "original_id", "position", "at", "version")
_LISTS = [name for name, default in Step._field_defaults.items() if default == ()]


def checked_draft(fields: Mapping[str, Any]) -> Step:
    """A step from its fields. One string may stand for a list of one, or for a source."""
    fields = dict(fields)
    for name, value in fields.items():
        if name not in Step._fields or name in _GIVEN_BY_THE_JOURNAL:
            known = ", ".join(f for f in Step._fields if f not in _GIVEN_BY_THE_JOURNAL)
            raise JournalError("INVALID_INPUT", f"a step has no {quoted(name)}. It has: {known}.")
        if name in _LISTS and isinstance(value, str):
            fields[name] = [value]
    if isinstance(fields.get("sources"), list | tuple):
        fields["sources"] = [
            parse_source(s) if isinstance(s, str) else s for s in fields["sources"]
        ]
    draft = _checked(Step, fields)
    try:
        _check_bounds(draft)
    except ValueError as error:
        raise JournalError("INVALID_INPUT", f"{error}. Change it.") from None
    return draft


def checked_completion(completion: object) -> Completion:
    return _checked(Completion, completion)


def evolve_checked(session: Session | None, event: Event) -> Session:
    """`evolve`, for an event from outside the store."""
    check_event(event)
    if session and event.get("version", session.version + 1) <= session.version:
        cause = ValueError("its version is not above the one before")
        raise _malformed(event, cause) from cause
    session, _ = evolve(session, event)
    if len(session.history.steps) > limits.SESSION_STEPS:
        raise JournalError(
            "INVALID_INPUT", f"a session holds at most {limits.SESSION_STEPS:,} steps. Split it."
        )
    return session


def check_event(event: Event) -> None:
    """Refuse an event that replay would accept but a view could not show."""
    kind = event.get("type")
    if isinstance(kind, str) and kind not in EVENT_TYPES:
        return  # a newer seqthink's, as `evolve` will say
    try:
        _check_shape(Event, event)
        orjson.dumps(event)  # it reads deeper nesting than it writes
        if "at" not in event or "tool" not in event:
            raise ValueError("it has no time or no tool")
        _check_time(event["at"])
        _check_count(event.get("version", 0))
        _check_count(event.get("recovery", {}).get("last_step", 0))
        if "session" in event and len(event["session"]["title"]) > limits.TITLE_CHARS:
            raise ValueError(f"a title holds at most {limits.TITLE_CHARS} characters")
        if kind == "session_deleted":
            raise ValueError("the session was deleted")
        if ("version" in event) != (kind in _WRITES):
            raise ValueError("writes have a version, and no other event has")
        if _PAYLOADS.get(event["type"], "type") not in event:
            raise ValueError(f"it has no {_PAYLOADS[event['type']]}")
        if "steps" in event and _PAYLOADS.get(event["type"]) != "steps":
            raise ValueError("such an event carries no steps")
        for step in steps_of(event):
            check_step(step)
    except (TypeError, ValueError) as error:
        raise _malformed(event, error) from error


def check_step(step: Step) -> None:
    """Raise a `ValueError` that says why this cannot be a stored step."""
    if list(_check_shape(Step, step).sources) != list(step.sources):
        raise ValueError("a source has an unknown key")
    _check_time(step.at)
    _check_bounds(step)
    if not _STEP_ID.fullmatch(step.id):
        raise ValueError(f"{quoted(step.id)} is no step id")
    if step.confidence is not None and not 0 <= step.confidence <= 100:
        raise ValueError("confidence is not from 0 to 100")
    # The views follow links without looking for cycles.
    for name, target in step.links():
        if not _STEP_ID.fullmatch(target) or int(target[1:]) >= step.ordinal:
            raise ValueError(f"{name} names {quoted(target)}, which is no earlier step")


def _check_bounds(step: Step) -> None:
    for count in (step.number, step.total, step.position, step.version):
        _check_count(count or 0)
    for source in step.sources:
        lines = source["fingerprint"].get("lines") if "fingerprint" in source else None
        if lines is not None and not (len(lines) == 2 and 1 <= lines[0] <= lines[1]):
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


def _malformed(event: Event, cause: Exception) -> JournalError:
    return damaged_line(event["seq"], f"is not a well-formed event: {cause}")


def _check_shape(shape: type[T], value: object) -> T:
    try:
        return _checked(shape, value, strict=True)
    except JournalError as error:
        raise ValueError(error.message.removesuffix(".")) from None


def _checked(shape: type[T], value: object, *, strict: bool = False) -> T:
    try:
        return cast(T, _adapter(cast(Any, shape)).validate_python(value, strict=strict))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        path = list(first["loc"])
        if shape is Step and path and isinstance(path[0], int):
            path[0] = Step._fields[path[0]]
        place = one_line(".".join(map(str, path)), 80) or shape.__name__.lower()
        raise JournalError("INVALID_INPUT", f"{place}: {first['msg']}.") from None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
