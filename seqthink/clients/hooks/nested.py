"""Claude Code's format for hooks, which Codex and Gemini CLI have taken over in part."""

from collections.abc import Mapping

from seqthink.clients.client import Json, caller_id, id_in
from seqthink.clients.hooks.conversation import Conversation
from seqthink.clients.hooks.touching import Touch


def settings(matchers: Mapping[str, str | None], command: str, timeout: int) -> Json:
    """Runs the command at each event, for the tools that the event's matcher names."""
    handlers = [{"type": "command", "command": command, "timeout": timeout}]
    return {
        "hooks": {
            event: [{"matcher": matcher, "hooks": handlers} if matcher else {"hooks": handlers}]
            for event, matcher in matchers.items()
        }
    }


def caller_in(event: Json) -> str | None:
    conversation = id_in(event, "session_id")
    return conversation and caller_id(conversation, id_in(event, "agent_id"))


def answer(conversation: Conversation, event: Json, touch: Touch) -> Json | None:
    match name := event.get("hook_event_name"):
        case "SessionStart":
            return context(name, conversation.start(resumed=event.get("source") == "resume"))
        case "SubagentStart":
            return context(name, conversation.start_below(id_in(event, "session_id")))
        case "PostToolUse" | "AfterTool" | "BeforeAgent":
            return context(name, conversation.go_on(touch))
    return None


def context(event_name: str, text: str) -> Json | None:
    return reply(event_name, additionalContext=text) if text else None


def reply(event_name: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
