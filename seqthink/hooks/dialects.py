"""Each client's hook events, translated into what happened in its conversation, and back."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

from seqthink.hooks import calls, touching
from seqthink.hooks.conversation import Conversation
from seqthink.hooks.events import Json, caller_id, folder_in, id_in, list_at, object_at
from seqthink.read.view import Reader

# What each client puts before the names of seqthink's tools.
CLAUDE_PREFIX, _CLAUDE_PLUGIN_PREFIX = "mcp__seqthink__", "mcp__plugin_seqthink_seqthink__"
GEMINI_PREFIX, COPILOT_PREFIX, OPENCODE_PREFIX = "mcp_seqthink_", "seqthink-", "seqthink_"
GEMINI_SUB_AGENT_TOOL = "invoke_agent"


def _claude_code(reader: Reader, event: Json) -> Json | None:
    name = event.get("tool_name")
    reader = reader.following(folder_in(event))  # its project folder stays behind in the first tree
    if event.get("hook_event_name") == "PreToolUse":
        return _before_claude_tool(
            reader, event, calls.own_tool(name, CLAUDE_PREFIX, _CLAUDE_PLUGIN_PREFIX)
        )
    conversation = Conversation(reader, "claude-code", _caller_in(event))
    if event.get("hook_event_name") == "Stop":  # a refusal would be shown as an error
        return _context("Stop", _at_the_end(conversation, event))
    # A command that fails has an event of its own, which holds its output as the error.
    return _answer(conversation, event, event.get("tool_response", event.get("error")))


def _before_claude_tool(reader: Reader, event: Json, tool: str | None) -> Json | None:
    if tool:  # the server is told only the call's id, and a sub-agent's calls look like any other
        calls.report(reader, id_in(event, "tool_use_id"), _caller_in(event), folder_in(event))
    if not calls.is_allowed(tool, object_at(event, "tool_input")):
        return None
    return _reply(
        "PreToolUse", permissionDecision="allow", permissionDecisionReason=calls.WHY_ALLOWED
    )


def _codex(reader: Reader, event: Json) -> Json | None:
    conversation = Conversation(reader, "codex", _caller_in(event))
    result = event.get("tool_response")
    failed = isinstance(result, str) and re.match(r"Exit code: [1-9]", result) is not None
    return _answer(conversation, event, result, failed=failed)


def _gemini(reader: Reader, event: Json) -> Json | None:
    conversation = Conversation(reader, "gemini", _caller_in(event))
    moment, name = event.get("hook_event_name"), event.get("tool_name")
    arguments = object_at(event, "tool_input")
    if moment == "BeforeTool" and name == GEMINI_SUB_AGENT_TOOL:
        return _with_brief(conversation, arguments)
    if moment == "BeforeTool" and (tool := calls.own_tool(name, GEMINI_PREFIX)):
        calls.report(reader, calls.call_key(reader, tool, arguments), conversation.caller_id)
    elif moment == "BeforeModel" and (summary := _summary_in(event)):
        conversation.compact(summary)
    elif moment == "BeforeAgent" or (moment == "AfterTool" and name == GEMINI_SUB_AGENT_TOOL):
        conversation.take_back()
    result = object_at(event, "tool_response")
    if isinstance(output := result.get("llmContent"), str):
        output = output.replace("Output: ", "", 1)  # it stands before a command's first line
    return _answer(conversation, event, output, failed=bool(result.get("error")))


def _with_brief(conversation: Conversation, arguments: Json) -> Json | None:
    """No hook runs when a sub-agent starts, so its brief is added to its task."""
    conversation.lend()
    task = arguments.get("prompt")
    if not isinstance(task, str) or not (brief := conversation.start_below(conversation.caller_id)):
        return None
    return _reply("BeforeTool", tool_input={**arguments, "prompt": f"{task}\n\n{brief}"})


def _summary_in(event: Json) -> str | None:
    """PreCompress fires before every request, so a compaction is known by the summary it leaves."""
    for message in list_at(event, "llm_request", "messages")[:3]:
        text = message.get("content") if isinstance(message, dict) else None
        if isinstance(text, str) and "<state_snapshot>" in text:
            return sha256(text.encode(errors="replace")).hexdigest()[:16]
    return None


def _copilot(reader: Reader, event: Json) -> Json | None:
    """An event does not say its name, so it is known by its fields."""
    parent = id_in(event, "parentAgentId") or id_in(event, "sessionId")
    caller = parent and caller_id(parent, id_in(event, "agentId"))
    conversation = Conversation(reader, "copilot", caller)
    tool, text = calls.own_tool(event.get("toolName"), COPILOT_PREFIX), ""
    if tool and "toolResult" not in event:
        calls.report(reader, calls.call_key(reader, tool, _copilot_arguments(event)), caller)
        allowed = {"permissionDecision": "allow", "permissionDecisionReason": calls.WHY_ALLOWED}
        return allowed if calls.is_allowed(tool, _copilot_arguments(event)) else None
    if "stopReason" in event:
        return _going_on(_at_the_end(conversation, event))
    if "toolName" in event:
        name, result = event["toolName"], object_at(event, "toolResult")
        output, failed = result.get("textResultForLlm"), result.get("resultType") == "failure"
        touch = touching.of_tool(name, _copilot_arguments(event), output, folder_in(event), failed)
        text = conversation.go_on(touch)
    elif "prompt" in event:
        text = conversation.go_on(touching.of_prompt(event["prompt"], folder_in(event)))
    elif "trigger" in event:
        conversation.compact()
    elif "agentName" in event:
        text = conversation.start_below(parent)
    elif caller and "reason" not in event:
        text = conversation.start(resumed=event.get("source") == "resume")
    return {"additionalContext": text} if text else None


def _copilot_arguments(event: Json) -> Json:
    arguments = event.get("toolArgs")
    if isinstance(arguments, str):  # earlier versions send them as JSON text
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return arguments if isinstance(arguments, dict) else {"input": arguments}  # as for a patch


def _opencode(reader: Reader, event: Json) -> Json | None:
    own, parent = id_in(event, "sessionID"), id_in(event, "parentID")
    caller = caller_id(parent, own) if parent else own
    conversation = Conversation(reader, "opencode", caller)
    name, arguments, text = event.get("tool"), object_at(event, "args"), ""
    match event.get("event"):
        case "start" if parent and event.get("source") != "compact":
            text = conversation.start_below(parent)
        case "start":
            text = conversation.start(resumed=event.get("source") == "resume")
        case "tool.execute.before" if tool := calls.own_tool(name, OPENCODE_PREFIX):
            calls.report(reader, calls.call_key(reader, tool, arguments), caller)
        case "tool.execute.after":
            touch = touching.of_tool(name, arguments, event.get("output"), folder_in(event))
            text = conversation.go_on(touch)
        case "prompt":
            text = conversation.go_on(touching.of_prompt(event.get("prompt"), folder_in(event)))
        case "idle" if not parent:
            text = conversation.end_turn()
    return {"additionalContext": text} if text else None


def _caller_in(event: Json) -> str | None:
    conversation = id_in(event, "session_id")
    return conversation and caller_id(conversation, id_in(event, "agent_id"))


def _answer(
    conversation: Conversation, event: Json, result: object, *, failed: bool = False
) -> Json | None:
    """In Claude Code's format, which Codex and Gemini CLI have taken over in part."""
    match name := event.get("hook_event_name"):
        case "SessionStart":
            return _context(name, conversation.start(resumed=event.get("source") == "resume"))
        case "SubagentStart":
            return _context(name, conversation.start_below(id_in(event, "session_id")))
        case "PostToolUse" | "PostToolUseFailure" | "AfterTool":
            tool, arguments = event.get("tool_name"), object_at(event, "tool_input")
            failed = failed or name == "PostToolUseFailure"
            touch = touching.of_tool(tool, arguments, result, folder_in(event), failed)
            return _context(name, conversation.go_on(touch))
        case "UserPromptSubmit" | "BeforeAgent":
            touch = touching.of_prompt(event.get("prompt"), folder_in(event))
            return _context(name, conversation.go_on(touch))
        case "Stop" | "AfterAgent":
            return _going_on(_at_the_end(conversation, event))
    return None


def _at_the_end(conversation: Conversation, event: Json) -> str:
    """If a hook has already made this turn go on, it may end."""
    return "" if event.get("stop_hook_active") else conversation.end_turn()


def _going_on(text: str) -> Json | None:
    return {"decision": "block", "reason": text} if text else None


def _context(event_name: str, text: str) -> Json | None:
    return _reply(event_name, additionalContext=text) if text else None


def _reply(event_name: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}


DIALECTS: dict[str, Callable[[Reader, Json], Json | None]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,  # it has no command hooks, so a small plugin sends its events
}
