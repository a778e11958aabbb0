"""The entry that tells a client how to start the server."""

import filecmp
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from seqthink.hooks.events import Json
from seqthink.setup.client import SERVER_NAME, Client, UnmergeableError

BY_NAME = [SERVER_NAME]
# Not found with `shutil.which`: on Windows that looks in the working folder first.
_SCRIPT = "seqthink.exe" if os.name == "nt" else "seqthink"
_ABSOLUTE = re.compile(r"(--[\w-]+=)?(/+[^/]|[A-Za-z]:[/\\]|\\\\)")

# The server's flags, and the variables that stand in for each.
VARIABLES = {"--store": ("SEQTHINK_STORE", "MCP_STORAGE_DIR"), "--tools": ("SEQTHINK_TOOLS",)}
AUTO_SHARE = "--auto-share"
_FLAGS = ("--store", "--tools", "--project", "--no-shared", AUTO_SHARE)
_ADDRESS_KEYS = ("url", "httpUrl", "serverUrl")
_REMOTE_TYPES = ("http", "sse", "streamable-http", "streamableHttp", "remote")


def program() -> list[str]:
    """Absolute, because a client started from a desktop may not have the shell's PATH."""
    script = os.path.join(os.path.dirname(sys.executable), _SCRIPT)
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "seqthink"]


def is_on_path() -> bool:
    """Whether the name alone starts this installation, also with no environment activated."""
    for folder in map(Path, os.get_exec_path()):
        is_activated = any((folder.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        if folder.is_absolute() and not is_activated and (folder / _SCRIPT).is_file():
            own = filter(os.path.isfile, (program()[0], sys.argv[0]))
            return any(filecmp.cmp(folder / _SCRIPT, script) for script in own)  # a link or a copy
    return False


def is_plain(launcher: Sequence[str]) -> bool:
    """Whether `setup` could have written it. Any other launcher is the owner's choice."""
    first, *rest = launcher
    name = re.split(r"[/\\]", first)[-1].lower().removesuffix(".exe")
    return rest == ["-m", SERVER_NAME] or (not rest and name in (SERVER_NAME, ""))


def paths_among(words: Sequence[str]) -> list[str]:
    """The words that are true only on one machine."""
    return list(filter(_ABSOLUTE.match, words))


def address_key(entry: Json) -> str | None:
    """The key that makes this the entry of an HTTP server, if one does."""
    is_remote = entry.get("type") in _REMOTE_TYPES
    return next((key for key in _ADDRESS_KEYS if key in entry), "type" if is_remote else None)


def command_line(entry: Json) -> list[str]:
    command, arguments = entry.get("command"), entry.get("args")
    if isinstance(nested := command, dict):  # Zed's earlier form
        command, arguments = nested.get("path"), nested.get("args")
    words = command if isinstance(command, list) else [command or ""]
    return [str(word) for word in (*words, *(arguments if isinstance(arguments, list) else ()))]


def environment(entry: Json) -> dict[str, str]:
    for holder in (entry, entry.get("command")):
        for key in ("env", "environment"):
            if isinstance(holder, dict) and isinstance(holder.get(key), dict):
                return {name: str(value) for name, value in holder[key].items()}
    return {}


def split_command(entry: Json) -> tuple[list[str], list[str]]:
    """The words that start seqthink, which may be a launcher's, and seqthink's own arguments."""
    words = command_line(entry) or [""]
    if os.path.basename(words[0].replace("\\", "/")).startswith(SERVER_NAME):
        return words[:1], words[1:]
    ours = [place for place, word in enumerate(words, 1) if word.partition("@")[0] == SERVER_NAME]
    flags = (place for place, word in enumerate(words) if word.partition("=")[0] in _FLAGS)
    end = ours[-1] if ours else next(flags, 0) or len(words)
    return words[:end], words[end:]


def _flags_in(entry: Json) -> list[list[str]]:
    """Each of the server's flags with its values, after any word such as `serve`."""
    flags: list[list[str]] = []
    for word in split_command(entry)[1]:
        if word.startswith("-") or not flags:
            flags.append([])
        flags[-1].append(word)
    return flags


def flag_value(entry: Json, name: str) -> str | None:
    for first, *values in reversed(_flags_in(entry)):
        flag, _, attached = first.partition("=")
        if flag == name:
            return attached or next(iter(values), None)
    return None


def variable_for(flag: str, entry: Json) -> str | None:
    return next(filter(None, map(environment(entry).get, VARIABLES[flag])), None)


def store_of(entry: Json) -> str | None:
    return flag_value(entry, "--store") or variable_for("--store", entry)


def personal_words(entry: Json) -> list[str]:
    """What git must not get, among the words that `setup` writes: paths, and a person's choice."""
    launcher, arguments = split_command(entry)
    values = [flag_value(entry, flag) or "" for flag in ("--store", "--project")]
    paths = paths_among([*values, *(launcher if is_plain(launcher) else ())])
    return [AUTO_SHARE] * (AUTO_SHARE in arguments) + paths


def updated(
    client: Client, earlier: Json, launcher: list[str], flags: Mapping[str, str | None]
) -> dict[str, Any]:
    """The earlier keys and flags keep their order. A flag set to None goes, and "" has no value."""
    if key := address_key(earlier):
        raise UnmergeableError(
            f"the seqthink entry is an HTTP server (see its {key}). --remove takes it out"
        )
    command, new = list(launcher), dict(flags)
    for words in _flags_in(earlier):
        if (name := words[0].partition("=")[0]) not in flags:
            command += words
        elif (value := new.pop(name, None)) is not None:
            command += filter(None, (name, value))
    command += [w for name, value in new.items() if value is not None for w in (name, value) if w]
    entry = {**earlier, **client.more_keys}
    if isinstance(earlier.get("command"), dict) and (variables := environment(earlier)):
        entry["env"] = variables
    if client.has_one_list:
        return entry | {"command": command}
    return entry | {"command": command[0], "args": command[1:]}
