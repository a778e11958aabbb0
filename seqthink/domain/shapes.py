"""Holding stored values to the types that their fields declare, or mending those that differ.

pydantic could do this, but it takes longer to import than a whole hook may run, and a hook must
check the shared files of a fresh clone.

The first release stored whatever a custom tool gave it, such as `tags=[42]`. The line stays as it
is, but views get a value of the declared type: a number or an object is read as its JSON text
where a text belongs, one item as a list of one, and anything else as if it were absent.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import orjson

from seqthink.domain.steps import LINKS, Source, Step
from seqthink.domain.typed import NotRequired, is_typeddict

Check = Callable[[Any], None]

_PLAIN: dict[type, tuple[str, tuple[type, ...]]] = {
    str: ("a string", (str,)),
    int: ("a whole number", (int,)),
    float: ("a number", (int, float)),
    bool: ("true or false", (bool,)),
}

Mender = Callable[[Any], Any]  # gives None for a value that it cannot read

# A number's text would make no sense in these.
_NOT_FREE_TEXT = frozenset({"id", "at", "inherited_from", *LINKS})


class ShapeError(ValueError):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[object] = []

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path))[:80] or 'it'} {self.problem}"


def check_fields(shape: type, fields: Mapping[str, Any]) -> None:
    """Check those fields of a named tuple or typed dict that are given. Others are ignored."""
    checks = _checks_of(shape)
    for name, value in fields.items():
        if name in checks:
            _check_at(name, checks[name], value)


@cache
def _checks_of(shape: type) -> dict[str, Check]:
    return {name: _check_for(hint) for name, hint in shape.__annotations__.items()}


def _check_at(key: object, check: Check, value: object) -> None:
    try:
        check(value)
    except ShapeError as error:
        error.path.insert(0, key)
        raise


def _check_for(hint: Any) -> Check:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: None
    if origin is NotRequired:
        return _check_for(arguments[0])
    if origin in (Union, UnionType):  # only an optional value is ever checked
        check = _check_for(next(each for each in arguments if each is not NoneType))
        return lambda value: None if value is None else check(value)
    if origin is Literal:
        return lambda value: _require(value in arguments, f"one of {', '.join(arguments)}")
    if origin in (Sequence, list):
        return _list_of(_check_for(arguments[0]))
    if origin in (Mapping, dict):
        return _object_of(_check_for(arguments[1]))
    if hint in _PLAIN:
        words, types = _PLAIN[hint]
        return lambda value: _require(type(value) in types, words)
    return _typed_dict(hint)


def _require(holds: bool, expected: str) -> None:
    if not holds:
        raise ShapeError(f"must be {expected}")


def _list_of(check_item: Check) -> Check:
    def check(value: Any) -> None:
        _require(type(value) in (list, tuple), "a list")
        for place, item in enumerate(value):
            _check_at(place, check_item, item)

    return check


def _object_of(check_item: Check) -> Check:
    def check(value: Any) -> None:
        _require(type(value) is dict, "an object")
        for key, item in value.items():
            _check_at(key, check_item, item)

    return check


def _typed_dict(shape: Any) -> Check:
    def check(value: Any) -> None:
        _require(type(value) is dict, "an object")
        if missing := shape.__required_keys__ - value.keys():
            raise ShapeError(f"has no {min(missing)}")
        check_fields(shape, value)

    return check


def mended_field(name: str, value: object) -> Any:
    """The value for that field of a step, or None if it cannot be read."""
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
        return _mended_list(_mender(inner[0], is_free_text))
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


def _mended_list(mend: Mender) -> Mender:
    def mend_list(value: object) -> list[Any]:
        items = map(mend, value if type(value) is list else [value])
        return [item for item in items if item is not None]

    return mend_list
