"""Which session a call means. A tool only says what its arguments hold, as a `Target`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from seqthink.domain.callers import CHAIN_TOOL, THINKSEQ_TOOL, Bookmark, Caller
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.ids import is_short_id
from seqthink.domain.session import SHARED_SESSION

# The refusals which mean that a session will take no more steps.
CLOSED_CODES = ("UNKNOWN_SESSION", "SESSION_FINALIZED", "SESSION_CORRUPT")


class Named(NamedTuple):
    session_id: str


class New(NamedTuple):
    """The Python API was given no session."""


class Current(NamedTuple):
    """A notes tool was given no session."""


class NextThought(NamedTuple):
    """A call of `sequentialthinking`."""

    named: str | None = None
    number: int | None = None
    continues: bool = True  # False for the first thought of a chain


class ThinkSeqHistory(NamedTuple):
    name: str | None = None


Target = Named | New | Current | NextThought | ThinkSeqHistory


class Route(NamedTuple):
    session_id: str
    may_create: bool = False
    may_reroute: bool = False  # if the session turns out to be closed, ask `route` again
    warnings: Sequence[str] = ()


class Written(NamedTuple):
    target: Target
    place: Bookmark
    keyed: bool  # it had a request_id
    retried: bool
    found_closed: Sequence[str]  # the sessions that refused it on the way


class Lookup(Protocol):
    """What the rules ask about the store. An answer can be slow, so they ask only when needed."""

    def has_log(self, session_id: str) -> bool: ...

    def new_id(self, key: str | None = None) -> str: ...

    def has_taken(self, session_id: str, request: Request) -> bool: ...

    def session_that_took(self, request: Request) -> str | None: ...

    def unfinished_chain(self, stands_at: int) -> str | None: ...


def route(
    target: Target,
    caller: Caller,
    request: Request | None,
    store: Lookup,
    closed: Mapping[str, str],
) -> Route:
    """Where a write goes. `closed` has the error code of each session that refused it so far."""
    match target:
        case Named(session_id):
            return Route(session_id)
        case Current() if not caller.remembers:
            raise JournalError(
                "INVALID_INPUT",
                "stateless HTTP has no current session. Send the session_id from create_session.",
            )
        case Current() if caller.current:
            return Route(_first_try(caller, request, store) or caller.current)
        case NextThought():
            return _thought_route(target, caller, request, store, closed)
        case ThinkSeqHistory(name):
            return _thinkseq_route(name, caller, store)
    return _new_session(request, store)


def after_write(caller: Caller, written: Written) -> Caller:
    """The caller once its write is on the disk."""
    target, retried = written.target, written.retried
    for session_id in written.found_closed:
        caller = caller.leaving(session_id)
    if written.keyed and not retried and not isinstance(target, Named):
        caller = caller._replace(may_be_retrying=False)
    # Two clients of one server may send the same request_id and text. They must not end up
    # sharing a session because the second looked like a retry.
    if retried and not caller.alone and isinstance(target, Current):
        return caller
    tool = CHAIN_TOOL if isinstance(target, NextThought) else ""
    if isinstance(target, ThinkSeqHistory) and target.name is None:
        tool = THINKSEQ_TOOL
    return caller.using(written.place._replace(tool=tool))


def likely_session(target: Target | None, caller: Caller) -> str | None:
    """Where to log a call that was refused before it could be routed."""
    match target:
        case Named(session_id):
            return session_id
        case Current():
            return caller.current
        case NextThought() if caller.chains:
            return caller.chains[-1].session_id
        case ThinkSeqHistory():
            return caller.thinkseq_session
    return None


def session_to_export(named: str | None, caller: Caller, format: str) -> str:
    """In mcp-sequential-thinking 0.7, a JSON export without an id is the staged tools' history."""
    return named or (None if format == "json" else caller.current) or SHARED_SESSION


def _first_try(caller: Caller, request: Request | None, store: Lookup) -> str | None:
    """After a restart, a retry that names no session must go where its first try went."""
    return store.session_that_took(request) if request and caller.may_be_retrying else None


def _new_session(request: Request | None, store: Lookup, warnings: Sequence[str] = ()) -> Route:
    if request is None:
        return Route(store.new_id(), may_create=True, warnings=warnings)
    # The id derives from the request, so that two tries at once make one session.
    session_id = store.session_that_took(request) or store.new_id(f"write {request['digest']}")
    return Route(session_id, may_create=True, warnings=warnings)


def _thought_route(
    thought: NextThought,
    caller: Caller,
    request: Request | None,
    store: Lookup,
    closed: Mapping[str, str],
) -> Route:
    for chain, code in closed.items():
        warning = f"The chain {chain} cannot go on ({code}), so a new one began."
        return _new_session(request, store, [warning])
    if session_id := _chain_to_continue(thought, caller, request, store):
        return Route(session_id, may_reroute=True)
    if thought.continues and (thought.number or 0) > 1 and not caller.remembers:
        warning = "Stateless HTTP has no current chain. Send a result's sessionId to continue."
        return _new_session(request, store, [warning])
    return _new_session(request, store)


def _chain_to_continue(
    thought: NextThought, caller: Caller, request: Request | None, store: Lookup
) -> str | None:
    if request:
        recent = (chain.session_id for chain in caller.chains[-3:])
        retried = next((chain for chain in recent if store.has_taken(chain, request)), None)
        if retried := retried or _first_try(caller, request, store):
            return retried
    if not thought.continues:
        return None
    if thought.named and store.has_log(thought.named):  # any other is the client's own id
        return thought.named
    if not caller.chains:
        may_pick_up = thought.number and caller.alone
        return store.unfinished_chain((thought.number or 0) - 1) if may_pick_up else None
    latest = caller.chains[-1]
    for chain in reversed(caller.chains):
        # If the latest chain is already past this number, the thought goes back within it, and
        # does not reopen an older chain that was finished.
        goes_back = chain.finished and latest.number > chain.number
        if thought.number == chain.number + 1 and not goes_back:
            return chain.session_id
    return latest.session_id


def _thinkseq_route(name: str | None, caller: Caller, store: Lookup) -> Route:
    if name is not None:
        is_session = is_short_id(name) and store.has_log(name)  # as `resume` gave it
        return Route(name if is_session else store.new_id(f"{THINKSEQ_TOOL} {name}"), True)
    warning = "Stateless HTTP has no current session. Send a sessionId to keep a history."
    session_id = caller.thinkseq_session or store.new_id()
    return Route(session_id, may_create=True, warnings=[] if caller.remembers else [warning])
