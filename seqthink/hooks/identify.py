"""How the server learns who made a call: from the client, or from what its hook reported."""

from collections.abc import Callable, Mapping

from seqthink.domain.callers import CallerId
from seqthink.hooks.calls import call_key
from seqthink.hooks.events import Json, caller_id, id_in, object_at
from seqthink.read.view import Reader

# Clients set one of these in their servers' environment.
_CONVERSATION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID")
# The further keys of `_meta` that ThinkSeq takes for a conversation's id.
_CONVERSATION_KEYS = ("conversationId", "threadId", "chatId", "clientId")


def identifier(
    reader: Reader, environment: Mapping[str, str]
) -> Callable[[str, Json, Json], CallerId | None]:
    """For the server. Every client's way is tried, so none has to be configured."""
    inherited = next(
        filter(None, (id_in(environment, name) for name in _CONVERSATION_VARIABLES)), None
    )

    def identify(tool: str, arguments: Json, meta: Json) -> CallerId | None:
        call_id = id_in(meta, "claudecode/toolUseId")
        if call_id and (reported := reader.reports.take(call_id)):
            return CallerId(reported[0], True, reported[1])
        if conversation := id_in(meta, "sessionId"):  # Codex
            folders = [*object_at(object_at(meta, "x-codex-turn-metadata"), "workspaces")]
            caller = caller_id(conversation, id_in(meta, "threadId"))
            return CallerId(caller, True, folders[0] if len(folders) == 1 else None)
        for key in _CONVERSATION_KEYS:
            if conversation := id_in(meta, key):
                return CallerId(conversation, exact=key == "threadId")
        # opencode 2 names the conversation, and only its hook says whose sub-agent that is.
        named = id_in(meta, "ai.opencode/sessionID")
        reported = (
            reader.reports.take(call_key(reader, tool, arguments))
            if reader.reports.are_waiting()
            else None
        )
        if reported and reported[0].endswith(named or ""):
            return CallerId(reported[0], True, reported[1])
        if named:
            return CallerId(named, exact=True)
        return CallerId(inherited, exact=False) if inherited else None

    return identify
