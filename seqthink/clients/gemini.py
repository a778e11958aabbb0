from seqthink.clients.client import Client


def describe() -> Client:
    return Client(".gemini/settings.json", other_name="gemini-cli")
