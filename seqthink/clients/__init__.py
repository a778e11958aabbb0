"""What is particular to each coding client. Each has a module with a `describe()` function."""

from importlib import import_module

from seqthink.clients.client import Client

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
    client: Client = import_module(f"{__name__}.{name.replace('-', '_')}").describe()
    return client
