from seqthink.clients.client import Client


def describe() -> Client:
    return Client(".vscode/mcp.json", "servers", {"type": "stdio"}, other_name="vs-code")
