"""What a call says about its session, and what the rules in `routing.py` may ask of the store."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from seqthink.domain.steps import Step

if TYPE_CHECKING:
    from seqthink.domain.events import Request


class Named(NamedTuple):
    session_id: str


class New(NamedTuple):
    """The Python API was given no session."""


class Current(NamedTuple):
    """A notes tool was given no session."""

    needs_steps: bool = False  # the call links to earlier steps, so a new session will not do


class NextThought(NamedTuple):
    """A call of `sequentialthinking`."""

    named: str | None = None
    number: int | None = None
    continues: bool = True  # False for the first thought of a chain


class ThinkSeqHistory(NamedTuple):
    name: str | None = None


class PersonsNote(NamedTuple):
    """A person named no session for this step."""

    draft: Step


Target = Named | New | Current | NextThought | ThinkSeqHistory | PersonsNote


class OpenSession(NamedTuple):
    id: str
    title: str
    branch: str | None  # the git branch of its last write
    completed: bool  # a chain of thoughts that has reached its end
    claimed: bool  # a caller with an id has written to it, or resumed it
    line: str | None = None  # its branch, or its detached work tree


class Lookup(Protocol):
    """All answers are about this project. They can be slow, so the rules ask only when needed."""

    def used_by(self, caller_id: str) -> list[str]:
        """The sessions that it has created, written or resumed, the latest first."""

    def briefed_to(self, caller_id: str | None, connected_at: str) -> str | None:
        """The session whose brief a hook last gave it."""

    def open_session(self, session_id: str) -> OpenSession | None:
        """None if it is finalized or gone, or if its history was cleared."""

    def open_sessions(self, *, this_branch: bool, completed: bool) -> list[OpenSession]:
        """The latest few whose branches are not merged, with or without completed chains."""

    def is_under_way_elsewhere(self, session: OpenSession) -> bool:
        """Whether another work tree is on its line of work."""

    def is_work_here(self, session: OpenSession) -> bool:
        """Whether its latest step holds in this checkout."""


class WriteLookup(Lookup, Protocol):
    """What only the routing of a write asks."""

    def has_log(self, session_id: str) -> bool: ...

    def new_id(self, key: str | None = None) -> str: ...

    def has_taken(self, session_id: str, request: "Request") -> bool: ...

    def session_that_took(self, request: "Request", caller_id: str | None) -> str | None: ...

    def unfinished_chain(self, stands_at: int, caller_id: str | None) -> str | None: ...

    def default_session(self) -> str:
        """The id of this project's `legacy` session, whether it exists or not."""
