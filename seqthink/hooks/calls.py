"""A call of seqthink's own tools, as a hook sees it."""

import json
from contextlib import suppress

from seqthink.hooks.events import Json
from seqthink.read.view import Reader

# These only read or add, so they are allowed without asking.
UNASKED_TOOLS = (
    *("resume", "recall", "list_sessions", "read_session", "search_steps", "generate_summary"),
    *("create_session", "add_step", "add_steps", "finalize_session"),
    *("process_thought", "sequentialthinking", "thinkseq"),
)
ASKED_TOOLS = ("delete_session", "import_session", "clear_history")
WHY_ALLOWED = "It only reads or adds to the seqthink journal."


def is_allowed(tool: str | None, arguments: Json) -> bool:
    """An export stays in the store, unless it is told to share, which writes to the work tree."""
    if tool == "export_session":
        return "share" not in json.dumps(arguments).lower()  # in any spelling that is accepted
    return tool in UNASKED_TOOLS


def own_tool(name: object, *prefixes: str) -> str | None:
    """The name is checked here, because some clients run a hook without heeding its matcher."""
    for prefix in prefixes:
        if isinstance(name, str) and name.startswith(prefix):
            return name.removeprefix(prefix)
    return None


def call_key(reader: Reader, tool: str, arguments: Json) -> str:
    """Stands in for the id of a call, where the client gives the hook and the server none."""
    work_tree = reader.project.root if reader.project else ""
    return json.dumps([work_tree, tool, arguments], sort_keys=True, default=repr)


def report(reader: Reader, key: str | None, caller: str | None, folder: str = "") -> None:
    if key and caller:
        with suppress(OSError):
            reader.reports.leave(key, caller, folder)
