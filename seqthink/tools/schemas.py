"""JSON schemas for tools.

If a provider rejects one schema feature, every tool fails, and schemas cost tokens on every turn.
So input schemas are built here from a small subset of JSON Schema, and not by pydantic.
The subset has one type for each argument. Some clients refuse any other before sending, so that
type must be the one that descriptions and examples show.
"""

from functools import cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from seqthink.tools.arguments import Arguments, Mark, Slot, bare, slots_of

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_WORTH_STATING = 100_000  # a larger maximum is a safety limit, and is left out of the schema


def input_schema(model: type[Arguments], *, described: bool = True) -> dict[str, Any]:
    slots = [slot for slot in slots_of(model).values() if Mark.HIDDEN not in slot.marks]
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {slot.name: _property(slot, described) for slot in slots},
    }
    if required := [slot.name for slot in slots if slot.required or Mark.ASKED in slot.marks]:
        schema["required"] = required
    return schema


def _property(slot: Slot, described: bool) -> dict[str, Any]:
    schema: dict[str, Any]
    if Mark.AS_TEXT in slot.marks:
        schema = {"type": "string"}
    elif slot.is_object:
        schema = input_schema(slot.type, described=False)  # the outer description covers it
    else:
        schema = {"type": _JSON_TYPES[slot.type]}
    if slot.choices:
        schema["enum"] = list(slot.choices)
    if slot.maximum is not None and slot.maximum <= _WORTH_STATING:
        schema |= {"minimum": slot.minimum or 0, "maximum": slot.maximum}
    if slot.many:
        schema = {"type": "array", "items": schema}
    if described and slot.description:
        schema["description"] = slot.description
    return schema


@cache
def output_schema(hint: Any) -> dict[str, Any]:
    """The schema of a `TypedDict`, or of a type inside one."""
    annotation = bare(hint)
    schema: dict[str, Any]
    if is_typeddict(annotation):
        hints = get_type_hints(annotation)
        schema = {
            "type": "object",
            "properties": {name: output_schema(field) for name, field in hints.items()},
            "required": [name for name in hints if name in annotation.__required_keys__],
        }
    elif get_origin(annotation) is list:
        schema = {"type": "array", "items": output_schema(get_args(annotation)[0])}
    elif get_origin(annotation) is dict:
        schema = {"type": "object"}
    else:
        schema = {
            "type": "string" if get_origin(annotation) is Literal else _JSON_TYPES[annotation]
        }
    if NoneType in get_args(hint):
        schema["type"] = [schema["type"], "null"]
    return schema
