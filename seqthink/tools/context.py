"""What a tool is handed when it runs."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from seqthink.api import Journal
from seqthink.clock import now
from seqthink.domain import limits, routing
from seqthink.domain.callers import Bookmark, Caller, CallerId
from seqthink.domain.errors import JournalError
from seqthink.domain.references import LEGACY_SESSION, LEGACY_TITLE, Viewpoint, is_legacy
from seqthink.domain.session import Receipt, Session
from seqthink.read.news import news_for
from seqthink.read.view import View
from seqthink.views.numbering import DEFAULT_STAGES
from seqthink.write.calls import Call, CallResult
from seqthink.write.routing import Router
from seqthink.write.writer import Write

T = TypeVar("T")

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
        if (known.caller.id, known.caller.exact) != (identity.id, identity.exact):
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
    ) -> None:
        self.journal, self.connection, self.settings = journal, connection, settings
        self.arguments = arguments  # as they were sent
        self.warnings: list[str] = []
        self.receipt: Receipt | None = None
        self.is_logged = False
        self.session_id: str | None = None  # a tool may set it, to have a refusal logged there
        self._tool, self._client = tool, client
        self._missed: list[str] = []  # what people added before this caller came to its session

    @property
    def call(self) -> Call:
        caller, warnings = self.connection.caller, tuple(self.warnings)
        return Call(self._tool, self._client, self.arguments, caller, warnings, self._take)

    def view(self) -> View:
        """The project as it is now. It warns of bad shared files that are new to this server."""
        view = self.journal.reader.view()
        self.warnings += view.shared_warnings()
        return view

    def id_of(self, name: str) -> str:
        """To a tool, `legacy` is always this project's own."""
        if name != LEGACY_SESSION:
            return name
        return Router(self.journal.reader.view()).default_session()

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def write(self, write: Write, answer: Callable[[Session, Receipt], T]) -> T:
        """Add steps. `answer` makes the tool's result from the session as the write left it."""
        call = self.call

        def answered(session: Session, receipt: Receipt) -> T:
            if session.id not in call.caller.used:
                found = session.history.by_people_just_before(receipt.steps[0])
                view = Viewpoint(session.id, session.history.inherited)
                self._missed = [view.reference(step.id) for step in found]
            return answer(session, receipt)

        try:
            result, written = self.journal.writer.add_steps(call, write, answered)
        except JournalError as error:
            if error.session_id and error.code in ("UNKNOWN_SESSION", "SESSION_FINALIZED"):
                self.leave(error.session_id)
            raise
        self.connection.change(lambda caller: routing.after_write(caller, written))
        return result

    def share_written(self, session_id: str, *, has_ended: bool = False) -> str | None:
        """The path of the file that `--auto-share` wrote, if it did."""
        shared = self.journal.after_write(session_id, has_ended=has_ended)
        self.warnings += shared.warnings
        return shared.path

    def news(self) -> Sequence[str]:
        """What people have added that this caller was not yet told. Each step is given once."""
        lines, until = news_for(self.journal.reader.view(), self.connection.caller, self._missed)
        if until:
            self.connection.change(lambda caller: caller._replace(heard_until=until))
        return lines

    def leave(self, session_id: str) -> None:
        self.connection.change(lambda caller: caller.leaving(session_id))

    @contextmanager
    def reading(self, session_id: str, at: int | None = None) -> Iterator[Session]:
        """The session now, or as of a version. The call is logged there if the block succeeds."""
        view, session_id = self.journal.reader.view(), self.id_of(session_id)
        if self.is_unwritten_default(session_id):
            yield Session({"id": session_id, "title": LEGACY_TITLE})
            return
        past = None if at is None else view.load(session_id, at)
        with view.session(session_id) as session:
            if session.damage:
                self.warn(f"Only what precedes the damage is shown. {session.damage}")
            if at is not None and at > session.version:
                raise JournalError(
                    "INVALID_INPUT",
                    f"at must be a version from 0 to {session.version}, or left out.",
                )
            yield past or session
        self.journal.writer.log_read(self.call, session_id)

    def is_unwritten_default(self, session_id: str) -> bool:
        """The staged tools' session is there from the start, and empty until it is written."""
        if not is_legacy(session_id) or self.journal.reader.logs.holds_session(session_id):
            return False
        return session_id == self.id_of(LEGACY_SESSION)

    def _take(self, result: CallResult) -> None:
        if result.retried:  # a retry gets exactly the warnings of its first try
            self.warnings.clear()
        self.warnings += result.warnings
        self.receipt, self.is_logged = result.receipt or self.receipt, True
