"""Which chain a `sequentialthinking` thought belongs to."""

from contextlib import suppress

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.session import Session
from seqthink.toolsets.tool import Connection, Context

TOOL = "sequentialthinking"
_CHAINS_REMEMBERED = 100


def chain_for(
    context: Context,
    named: str | None,
    number: int | None,
    request: Request | None,
    *,
    continues: bool,
) -> str | None:
    """The session to continue, or None to start one."""
    connection, journal = context.connection, context.journal
    if request and (retried := _chain_that_took(context, request)):
        return retried
    if not continues:
        return None
    if named and journal.store.has_log(named):  # any other is a client's own id
        return named
    _adopt_resumed(context)
    for chain, stands_at in reversed(connection.chains.items()):
        if number and stands_at == number - 1:
            return chain
    if connection.chains:
        return next(reversed(connection.chains))
    if number and number > 1 and not connection.remembers:
        context.warn("Stateless HTTP has no current chain. Send a result's sessionId to continue.")
    if number and connection.alone:
        return journal.finder.unfinished_chain(TOOL, number - 1)
    return None


def advance(connection: Connection, session: Session) -> None:
    steps = session.history.steps
    connection.current = session.id
    connection.chains.pop(session.id, None)
    connection.chains[session.id] = (steps[-1].number or 0) if steps else 0
    if len(connection.chains) > _CHAINS_REMEMBERED:
        del connection.chains[next(iter(connection.chains))]


def _adopt_resumed(context: Context) -> None:
    """After `resume`, the next thought belongs to the chain that was resumed."""
    connection = context.connection
    if connection.resumed:
        with (
            suppress(JournalError),
            context.journal.logbook.glancing(connection.resumed) as session,
        ):
            if session.opened_by == TOOL:
                advance(connection, session)
        connection.resumed = None


def _chain_that_took(context: Context, request: Request) -> str | None:
    if not context.connection.chains:
        return context.journal.finder.session_of(request)
    for chain in list(context.connection.chains)[-3:]:
        with suppress(JournalError), context.journal.logbook.glancing(chain) as session:
            if session.requests.get(("steps_added", request["id"]), ("",))[0] == request["digest"]:
                return chain
    return None
