"""The desktop clients. seqthink has no hooks for them, so each is only a place for an entry."""

import os
import sys

from seqthink.clients.client import Client

_CURSOR, _VSCODE, _ZED = ".cursor/mcp.json", ".vscode/mcp.json", ".zed/settings.json"


def describe_all() -> dict[str, Client]:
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
