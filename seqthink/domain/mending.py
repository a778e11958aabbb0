"""Reading stored values that have the wrong type.

The first release stored whatever a custom tool gave it, such as `tags=[42]`. The line stays as it
is, but views get a value of the declared type: a number or an object is read as its JSON text
where a text belongs, one item as a list of one, and anything else as if it were absent.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import orjson
from typing_extensions import NotRequired, is_typeddict

from seqthink.domain.steps import LINKS, Source, Step

Mender = Callable[[Any], Any]  # gives None for a value that it cannot read

_TEXT_LISTS = {name for name, hint in Step.__annotations__.items() if hint == Sequence[str]}
_TEXT = {str}
# A number's text would make no sense in these.
_NOT_FREE_TEXT = frozenset({"id", "at", "inherited_from", *LINKS})


def mended_field(name: str, value: object) -> Any:
    """The value for that field of a step, or None if it cannot be read."""
    if name in _TEXT_LISTS and type(value) is list and _TEXT.issuperset(map(type, value)):
        return value  # sound links are common enough to check without a copy
    return _menders_of(Step)[name](value)


@cache
def _menders_of(shape: type) -> dict[str, Mender]:
    """For each field of a named tuple or a typed dict."""
    return {
        name: _mender(hint, name not in _NOT_FREE_TEXT)
        for name, hint in shape.__annotations__.items()
    }


def mended(shape: type, fields: Any) -> dict[str, Any] | None:
    """Unknown keys are kept, since a newer version may have written them."""
    if shape is Source and type(fields) is str:
        return {"uri": fields}
    if type(fields) is not dict:
        return None
    menders, result = _menders_of(shape), {}
    for name, value in fields.items():
        if name not in menders or (value := menders[name](value)) is not None:
            result[name] = value
    return result if result.keys() >= getattr(shape, "__required_keys__", set()) else None


def _mender(hint: Any, is_free_text: bool) -> Mender:
    origin, inner = get_origin(hint), [each for each in get_args(hint) if each is not NoneType]
    if origin in (NotRequired, UnionType):
        return _mender(inner[0], is_free_text)
    if origin in (Sequence, list):
        return _list_of(_mender(inner[0], is_free_text))
    if is_typeddict(hint):
        return lambda value: mended(hint, value)
    if hint is str and is_free_text:
        return _text
    if origin is Literal:  # an unknown word may be a newer version's, which `decode` reports
        hint = str
    allowed = (dict,) if origin in (Mapping, dict) else (int, float) if hint is float else (hint,)
    return lambda value: value if type(value) in allowed else None


def _text(value: object) -> str | None:
    return value if type(value) is str or value is None else orjson.dumps(value).decode()


def _list_of(mend: Mender) -> Mender:
    def mend_list(value: object) -> list[Any]:
        items = map(mend, value if type(value) is list else [value])
        return [item for item in items if item is not None]

    return mend_list
