"""Adding a few nested settings to a person's own, and taking them out again."""

import re
from copy import deepcopy
from typing import Any

from seqthink.clients.client import Json, Settings, UnmergeableError, list_at, object_at

_OUR_HOOK = re.compile(r"""seqthink(\.exe)?['"]? '?(hook'? |resume --hook)""", re.IGNORECASE)


def add(settings: Settings, fragment: Json) -> None:
    """Lists grow, an earlier hook of seqthink's is replaced, and the person's own values stay."""
    for key, value in fragment.items():
        is_nested = isinstance(value, dict | list)
        own: Any = settings.setdefault(key, type(value)() if is_nested else value)
        if is_nested and type(own) is not type(value):
            raise UnmergeableError(f"{key} is not a {'list' if type(value) is list else 'table'}")
        if isinstance(value, dict):
            add(own, value)
        elif isinstance(value, list):
            if not all(item in own for item in value):
                own[:] = _without_our_hooks(own)
            own += [deepcopy(item) for item in value if item not in own]


def remove(settings: Settings, fragment: Json) -> None:
    """A list or table that this leaves empty goes too."""
    for key, value in fragment.items():
        own = settings.get(key)
        if isinstance(value, dict) and isinstance(own, dict) and own:
            remove(own, value)
        elif isinstance(value, list) and isinstance(own, list) and own:
            own[:] = [item for item in _without_our_hooks(own) if item not in value]
        elif own == value:
            own = None
        else:
            continue
        if not own:
            del settings[key]


def hook_commands(settings: Json) -> set[str]:
    """The commands of the hooks that run `seqthink hook`."""
    events = object_at(settings, "hooks")
    groups = [group for event in events for group in list_at(events, event)]
    hooks = [hook for g in groups if isinstance(g, dict) for hook in list_at(g, "hooks")]
    commands = {str(hook["command"]) for hook in filter(_is_our_hook, hooks)}
    return {command for command in commands if "--hook" not in command}


def _without_our_hooks(groups: list[Any]) -> list[Any]:
    """A group may hold the person's own hooks beside ours."""
    kept = []
    for group in groups:
        if not (isinstance(group, dict) and any(map(_is_our_hook, list_at(group, "hooks")))):
            kept.append(group)
        elif others := [hook for hook in group["hooks"] if not _is_our_hook(hook)]:
            kept.append({**group, "hooks": others})
    return kept


def _is_our_hook(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))
