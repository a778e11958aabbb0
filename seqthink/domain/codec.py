"""From a stored record to an `Entry`, and back.

Everything that reads a log calls `decode`. An upcaster for an older format would go there.
"""

import re
from itertools import compress, repeat
from operator import is_not
from typing import Any, get_args

from seqthink.domain.errors import damaged_line, newer_format
from seqthink.domain.events import Completion, Entry, Event, Record, StepsAdded
from seqthink.domain.mending import mended, mended_field
from seqthink.domain.steps import DEFAULTS, KINDS, PLAIN_TYPES, Step

# `StepsAdded` is stored as "steps_added".
_NAMES = {cls: re.sub(r"\B([A-Z])", r"_\1", cls.__name__).lower() for cls in get_args(Event)}
EVENT_TYPES = {name: cls for cls, name in _NAMES.items()}
_FIRST_OPTIONAL = Entry._fields.index("client")
_OPTIONAL = Entry._fields[_FIRST_OPTIONAL:]
_STEP_FIELDS = {name: (place, PLAIN_TYPES.get(name)) for place, name in enumerate(Step._fields)}
_AT, _VERSION, _AUTHOR = map(Step._fields.index, ("at", "version", "author"))
_DEFAULTS: list[Any] = list(DEFAULTS)
_NAMELESS_AGENT = {"role": "agent"}
_new = tuple.__new__  # makes a named tuple in half the time of its own constructor


def encode(entry: Entry) -> Record:
    event = entry.event
    record: Record = {"at": entry.at, "type": _NAMES[type(event)], "tool": entry.tool}
    values = entry[_FIRST_OPTIONAL:] + event
    named = zip(_OPTIONAL + event._fields, values, strict=True)
    record.update(compress(named, map(is_not, values, repeat(None))))
    if "steps" in record:
        record["steps"] = list(map(Step.record, record["steps"]))
    return record


def decode(record: Record, *, mend: bool = True) -> Entry:
    """Without `mend`, a value of the wrong type is passed on, for a caller that refuses it."""
    try:
        get = record.get  # every line comes this way, and naming each field is quicker than a loop
        return _new(
            Entry,
            (
                _event(record, mend),
                record["at"],
                record["tool"],
                record["seq"],
                record["hash"],
                get("client"),
                get("ordered_at"),
                get("author"),
                get("session"),
                get("project"),
                get("request"),
                get("warnings"),
                get("arguments"),
                get("session_id"),
            ),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged_line(record["seq"], "is not a well-formed event") from error


def _event(record: Record, mend: bool) -> Event:
    if record["type"] == "steps_added":  # nearly every line, so it skips the general way below
        return _new(StepsAdded, (record["version"], _steps(record, mend), record.get("recheck")))
    event_type = EVENT_TYPES.get(record["type"])
    if event_type is None:
        raise newer_format(record["seq"], f"the event type {record['type']!r:.40}")
    optional = event_type._field_defaults
    fields = {n: record[n] for n in event_type._fields if n in record or n not in optional}
    if "steps" in fields:
        fields["steps"] = _steps(record, mend)
    elif mend and "completion" in fields:
        fields["completion"] = mended(Completion, fields["completion"]) or {}
    event: Event = event_type(**fields)
    return event


def _steps(record: Record, mend: bool) -> list[Step]:
    """A step has the time, version and author of its event, unless an import gave it its own."""
    author = record.get("author")
    # A person who imports a history did not write it.
    is_import = record["type"] == "history_replaced" and author and author.get("role") == "person"
    if is_import or author == _NAMELESS_AGENT:
        author = None
    steps = []
    for stored in record["steps"]:
        values = _DEFAULTS.copy()  # filled by place: matching keywords to so many fields is slow
        values[_AT], values[_VERSION] = record["at"], record["version"]
        values[_AUTHOR] = author or None
        for name, value in stored.items():
            try:
                place, plain_type = _STEP_FIELDS[name]
            except KeyError:
                raise newer_format(record["seq"], f"the step field {name!r:.40}") from None
            if type(value) is plain_type or not mend:
                values[place] = value
            elif (better := mended_field(name, value)) is not None:
                values[place] = better
        step = _new(Step, values)
        if step.text is None:
            raise KeyError("text")
        if step.kind not in KINDS:
            raise newer_format(record["seq"], f"the step kind {step.kind!r:.40}")
        steps.append(step)
    return steps
