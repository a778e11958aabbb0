"""opencode has no command hooks. A small plugin, `opencode.js`, sends its events here."""

import json
import os

from seqthink.clients.client import (
    Client,
    HookCommand,
    Json,
    ReadFile,
    Settings,
    caller_id,
    folder_in,
    id_in,
    object_at,
)
from seqthink.clients.hooks import calls, touching
from seqthink.clients.hooks.conversation import Conversation
from seqthink.clients.settings import fragments
from seqthink.journal import Journal

_PREFIX = "seqthink_"
_PLUGIN = ".opencode/plugins/seqthink.js"
_ASKING = {"permission": {_PREFIX + tool: "ask" for tool in calls.ASKED_TOOLS}}


def describe() -> Client:
    return Client(
        "opencode.json",
        "mcp",
        {"type": "local"},
        read_files=["opencode.jsonc"],
        personal={
            "opencode.json": ".opencode/opencode.json",
            _PLUGIN: ".opencode/plugins/seqthink.local.js",
        },
        has_one_list=True,
        inherits_environment=True,
        admit=_admit,
        dismiss=lambda settings: fragments.remove(settings, _ASKING),
        hook_files=_hook_files,
        answer_hook=_answer_hook,
    )


def _admit(settings: Settings, read: ReadFile) -> None:
    """opencode runs any tool unasked by default. A rule of the person's own for all tools stays."""
    rules = settings.get("permission", {})
    if isinstance(rules, dict) and not rules.keys() & {"*", f"{_PREFIX}*"}:
        fragments.add(settings, _ASKING)


def _hook_files(command: HookCommand) -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as file:
        plugin = file.read().replace('["seqthink", "hook", "opencode"]', json.dumps(command.words))
    return {_PLUGIN: plugin}


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    own, parent = id_in(event, "sessionID"), id_in(event, "parentID")
    caller = caller_id(parent, own) if parent else own
    conversation = Conversation(journal, "opencode", caller)
    name, arguments, text = event.get("tool"), object_at(event, "args"), ""
    match event.get("event"):
        case "start" if parent and event.get("source") != "compact":
            text = conversation.start_below(parent)
        case "start":
            text = conversation.start(resumed=event.get("source") == "resume")
        case "tool.execute.before" if tool := calls.own_tool(name, _PREFIX):
            calls.report(journal, calls.call_key(journal, tool, arguments), caller)
        case "tool.execute.after" if name == "apply_patch":
            patch = arguments.get("patchText")
            text = conversation.go_on(touching.of_patch(patch, folder_in(event)))
        case "tool.execute.after" if name in ("read", "edit", "write"):
            path, edited = arguments.get("filePath"), name != "read"
            text = conversation.go_on(touching.of_file(path, folder_in(event), edited=edited))
    return {"additionalContext": text} if text else None
