from seqthink.clients.client import Client


def describe() -> Client:
    return Client(".cursor/mcp.json", project="${workspaceFolder}")
