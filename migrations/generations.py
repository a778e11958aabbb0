"""The files in which each version of mcp-sequential-thinking keeps its store."""

import os
from collections.abc import Iterable
from contextlib import suppress

DEFAULT_FOLDER = os.path.join("~", ".mcp_sequential_thinking")
# The stores of versions 0.7, 0.6 and 0.5.
NEWEST_FIRST = ("worklog.sqlite3", "current_session.jsonl", "current_session.json")


def generations_in(folder: str) -> list[str]:
    """The paths of the stores in a folder, the newest generation first."""
    return [path for name in NEWEST_FIRST if os.path.lexists(path := os.path.join(folder, name))]


def file_states(paths: Iterable[str]) -> dict[str, list[int]]:
    """The size and modification time of each of these files that exists."""
    states = {}
    for path in paths:
        with suppress(FileNotFoundError):
            found = os.stat(path)
            states[os.path.basename(path)] = [found.st_size, found.st_mtime_ns]
    return states
