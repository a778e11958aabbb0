"""Which session a call means. docs/tools.md has the same rules in words."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from seqthink.domain.callers import CHAIN_TOOL, THINKSEQ_TOOL, Bookmark, Caller
from seqthink.domain.errors import Code, JournalError, quoted
from seqthink.domain.events import Request
from seqthink.domain.linking import refers_to_earlier_steps
from seqthink.domain.references import LEGACY_SESSION, is_legacy, is_short_id, parse_reference
from seqthink.domain.shared_sessions import Inheritance
from seqthink.domain.steps import Step
from seqthink.domain.targets import (
    Current,
    Lookup,
    Named,
    NextThought,
    OpenSession,
    PersonsNote,
    Target,
    ThinkSeqHistory,
    WriteLookup,
)

# Begins each warning about a guess. It is stored, so it names sessions by id alone: a title
# would stay behind in this log after its own session was deleted.
NO_ID = "No session_id was sent"
_GONE = ("UNKNOWN_SESSION", "SESSION_FINALIZED")
TAKEN: Code = "CONFLICT"  # another project began the log `legacy` after the write was routed to it
_SESSIONS_LISTED = 3  # in one message


class Route(NamedTuple):
    session_id: str
    may_create: bool = False
    warnings: Sequence[str] = ()
    reroute_on: Sequence[str] = ()  # if the session refuses with one of these codes, ask again
    used: tuple[str, ...] | None = None  # the caller's `used`, if it was brought up to date
    is_fallback: bool = False  # the caller's last session is closed, and this is an earlier one
    inheritance: Inheritance | None = None  # what its log starts with, if it continues another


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
    store: WriteLookup,
    closed: Mapping[str, str],
) -> Route:
    """Where a write goes. `closed` has the error code of each session that refused it so far."""
    match target:
        case Named(session_id):
            return _named_route(session_id, store, closed)
        case Current(needs_steps):
            return _current_route(needs_steps, caller, request, store, closed)
        case NextThought():
            return _thought_route(target, caller, request, store, closed)
        case ThinkSeqHistory(name):
            return _thinkseq_route(name, caller, store)
        case PersonsNote(draft):
            return _note_route(draft, store, closed)
    return _new_session(caller, request, store)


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


def _named_route(session_id: str, store: WriteLookup, closed: Mapping[str, str]) -> Route:
    """A project's default session begins with its first write."""
    default = store.default_session() if is_legacy(session_id) else None
    if default and session_id in (LEGACY_SESSION, default):
        return Route(default, may_create=True, reroute_on=[] if closed else [TAKEN])
    return Route(session_id)


def _current_route(
    needs_steps: bool,
    caller: Caller,
    request: Request | None,
    store: WriteLookup,
    closed: Mapping[str, str],
) -> Route:
    if not caller.remembers:
        raise JournalError(
            "INVALID_INPUT",
            "stateless HTTP has no current session. Send the session_id from create_session.",
        )
    if first_try := _session_of_first_try(caller, request, store):
        return Route(first_try)

    # 1. The open session that this caller last created, wrote or resumed.
    if own := _own_route(caller, store, closed):
        return own

    # 2. The session whose brief the hook gave this caller.
    if (briefed := _briefed(caller, store)) and briefed.id not in closed:
        guess = [] if caller.id else [_went_to(briefed.id, "whose brief a hook just gave")]
        return Route(briefed.id, warnings=guess, reroute_on=_GONE)

    # 3. The one open session on this git branch, if the call cannot stand alone.
    on_branch = store.open_sessions(this_branch=True, completed=False)
    on_branch = [session for session in on_branch if session.id not in closed]
    if needs_steps and on_branch:
        only, *others = on_branch
        if others or (only.claimed and caller.id):  # it is then another known caller's
            raise JournalError(
                "INVALID_REFERENCE",
                "this call refers to earlier steps, but you have no session yet. "
                f"Open on this branch: {_listed(on_branch)}. Send the session_id that you mean.",
            )
        guess = [_went_to(only.id, "the only open one on this branch")]
        return Route(only.id, warnings=guess, reroute_on=_GONE)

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
        named = ", ".join(f"session {session.id}" for session in on_branch[:_SESSIONS_LISTED])
        warnings.append(
            f"{NO_ID}, so a new session began. Also open on this branch: {named}. "
            "To continue one, send its session_id."
        )
    return _new_session(caller, request, store, warnings)


def session_to_resume(
    caller: Caller, store: Lookup, *, unasked: bool
) -> tuple[OpenSession | None, bool]:
    """The session, and whether it is only the project's latest, from another branch.

    A hook speaks `unasked`, so it passes over completed chains and work that is not here.
    """
    for own in _own_sessions(caller, store):
        if not (unasked and own.completed):
            return own, own.id == caller.borrowed
    for latest in store.open_sessions(this_branch=True, completed=not unasked):
        if not unasked or store.is_work_here(latest):  # its branch's name may be in use again
            return latest, False
    for latest in store.open_sessions(this_branch=False, completed=not unasked):
        if not store.is_under_way_elsewhere(latest) and (not unasked or store.is_work_here(latest)):
            return latest, latest.branch is not None
    return None, False


def session_to_finalize(
    named: str | None, caller: Caller, request: Request | None, store: WriteLookup
) -> Route:
    """As for a write that needs earlier steps, but never a new session or a fallback."""
    if named is not None:
        return _named_route(named, store, {})
    if first_try := request and store.session_that_took(request, caller.id):
        return Route(first_try)
    found = _current_route(True, caller, None, store, {})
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
    return Route(own, warnings=warnings, reroute_on=_GONE, used=used, is_fallback=is_fallback)


