import os

from seqthink.clients.client import Client, Json, caller_id, id_in
from seqthink.domain.callers import Identity
from seqthink.journal import Journal


def describe() -> Client:
    file = os.path.join(os.environ.get("CODEX_HOME", "~/.codex"), "config.toml")
    return Client(file, "mcp_servers", identify=_identify)


def _identify(journal: Journal, meta: Json) -> Identity | None:
    conversation = id_in(meta, "sessionId")
    return (
        Identity(caller_id(conversation, id_in(meta, "threadId")), True) if conversation else None
    )
