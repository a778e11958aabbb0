"""Which session a person means by naming none."""

from collections.abc import Mapping

from seqthink.domain.errors import JournalError
from seqthink.domain.linking import refers_to_earlier_steps
from seqthink.domain.references import parse_reference
from seqthink.domain.routing.routes import GONE, SESSIONS_LISTED, Route, listed
from seqthink.domain.session import LEGACY_SESSION
from seqthink.domain.steps import Step
from seqthink.domain.targets import Lookup


def note_route(draft: Step, store: Lookup, closed: Mapping[str, str]) -> Route:
    on_branch = store.open_sessions(this_branch=True, completed=False)
    if needs_steps := refers_to_earlier_steps([draft]):
        on_branch = on_branch or store.open_sessions(this_branch=True, completed=True)
    else:  # every project sees the legacy session, and clear_history empties it
        on_branch = [session for session in on_branch if session.id != LEGACY_SESSION]
    on_branch = [session for session in on_branch if session.id not in closed]
    if needs_steps and len(on_branch) != 1:
        found = f"these are open: {listed(on_branch)}" if on_branch else "none is open"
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
            return Route(session.id, reroute_on=GONE)
    others = ", ".join(session.id for session in on_branch[1 : 1 + SESSIONS_LISTED])
    guess = f"It went to the latest session on this git branch. --session picks another: {others}."
    return Route(on_branch[0].id, warnings=[guess], reroute_on=GONE)


def session_to_close(store: Lookup) -> str:
    """For a person who names none: the only open one on this git branch."""
    on_branch = store.open_sessions(this_branch=True, completed=False)
    on_branch = on_branch or store.open_sessions(this_branch=True, completed=True)
    but_legacy = " but the one that all projects share" if on_branch else ""
    on_branch = [session for session in on_branch if session.id != LEGACY_SESSION]
    if not on_branch:
        raise JournalError(
            "UNKNOWN_SESSION",
            f"no session is open on this git branch{but_legacy}. "
            "Name one that `seqthink status` shows.",
        )
    if len(on_branch) > 1:
        raise JournalError(
            "INVALID_INPUT", f"several are open on this git branch: {listed(on_branch)}. Name one."
        )
    return on_branch[0].id
