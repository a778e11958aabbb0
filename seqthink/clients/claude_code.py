import os
from collections.abc import Iterator

from seqthink.clients.client import (
    HOOK_SECONDS,
    SERVER_NAME,
    Client,
    HookCommand,
    Json,
    ReadFile,
    folder_in,
    id_in,
    list_at,
    object_at,
)
from seqthink.clients.hooks import calls, nested, touching
from seqthink.clients.hooks.conversation import Conversation
from seqthink.domain.callers import CallerId
from seqthink.journal import Journal

_PREFIX, _PLUGIN_PREFIX = "mcp__seqthink__", "mcp__plugin_seqthink_seqthink__"
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHARED, _LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def describe() -> Client:
    state = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
    return Client(
        ".mcp.json",
        personal={".mcp.json": state, _SHARED: _LOCAL},
        projects_key="projects",
        inherits_environment=True,
        obstacles=_obstacles,
        hook_files=_hook_files,
        settings_files=_settings_files(),
        hook_switches={"disableAllHooks": True},
        last_step="When Claude Code asks, trust this folder and approve the server.",
        identify=_identify,
        conversation_variable="CLAUDE_CODE_SESSION_ID",
        answer_hook=_answer_hook,
    )


def _settings_files() -> list[str]:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    return [_LOCAL, _SHARED, os.path.join(home, "settings.json")]


def _obstacles(read: ReadFile) -> Iterator[str]:
    for file in _settings_files():
        if SERVER_NAME in list_at(read(file), "disabledMcpjsonServers"):
            yield f"disabledMcpjsonServers in {file} lists seqthink. Take it out there."


def _hook_files(command: HookCommand) -> dict[str, Json]:
    matchers = {
        "SessionStart": None,
        "SubagentStart": None,
        "PreToolUse": f"^{_PREFIX}",
        "PostToolUse": "|".join(("Read", *_EDITS)),
    }
    rules = {"permissions": {"allow": [_PREFIX + tool for tool in calls.UNASKED_TOOLS]}}
    hooks = nested.settings(matchers, command.line(), HOOK_SECONDS)
    return {_SHARED: {**rules, **hooks}}


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    name, arguments = event.get("tool_name"), object_at(event, "tool_input")
    if event.get("hook_event_name") == "PreToolUse":
        return _before_tool(journal, event, calls.own_tool(name, _PREFIX, _PLUGIN_PREFIX))
    path = arguments.get("file_path") or arguments.get("notebook_path")
    if name not in ("Read", *_EDITS):
        path = None
    touch = touching.of_file(path, folder_in(event), edited=name != "Read")
    return nested.answer(
        Conversation(journal, "claude-code", nested.caller_in(event)), event, touch
    )


def _before_tool(journal: Journal, event: Json, tool: str | None) -> Json | None:
    if tool:  # the server is told only the call's id, and a sub-agent's calls look like any other
        calls.report(journal, id_in(event, "tool_use_id"), nested.caller_in(event))
    if not calls.is_allowed(tool, object_at(event, "tool_input")):
        return None
    return nested.reply(
        "PreToolUse", permissionDecision="allow", permissionDecisionReason=calls.WHY_ALLOWED
    )


def _identify(journal: Journal, meta: Json) -> CallerId | None:
    call_id = id_in(meta, "claudecode/toolUseId")
    caller = journal.reports.take(call_id) if call_id else None
    return CallerId(caller, True) if caller else None
