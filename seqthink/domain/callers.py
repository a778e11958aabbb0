"""Who is calling, and what that caller's earlier calls leave implicit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from seqthink.domain.session import Session

# The two tools that keep a session of their own for each caller.
CHAIN_TOOL, THINKSEQ_TOOL = "sequentialthinking", "thinkseq"
SESSIONS_REMEMBERED, _CHAINS_REMEMBERED, _STEPS_REMEMBERED = 20, 100, 2000


class Bookmark(NamedTuple):
    """Where a session stood when a caller last saw it."""

    session_id: str
    tool: str = ""  # the tool whose next call would continue it
    number: int = 0  # of its last thought
    finished: bool = False  # that thought expected no other

    @classmethod
    def of(cls, session: "Session") -> "Bookmark":
        if last := session.history.last_agent_step:
            return cls(session.id, session.opened_by, last.number or 0, last.more is False)
        return cls(session.id, session.opened_by)


class CallerId(NamedTuple):
    """What a client sent, or its hook reported, about who is calling."""

    id: str
    exact: bool  # False if a conversation and its sub-agents all send this same id
    folder: str | None = None  # where it works now


class Caller(NamedTuple):
    """One conversation or sub-agent. It is immutable: the methods return it as it is next."""

    id: str | None = None  # None if it is known only by its connection
    exact: bool = False  # see `CallerId`
    remembers: bool = True  # False over stateless HTTP, where a call without an id stands alone
    alone: bool = True  # the server has no other client
    connected_at: str = ""

    current: str | None = None  # the session that it last created, wrote or resumed
    used: tuple[str, ...] = ()  # all such sessions that may still be open, the latest first
    recalled: bool = False  # `used` has been filled in from the logs
    borrowed: str | None = None  # `resume` gave it this session of another branch
    chains: tuple[Bookmark, ...] = ()  # its chains of thoughts, the latest last
    thinkseq_session: str | None = None
    shown: tuple[str, ...] = ()  # the steps that `recall` or `related` has given it
    heard_until: str = ""  # the last notice of a person's step that was checked for it
    # A new connection may be repeating a call whose reply was lost. This becomes False once it
    # creates a session, or sends a request_id that no session has seen.
    may_be_retrying: bool = True

    def using(self, place: Bookmark, *, borrowed: bool = False) -> "Caller":
        """After it wrote to that session, or resumed it."""
        session_id = place.session_id
        without_it = self.leaving(session_id)
        chains = (*without_it.chains, place) if place.tool == CHAIN_TOOL else self.chains
        return self._replace(
            current=session_id,
            used=(session_id, *without_it.used)[:SESSIONS_REMEMBERED],
            borrowed=session_id if borrowed else None,
            chains=chains[-_CHAINS_REMEMBERED:],
            thinkseq_session=session_id if place.tool == THINKSEQ_TOOL else self.thinkseq_session,
        )

    def creating(self, session_id: str) -> "Caller":
        return self.using(Bookmark(session_id))._replace(may_be_retrying=False)

    def told_of(self, step_ids: Sequence[str]) -> "Caller":
        return self._replace(shown=(*self.shown, *step_ids)[-_STEPS_REMEMBERED:])

    def leaving(self, session_id: str) -> "Caller":
        """After that session was finalized or deleted."""
        return self._replace(
            current=None if self.current == session_id else self.current,
            used=tuple(other for other in self.used if other != session_id),
            chains=tuple(chain for chain in self.chains if chain.session_id != session_id),
            thinkseq_session=None if self.thinkseq_session == session_id else self.thinkseq_session,
        )
