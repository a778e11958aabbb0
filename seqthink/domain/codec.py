"""From a stored record to an `Entry`, and back.

Everything that reads a log calls `decode`. An upcaster for an older format would go there.
"""

import re
from typing import Any, get_args

from seqthink.domain.errors import damaged_line, newer_format
from seqthink.domain.events import Completion, Entry, Event, Record
from seqthink.domain.mending import mended, mended_step
from seqthink.domain.steps import KINDS, Step

# `StepsAdded` is stored as "steps_added".
_NAMES = {cls: re.sub(r"\B([A-Z])", r"_\1", cls.__name__).lower() for cls in get_args(Event)}
EVENT_TYPES = {name: cls for cls, name in _NAMES.items()}
_OPTIONAL = Entry._fields[Entry._fields.index("client") :]


def encode(entry: Entry) -> Record:
    record: Record = {"at": entry.at, "type": _NAMES[type(entry.event)], "tool": entry.tool}
    for name, value in zip(_OPTIONAL, entry[-len(_OPTIONAL) :], strict=True):
        if value is not None:
            record[name] = value
    for name, field in entry.event._asdict().items():
        if field is not None:
            record[name] = [step.record() for step in field] if name == "steps" else field
    return record


def decode(record: Record, *, mend: bool = True) -> Entry:
    """Without `mend`, a value of the wrong type is passed on, for a caller that refuses it."""
    try:
        event_type = EVENT_TYPES.get(record["type"])
        if event_type is None:
            raise newer_format(record["seq"], f"the event type {record['type']!r:.40}")
        optional = event_type._field_defaults
        fields = {n: record[n] for n in event_type._fields if n in record or n not in optional}
        if "steps" in fields:
            fields["steps"] = _steps(record, mend)
        elif mend and "completion" in fields:
            fields["completion"] = mended(Completion, fields["completion"]) or {}
        always = record["at"], record["tool"], record["seq"], record["hash"]
        return Entry._make((event_type(**fields), *always, *map(record.get, _OPTIONAL)))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged_line(record["seq"], "is not a well-formed event") from error


def _steps(record: Record, mend: bool) -> list[Step]:
    """A step has the time, version and author of its event, unless an import gave it its own."""
    inherited: dict[str, Any] = {"at": record["at"], "version": record["version"]}
    author = record.get("author")
    # A person who imports a history did not write it.
    is_import = author and record["type"] == "history_replaced" and author.get("role") == "person"
    if author and author != {"role": "agent"} and not is_import:
        inherited["author"] = author
    try:
        stored = map(mended_step, record["steps"]) if mend else record["steps"]
        steps = [Step(**inherited | fields) for fields in stored]
    except TypeError:
        unknown = sorted({key for fields in record["steps"] for key in fields} - {*Step._fields})
        if unknown:
            raise newer_format(record["seq"], f"the step field {unknown[0]!r:.40}") from None
        raise
    for step in steps:
        if step.kind not in KINDS:
            raise newer_format(record["seq"], f"the step kind {step.kind!r:.40}")
    return steps
