"""What a tool is, and what it is handed when it runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from typing_extensions import NotRequired, TypedDict

from seqthink.domain import limits
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.session import SHARED_SESSION, SHARED_TITLE, Session
from seqthink.journal import Journal
from seqthink.journal.calls import Call
from seqthink.journal.transaction import Transaction
from seqthink.toolkit.arguments import Arguments
from seqthink.views.stages import DEFAULT_STAGES

Effect = Literal["reads", "adds", "destroys"]


class Result(TypedDict):
    """The base of every result. Warnings are added after the tool has run."""

    warnings: NotRequired[list[str]]


@dataclass(frozen=True)
class Settings:
    stages: Sequence[str] = DEFAULT_STAGES
    strict_stages: bool = False
    max_thoughts: int = limits.LISTED_THOUGHTS


@dataclass
class Connection:
    """What one client's calls leave implicit. Never shared between clients."""

    remembers: bool = True  # stateless HTTP makes a new one for every call
    alone: bool = True  # the server's only client, so it may pick up the project's work
    current: str | None = None  # the session last created, written or resumed
    resumed: str | None = None  # until a chain tool has looked at it
    may_be_retrying: bool = True  # until a write that no earlier connection made
    chains: dict[str, tuple[int, bool]] = field(default_factory=dict)  # number, and if finished
    own_sessions: dict[str, str] = field(default_factory=dict)  # by tool

    def leave(self, session_id: str) -> None:
        """The session is closed or gone, so the next implicit write starts another."""
        if self.current == session_id:
            self.current = None
        self.chains.pop(session_id, None)
        self.own_sessions = {t: s for t, s in self.own_sessions.items() if s != session_id}


class Context(NamedTuple):
    journal: Journal
    call: Call
    connection: Connection
    settings: Settings

    def warn(self, message: str) -> None:
        self.call.warnings.append(message)

    def writing(self, session_id: str) -> AbstractContextManager[Transaction]:
        return self.journal.logbook.writing(session_id, self.call)

    @contextmanager
    def reading(self, session_id: str, at: int | None = None) -> Iterator[Session]:
        """The session now, or as of a version. The call is audited if the block succeeds."""
        if session_id == SHARED_SESSION and not self.journal.logbook.has_session(session_id):
            yield Session({"id": SHARED_SESSION, "title": SHARED_TITLE})  # empty until written
            self.audit_read()
            return
        past = None if at is None else self.journal.load(session_id, at=at)
        with self.journal.reading(session_id, self.call) as session:
            if session.damage:
                self.warn(f"Only what precedes the damage is shown. {session.damage}")
            if at is not None and at > session.version:
                raise JournalError(
                    "INVALID_INPUT",
                    f"at must be a version from 0 to {session.version}, or left out.",
                )
            yield past or session

    def session_of_first_try(self, request: Request | None) -> str | None:
        """After a restart, a retry that names no session must not land in whichever is current."""
        if request is None or not self.connection.may_be_retrying:
            return None
        self.call.needs_time()
        found = self.journal.finder.session_of(request)
        self.connection.may_be_retrying = found is not None
        return found

    def resumed_session(self) -> Session | None:
        """The session that `resume` last gave, once, if this tool began it. Only glance at it."""
        found = None
        if self.connection.resumed:
            with (
                suppress(JournalError),
                self.journal.logbook.glancing(self.connection.resumed) as s,
            ):
                found = s if s.opened_by == self.call.tool else None
            self.connection.resumed = None
        return found

    def audit_read(self) -> None:
        """For a tool that read no single session."""
        self.journal.logbook.audit_read(self.call, {"type": "read"})


@dataclass(frozen=True)
class Tool:
    """`run` takes a context and an instance of `arguments`, and returns a `result` dict.

    A `quick` tool is first tried without waiting. If a lock is held it is run again from the
    start, so it must change nothing before its one transaction.
    """

    name: str
    description: str
    arguments: type[Arguments]
    result: type
    run: Callable[[Context, Any], Mapping[str, Any]]
    effect: Effect = "adds"
    quick: bool = False
    may_call_models: bool = False  # where the server was started with one
    example: str = ""  # a valid call, shown when a required argument is missing
    advertised: type[Arguments] | None = None  # a shorter schema than what it accepts
    implied_session: Callable[[Connection], str | None] | None = None  # where refusals are audited
    failure: Callable[[JournalError], dict[str, Any]] | None = None  # its structured form
