from seqthink.clients.client import Client


def describe() -> Client:
    return Client(".zed/settings.json", "context_servers", was_pinned=True)
