"""Adding a few nested settings to a person's own, and taking them out again."""

from copy import deepcopy
from typing import Any

from seqthink.hooks.events import Json
from seqthink.setup.client import Settings, UnmergeableError


def add(settings: Settings, fragment: Json) -> None:
    """Lists grow at their end, and the person's own values stay."""
    for key, value in fragment.items():
        is_nested = isinstance(value, dict | list)
        own: Any = settings.setdefault(key, type(value)() if is_nested else value)
        if is_nested and type(own) is not type(value):
            raise UnmergeableError(f"{key} is not a {'list' if type(value) is list else 'table'}")
        if isinstance(value, dict):
            add(own, value)
        elif isinstance(value, list):
            own += [deepcopy(item) for item in value if item not in own]


def remove(settings: Settings, fragment: Json) -> None:
    """A list or table that this leaves empty goes too."""
    for key, value in fragment.items():
        own = settings.get(key)
        if isinstance(value, dict) and isinstance(own, dict) and own:
            remove(own, value)
        elif isinstance(value, list) and isinstance(own, list) and own:
            own[:] = [item for item in own if item not in value]
        elif own == value:
            own = None
        else:
            continue
        if not own:
            del settings[key]


def nested(keys: list[str], value: Json) -> Json:
    return {keys[0]: nested(keys[1:], value)} if keys else value
