"""Which log a write goes to: the answers that routing needs, and the ids of new sessions."""

import os
from collections.abc import Iterable
from hashlib import sha256
from itertools import count, takewhile

from seqthink.domain.callers import Caller
from seqthink.domain.errors import JournalError, passing_over_bad_logs
from seqthink.domain.events import Request, StepsAdded
from seqthink.domain.projects import Identity
from seqthink.domain.references import LEGACY_PREFIX, LEGACY_SESSION, short_id
from seqthink.domain.routing import Route, sessions_used
from seqthink.domain.shared_sessions import inherit
from seqthink.read.resume import ViewLookup


class Router(ViewLookup):
    """Answers what the rules in `domain/routing.py` ask, for a write."""

    def has_log(self, session_id: str) -> bool:
        return self.view.has(session_id)

    def has_taken(self, session_id: str, request: Request) -> bool:
        with passing_over_bad_logs(), self.view.alone(session_id) as session:
            first = session.requests.get((StepsAdded, request["id"]))
            return first is not None and first.digest == request["digest"]
        return False

    def session_that_took(self, request: Request, caller_id: str | None) -> str | None:
        return self.view.sessions.that_took(request["digest"], caller_id)

    def unfinished_chain(self, stands_at: int, caller_id: str | None) -> str | None:
        return self.view.sessions.unfinished_chain(stands_at, caller_id, self.view.line_of_work())

    def default_session(self) -> str:
        return self.view.default_session() or self.new_id(LEGACY_SESSION, LEGACY_PREFIX)

    def new_id(self, key: str | None = None, prefix: str = "") -> str:
        """A random id, or that of this project's session for a retry key or a name.

        It derives from the project's path, unless another repository took that one first.
        """
        if key is None:
            return short_id(os.urandom(32))
        salt, project = self.view.reader.store.salt(), self.view.project

        def derived(scope: str) -> str:
            return prefix + short_id(sha256(salt + f"{scope}\n{key}".encode()).digest())

        def ids_of(identities: Iterable[Identity]) -> list[str]:
            scopes = (
                (e.path, f"{e.path}\0{e.origin or e.first_commit or e.created}") for e in identities
            )
            return [derived(scope) for pair in scopes for scope in pair]

        if project is None:
            return derived("")
        here = project.identities()[0]
        usual, spare = ids_of([here])
        found = next(filter(self._is_ours, [usual, spare]), None)
        if not found and here != Identity(here.path):  # a plain folder has no other paths
            found = next(filter(self._is_ours, ids_of(sorted(self.view.identities({})))), None)
        # Another try of the same request may have made the session in the meantime.
        return found or (spare if self._is_ours(usual) is False else usual)

    def continued(
        self, route: Route, caller: Caller, request: Request | None, *, if_open: bool
    ) -> Route:
        """For a session that only the repository has: the route to a local one that continues it.

        A model may go on sending the old id, and that must not start a new session each time.
        With `if_open`, one that has ended refuses, as a finalized session of the store does.
        """
        view, session_id = self.view, route.session_id
        if view.origin(session_id) is view.reader.logs:
            return route

        def takes_it(candidate: str) -> bool:
            with passing_over_bad_logs(), view.reader.logs.reading(candidate) as session:
                is_retry = request and any(key == request["id"] for _, key in session.requests)
                return session_id in session.continues and bool(session.is_open or is_retry)
            return False

        # The caller's own continuation comes first, because it sends that one's step ids.
        # If it has resumed the session itself since then, they are the repository's again.
        for own in takewhile(lambda id_: id_ != session_id, sessions_used(caller, self)):
            if takes_it(own):
                return _diverted(route, own)
        with view.alone(session_id) as parent:
            # The id derives from how far the session had come, so two writers at once make one.
            ids = (
                self.new_id(f"continue {session_id} from {parent.last_ordinal} {n}")
                for n in count()
            )
            new_id = next(id_ for id_ in ids if not view.has(id_) or takes_it(id_))
            if if_open and not view.has(new_id):
                has_ended = self.was_finalized_since(session_id, parent.last_ordinal)
                if not parent.is_open if has_ended is None else has_ended:
                    raise JournalError(
                        "SESSION_FINALIZED", f"session {session_id} is finalized. Start another."
                    )
            return _diverted(route, new_id)._replace(inheritance=inherit(parent, new_id))

    def _is_ours(self, session_id: str) -> bool | None:
        """None if there is no such session. One that is too damaged to tell counts as ours."""
        logs = self.view.reader.logs
        if not logs.holds_session(session_id):
            return None
        with logs.replayed(session_id) as replayed:
            projects = dict(replayed.session.projects) if replayed.session else {}
        return not projects or self.view.includes(projects)


def _diverted(route: Route, continuation: str) -> Route:
    warning = (
        f"Session {route.session_id} came from the repository, so this went to {continuation}, "
        "which continues it with the same step ids. Use that id from now on."
    )
    return route._replace(session_id=continuation, warnings=[*route.warnings, warning])
