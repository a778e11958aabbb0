import json
import os
from collections.abc import Iterator
from hashlib import sha256

from seqthink.clients.client import (
    HOOK_SECONDS,
    SERVER_NAME,
    Client,
    HookCommand,
    Json,
    ReadFile,
    Settings,
    folder_in,
    list_at,
    object_at,
)
from seqthink.clients.hooks import calls, nested, touching
from seqthink.clients.hooks.conversation import Conversation
from seqthink.clients.settings import fragments
from seqthink.journal import Journal

_FILE = ".gemini/settings.json"
_PREFIX = "mcp_seqthink_"
_SUB_AGENT_TOOL = "invoke_agent"
_ASKED = [_PREFIX + tool for tool in calls.ASKED_TOOLS]
_POLICY = """\
# Written by `seqthink setup gemini --hooks`. These tools only read or add.
[[rule]]
mcpName = "seqthink"
toolName = {tools}
decision = "allow"
priority = 100
"""


def describe() -> Client:
    return Client(
        _FILE,
        personal={_FILE: _in_home(_FILE)},
        other_name="gemini-cli",
        inherits_environment=True,
        admit=_admit,
        dismiss=_dismiss,
        obstacles=_obstacles,
        hook_files=_hook_files,
        settings_files=[_FILE, _in_home(_FILE)],
        hook_switches={"hooksConfig.enabled": False},
        last_step="When Gemini CLI asks, trust this folder.",
        answer_hook=_answer_hook,
    )


def _in_home(file: str) -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", file)


def _admit(settings: Settings, read: ReadFile) -> str | None:
    """Gemini runs every tool of a server on `mcp.allowed` unasked, unless it is told to ask."""
    if not _is_left_out(settings):
        return None
    # The project's list replaces the person's own, so a new one begins as a copy of that.
    has_list = "confirmationRequired" in object_at(settings, "tools")
    own = [] if has_list else list_at(read(_in_home(_FILE)), "tools", "confirmationRequired")
    asking = {"confirmationRequired": own + _ASKED}
    fragments.add(settings, {"mcp": {"allowed": [SERVER_NAME]}, "tools": asking})
    return "seqthink is now on mcp.allowed. Its tools that delete or import still ask first."


def _dismiss(settings: Settings) -> None:
    fragments.remove(settings, {"tools": {"confirmationRequired": _ASKED}})
    if len(list_at(settings, "mcp", "allowed")) > 1:  # without a list, every server would run
        fragments.remove(settings, {"mcp": {"allowed": [SERVER_NAME]}})


def _obstacles(read: ReadFile) -> Iterator[str]:
    for file in (_FILE, _in_home(_FILE)):
        if _is_left_out(settings := read(file)):
            yield f"mcp.allowed in {file} does not list seqthink. Add it there."
        if SERVER_NAME in list_at(settings, "mcp", "excluded"):
            yield f"mcp.excluded in {file} lists seqthink. Take it out there."


def _is_left_out(settings: Json) -> bool:
    allowed = list_at(settings, "mcp", "allowed")
    return bool(allowed) and SERVER_NAME not in allowed


def _hook_files(command: HookCommand) -> dict[str, Json | str]:
    """Gemini reads no policy from a project. Each gets its own in the home folder, to remove."""
    matchers = {
        "SessionStart": None,
        "BeforeAgent": None,
        "BeforeModel": None,
        "BeforeTool": f"^({_PREFIX}.*|{_SUB_AGENT_TOOL})$",
        "AfterTool": None,
    }
    project = sha256(os.fsencode(command.root)).hexdigest()[:8]
    policy = _POLICY.format(tools=json.dumps(calls.UNASKED_TOOLS))
    return {
        _FILE: nested.settings(matchers, command.line(), HOOK_SECONDS * 1000),
        _in_home(f".gemini/policies/seqthink-{project}.toml"): policy,
    }


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    conversation = Conversation(journal, "gemini", nested.caller_in(event))
    moment, name = event.get("hook_event_name"), event.get("tool_name")
    arguments = object_at(event, "tool_input")
    if moment == "BeforeTool" and name == _SUB_AGENT_TOOL:
        return _with_brief(conversation, arguments)
    if moment == "BeforeTool" and (tool := calls.own_tool(name, _PREFIX)):
        calls.report(journal, calls.call_key(journal, tool, arguments), conversation.caller_id)
    elif moment == "BeforeModel" and (summary := _summary_in(event)):
        conversation.compact(summary)
    elif moment == "BeforeAgent" or (moment == "AfterTool" and name == _SUB_AGENT_TOOL):
        conversation.take_back()
    touch = touching.Touch()
    if name in ("read_file", "replace", "write_file"):
        path = arguments.get("file_path")
        touch = touching.of_file(path, folder_in(event), edited=name != "read_file")
    return nested.answer(conversation, event, touch)


def _with_brief(conversation: Conversation, arguments: Json) -> Json | None:
    """No hook runs when a sub-agent starts, so its brief is added to its task."""
    conversation.lend()
    task = arguments.get("prompt")
    if not isinstance(task, str) or not (brief := conversation.start_below(conversation.caller_id)):
        return None
    return nested.reply("BeforeTool", tool_input={**arguments, "prompt": f"{task}\n\n{brief}"})


def _summary_in(event: Json) -> str | None:
    """PreCompress fires before every request, so a compaction is known by the summary it leaves."""
    for message in list_at(event, "llm_request", "messages")[:3]:
        text = message.get("content") if isinstance(message, dict) else None
        if isinstance(text, str) and "<state_snapshot>" in text:
            return sha256(text.encode(errors="replace")).hexdigest()[:16]
    return None
