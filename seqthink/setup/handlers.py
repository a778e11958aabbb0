"""seqthink's hooks in a settings file, among the owner's. None of the owner's changes or moves."""

import re
import shlex
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from seqthink.hooks.events import Json, list_at, object_at
from seqthink.setup import entries, fragments
from seqthink.setup.client import Settings

_COMMAND_KEYS = ("command", "bash", "powershell")
_RUNS_HOOK = re.compile(r"""seqthink(\.exe)?['"]?\s+'?hook\b""", re.IGNORECASE)
_RUNS_RESUME = re.compile(r"""seqthink(\.exe)?['"]?\s+resume\s([^;&|\n]*\s)?--hook\b""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
# What `HookCommand` puts around the words.
_FRAME = re.compile(r"\A& |\s*; exit 0\s*\Z")
_EARLIER_MATCHER = "Read|Edit|MultiEdit|Write|NotebookEdit"  # of 1.1.0, after Claude Code's tools
_RUNNERS = ("uv", "uvx", "pipx")


def add(settings: Settings, wanted: Json) -> None:
    """A hook of ours gets its new command where it stands, since Codex trusts by position."""
    fragments.add(settings, {**wanted, "hooks": {event: [] for event in wanted["hooks"]}})
    new = next(_handlers(wanted))
    for own in _handlers(settings):
        if _is_ours(own, new):
            own.update({key: new[key] for key in _COMMAND_KEYS if key in new})
    for event, (group,) in wanted["hooks"].items():
        groups = settings["hooks"][event]
        for own in filter(_has_earlier_matcher, groups if event == "PostToolUse" else ()):
            others = [handler for handler in _inside(own) if not _is_ours(handler, new)]
            if not others:
                own["matcher"] = group["matcher"]
            elif others != _inside(own):  # the owner's hooks must not start to run for more tools
                own["hooks"] = others
        if not any(_serves_for(own, group) for own in groups):
            groups.append(deepcopy(group))


def lacks_any(settings: Json, wanted: Json) -> bool:
    """Whether `add` has an event or a tool to add, as after an upgrade."""
    new, events = next(_handlers(wanted)), object_at(settings, "hooks")
    for event, (group,) in wanted["hooks"].items():
        serving = [own for own in list_at(events, event) if _serves_for(own, group)]
        earlier = (
            handler for own in filter(_has_earlier_matcher, serving) for handler in _inside(own)
        )
        if not serving or (event == "PostToolUse" and any(_is_ours(h, new) for h in earlier)):
            return True
    return False


def remove(settings: Settings, wanted: Json) -> None:
    new, events = next(_handlers(wanted)), object_at(settings, "hooks")
    if not ours_in(settings, wanted):
        return
    for event in list(events):
        groups = list_at(events, event)
        for group in list(groups):
            inside = _inside(group)
            others = [handler for handler in inside if not _is_ours(handler, new)]
            if inside and not others:
                groups.remove(group)
                if not groups:
                    del settings["hooks"][event]
            elif others != inside:
                group["hooks"] = others
    if not events:
        del settings["hooks"]
    # The owner's hooks still need a plain value, such as the format's version.
    rest = {key: value for key, value in wanted.items() if isinstance(value, dict) or not events}
    fragments.remove(settings, {key: value for key, value in rest.items() if key != "hooks"})


def ours_in(settings: Json, wanted: Json) -> set[str]:
    """The commands that do nothing but run seqthink's hook."""
    new = next(_handlers(wanted))
    return {_command(own) for own in _handlers(settings) if _is_ours(own, new)}


def cautions(settings: Json, wanted: Json) -> Iterator[str]:
    """About commands that run seqthink in a way that does not work, each after "the hook"."""
    new = next(_handlers(wanted))
    arguments = _FRAME.sub("", _command(new)).partition(" hook ")[2]
    for own in _handlers(settings):
        line = _command(own)
        if _RUNS_RESUME.search(line):
            yield f"`{line}` uses `resume --hook`, which is gone. Put `hook {arguments}` there."
        elif _RUNS_HOOK.search(line) and not _is_ours(own, new) and arguments not in line:
            yield f"`{line}` has other options than the server. Put `hook {arguments}` there."


def _handlers(settings: Json) -> Iterator[Settings]:
    events = object_at(settings, "hooks")
    for event in events:
        for group in list_at(events, event):
            yield from (handler for handler in _inside(group) if isinstance(handler, dict))


def _inside(group: Any) -> list[Any]:
    """Copilot CLI has no groups: it lists the handlers themselves."""
    return list_at(group, "hooks") if isinstance(group, dict) and "hooks" in group else [group]


def _command(handler: Any) -> str:
    keys = _COMMAND_KEYS if isinstance(handler, dict) else ()
    return next((str(handler[key]) for key in keys if key in handler), "")


def _serves_for(own: Any, group: Json) -> bool:
    """The owner's own command may run our hook too, and a second one would repeat the brief."""
    (new,), matchers = _inside(group), (group.get("matcher"), _EARLIER_MATCHER)
    return any(
        _is_ours(handler, new)
        or (_RUNS_HOOK.search(_command(handler)) and own.get("matcher") in matchers)
        for handler in _inside(own)
    )


def _has_earlier_matcher(group: Any) -> bool:
    return isinstance(group, dict) and group.get("matcher") == _EARLIER_MATCHER


def _is_ours(handler: Any, new: Json) -> bool:
    line = _FRAME.sub("", _command(handler))
    if line == _FRAME.sub("", _command(new)):
        return True
    found = _RUNS_HOOK.search(line) or _RUNS_RESUME.search(line)
    if not found or re.search(r"[;&|<>()`#\n]", _QUOTED.sub("", line)):
        return False
    try:
        words = shlex.split(line.replace("\\", "/"))
    except ValueError:
        return False
    end = next((n for n, word in enumerate(words) if n and word in ("hook", "resume")), 0)
    return end > 0 and (words[0] in _RUNNERS or entries.is_plain(words[:end]))
