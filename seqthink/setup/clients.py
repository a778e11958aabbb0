"""Where each coding client keeps its settings, and what seqthink puts into them."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from hashlib import sha256

from seqthink.hooks import calls
from seqthink.hooks.dialects import (
    CLAUDE_PREFIX,
    COPILOT_PREFIX,
    GEMINI_PREFIX,
    GEMINI_SUB_AGENT_TOOL,
    OPENCODE_PREFIX,
)
from seqthink.hooks.events import Json, list_at, object_at
from seqthink.hooks.touching import CLAUDE_EDITS
from seqthink.setup import fragments
from seqthink.setup.client import HOOK_SECONDS, SERVER_NAME, Client, HookCommand, ReadFile, Settings

NAMES = (
    "claude-code",
    "claude-desktop",
    "cursor",
    "vscode",
    "zed",
    "windsurf",
    "gemini",
    "codex",
    "copilot",
    "opencode",
)

_CLAUDE_SHARED, _CLAUDE_LOCAL = ".claude/settings.json", ".claude/settings.local.json"
_COPILOT_HOOKS = ".github/hooks/seqthink.json"
_OPENCODE_PLUGIN = ".opencode/plugins/seqthink.js"
_OPENCODE_ASKING = {"permission": {OPENCODE_PREFIX + tool: "ask" for tool in calls.ASKED_TOOLS}}
_GEMINI_FILE = ".gemini/settings.json"
_GEMINI_ASKED = [GEMINI_PREFIX + tool for tool in calls.ASKED_TOOLS]
_GEMINI_POLICY = """\
# Written by `seqthink setup gemini --hooks`. These tools only read or add.
[[rule]]
mcpName = "seqthink"
toolName = {tools}
decision = "allow"
priority = 100
"""
_CURSOR, _VSCODE, _ZED = ".cursor/mcp.json", ".vscode/mcp.json", ".zed/settings.json"


def client_named(name: str) -> Client:
    with_hooks = {
        "claude-code": _claude_code,
        "codex": _codex,
        "gemini": _gemini,
        "copilot": _copilot,
        "opencode": _opencode,
    }
    return with_hooks[name]() if name in with_hooks else _desktop_clients()[name]


def _claude_code() -> Client:
    state = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
    return Client(
        ".mcp.json",
        personal={".mcp.json": state, _CLAUDE_SHARED: _CLAUDE_LOCAL},
        projects_key="projects",
        inherits_environment=True,
        obstacles=_claude_obstacles,
        hook_files=_claude_hooks,
        settings_files=_claude_settings(),
        hook_switches={"disableAllHooks": True},
        last_step="When Claude Code asks, trust this folder and approve the server.",
    )


def _claude_settings() -> list[str]:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    return [_CLAUDE_LOCAL, _CLAUDE_SHARED, os.path.join(home, "settings.json")]


def _claude_obstacles(read: ReadFile) -> Iterator[str]:
    for file in _claude_settings():
        if SERVER_NAME in list_at(read(file), "disabledMcpjsonServers"):
            yield f"disabledMcpjsonServers in {file} lists seqthink. Take it out there."


def _claude_hooks(command: HookCommand) -> dict[str, Json]:
    matchers = {
        "SessionStart": None,
        "SubagentStart": None,
        "PreToolUse": f"^{CLAUDE_PREFIX}",
        "PostToolUse": f"^(Read|{'|'.join(CLAUDE_EDITS)}|Grep|Bash|PowerShell|mcp__.*)$",
        "PostToolUseFailure": "Bash|PowerShell",
        "UserPromptSubmit": None,
        "Stop": None,
    }
    rules = {"permissions": {"allow": [CLAUDE_PREFIX + tool for tool in calls.UNASKED_TOOLS]}}
    hooks = _nested_settings(matchers, command.line(), HOOK_SECONDS)
    return {_CLAUDE_SHARED: {**rules, **hooks}}


def _codex() -> Client:
    return Client(
        _in_codex_home("config.toml"),
        "mcp_servers",
        hook_files=_codex_hooks,
        outdated_keys={"required": "with it, Codex cannot start without seqthink"},
        settings_files=[".codex/config.toml", _in_codex_home("config.toml")],
        hook_switches={"features.hooks": False, "features.codex_hooks": False},
        after_removal="Codex trusts hooks by position. Run /hooks in Codex to check your own.",
        last_step="Codex skips hooks in silence until you trust them: run /hooks in Codex.",
    )


def _in_codex_home(name: str) -> str:
    return os.path.join(os.environ.get("CODEX_HOME") or "~/.codex", name)


def _codex_hooks(command: HookCommand) -> dict[str, Json]:
    """Trust is tied to a hash of each definition, so a change here makes people trust it anew."""
    matchers = {"SessionStart": None, "SubagentStart": None, "PostToolUse": "Bash|apply_patch"}
    matchers |= {"UserPromptSubmit": None, "Stop": None}
    return {_in_codex_home("hooks.json"): _nested_settings(matchers, command.line(), HOOK_SECONDS)}


def _gemini() -> Client:
    return Client(
        _GEMINI_FILE,
        personal={_GEMINI_FILE: _in_gemini_home(_GEMINI_FILE)},
        other_name="gemini-cli",
        inherits_environment=True,
        admit=_gemini_admit,
        dismiss=_gemini_dismiss,
        obstacles=_gemini_obstacles,
        hook_files=_gemini_hooks,
        settings_files=[_GEMINI_FILE, _in_gemini_home(_GEMINI_FILE)],
        hook_switches={"hooksConfig.enabled": False},
        last_step="When Gemini CLI asks, trust this folder.",
    )


def _in_gemini_home(file: str) -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", file)


def _gemini_admit(settings: Settings, read: ReadFile) -> str | None:
    """Gemini runs every tool of a server on `mcp.allowed` unasked, unless it is told to ask."""
    if not _is_left_out(settings):
        return None
    # The project's list replaces the person's own, so a new one begins as a copy of that.
    has_list = "confirmationRequired" in object_at(settings, "tools")
    personal = {} if has_list else read(_in_gemini_home(_GEMINI_FILE))
    own = list_at(personal, "tools", "confirmationRequired")
    asking = {"confirmationRequired": own + _GEMINI_ASKED}
    fragments.add(settings, {"mcp": {"allowed": [SERVER_NAME]}, "tools": asking})
    return "seqthink is now on mcp.allowed. Its tools that delete or import still ask first."


def _gemini_dismiss(settings: Settings) -> None:
    fragments.remove(settings, {"tools": {"confirmationRequired": _GEMINI_ASKED}})
    if len(list_at(settings, "mcp", "allowed")) > 1:  # without a list, every server would run
        fragments.remove(settings, {"mcp": {"allowed": [SERVER_NAME]}})


def _gemini_obstacles(read: ReadFile) -> Iterator[str]:
    for file in (_GEMINI_FILE, _in_gemini_home(_GEMINI_FILE)):
        if _is_left_out(settings := read(file)):
            yield f"mcp.allowed in {file} does not list seqthink. Add it there."
        if SERVER_NAME in list_at(settings, "mcp", "excluded"):
            yield f"mcp.excluded in {file} lists seqthink. Take it out there."


def _is_left_out(settings: Json) -> bool:
    allowed = list_at(settings, "mcp", "allowed")
    return bool(allowed) and SERVER_NAME not in allowed


def _gemini_hooks(command: HookCommand) -> dict[str, Json | str]:
    """Gemini reads no policy from a project. Each gets its own in the home folder, to remove."""
    matchers = {
        "SessionStart": None,
        "BeforeAgent": None,
        "BeforeModel": None,
        "BeforeTool": f"^({GEMINI_PREFIX}.*|{GEMINI_SUB_AGENT_TOOL})$",
        "AfterTool": None,
        "AfterAgent": None,
    }
    project = sha256(os.fsencode(command.root)).hexdigest()[:8]
    policy = _GEMINI_POLICY.format(tools=json.dumps(calls.UNASKED_TOOLS))
    return {
        _GEMINI_FILE: _nested_settings(matchers, command.line(), HOOK_SECONDS * 1000),
        _in_gemini_home(f".gemini/policies/seqthink-{project}.toml"): policy,
    }


def _copilot() -> Client:
    home = os.environ.get("COPILOT_HOME") or "~/.copilot"
    return Client(
        ".mcp.json",
        read_files=[".mcp.json", ".github/mcp.json"],
        personal={
            ".mcp.json": os.path.join(home, "mcp-config.json"),
            _COPILOT_HOOKS: ".github/hooks/seqthink.local.json",
        },
        other_name="copilot-cli",
        inherits_environment=True,
        hook_files=_copilot_hooks,
        # The same switch in the home folder leaves a project's hooks running.
        settings_files=[".github/copilot/settings.local.json", ".github/copilot/settings.json"],
        hook_switches={"disableAllHooks": True},
        last_step="When Copilot CLI asks, trust this folder.",
    )


def _copilot_hooks(command: HookCommand) -> dict[str, Json]:
    handler = {
        "type": "command",
        "bash": command.for_sh(),
        "powershell": command.for_powershell(),
        "timeoutSec": HOOK_SECONDS,
    }
    events = ("sessionStart", "subagentStart", "userPromptSubmitted", "preCompact", "postToolUse")
    hooks = {event: [handler] for event in (*events, "agentStop")}
    hooks["preToolUse"] = [{"matcher": f"{COPILOT_PREFIX}.*", **handler}]
    return {_COPILOT_HOOKS: {"version": 1, "hooks": hooks}}


def _opencode() -> Client:
    return Client(
        "opencode.json",
        "mcp",
        {"type": "local"},
        read_files=["opencode.jsonc"],
        personal={
            "opencode.json": ".opencode/opencode.json",
            _OPENCODE_PLUGIN: ".opencode/plugins/seqthink.local.js",
        },
        has_one_list=True,
        inherits_environment=True,
        admit=_opencode_admit,
        dismiss=lambda settings: fragments.remove(settings, _OPENCODE_ASKING),
        hook_files=_opencode_hooks,
        earlier_files=["6a191d5c9d7ed251"],  # the plugin of 1.1.0
    )


def _opencode_admit(settings: Settings, read: ReadFile) -> None:
    """opencode runs any tool unasked by default. A rule of the person's own for all tools stays."""
    rules = settings.get("permission", {})
    if isinstance(rules, dict) and not rules.keys() & {"*", f"{OPENCODE_PREFIX}*"}:
        fragments.add(settings, _OPENCODE_ASKING)


