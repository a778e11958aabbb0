from seqthink.clients.client import Client


def describe() -> Client:
    return Client(conversation_variable="COPILOT_AGENT_SESSION_ID")
