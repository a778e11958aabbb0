"""What `setup` would write. Every file's content is worked out before any is changed."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from seqthink.clients.client import SERVER_NAME, Client, Json, UnmergeableError
from seqthink.clients.settings import entries
from seqthink.clients.settings.files import SettingsFile
from seqthink.journal import store_root
from seqthink.workspace.project import find_project

# The server's flags, and the variables that stand in for each.
VARIABLES = {"--store": ("SEQTHINK_STORE", "MCP_STORAGE_DIR"), "--tools": ("SEQTHINK_TOOLS",)}


class Plan(NamedTuple):
    contents: dict[Path, bytes]
    notes: list[str]  # for the person


def path_of(file: str, root: str) -> Path:
    return Path(root, os.path.expanduser(file))


def program() -> list[str]:
    """Absolute, because a client started from a desktop does not have the shell's PATH."""
    script = shutil.which("seqthink", path=os.path.dirname(sys.executable))
    return [script] if script else [sys.executable, "-m", "seqthink"]


def adding(client: Client, root: str, flags: dict[str, str], *, merge: bool) -> Plan:
    """Without `merge`, the files are taken to be empty."""
    file = SettingsFile(path_of(client.file, root), None if merge else b"")
    earlier = entries.entry_in(client, file.settings) or {}
    inherited = {} if client.inherits_environment else _from_environment(earlier, flags)
    notes = [
        f"This client may not pass on ${variable}, so the entry has {flag} {value}."
        for flag, (variable, value) in inherited.items()
    ]
    flags = flags | {flag: value for flag, (_, value) in inherited.items()}
    if client.project:
        flags.setdefault("--project", client.project)
    if client.knows_no_project and "--project" not in flags:
        notes.append(
            "This client names no project, so its sessions have none. --project DIR pins one."
        )
    outdated = ["--project"] if client.was_pinned and _pins_a_work_tree(earlier, root) else []
    command = [*program(), *(word for flag in flags.items() for word in flag)]
    try:
        entries.put_entry(client, file.settings, command, outdated)
    except UnmergeableError as reason:
        raise UnmergeableError(f"in {file.path}, {reason}") from None
    if client.admit and (note := client.admit(file.settings)):
        notes.append(note)
    return Plan({file.path: file.content()}, notes)


def obstacles(client: Client, root: str) -> list[str]:
    """The person's own settings that keep the client from starting the server."""

    def read(file: str) -> Json:
        try:
            return SettingsFile(path_of(file, root)).settings
        except (UnmergeableError, OSError):
            return {}

    found = list(client.obstacles(read)) if client.obstacles else []
    entry = entries.entry_in(client, read(client.file)) or {}
    for key, off in (("enabled", False), ("disabled", True)):
        if entry.get(key) is off:
            found.append(f"the {SERVER_NAME} entry is switched off. Remove its `{key}` key.")
    return found


def _from_environment(earlier: Json, given: dict[str, str]) -> dict[str, tuple[str, str]]:
    """For each flag that only this shell sets: the variable and its value."""
    found = {}
    for flag, names in VARIABLES.items():
        has_own = entries.flag_value(earlier, flag) or entries.environment(earlier).keys() & names
        name = next(filter(os.environ.get, names), None)
        if name and flag not in given and not has_own:
            value = os.environ[name]
            if flag == "--store":
                value = os.path.abspath(os.path.expanduser(store_root(value)))
            found[flag] = name, value
    return found


def _pins_a_work_tree(entry: Json, root: str) -> bool:
    """Whether its `--project` is a work tree of this repository, or a folder that is gone."""
    pinned = entries.flag_value(entry, "--project")
    if not pinned or not os.path.isabs(pinned):
        return False
    theirs, ours = find_project(pinned), find_project(root)
    if not os.path.isdir(pinned):
        return True
    if not (theirs and ours and theirs.root == theirs.folder):
        return False
    return theirs.path == ours.path or bool(ours.remote and theirs.remote == ours.remote)
