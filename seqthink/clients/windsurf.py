from seqthink.clients.client import Client


def describe() -> Client:
    return Client("~/.codeium/windsurf/mcp_config.json", knows_no_project=True)
