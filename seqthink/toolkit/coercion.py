"""Converting a value to its argument's type, such as "3" to 3, where that is unambiguous."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from seqthink.domain.errors import quoted
from seqthink.toolkit.arguments import Mark, Slot, folded

_PLACEHOLDERS = frozenset(
    {"", "null", "none", "nil", "undefined", "n/a", "00000000-0000-0000-0000-000000000000"}
)
_OTHER_WORDS = {"open": "active", "action": "next_action", "todo": "next_action"}
_DEAD_END_WORDS = frozenset({"deadend", "ruledout", "rejected", "refuted", "failedattempt"})
_DEAD_END_HINT = (
    ". A dead end is two steps: the idea as an option, then evidence that names it in refutes"
)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class UnreadableError(Exception):
    """Its text completes the sentence "<argument> must be …"."""


def is_placeholder(value: object, slot: Slot) -> bool:
    """Whether a model sent this only because it thought that it had to send something."""
    if isinstance(value, str):
        if Mark.VERBATIM in slot.marks or slot.required:
            return False
        if Mark.FREE_TEXT in slot.marks:
            return not value.strip()
        text = value.strip().lower() if len(value) < 80 else value
        return text in _PLACEHOLDERS or (text == "0" and _zero_is_nothing(slot))
    if value == 0 and not isinstance(value, bool):
        return _zero_is_nothing(slot)
    hollow = is_blank(value) if slot.is_object else value in ([], {})
    return value is None or (hollow and not slot.required)


def is_blank(value: object) -> bool:
    """Whether the value is None, "", or a list or object that holds only such values."""
    if isinstance(value, dict | list):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return value is None or value == ""


def _zero_is_nothing(slot: Slot) -> bool:
    if slot.type is str:
        return slot.name.endswith(("id", "cursor")) or Mark.STEP_IDS in slot.marks
    return slot.minimum is not None and slot.minimum > 0


def items_of(value: object, slot: Slot) -> list[Any]:
    """A list, from a list, its JSON text or its one item."""
    if isinstance(value, str):
        parsed = parsed_json(value)
        if isinstance(parsed, list):
            return parsed
        if Mark.STEP_IDS in slot.marks:
            return re.split(r"[\s,]+", value.strip("[] "))
    return list(value) if isinstance(value, list | tuple) else [value]


def parsed_json(text: str) -> object:
    if text.lstrip()[:1] not in ("[", "{"):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def scalar(value: object, slot: Slot) -> str | float | bool:
    if isinstance(value, list) and len(value) == 1 and Mark.VERBATIM not in slot.marks:
        value = value[0]
    if slot.choices:
        if isinstance(value, str) and (choice := choose(value, slot.choices)) is not None:
            return choice
        means_dead_end = slot.name == "kind" and folded(str(value)[:200]) in _DEAD_END_WORDS
        hint = _DEAD_END_HINT if means_dead_end else ""
        raise UnreadableError(f"one of {', '.join(slot.choices)}; not {_described(value)}{hint}")
    if slot.type is str:
        if isinstance(value, str):
            return value
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise UnreadableError(f"text, not {_described(value)}")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if slot.type is bool:
        word = str(value).strip().lower() if isinstance(value, str | int) else ""
        if word not in _BOOLEANS:
            raise UnreadableError(f"true or false, not {_described(value)}")
        return _BOOLEANS[word]
    return _number(value, whole=slot.type is int)


def choose(value: str, choices: Sequence[str]) -> str | None:
    """The choice that a loosely spelled value names."""
    wanted = folded(value[:200])
    if _OTHER_WORDS.get(wanted) in choices:
        return _OTHER_WORDS[wanted]
    return next((c for c in choices if value == c or (wanted and folded(c) == wanted)), None)


def _number(value: object, *, whole: bool) -> float:
    if isinstance(value, str) and not whole:
        value = value.removesuffix("%")
    number = value
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d{1,30}(\.\d{0,30})?\s*", value):
        number = float(value) if "." in value else int(value)
    if isinstance(number, float) and math.isfinite(number):
        if number.is_integer():
            return int(number)
        if not whole:
            return number
    elif isinstance(number, int) and not isinstance(number, bool):
        return number
    raise UnreadableError(f"a {'whole ' if whole else ''}number, not {_described(value)}")


def _described(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return quoted(value)
