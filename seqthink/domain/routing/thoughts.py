"""Which session a thought of `sequentialthinking` or `thinkseq` goes to."""

from collections.abc import Mapping

from seqthink.domain.callers import THINKSEQ_TOOL, Caller
from seqthink.domain.events import Request
from seqthink.domain.ids import is_short_id
from seqthink.domain.routing.routes import GONE, Route, new_session, session_of_first_try
from seqthink.domain.targets import Lookup, NextThought


def thought_route(
    thought: NextThought,
    caller: Caller,
    request: Request | None,
    store: Lookup,
    closed: Mapping[str, str],
) -> Route:
    for chain, code in closed.items():
        warning = f"The chain {chain} cannot go on ({code}), so a new one began."
        return new_session(caller, request, store, [warning])
    if session_id := _chain_to_continue(thought, caller, request, store):
        return Route(session_id, reroute_on=(*GONE, "SESSION_CORRUPT"))
    if thought.continues and (thought.number or 0) > 1 and not caller.remembers:
        warning = "Stateless HTTP has no current chain. Send a result's sessionId to continue."
        return new_session(caller, request, store, [warning])
    return new_session(caller, request, store)


def _chain_to_continue(
    thought: NextThought, caller: Caller, request: Request | None, store: Lookup
) -> str | None:
    if request:
        recent = (chain.session_id for chain in caller.chains[-3:])
        retried = next((chain for chain in recent if store.has_taken(chain, request)), None)
        if retried := retried or session_of_first_try(caller, request, store):
            return retried
    if not thought.continues:
        return None
    if thought.named and store.has_log(thought.named):  # any other is the client's own id
        return thought.named
    if not caller.chains:
        if thought.number and (caller.alone or caller.id):
            return store.unfinished_chain(thought.number - 1, caller.id)
        return None
    latest = caller.chains[-1]
    for chain in reversed(caller.chains):
        # If the latest chain is already past this number, the thought goes back within it, and
        # does not reopen an older chain that was finished.
        goes_back = chain.finished and latest.number > chain.number
        if thought.number == chain.number + 1 and not goes_back:
            return chain.session_id
    return latest.session_id


def thinkseq_route(name: str | None, caller: Caller, store: Lookup) -> Route:
    if name is not None:
        is_session = is_short_id(name) and store.has_log(name)  # as `resume` gave it
        session_id = name if is_session else store.new_id(f"{THINKSEQ_TOOL} {name}")
        return Route(session_id, may_create=True)
    warning = "Stateless HTTP has no current session. Send a sessionId to keep a history."
    session_id = caller.thinkseq_session or store.new_id()
    return Route(session_id, may_create=True, warnings=[] if caller.remembers else [warning])
