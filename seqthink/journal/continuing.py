"""Where a write goes when it names a session that only the repository has."""

from itertools import count, takewhile

from seqthink.domain.callers import Caller
from seqthink.domain.continuing import inherit
from seqthink.domain.errors import JournalError, passing_over_bad_logs
from seqthink.domain.events import Request
from seqthink.domain.routing import Route, sessions_used
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.session_logs import SessionLogs


def continued(
    logs: SessionLogs,
    lookup: StoreLookup,
    route: Route,
    caller: Caller,
    request: Request | None,
    *,
    if_open: bool,
) -> Route:
    """The route to a local session that continues the one in `route`.

    A model may go on sending the old id, and that must not start a new session each time.
    With `if_open`, one that has ended refuses, as a finalized session of the store does.
    """
    session_id = route.session_id

    def takes_it(candidate: str) -> bool:
        if not logs.store.has_log(candidate):
            return False
        with passing_over_bad_logs(), logs.reading(candidate) as session:
            is_retry = request and any(key == request["id"] for _, key in session.requests)
            return session_id in session.continues and bool(session.is_open or is_retry)
        return False

    # The caller's own continuation comes first, because the step ids that it sends are that one's.
    # If it has resumed the session itself since then, they are the repository's again.
    for own in takewhile(lambda id_: id_ != session_id, sessions_used(caller, lookup)):
        if takes_it(own):
            return _diverted(route, own)
    with logs.reading(session_id) as parent:
        key = f"continue {session_id} from {parent.last_ordinal}"
    # The id derives from how far the session had come, so two writers at once make one.
    ids = (lookup.new_id(f"{key} {attempt}") for attempt in count())
    new_id = next(id_ for id_ in ids if not logs.knows(id_) or takes_it(id_))
    if if_open and not logs.knows(new_id) and lookup.has_ended_elsewhere(session_id):
        raise JournalError(
            "SESSION_FINALIZED", f"session {session_id} is finalized. Start another."
        )
    with logs.reading(session_id) as parent:
        return _diverted(route, new_id)._replace(inheritance=inherit(parent, new_id))


def _diverted(route: Route, continuation: str) -> Route:
    warning = (
        f"Session {route.session_id} came from the repository, so this went to {continuation}, "
        "which continues it with the same step ids. Use that id from now on."
    )
    return route._replace(session_id=continuation, warnings=[*route.warnings, warning])
