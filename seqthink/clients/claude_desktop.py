import os
import sys

from seqthink.clients.client import Client


def describe() -> Client:
    if sys.platform == "darwin":
        folder = "~/Library/Application Support"
    elif sys.platform == "win32":
        folder = os.environ.get("APPDATA", "~/AppData/Roaming")
    else:
        folder = os.environ.get("XDG_CONFIG_HOME", "~/.config")
    return Client(
        os.path.join(folder, "Claude", "claude_desktop_config.json"), knows_no_project=True
    )
