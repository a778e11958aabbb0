"""Who is calling, and what that caller's earlier calls leave implicit."""

from typing import NamedTuple

from seqthink.domain.session import Session

# The two tools that keep a session of their own for each caller.
CHAIN_TOOL, THINKSEQ_TOOL = "sequentialthinking", "thinkseq"
_CHAINS_REMEMBERED = 100


class Bookmark(NamedTuple):
    """Where a session stood when a caller last saw it."""

    session_id: str
    tool: str = ""  # the tool whose next call would continue it
    number: int = 0  # of its last thought
    finished: bool = False  # that thought expected no other

    @classmethod
    def of(cls, session: Session) -> "Bookmark":
        for last in session.history.steps[-1:]:
            return cls(session.id, session.opened_by, last.number or 0, last.more is False)
        return cls(session.id, session.opened_by)


class Caller(NamedTuple):
    """One client of the server. It is immutable: the methods return the caller as it is next."""

    remembers: bool = True  # False over stateless HTTP, where each call is a new caller
    alone: bool = True  # the server has no other client
    current: str | None = None  # the session that it last created, wrote or resumed
    chains: tuple[Bookmark, ...] = ()  # its chains of thoughts, the latest last
    thinkseq_session: str | None = None
    # A new connection may be repeating a call whose reply was lost. This becomes False once it
    # creates a session, or sends a request_id that no session has seen.
    may_be_retrying: bool = True

    def using(self, place: Bookmark) -> "Caller":
        """After it wrote to that session, or resumed it."""
        if place.tool == CHAIN_TOOL:
            chains = (*self.leaving(place.session_id).chains, place)[-_CHAINS_REMEMBERED:]
            return self._replace(current=place.session_id, chains=chains)
        if place.tool == THINKSEQ_TOOL:
            return self._replace(current=place.session_id, thinkseq_session=place.session_id)
        return self._replace(current=place.session_id)

    def creating(self, session_id: str) -> "Caller":
        return self._replace(current=session_id, may_be_retrying=False)

    def leaving(self, session_id: str) -> "Caller":
        """After that session was finalized or deleted."""
        return self._replace(
            current=None if self.current == session_id else self.current,
            chains=tuple(chain for chain in self.chains if chain.session_id != session_id),
            thinkseq_session=None if self.thinkseq_session == session_id else self.thinkseq_session,
        )
