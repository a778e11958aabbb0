"""Which chain a `sequentialthinking` thought belongs to."""

from contextlib import suppress

from seqthink.domain import decide
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.session import Session
from seqthink.toolkit.tool import Connection, Context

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
    if resumed := context.resumed_session():
        advance(connection, resumed)
    if connection.chains:
        return _nearest(connection.chains, number)
    if number and number > 1 and not connection.remembers:
        context.warn("Stateless HTTP has no current chain. Send a result's sessionId to continue.")
    if number and connection.alone:
        context.call.needs_time()
        return journal.finder.unfinished_chain(TOOL, number - 1)
    return None


def advance(connection: Connection, session: Session) -> None:
    steps = session.history.steps
    connection.current = session.id
    connection.chains.pop(session.id, None)
    stands = (steps[-1].number or 0, steps[-1].more is False) if steps else (0, False)
    connection.chains[session.id] = stands
    if len(connection.chains) > _CHAINS_REMEMBERED:
        del connection.chains[next(iter(connection.chains))]


def _nearest(chains: dict[str, tuple[int, bool]], number: int | None) -> str:
    """The most recent chain that stands just before this number, else the latest."""
    latest = next(reversed(chains))
    for chain, (stands_at, finished) in reversed(chains.items()):
        # A number that the latest chain has passed is a step back in it, not an afterthought.
        if number == stands_at + 1 and not (finished and chains[latest][0] > stands_at):
            return chain
    return latest


def _chain_that_took(context: Context, request: Request) -> str | None:
    for chain in list(context.connection.chains)[-3:]:
        with suppress(JournalError), context.journal.logbook.glancing(chain) as session:
            if decide.earlier_receipt(session, "steps_added", request):
                return chain
    return context.session_of_first_try(request)
