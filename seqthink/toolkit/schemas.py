"""JSON schemas for tools.

One feature that a provider rejects breaks every tool, and a model pays for each character on
every turn. So input schemas are built here, from a small subset, and not by pydantic.
"""

from functools import cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from seqthink.toolkit.arguments import Arguments, Mark, Slot, bare, slots_of

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_WORTH_STATING = 100_000  # a larger maximum only guards the store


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
    if slot.is_object:
        schema = input_schema(slot.type, described=False)  # the outer description speaks for it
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
def output_schema(shape: Any) -> dict[str, Any]:
    """The schema of a `TypedDict`, or of a type inside one."""
    kind = bare(shape)
    schema: dict[str, Any]
    if is_typeddict(kind):
        hints = get_type_hints(kind)
        schema = {
            "type": "object",
            "properties": {name: output_schema(hint) for name, hint in hints.items()},
            "required": [name for name in hints if name in kind.__required_keys__],
        }
    elif get_origin(kind) is list:
        schema = {"type": "array", "items": output_schema(get_args(kind)[0])}
    elif get_origin(kind) is dict:
        schema = {"type": "object"}
    else:
        schema = {"type": "string" if get_origin(kind) is Literal else _JSON_TYPES[kind]}
    if NoneType in get_args(shape):
        schema["type"] = [schema["type"], "null"]
    return schema
