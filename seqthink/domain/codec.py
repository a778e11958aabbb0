"""From a stored record to an `Entry`, and back. Everything that reads a log calls `decode`."""

import re
from typing import Any, get_args

import orjson

from seqthink.domain.errors import damaged_line, newer_format
from seqthink.domain.events import Completion, Entry, Event, Record
from seqthink.domain.shapes import mended, mended_field
from seqthink.domain.steps import KINDS, Step

# `StepsAdded` is stored as "steps_added".
_NAMES = {cls: re.sub(r"\B([A-Z])", r"_\1", cls.__name__).lower() for cls in get_args(Event)}
EVENT_TYPES = {name: cls for cls, name in _NAMES.items()}
_OPTIONAL = Entry._fields[Entry._fields.index("client") :]
_STEP_FIELDS = frozenset(Step._fields)

# orjson takes 12 bytes of working space for each byte, and its strings take up to 5 more.
_BYTES_PER_BYTE = 18


def encode(entry: Entry) -> Record:
    event = entry.event
    fields = {name: getattr(entry, name) for name in _OPTIONAL} | event._asdict()
    record: Record = {"at": entry.at, "type": _NAMES[type(event)], "tool": entry.tool}
    record |= {name: value for name, value in fields.items() if value is not None}
    if "steps" in record:
        record["steps"] = [step.record() for step in record["steps"]]
    return record


def decode(record: Record, *, mend: bool = True) -> Entry:
    """Without `mend`, a value of the wrong type is passed on, for a caller that refuses it."""
    try:
        event = _event(_upcast(record) if record["type"] == "imported" else record, mend)
        optional = {name: record[name] for name in _OPTIONAL if name in record}
        return Entry(event, record["at"], record["tool"], record["seq"], record["hash"], **optional)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged_line(record["seq"], "is not a well-formed event") from error


def _upcast(record: Record) -> Record:
    """Versions 1.0 and 1.1 stored four other events under the type `imported`."""
    if "recovery" in record:
        meaning = "writes_lost" if record.get("warnings") else "ids_reserved"
        return record | {"type": meaning, "last_step": record["recovery"].get("last_step", 0)}
    if "step_count" in record:
        return record
    return record | {"type": "migrated" if "request" in record else "adopted"}


def _event(record: Record, mend: bool) -> Event:
    event_type = EVENT_TYPES.get(record["type"])
    if event_type is None:
        raise newer_format(record["seq"], f"the event type {record['type']!r:.40}")
    optional = event_type._field_defaults
    fields = {n: record[n] for n in event_type._fields if n in record or n not in optional}
    if "steps" in fields:
        fields["steps"] = [_step(stored, record, mend) for stored in record["steps"]]
    elif mend and "completion" in fields:
        fields["completion"] = mended(Completion, fields["completion"]) or {}
    event: Event = event_type(**fields)
    return event


def _step(stored: dict[str, Any], record: Record, mend: bool) -> Step:
    """A step has the time, version and author of its event, unless an import gave it its own."""
    fields = {"at": record["at"], "version": record["version"]}
    if author := record.get("author"):
        # A person who imports a history did not write it.
        is_import = record["type"] == "history_replaced" and author.get("role") == "person"
        if not is_import and author != {"role": "agent"}:
            fields["author"] = author
    for name, value in stored.items():
        if name not in _STEP_FIELDS:
            raise newer_format(record["seq"], f"the step field {name!r:.40}")
        if not mend or (value := mended_field(name, value)) is not None:
            fields[name] = value
    if fields.get("text") is None:
        raise KeyError("text")
    step = Step(**fields)
    if step.kind not in KINDS:
        raise newer_format(record["seq"], f"the step kind {step.kind!r:.40}")
    return step


def loads(text: bytes | str) -> Any:
    """`orjson.loads`, except that running out of memory raises `MemoryError`.

    On its own, orjson then raises a syntax error or `SystemError`, or crashes the process.
    """
    bytes(len(text) * _BYTES_PER_BYTE)  # fails cleanly where orjson would crash
    try:
        return orjson.loads(text)
    except SystemError as error:
        raise MemoryError from error
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:
            raise MemoryError from None
        raise
