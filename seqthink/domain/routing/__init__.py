"""Which session a call means. docs/sessions.md has the same rules in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seqthink.domain.callers import CHAIN_TOOL, THINKSEQ_TOOL, Bookmark, Caller
from seqthink.domain.events import Request
from seqthink.domain.routing.current import (
    NO_ID,
    current_route,
    session_to_finalize,
    session_to_resume,
    sessions_used,
)
from seqthink.domain.routing.people import note_route, session_to_close
from seqthink.domain.routing.routes import Route, new_session
from seqthink.domain.routing.thoughts import thinkseq_route, thought_route
from seqthink.domain.session import LEGACY_SESSION
from seqthink.domain.targets import (
    Current,
    Lookup,
    Named,
    NextThought,
    PersonsNote,
    Target,
    ThinkSeqHistory,
)

__all__ = [
    "NO_ID",
    "Route",
    "Written",
    "after_write",
    "likely_session",
    "route",
    "session_to_close",
    "session_to_export",
    "session_to_finalize",
    "session_to_resume",
    "sessions_used",
]


class Written(NamedTuple):
    """What became of a write, as far as that changes its caller."""

    target: Target
    route: Route
    place: Bookmark
    keyed: bool  # it had a request_id
    retried: bool
    found_closed: Sequence[str]  # the sessions that refused it, or that it continued elsewhere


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
        case Current(needs_steps):
            return current_route(needs_steps, caller, request, store, closed)
        case NextThought():
            return thought_route(target, caller, request, store, closed)
        case ThinkSeqHistory(name):
            return thinkseq_route(name, caller, store)
        case PersonsNote(draft):
            return note_route(draft, store, closed)
    return new_session(caller, request, store)


def after_write(caller: Caller, written: Written) -> Caller:
    """The caller once its write is on the disk."""
    target, retried = written.target, written.retried
    if written.route.used is not None:
        caller = caller._replace(used=written.route.used, recalled=True)
    for session_id in written.found_closed:
        caller = caller.leaving(session_id)
    if caller.may_be_retrying and written.keyed and not retried and not isinstance(target, Named):
        caller = caller._replace(may_be_retrying=False)
    # What looks like a retry may be the same call from another client of this server. So its
    # session does not become this caller's current one.
    if retried and not (caller.alone or caller.id) and isinstance(target, Current):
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
    return named or (None if format == "json" else caller.current) or LEGACY_SESSION
