import os

from seqthink.clients.client import (
    HOOK_SECONDS,
    Client,
    HookCommand,
    Json,
    caller_id,
    folder_in,
    id_in,
    object_at,
)
from seqthink.clients.hooks import nested, touching
from seqthink.clients.hooks.conversation import Conversation
from seqthink.domain.callers import CallerId
from seqthink.journal import Journal


def describe() -> Client:
    return Client(
        _in_home("config.toml"),
        "mcp_servers",
        hook_files=_hook_files,
        outdated_keys={"required": "with it, Codex cannot start without seqthink"},
        settings_files=[".codex/config.toml", _in_home("config.toml")],
        hook_switches={"features.hooks": False, "features.codex_hooks": False},
        after_removal="Codex trusts hooks by position. Run /hooks in Codex to check your own.",
        last_step="Codex skips hooks in silence until you trust them: run /hooks in Codex.",
        identify=_identify,
        answer_hook=_answer_hook,
    )


def _in_home(name: str) -> str:
    return os.path.join(os.environ.get("CODEX_HOME") or "~/.codex", name)


def _hook_files(command: HookCommand) -> dict[str, Json]:
    """Trust is tied to a hash of each definition, so a change here makes people trust it anew."""
    matchers = {"SessionStart": None, "SubagentStart": None, "PostToolUse": "Bash|apply_patch"}
    return {_in_home("hooks.json"): nested.settings(matchers, command.line(), HOOK_SECONDS)}


def _answer_hook(journal: Journal, event: Json) -> Json | None:
    """Codex reads files with shell commands, and sends a patch in the same field."""
    is_known = event.get("tool_name") in ("Bash", "apply_patch")
    command = object_at(event, "tool_input").get("command") if is_known else None
    touch = touching.of_command(command, folder_in(event))
    return nested.answer(Conversation(journal, "codex", nested.caller_in(event)), event, touch)


def _identify(journal: Journal, meta: Json) -> CallerId | None:
    conversation = id_in(meta, "sessionId")
    return (
        CallerId(caller_id(conversation, id_in(meta, "threadId")), True) if conversation else None
    )
