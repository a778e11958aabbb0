import json
import os
from contextlib import suppress

from seqthink.clients.client import (
    HOOK_SECONDS,
    Client,
    HookCommand,
    Json,
    caller_id,
    folder_in,
    id_in,
)
from seqthink.clients.hooks import calls, touching
from seqthink.clients.hooks.conversation import Conversation
from seqthink.journal import Journal

_PREFIX = "seqthink-"
_HOOKS = ".github/hooks/seqthink.json"


def describe() -> Client:
    home = os.environ.get("COPILOT_HOME") or "~/.copilot"
    return Client(
        ".mcp.json",
        read_files=[".mcp.json", ".github/mcp.json"],
        personal={
            ".mcp.json": os.path.join(home, "mcp-config.json"),
            _HOOKS: ".github/hooks/seqthink.local.json",
        },
        other_name="copilot-cli",
        inherits_environment=True,
        hook_files=_hook_files,
        # The same switch in the home folder leaves a project's hooks running.
        settings_files=[".github/copilot/settings.local.json", ".github/copilot/settings.json"],
        hook_switches={"disableAllHooks": True},
        last_step="When Copilot CLI asks, trust this folder.",
        conversation_variable="COPILOT_AGENT_SESSION_ID",
        answer_hook=_answer_hook,
    )


def _hook_files(command: HookCommand) -> dict[str, Json]:
    handler = {
        "type": "command",
        "bash": command.for_sh(),
        "powershell": command.for_powershell(),
        "timeoutSec": HOOK_SECONDS,
    }
    events = ("sessionStart", "subagentStart", "userPromptSubmitted", "preCompact", "postToolUse")
    hooks = {event: [handler] for event in events}
    hooks["preToolUse"] = [{"matcher": f"{_PREFIX}.*", **handler}]
    return {_HOOKS: {"version": 1, "hooks": hooks}}


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    """An event does not say its name, so it is known by its fields."""
    parent = id_in(event, "parentAgentId") or id_in(event, "sessionId")
    caller = parent and caller_id(parent, id_in(event, "agentId"))
    conversation = Conversation(journal, "copilot", caller)
    tool, text = calls.own_tool(event.get("toolName"), _PREFIX), ""
    if tool and "toolResult" not in event:
        calls.report(journal, calls.call_key(journal, tool, _arguments(event)), caller)
        allowed = {"permissionDecision": "allow", "permissionDecisionReason": calls.WHY_ALLOWED}
        return allowed if calls.is_allowed(tool, _arguments(event)) else None
    if "toolName" in event or "prompt" in event:
        text = conversation.go_on(_touch(event))
    elif "trigger" in event:
        conversation.compact()
    elif "agentName" in event:
        text = conversation.start_below(parent)
    elif caller and "reason" not in event:
        text = conversation.start(resumed=event.get("source") == "resume")
    return {"additionalContext": text} if text else None


def _touch(event: Json) -> touching.Touch:
    name, folder = event.get("toolName"), folder_in(event)
    if name == "apply_patch":  # some models edit with this, and its input is the patch itself
        return touching.of_patch(_arguments(event).get("input", event.get("toolArgs")), folder)
    path = _arguments(event).get("path") if name in ("view", "edit", "create") else None
    return touching.of_file(path, folder, edited=name != "view")


def _arguments(event: Json) -> Json:
    arguments = event.get("toolArgs")
    if isinstance(arguments, str):  # earlier versions send them as JSON text
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return arguments if isinstance(arguments, dict) else {}
