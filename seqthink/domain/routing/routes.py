"""A route, and the rules that every kind of call shares."""

from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.callers import Caller
from seqthink.domain.continuing import Inheritance
from seqthink.domain.errors import quoted
from seqthink.domain.events import Request
from seqthink.domain.targets import Lookup, OpenSession

GONE = ("UNKNOWN_SESSION", "SESSION_FINALIZED")
SESSIONS_LISTED = 3  # in one message


class Route(NamedTuple):
    session_id: str
    may_create: bool = False
    warnings: Sequence[str] = ()
    reroute_on: Sequence[str] = ()  # if the session refuses with one of these codes, ask again
    used: tuple[str, ...] | None = None  # the caller's `used`, if it was brought up to date
    is_fallback: bool = False  # the caller's last session is closed, and this is an earlier one
    inheritance: Inheritance | None = None  # what its log starts with, if it continues another


def session_of_first_try(caller: Caller, request: Request | None, store: Lookup) -> str | None:
    """After a restart, a retry that names no session must go where its first try went."""
    if request is None or not caller.may_be_retrying:
        return None
    return store.session_that_took(request, caller.id)


def new_session(
    caller: Caller, request: Request | None, store: Lookup, warnings: Sequence[str] = ()
) -> Route:
    if request is None:
        return Route(store.new_id(), may_create=True, warnings=warnings)
    # The id derives from the request, so that two tries at once make one session.
    key = f"write {request['digest']}" + (f" by {caller.id}" if caller.id else "")
    session_id = store.session_that_took(request, caller.id) or store.new_id(key)
    return Route(session_id, may_create=True, warnings=warnings)


def listed(sessions: Sequence[OpenSession]) -> str:
    named = ", ".join(f"{s.id} {quoted(s.title)}" for s in sessions[:SESSIONS_LISTED])
    return named + ", …" * (len(sessions) > SESSIONS_LISTED)
