"""What is particular to each coding client. One with hooks has a module with `describe()`."""

from importlib import import_module

from seqthink.clients.client import Client
from seqthink.clients.desktop import describe_all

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


def client_named(name: str) -> Client:
    if desktop := describe_all().get(name):
        return desktop
    client: Client = import_module(f"{__name__}.{name.replace('-', '_')}").describe()
    return client
