"""Reading the Python API's arguments as the tools and commands read theirs."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast, get_args

import orjson

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.session import SessionStatus
from seqthink.domain.steps import Step
from seqthink.journal.calls import Call
from seqthink.views.text import LONE_SURROGATE

Method = TypeVar("Method", bound=Callable[..., Any])

PYTHON = Call("python")
_WARNING = "A text held half of a surrogate pair, now stored as U+FFFD."


def session_status(word: str | None) -> str | None:
    if word == "open":
        return "active"
    if word and word not in get_args(SessionStatus):
        raise JournalError(
            "INVALID_INPUT", f"status {quoted(word)} is unknown. Use open, active or finalized."
        )
    return word


def replacing_surrogates(method: Method) -> Method:
    """Half of a surrogate pair cannot be stored or searched for, so it becomes U+FFFD."""
    takes_call = "call" in (method.__kwdefaults__ or ())

    @wraps(method)
    def replacing(*positional: Any, **named: Any) -> Any:
        given = [positional, named]
        if _can_be_encoded(given):  # much quicker than the search below
            return method(*positional, **named)
        # The lists around the arguments take a few levels. Deeper values are refused later.
        positional, named = replaced = _replaced(given, limits.NESTING + 8)
        if takes_call and replaced is not given:
            call = named.get("call") or PYTHON
            named = {**named, "call": call._replace(warnings=[*call.warnings, _WARNING])}
        return method(*positional, **named)

    return cast(Method, replacing)


def _can_be_encoded(value: object) -> bool:
    try:
        orjson.dumps(value, default=lambda other: [*other] if type(other) is Step else None)
    except orjson.JSONEncodeError:
        return False
    return True


def _replaced(value: Any, levels: int) -> Any:
    """The value without lone surrogates. It is the same object if it had none."""
    if isinstance(value, str):
        broken = not value.isascii() and LONE_SURROGATE.search(value)
        return LONE_SURROGATE.sub("\ufffd", value) if broken else value
    if not levels or type(value) not in (list, tuple, dict, Step):
        return value
    items = list(value.items() if isinstance(value, dict) else value)
    below = levels if isinstance(value, dict) else levels - 1  # a key and its value are a tuple
    replaced = [_replaced(item, below) for item in items]
    if all(new is old for new, old in zip(replaced, items, strict=True)):
        return value
    return Step(*replaced) if isinstance(value, Step) else type(value)(replaced)
