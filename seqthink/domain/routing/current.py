"""An agent's current session: the one that a notes tool means when it is given none."""

from collections.abc import Iterator, Mapping
from itertools import islice

from seqthink.domain.callers import Caller
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.routing.routes import (
    GONE,
    SESSIONS_LISTED,
    Route,
    listed,
    new_session,
    session_of_first_try,
)
from seqthink.domain.targets import Lookup, OpenSession

# Begins each warning about a guess. It is stored, so it names sessions by id alone: a title
# would stay behind in this log after its own session was deleted.
NO_ID = "No session_id was sent"


def current_route(
    needs_steps: bool,
    caller: Caller,
    request: Request | None,
    store: Lookup,
    closed: Mapping[str, str],
) -> Route:
    if not caller.remembers:
        raise JournalError(
            "INVALID_INPUT",
            "stateless HTTP has no current session. Send the session_id from create_session.",
        )
    if first_try := session_of_first_try(caller, request, store):
        return Route(first_try)

    # 1. The open session that this caller last created, wrote or resumed.
    if own := _own_route(caller, store, closed):
        return own

    # 2. The session whose brief the hook gave this caller.
    if (briefed := _briefed(caller, store)) and briefed.id not in closed:
        guess = [] if caller.id else [_went_to(briefed.id, "whose brief a hook just gave")]
        return Route(briefed.id, warnings=guess, reroute_on=GONE)

    # 3. The one open session on this git branch, if the call cannot stand alone.
    on_branch = store.open_sessions(this_branch=True, completed=False)
    on_branch = [session for session in on_branch if session.id not in closed]
    if needs_steps and on_branch:
        only, *others = on_branch
        if others or (only.claimed and caller.id):  # it is then another known caller's
            raise JournalError(
                "INVALID_REFERENCE",
                "this call refers to earlier steps, but you have no session yet. "
                f"Open on this branch: {listed(on_branch)}. Send the session_id that you mean.",
            )
        guess = [_went_to(only.id, "the only open one on this branch")]
        return Route(only.id, warnings=guess, reroute_on=GONE)

    if needs_steps and closed:
        gone = next(iter(closed))
        raise JournalError(
            "INVALID_REFERENCE",
            f"this call refers to earlier steps, but your session {gone} was closed. "
            f"Resume it to see why, or name its steps as {gone}:STEP to start a new one.",
        )

    # 4. A new session.
    warnings = [f"{NO_ID}, and session {gone} is closed, so a new one began." for gone in closed]
    if on_branch:
        named = ", ".join(f"session {session.id}" for session in on_branch[:SESSIONS_LISTED])
        warnings.append(
            f"{NO_ID}, so a new session began. Also open on this branch: {named}. "
            "To continue one, send its session_id."
        )
    return new_session(caller, request, store, warnings)


def session_to_resume(
    caller: Caller, store: Lookup, *, unasked: bool
) -> tuple[OpenSession | None, bool]:
    """The session, and whether it is only the project's latest, from another branch.

    A hook speaks `unasked`, so it passes over completed chains and other work trees' sessions.
    """
    for own in _own_sessions(caller, store):
        if not (unasked and own.completed):
            return own, own.id == caller.borrowed
    for latest in store.open_sessions(this_branch=True, completed=not unasked):
        return latest, False
    for latest in store.open_sessions(this_branch=False, completed=not unasked):
        if not (unasked and store.is_checked_out_elsewhere(latest.branch)):
            return latest, latest.branch is not None
    return None, False


def session_to_finalize(
    named: str | None, caller: Caller, request: Request | None, store: Lookup
) -> Route:
    """As for a write that needs earlier steps, but never a new session or a fallback."""
    if named is not None:
        return Route(named)
    if first_try := request and store.session_that_took(request, caller.id):
        return Route(first_try)
    found = current_route(True, caller, None, store, {})
    if found.may_create or found.is_fallback:
        raise JournalError(
            "INVALID_INPUT", "you have no current session to finalize. Send its session_id."
        )
    if found.warnings:
        return found._replace(warnings=[f"{NO_ID}, so session {found.session_id} was finalized."])
    return found


def sessions_used(caller: Caller, store: Lookup) -> tuple[str, ...]:
    """A caller with an id is the same one after a restart, so the logs know its sessions too."""
    if caller.id is None or caller.recalled:
        return caller.used
    return tuple(dict.fromkeys([*caller.used, *store.used_by(caller.id)]))


def _own_route(caller: Caller, store: Lookup, closed: Mapping[str, str]) -> Route | None:
    used = sessions_used(caller, store)
    expected = caller.current or next(iter(used), None)
    still_open = (
        session_id
        for session_id in used
        if session_id not in closed
        and (session_id == caller.current or store.open_session(session_id))
    )
    # A second one matters only if the caller may really be several, each with its own.
    found = list(islice(still_open, 1 if caller.exact else 2))
    if not found:
        return None
    own, warnings, is_fallback = found[0], [], False
    if own == caller.borrowed:
        warnings = [_went_to(own, "which was written on another branch")]
    elif own != expected or (not caller.current and caller.used):
        warnings, is_fallback = [_went_to(own, "since your last one is closed or gone")], True
    elif len(found) > 1:
        warnings = [_went_to(own, "the latest of several in use")]
    # Those that were found to be closed are forgotten, so the next write does not ask again.
    unchecked = used[used.index(found[-1]) + 1 :] if caller.exact or len(found) > 1 else ()
    used = (*found, *unchecked)
    return Route(own, warnings=warnings, reroute_on=GONE, used=used, is_fallback=is_fallback)


def _own_sessions(caller: Caller, store: Lookup) -> Iterator[OpenSession]:
    yield from filter(None, map(store.open_session, sessions_used(caller, store)))
    if briefed := _briefed(caller, store):
        yield briefed


def _briefed(caller: Caller, store: Lookup) -> OpenSession | None:
    session_id = (
        store.briefed_to(caller.id, caller.connected_at) if caller.id or caller.alone else None
    )
    return store.open_session(session_id) if session_id else None


def _went_to(session_id: str, because: str) -> str:
    return (
        f"{NO_ID}, so this went to session {session_id}, {because}. If that is wrong, retract it."
    )
