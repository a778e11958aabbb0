"""What a tool is handed when it runs."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from seqthink.clock import now
from seqthink.domain import limits, routing
from seqthink.domain.callers import Bookmark, Caller, CallerId
from seqthink.domain.errors import JournalError
from seqthink.domain.references import Viewpoint
from seqthink.domain.session import LEGACY_SESSION, LEGACY_TITLE, Receipt, Session
from seqthink.domain.steps import Step
from seqthink.journal import Call, CallResult, Journal, Write
from seqthink.views.stages import DEFAULT_STAGES

T = TypeVar("T")
SendEarly = Callable[[Mapping[str, Any]], bool]  # False if the result could not be sent
EarlyResult = Callable[[Session, Receipt], Mapping[str, Any]]

_CALLERS_REMEMBERED = 1000


class Settings(NamedTuple):
    stages: Sequence[str] = DEFAULT_STAGES
    strict_stages: bool = False
    max_thoughts: int = limits.LISTED_THOUGHTS


class Connection:
    """Holds a `Caller` between its calls. Each caller with an id gets one of its own."""

    def __init__(self, *, remembers: bool = True, alone: bool = True) -> None:
        self.caller = Caller(remembers=remembers, alone=alone, connected_at=now())
        self._known: dict[str, Connection] = {}  # the least recently used first
        self._mutex = threading.Lock()  # over HTTP, a client's calls may run at the same time

    def of(self, identity: CallerId | None) -> "Connection":
        if identity is None:
            return self if self.caller.remembers else Connection(remembers=False, alone=False)
        with self._mutex:
            known = self._known.pop(identity.id, None) or self._for_new_caller()
            self._known[identity.id] = known
            if len(self._known) > _CALLERS_REMEMBERED:  # the logs still know its sessions
                del self._known[next(iter(self._known))]
        if (known.caller.id, known.caller.exact) != identity:
            known.change(lambda caller: caller._replace(id=identity.id, exact=identity.exact))
        return known

    def _for_new_caller(self) -> "Connection":
        new = Connection(alone=self.caller.alone)
        if self.caller.alone:  # its conversation began with the server, and not with this call
            new.caller = new.caller._replace(connected_at=self.caller.connected_at)
        return new

    def change(self, move: Callable[[Caller], Caller]) -> None:
        with self._mutex:
            self.caller = move(self.caller)

    @property
    def current(self) -> str | None:
        """For custom toolsets, which may also set it."""
        return self.caller.current

    @current.setter
    def current(self, session_id: str | None) -> None:
        if session_id is None:
            self.change(lambda caller: caller._replace(current=None, used=(), recalled=True))
        else:
            self.change(lambda caller: caller.using(Bookmark(session_id)))


class Context:
    def __init__(
        self,
        journal: Journal,
        connection: Connection,
        settings: Settings,
        tool: str,
        client: str | None,
        arguments: Mapping[str, Any],
        send_early: SendEarly | None = None,
    ) -> None:
        """`send_early` is given by a transport that can reply before the tool has returned."""
        self.journal, self.connection, self.settings = journal, connection, settings
        self.arguments = arguments  # as they were sent
        self.warnings: list[str] = []
        self.receipt: Receipt | None = None
        self.is_logged = False
        self.session_id: str | None = None  # a tool may set it, to have a refusal logged there
        self.is_answered = False  # through `send_early`
        self._tool, self._client, self._send_early = tool, client, send_early
        self._missed: list[Step] = []  # what people added before this caller came to its session

    @property
    def call(self) -> Call:
        return self._call(None)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def warn_of_shared_files(self) -> None:
        """Call it before reading, so that the answer is about the files as they are now."""
        self.warnings += self.journal.shared_files.warnings()

    def write(
        self,
        write: Write,
        answer: Callable[[Session, Receipt], T],
        early: EarlyResult | None = None,
    ) -> T:
        """Add steps. `answer` makes the tool's result from the session as the write left it.

        For steps without links or sources, `early` makes the tool's whole result from the session
        as it was before. The client then gets that as soon as they are synced.
        """
        call = self._call(
            partial(self._answer_early, early) if early and self._send_early else None
        )

        def answered(session: Session, receipt: Receipt) -> T:
            if session.id not in call.caller.used:
                found = session.history.by_people_just_before(receipt.steps[0])
                view = Viewpoint(session.id, session.history.inherited)
                self._missed = [view.qualified(step) for step in found]
            return answer(session, receipt)

        try:
            result, written = self.journal.writer.add_steps(call, write, answered)
        except JournalError as error:
            if error.session_id and error.code in ("UNKNOWN_SESSION", "SESSION_FINALIZED"):
                self.leave(error.session_id)
            raise
        self.connection.change(lambda caller: routing.after_write(caller, written))
        return result

    def news(self) -> Sequence[str]:
        """What people have added that this caller was not yet told. Each step is given once."""
        if self.is_answered:  # they would never arrive, so they wait for the next call
            return ()
        lines, until = self.journal.notices.news_for(self.connection.caller, self._missed)
        if until:
            self.connection.change(lambda caller: caller._replace(heard_until=until))
        return lines

    def leave(self, session_id: str) -> None:
        self.connection.change(lambda caller: caller.leaving(session_id))

    @contextmanager
    def reading(self, session_id: str, at: int | None = None) -> Iterator[Session]:
        """The session now, or as of a version. The call is logged there if the block succeeds."""
        if session_id == LEGACY_SESSION and not self.journal.sessions.exists(session_id):
            yield Session({"id": LEGACY_SESSION, "title": LEGACY_TITLE})  # empty until written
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

    def _call(self, acknowledge: Callable[[Session, Receipt], None] | None) -> Call:
        tool, client, caller = self._tool, self._client, self.connection.caller
        warnings = tuple(self.warnings)
        return Call(tool, client, self.arguments, caller, warnings, self._take, acknowledge)

    def _answer_early(self, result: EarlyResult, session: Session, receipt: Receipt) -> None:
        """Send the result now, unless the end of the call may add warnings or news to it."""
        caller = self.connection.caller
        # A caller's first write to a session is told what people have added to it.
        may_have_news = session.id not in caller.used or self.journal.notices.has_unheard(caller)
        if self._send_early and not (receipt.warnings or may_have_news):
            self.is_answered = self._send_early(result(session, receipt))
        if self.is_answered and caller.current != session.id:
            self.connection.current = session.id  # it must hold even if the rest of the call fails

    def _take(self, result: CallResult) -> None:
        if result.retried:  # a retry gets exactly the warnings of its first try
            self.warnings.clear()
        self.warnings += result.warnings
        self.receipt, self.is_logged = result.receipt or self.receipt, True
