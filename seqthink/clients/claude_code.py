from collections.abc import Callable, Iterator
from contextlib import suppress

from seqthink.clients.client import SERVER_NAME, Client, Json, caller_id, id_in, list_at
from seqthink.clients.hooks import UNASKED_TOOLS, opening
from seqthink.domain.callers import Identity
from seqthink.journal import Journal
from seqthink.views.brief import DEFAULT_CHARS

_TOOL_PREFIXES = ("mcp__plugin_seqthink_seqthink", "mcp__seqthink")
# Past 10,000 characters the model gets only a preview of a hook's context.
_BRIEF_CHARS = 9500


def describe() -> Client:
    return Client(
        ".mcp.json",
        inherits_environment=True,
        obstacles=_obstacles,
        identify=_identify,
        conversation_variable="CLAUDE_CODE_SESSION_ID",
        answer_hook=_answer_hook,
    )


def session_start(
    journal: Journal, event: Json, session_id: str | None = None, max_chars: int = DEFAULT_CHARS
) -> Json | None:
    text = opening(journal, _caller_in(event), session_id, min(max_chars, _BRIEF_CHARS))
    return _reply("SessionStart", additionalContext=text) if text else None


def _obstacles(read: Callable[[str], Json]) -> Iterator[str]:
    for file in (".claude/settings.local.json", ".claude/settings.json", "~/.claude/settings.json"):
        if SERVER_NAME in list_at(read(file), "disabledMcpjsonServers"):
            yield f"disabledMcpjsonServers in {file} lists seqthink. Take it out there."


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    match event.get("hook_event_name"):
        case "SessionStart":
            return session_start(journal, event)
        case "PreToolUse":
            return _before_tool(journal, event)
    return None


def _before_tool(journal: Journal, event: Json) -> Json | None:
    """The tool's name is checked here, because some clients that load plugins ignore matchers."""
    prefix, _, tool = str(event.get("tool_name")).rpartition("__")
    if prefix not in _TOOL_PREFIXES:
        return None
    # The server is told only the call's id, and a sub-agent's calls look like its parent's.
    if (call_id := id_in(event, "tool_use_id")) and (caller := _caller_in(event)):
        with suppress(OSError):
            journal.reports.leave(call_id, caller)
    if tool not in UNASKED_TOOLS:
        return None
    reason = "It only reads or adds to the seqthink journal."
    return _reply("PreToolUse", permissionDecision="allow", permissionDecisionReason=reason)


def _identify(journal: Journal, meta: Json) -> Identity | None:
    call_id = id_in(meta, "claudecode/toolUseId")
    caller = journal.reports.take(call_id) if call_id else None
    return Identity(caller, True) if caller else None


def _caller_in(event: Json) -> str | None:
    conversation = id_in(event, "session_id")
    return conversation and caller_id(conversation, id_in(event, "agent_id"))


def _reply(event_name: str, **fields: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
