"""The entry that tells a client how to start the server."""

import os
from collections.abc import Collection
from typing import Any

from seqthink.clients.client import SERVER_NAME, Client, Json, UnmergeableError

# The server's flags, and the variables that stand in for each.
VARIABLES = {"--store": ("SEQTHINK_STORE", "MCP_STORAGE_DIR"), "--tools": ("SEQTHINK_TOOLS",)}
_ADDRESS_KEYS = ("url", "httpUrl", "serverUrl")
_REMOTE_TYPES = ("http", "sse", "streamable-http", "streamableHttp", "remote")


def entry_in(client: Client, settings: Json) -> dict[str, Any] | None:
    servers = settings.get(client.key)
    entry = servers.get(SERVER_NAME) if isinstance(servers, dict) else None
    return entry if isinstance(entry, dict) else None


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
    end = ours[-1] if ours else len(words)
    return words[:end], words[end:]


def flags_in(entry: Json) -> list[list[str]]:
    """Each of the server's flags with its values."""
    flags: list[list[str]] = []
    for word in split_command(entry)[1]:
        if word.startswith("-"):
            flags.append([word])
        elif flags:
            flags[-1].append(word)
    return flags


def flag_value(entry: Json, name: str) -> str | None:
    for first, *values in reversed(flags_in(entry)):
        flag, _, attached = first.partition("=")
        if flag == name:
            return attached or next(iter(values), None)
    return None


def variable_for(flag: str, entry: Json) -> str | None:
    return next(filter(None, map(environment(entry).get, VARIABLES[flag])), None)


def store_of(entry: Json) -> str | None:
    return flag_value(entry, "--store") or variable_for("--store", entry)


def put_entry(
    client: Client, settings: dict[str, Any], command: list[str], without: Collection[str] = ()
) -> None:
    """An earlier entry keeps its other keys, and the flags that are not given anew or `without`."""
    servers = settings.setdefault(client.key, {})
    entry = servers.setdefault(SERVER_NAME, {}) if isinstance(servers, dict) else None
    if not isinstance(entry, dict):
        raise UnmergeableError(f"{client.key} is not a table of servers")
    if key := address_key(entry):
        raise UnmergeableError(
            f"the seqthink entry is an HTTP server (see its {key}). --remove takes it out"
        )
    for flag in flags_in(entry):
        if flag[0].partition("=")[0] not in (*command, *without):
            command = [*command, *flag]
    if isinstance(entry.get("command"), dict) and (variables := environment(entry)):
        entry["env"] = variables
    if client.has_one_list:
        entry.update(client.more_keys, command=command)
    else:
        entry.update(client.more_keys, command=command[0], args=command[1:])
