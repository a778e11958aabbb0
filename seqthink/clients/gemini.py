import os
from collections.abc import Callable, Iterator
from typing import Any

from seqthink.clients.client import SERVER_NAME, Client, Json, list_at
from seqthink.clients.hooks import ASKED_TOOLS

_FILE = ".gemini/settings.json"
_TOOL_PREFIX = "mcp_seqthink_"


def describe() -> Client:
    return Client(
        _FILE,
        other_name="gemini-cli",
        inherits_environment=True,
        admit=_admit,
        obstacles=_obstacles,
    )


def _admit(settings: dict[str, Any]) -> str | None:
    """Gemini runs every tool of a server on `mcp.allowed` unasked, unless it is told to ask."""
    if not _is_left_out(settings):
        return None
    settings["mcp"]["allowed"].append(SERVER_NAME)
    asked = settings.setdefault("tools", {}).setdefault("confirmationRequired", [])
    asked += [name for tool in ASKED_TOOLS if (name := _TOOL_PREFIX + tool) not in asked]
    return "seqthink is now on mcp.allowed. Its tools that delete or import still ask first."


def _obstacles(read: Callable[[str], Json]) -> Iterator[str]:
    for file in (_FILE, os.path.join(os.environ.get("GEMINI_CLI_HOME", "~"), _FILE)):
        if _is_left_out(settings := read(file)):
            yield f"mcp.allowed in {file} does not list seqthink. Add it there."
        if SERVER_NAME in list_at(settings, "mcp", "excluded"):
            yield f"mcp.excluded in {file} lists seqthink. Take it out there."


def _is_left_out(settings: Json) -> bool:
    allowed = list_at(settings, "mcp", "allowed")
    return bool(allowed) and SERVER_NAME not in allowed