def _own_sessions(caller: Caller, store: Lookup) -> Iterator[OpenSession]:
    yield from filter(None, map(store.open_session, sessions_used(caller, store)))
    if briefed := _briefed(caller, store):
        yield briefed


def _briefed(caller: Caller, store: Lookup) -> OpenSession | None:
    session_id = (
        store.briefed_to(caller.id, caller.connected_at) if caller.id or caller.alone else None
    )
    briefed = store.open_session(session_id) if session_id else None
    # An agent that has entered another work tree since its brief has left that task behind.
    return None if briefed and store.is_under_way_elsewhere(briefed) else briefed


def _went_to(session_id: str, because: str) -> str:
    return (
        f"{NO_ID}, so this went to session {session_id}, {because}. If that is wrong, retract it."
    )


def _thought_route(
    thought: NextThought,
    caller: Caller,
    request: Request | None,
    store: WriteLookup,
    closed: Mapping[str, str],
) -> Route:
    for chain, code in closed.items():
        warning = f"The chain {chain} cannot go on ({code}), so a new one began."
        return _new_session(caller, request, store, [warning])
    if session_id := _chain_to_continue(thought, caller, request, store):
        return Route(session_id, reroute_on=(*_GONE, "SESSION_CORRUPT"))
    if thought.continues and (thought.number or 0) > 1 and not caller.remembers:
        warning = "Stateless HTTP has no current chain. Send a result's sessionId to continue."
        return _new_session(caller, request, store, [warning])
    return _new_session(caller, request, store)


def _chain_to_continue(
    thought: NextThought, caller: Caller, request: Request | None, store: WriteLookup
) -> str | None:
    if request:
        recent = (chain.session_id for chain in caller.chains[-3:])
        retried = next((chain for chain in recent if store.has_taken(chain, request)), None)
        if retried := retried or _session_of_first_try(caller, request, store):
            return retried
    if not thought.continues:
        return None
    named = store.default_session() if thought.named == LEGACY_SESSION else thought.named
    if named and store.has_log(named):  # any other is the client's own id
        return named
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


def _thinkseq_route(name: str | None, caller: Caller, store: WriteLookup) -> Route:
    if name is not None:
        is_session = is_short_id(name) and store.has_log(name)  # as `resume` gave it
        session_id = name if is_session else store.new_id(f"{THINKSEQ_TOOL} {name}")
        return Route(session_id, may_create=True)
    warning = "Stateless HTTP has no current session. Send a sessionId to keep a history."
    session_id = caller.thinkseq_session or store.new_id()
    return Route(session_id, may_create=True, warnings=[] if caller.remembers else [warning])


def _note_route(draft: Step, store: WriteLookup, closed: Mapping[str, str]) -> Route:
    on_branch = store.open_sessions(this_branch=True, completed=False)
    if needs_steps := refers_to_earlier_steps([draft]):
        on_branch = on_branch or store.open_sessions(this_branch=True, completed=True)
    else:  # clear_history would take the note with it
        on_branch = [session for session in on_branch if not is_legacy(session.id)]
    on_branch = [session for session in on_branch if session.id not in closed]
    if needs_steps and len(on_branch) != 1:
        found = f"these are open: {_listed(on_branch)}" if on_branch else "none is open"
        raise JournalError(
            "INVALID_REFERENCE",
            f"a link names no session, and on this git branch {found}. "
            "Write it as SESSION:STEP, or give --session.",
        )
    if not on_branch:
        return Route(store.new_id(), may_create=True)
    linked = {named[0] for _, target in draft.links() if (named := parse_reference(target))}
    for session in on_branch:
        if session.id in linked or len(on_branch) == 1:
            return Route(session.id, reroute_on=_GONE)
    others = ", ".join(session.id for session in on_branch[1 : 1 + _SESSIONS_LISTED])
    guess = f"It went to the latest session on this git branch. --session picks another: {others}."
    return Route(on_branch[0].id, warnings=[guess], reroute_on=_GONE)


def session_to_close(store: Lookup) -> str:
    """For a person who names none: the only open one on this git branch."""
    on_branch = store.open_sessions(this_branch=True, completed=False)
    on_branch = on_branch or store.open_sessions(this_branch=True, completed=True)
    but_legacy = " but the staged tools' default one" if on_branch else ""
    on_branch = [session for session in on_branch if not is_legacy(session.id)]
    if not on_branch:
        raise JournalError(
            "UNKNOWN_SESSION",
            f"no session is open on this git branch{but_legacy}. "
            "Name one that `seqthink status` shows.",
        )
    if len(on_branch) > 1:
        raise JournalError(
            "INVALID_INPUT", f"several are open on this git branch: {_listed(on_branch)}. Name one."
        )
    return on_branch[0].id


def _session_of_first_try(
    caller: Caller, request: Request | None, store: WriteLookup
) -> str | None:
    """After a restart, a retry that names no session must go where its first try went."""
    if request is None or not caller.may_be_retrying:
        return None
    return store.session_that_took(request, caller.id)


def _new_session(
    caller: Caller, request: Request | None, store: WriteLookup, warnings: Sequence[str] = ()
) -> Route:
    if request is None:
        return Route(store.new_id(), may_create=True, warnings=warnings)
    # The id derives from the request, so that two tries at once make one session.
    key = f"write {request['digest']}" + (f" by {caller.id}" if caller.id else "")
    session_id = store.session_that_took(request, caller.id) or store.new_id(key)
    return Route(session_id, may_create=True, warnings=warnings)


def _listed(sessions: Sequence[OpenSession]) -> str:
    named = ", ".join(f"{s.id} {quoted(s.title)}" for s in sessions[:_SESSIONS_LISTED])
    return named + ", …" * (len(sessions) > _SESSIONS_LISTED)
