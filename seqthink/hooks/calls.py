"""A call of seqthink's own tools: as a hook sees it, and how the server learns who made it."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress

from seqthink.domain.callers import CallerId
from seqthink.hooks.events import Json, caller_id, id_in
from seqthink.read.view import Reader

# These only read or add, so they are allowed without asking.
UNASKED_TOOLS = (
    *("resume", "recall", "list_sessions", "read_session", "search_steps", "generate_summary"),
    *("create_session", "add_step", "add_steps", "finalize_session"),
    *("process_thought", "sequentialthinking", "thinkseq"),
)
ASKED_TOOLS = ("delete_session", "import_session", "clear_history")
WHY_ALLOWED = "It only reads or adds to the seqthink journal."

# Clients set one of these in their servers' environment.
_CONVERSATION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID")
# The further keys of `_meta` that ThinkSeq takes for a conversation's id.
_CONVERSATION_KEYS = ("conversationId", "threadId", "chatId", "clientId")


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


def report(reader: Reader, key: str | None, caller: str | None) -> None:
    if key and caller:
        with suppress(OSError):
            reader.reports.leave(key, caller)


def identifier(
    reader: Reader, environment: Mapping[str, str]
) -> Callable[[str, Json, Json], CallerId | None]:
    """For the server. Every client's way is tried, so none has to be configured."""
    inherited = next(
        filter(None, (id_in(environment, name) for name in _CONVERSATION_VARIABLES)), None
    )

    def identify(tool: str, arguments: Json, meta: Json) -> CallerId | None:
        call_id = id_in(meta, "claudecode/toolUseId")
        if reported := call_id and reader.reports.take(call_id):
            return CallerId(reported, exact=True)
        if conversation := id_in(meta, "sessionId"):  # Codex
            return CallerId(caller_id(conversation, id_in(meta, "threadId")), exact=True)
        for key in _CONVERSATION_KEYS:
            if conversation := id_in(meta, key):
                return CallerId(conversation, exact=key == "threadId")
        if reader.reports.are_waiting() and (
            reported := reader.reports.take(call_key(reader, tool, arguments))
        ):
            return CallerId(reported, exact=True)
        return CallerId(inherited, exact=False) if inherited else None

    return identify