def _opencode_hooks(command: HookCommand) -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as file:
        plugin = file.read().replace('["seqthink", "hook", "opencode"]', json.dumps(command.words))
    return {_OPENCODE_PLUGIN: plugin}


def _nested_settings(matchers: Mapping[str, str | None], command: str, timeout: int) -> Json:
    """Runs the command at each event, for the tools that the event's matcher names."""
    handlers = [{"type": "command", "command": command, "timeout": timeout}]
    return {
        "hooks": {
            event: [{"matcher": matcher, "hooks": handlers} if matcher else {"hooks": handlers}]
            for event, matcher in matchers.items()
        }
    }


def _desktop_clients() -> dict[str, Client]:
    """seqthink has no hooks for these, so each is only a place for an entry."""
    settings = _settings_folder()
    zed_settings = "~/.config" if sys.platform == "darwin" else settings
    return {
        "claude-desktop": Client(
            os.path.join(settings, "Claude", "claude_desktop_config.json"), knows_no_project=True
        ),
        "cursor": Client(_CURSOR, project="${workspaceFolder}", personal={_CURSOR: f"~/{_CURSOR}"}),
        "vscode": Client(
            _VSCODE,
            "servers",
            {"type": "stdio"},
            other_name="vs-code",
            personal={_VSCODE: os.path.join(settings, "Code", "User", "mcp.json")},
            personal_project="${workspaceFolder}",
        ),
        "zed": Client(
            _ZED,
            "context_servers",
            was_pinned=True,
            personal={_ZED: os.path.join(zed_settings, "zed", "settings.json")},
        ),
        "windsurf": Client("~/.codeium/windsurf/mcp_config.json", knows_no_project=True),
    }


def _settings_folder() -> str:
    if sys.platform == "darwin":
        return "~/Library/Application Support"
    if sys.platform == "win32":
        return os.environ.get("APPDATA", "~/AppData/Roaming")
    return os.environ.get("XDG_CONFIG_HOME", "~/.config")
