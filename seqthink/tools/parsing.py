"""Lenient parsing: from the arguments that a language model sends to a tool's `Arguments`.

A mistake with one possible meaning is corrected, others are refused. A step's text never changes.
"""

import difflib
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError

from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.text import LONE_SURROGATE
from seqthink.tools.arguments import Arguments, Mark, Slot, folded, slots_of

A = TypeVar("A", bound=Arguments)

_CALL_MARKUP = re.compile(r"<(?:\w+:)?parameter\s+name=|</(?:\w+:)?(?:parameter|invoke|thought)>")
_STEP_IDS = re.compile(r"\W*s\d+(?:\W+s\d+)*\W*")
_UNKNOWN_KEYS_CHECKED = 20
_ITEMS_READ = 1000  # more than any list may hold, so a huge one is refused unread

_PLACEHOLDERS = frozenset(
    {"", "null", "none", "nil", "undefined", "n/a", "00000000-0000-0000-0000-000000000000"}
)
_OTHER_WORDS = {
    "open": "active",
    **dict.fromkeys(("action", "todo"), "next_action"),
    **dict.fromkeys(("ruledout", "rejected", "failedattempt"), "dead_end"),
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def parse_arguments(
    model: type[A], given: Mapping[str, Any], warnings: list[str], example: str = ""
) -> A:
    """The arguments as a valid model. What was dropped or changed is added to `warnings`."""
    fields = _parse_object(model, given, "", warnings)
    while True:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            problem = error.errors(include_input=False, include_url=False)[0]
        slot = slots_of(model)[str(problem["loc"][0])]
        _warn_or_refuse(model, slot, _explained(problem, example), warnings)
        del fields[slot.name]


def _parse_object(
    model: type[Arguments], given: Mapping[str, Any], path: str, warnings: list[str]
) -> dict[str, Any]:
    slots = slots_of(model)
    fields: dict[str, Any] = {}
    spelled: dict[str, str] = {}
    unknown = []
    for key, value in given.items():
        slot = slots.get(key) or _slots_by_folded_name(model).get(folded(key[:100]))
        if slot is None:
            unknown.append(key)
            continue
        if is_placeholder(value, slot):
            continue
        try:
            value = _parse_value(value, slot, path + slot.name, warnings)
        except UnreadableError as expected:
            _warn_or_refuse(model, slot, f"{path}{slot.name} must be {expected}.", warnings)
            continue
        if fields.setdefault(slot.name, value) != value:
            raise JournalError(
                "INVALID_INPUT",
                f"{quoted(path + spelled[slot.name])} and {quoted(path + key)} are one argument "
                f"with two values. Send only {slot.name}.",
            )
        spelled[slot.name] = key
    for key in [key for key in unknown if not is_blank(given[key])][:_UNKNOWN_KEYS_CHECKED]:
        _take_unknown(model, key, given[key], fields, path, warnings)
    return fields


def _take_unknown(
    model: type[Arguments],
    key: str,
    value: object,
    fields: dict[str, Any],
    path: str,
    warnings: list[str],
) -> None:
    """Accept an unknown key if it is a synonym. Otherwise refuse it, warn of it or ignore it."""
    sent = folded(key[:100])
    meant = next((name for other, name in model.synonyms.items() if folded(other) == sent), None)
    if meant and meant not in fields:
        slot = slots_of(model)[meant]
        with suppress(UnreadableError):
            if not is_placeholder(value, slot):
                fields[meant] = _parse_value(value, slot, path + meant, warnings)
            return
    meant = meant or _near_miss(sent, model, fields)
    advice = f"Use {meant}." if meant else f"There are: {', '.join(slots_of(model))}."
    if model.closed:
        raise JournalError("INVALID_INPUT", f"{quoted(path + key)} is not an argument. {advice}")
    # Clients add top-level keys of their own. Warn only of one that the agent seems to have meant.
    if meant or path or _STEP_IDS.fullmatch(str(value)[:200]):
        warnings.append(f"{quoted(path + key)} is not an argument and was ignored. {advice}")


def _parse_value(value: object, slot: Slot, path: str, warnings: list[str]) -> Any:
    if not slot.many:
        return _parse_item(value, slot, path, warnings)
    items = items_of(value, slot)[:_ITEMS_READ]
    if slot.type is not str or Mark.STEP_IDS in slot.marks:
        items = [item for item in items if not is_placeholder(item, slot)]
    return [
        _parse_item(item, slot, f"{path}[{place}]", warnings)
        for place, item in enumerate(items)
        if item is not None
    ]


def _parse_item(value: object, slot: Slot, path: str, warnings: list[str]) -> Any:
    if slot.is_object:
        if isinstance(value, str):
            parsed = parsed_json(value)
            value = parsed if isinstance(parsed, dict) else slot.type.from_text(value)
        if not isinstance(value, dict):
            raise UnreadableError(f"{'objects' if slot.many else 'an object'} as in its schema")
        return _parse_object(slot.type, value, f"{path}.", warnings)
    if type(value) is not slot.type or slot.choices or slot.type is float:
        value = scalar(value, slot)
    if isinstance(value, str):
        if not value.isascii() and LONE_SURROGATE.search(value):
            value = LONE_SURROGATE.sub("\ufffd", value)
            warnings.append(f"{path} held half of a surrogate pair, now stored as U+FFFD.")
        if Mark.VERBATIM in slot.marks and "<" in value and _CALL_MARKUP.search(value):
            warnings.append(
                f"Other arguments seem to have run into {path}, which was stored as sent. "
                "Send each argument on its own."
            )
    return value


def _warn_or_refuse(model: type[Arguments], slot: Slot, problem: str, warnings: list[str]) -> None:
    """Refuses the call, unless it can go on without this argument."""
    if slot.required or not (model.forgiving or Mark.COUNTER in slot.marks):
        raise JournalError("INVALID_INPUT", problem) from None
    warnings.append(f"{problem} It was ignored.")


@cache
def _slots_by_folded_name(model: type[Arguments]) -> dict[str, Slot]:
    return {folded(name): slot for name, slot in slots_of(model).items()}


def _near_miss(sent: str, model: type[Arguments], fields: dict[str, Any]) -> str | None:
    names = _slots_by_folded_name(model)
    close = difflib.get_close_matches(sent, names, 1, 0.8) or [
        name
        for name, slot in names.items()
        if len(sent) >= 5
        and slot.name not in fields
        and (name.startswith(sent[:-1]) or name in sent)
    ]
    return names[close[0]].name if close else None


def _explained(problem: Any, example: str) -> str:
    steps = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    path, bounds = "".join(steps)[1:], problem.get("ctx", {})
    match problem["type"]:
        case "missing":
            return f"{path} is required." + (f" For example: {example}" if example else "")
        case "string_too_long":
            return f"{path} holds at most {bounds['max_length']:,} characters. Shorten or split it."
        case "too_long":
            return f"{path} holds at most {bounds['max_length']:,} items."
        case "string_too_short" | "too_short":
            return f"{path} must not be empty."
        case "greater_than_equal":
            return f"{path} must be at least {bounds['ge']:,.0f}."
        case "less_than_equal":
            return f"{path} must be at most {bounds['le']:,.0f}."
        case "value_error":
            return f"{path} {bounds['error']}."
    return f"{path}: {problem['msg']}."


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
        raise UnreadableError(f"one of {', '.join(slot.choices)}; not {_described(value)}")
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
