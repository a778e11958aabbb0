"""Telling who makes a tool call. Every client's way is tried, so none has to be configured."""

from collections.abc import Callable, Mapping

from seqthink.clients import NAMES, client_named
from seqthink.clients.client import Json, id_in
from seqthink.clients.hooks.calls import call_key
from seqthink.domain.callers import CallerId
from seqthink.journal import Journal

# The further keys of `_meta` that ThinkSeq takes for a conversation's id.
_CONVERSATION_KEYS = ("conversationId", "threadId", "chatId", "clientId")


def identifier(
    journal: Journal, environment: Mapping[str, str]
) -> Callable[[str, Json, Json], CallerId | None]:
    clients = [client_named(name) for name in NAMES]
    readers = [client.identify for client in clients if client.identify]
    variables = (client.conversation_variable for client in clients)
    inherited = next(filter(None, (name and id_in(environment, name) for name in variables)), None)
    of_process = CallerId(inherited, exact=False) if inherited else None

    def sent_in(meta: Json) -> CallerId | None:
        for read in readers:
            if identity := read(journal, meta):
                return identity
        for key in _CONVERSATION_KEYS:
            if conversation := id_in(meta, key):
                return CallerId(conversation, exact=key == "threadId")
        return None

    def identify(tool: str, arguments: Json, meta: Json) -> CallerId | None:
        if meta and (identity := sent_in(meta)):
            return identity
        if journal.reports.are_waiting():
            reported = journal.reports.take(call_key(journal, tool, arguments))
            return CallerId(reported, exact=True) if reported else of_process
        return of_process

    return identify
