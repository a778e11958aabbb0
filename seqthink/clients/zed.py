from seqthink.clients.client import THIS_PROJECT, Client


def describe() -> Client:
    return Client(".zed/settings.json", "context_servers", project=THIS_PROJECT)
