"""Checking the shape of what no tool has checked: Python callers' input, and imported events.

A hash shows that a line is as it was sealed, not that whoever sealed it wrote a sound event.
"""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from seqthink.domain.errors import JournalError, damaged_line, quoted
from seqthink.domain.events import Completion, Event
from seqthink.domain.session import steps_of
from seqthink.domain.steps import Step, step_id
from seqthink.workspace.sources import parse_source

T = TypeVar("T")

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
    return _checked(Step, fields)


def checked_completion(completion: object) -> Completion:
    return _checked(Completion, completion)


def check_event(event: Event) -> None:
    """Refuse an event that replay would accept but a view could not show."""
    try:
        _checked(Event, event, strict=True)
        steps = steps_of(event)
        for step in steps:
            if _checked(Step, step).record() != step.record() or step.id != step_id(step.ordinal):
                raise ValueError("a step is malformed")
            if any(len(s.get("fingerprint", {}).get("lines", "12")) != 2 for s in step.sources):
                raise ValueError("a fingerprint is malformed")
        for moment in (event["at"], *(step.at for step in steps)):
            if datetime.fromisoformat(moment).tzinfo is None:
                raise ValueError("a time has no zone")
    except JournalError as error:
        if error.code != "INVALID_INPUT":
            raise
        raise damaged_line(event["seq"], "is not a well-formed event") from error
    except (KeyError, TypeError, ValueError) as error:
        raise damaged_line(event["seq"], "is not a well-formed event") from error


def _checked(shape: type[T], value: object, *, strict: bool = False) -> T:
    try:
        return cast(T, _adapter(cast(Any, shape)).validate_python(value, strict=strict))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or shape.__name__.lower()
        raise JournalError("INVALID_INPUT", f"{place}: {first['msg']}.") from None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
