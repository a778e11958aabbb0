"""What counts as a difference between a released result and today's."""

import difflib
import json
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from operator import itemgetter

_MISSING = "<missing>"
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DIGEST_IN_NAME = re.compile(r"[0-9a-f]{12}(?=\.damaged)|[0-9a-f]{20}(?=\.json)")
_UNSTEADY_KEYS = ("prev", "hash", "digest", "head", "seconds", "created", "inode")


def map_text(value, change):
    """A JSON value with `change` applied to each of its strings."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def steady(value):
    """Hides what differs from run to run. The hashes of cited lines and of commits stay."""
    if isinstance(value, dict):
        return {
            key: f"<{key}>" if key in _UNSTEADY_KEYS and item is not None else steady(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [steady(item) for item in value]
    if isinstance(value, str):
        value = _DIGEST_IN_NAME.sub("<digest>", value)
        return _UUID.sub("<uuid>", _TIME.sub("<time>", value))
    return value


def parsed(text):
    """The values in JSON or JSON Lines, so that they may gain keys. Other text stays text."""
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError):
        return [json.loads(line) for line in text.rstrip("\n").split("\n")]
    return text


def promises(schema, is_input):
    """What callers rely on in a schema, in a form where today's may only have more keys."""
    kept = {"type": schema.get("type")} if "type" in schema else {}
    if "items" in schema:
        kept["items"] = promises(schema["items"], is_input)
    if "enum" in schema:
        kept["enum"] = dict.fromkeys(schema["enum"], "allowed")
    for name, field in schema.get("properties", {}).items():
        kept[f".{name}"] = promises(field, is_input)
        required = name in schema.get("required", ())
        if is_input and not required:
            kept[f".{name}"]["optional"] = True
        if required and not is_input:
            kept[f".{name}"]["always"] = True
    return kept


def differences(released, today, place, corrections=()):
    """Yields one message for each thing of the release that is gone or changed today."""
    listed = [entry for entry in corrections if fnmatchcase(place, entry.where)]
    if any(entry.excuses_everything for entry in listed):
        if _refusal_codes(released) != _refusal_codes(today):
            yield f"{place}: no correction excuses an error code\n{_shown(released, today)}"
        return
    for entry in listed:
        released, today = _corrected(released, today, entry)
    corrections = [entry for entry in corrections if entry not in listed]  # each applies once

    if place.endswith("/warnings") and isinstance(released, list) and isinstance(today, list):
        for warning in released:
            if warning not in today:
                yield f"{place}: a warning is gone\n{_shown(warning, today)}"
    elif isinstance(released, dict) and isinstance(today, dict):
        if released.get("refused") != today.get("refused"):
            yield f"{place}: another error code\n{_shown(released, today)}"
            return
        for key, value in released.items():
            yield from differences(value, today.get(key, _MISSING), f"{place}/{key}", corrections)
    elif isinstance(released, list) and isinstance(today, list):
        if len(released) != len(today):
            yield f"{place}: {len(released)} entries became {len(today)}\n{_shown(released, today)}"
            return
        for number, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{place}/{number}", corrections)
    elif released != today or type(released) is not type(today):
        yield f"{place}\n{_shown(released, today)}"


def _corrected(released, today, correction):
    if correction.was:
        return map_text(released, partial(re.sub, correction.was, correction.now)), today
    if correction.ignored:
        return map_text([released, today], partial(re.sub, correction.ignored, ""))
    if not isinstance(today, list) or len(released) != len(today):
        return released, today
    key = itemgetter(*correction.paired_by)
    partners = {key(entry): entry for entry in today}
    paired = [entry for entry in released if key(entry) in partners]
    if 3 * len(paired) < 2 * len(released):
        return released, today
    return paired, [partners[key(entry)] for entry in paired]


def _refusal_codes(value):
    if not isinstance(value, dict):
        return []
    own = [value["refused"]] if value.get("refused") else []
    return own + [code for item in value.values() for code in _refusal_codes(item)]


def _shown(released, today):
    if isinstance(released, str) and isinstance(today, str) and "\n" in released:
        lines = difflib.unified_diff(
            released.split("\n"), today.split("\n"), "released", "today", n=1, lineterm=""
        )
        return "\n".join(f"    {line}" for line in list(lines)[:30])
    return f"    released: {released!r:.600}\n    today:    {today!r:.600}"
