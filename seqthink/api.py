"""`Journal`: the public Python API. docs/python-api.md lists what of it is promised."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, TypeVar, cast

from seqthink.admin.delete import delete
from seqthink.admin.erasure.eraser import Eraser, Erasure
from seqthink.admin.share import Shared, auto_share, share
from seqthink.domain import limits, targets
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Completion, Record, Recovery
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import Step
from seqthink.domain.text import LONE_SURROGATE
from seqthink.index.sessions import SessionSummary
from seqthink.read import trail
from seqthink.read.diff import diff_since
from seqthink.read.knowledge import knowledge_json, review_json, standing, to_review
from seqthink.read.recall import recall
from seqthink.read.resume import Brief, resume
from seqthink.read.search import Hit, search
from seqthink.read.status import not_shared, status
from seqthink.read.view import Reader, View
from seqthink.read.why import Explanation, explain
from seqthink.storage.location import store_root
from seqthink.storage.store import Store
from seqthink.views.brief import DEFAULT_CHARS
from seqthink.views.diff import Diff
from seqthink.views.overview import SESSIONS_SHOWN, ProjectStatus
from seqthink.views.recall import RECALLED_CHARS, Recalled
from seqthink.write import person
from seqthink.write.calls import Call, request_for, request_for_steps
from seqthink.write.repair import repair_session
from seqthink.write.validation import draft_from
from seqthink.write.writer import Write, Writer

Method = TypeVar("Method", bound=Callable[..., Any])
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_PYTHON = Call("python")
_NOT_SHARED = (
    "Session {id} is not shared, so other clones will not learn it. Share it with "
    "export_session(share=true) or `seqthink share {id}`, and commit the file with the work."
)
_SURROGATE_WARNING = "A text held half of a surrogate pair, now stored as U+FFFD."


def _replacing_surrogates(method: Method) -> Method:
    """Half of a surrogate pair cannot be stored or searched for, so it becomes U+FFFD."""
    takes_call = "call" in (method.__kwdefaults__ or ())

    @wraps(method)
    def replacing(*positional: Any, **named: Any) -> Any:
        given = [positional, named]
        # The lists around the arguments take a few levels. Deeper values are refused later.
        positional, named = replaced = _replaced(given, limits.NESTING + 8)
        if takes_call and replaced is not given:
            call = named.get("call") or _PYTHON
            named = {**named, "call": call._replace(warnings=[*call.warnings, _SURROGATE_WARNING])}
        return method(*positional, **named)

    return cast(Method, replacing)


def _replaced(value: Any, levels: int) -> Any:
    """The value without lone surrogates. It is the same object if it had none."""
    if isinstance(value, str):
        broken = not value.isascii() and LONE_SURROGATE.search(value)
        return LONE_SURROGATE.sub("\ufffd", value) if broken else value
    if not levels or type(value) not in (list, tuple, dict, Step):
        return value
    items = list(value.items() if isinstance(value, dict) else value)
    below = levels if isinstance(value, dict) else levels - 1  # a key and its value are a tuple
    replaced = [_replaced(item, below) for item in items]
    if all(new is old for new, old in zip(replaced, items, strict=True)):
        return value
    return Step(*replaced) if isinstance(value, Step) else type(value)(replaced)


def _listed(given: Paths) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(each) for each in several]


class Journal:
    """A store of sessions. Any number of threads and processes may share one.

    The methods are the released API, and give texts whole. seqthink's own packages read through
    `reader.view()`, which redacts. A `call` names the tool and the client in the audit trail.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Store | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
        ephemeral: bool = False,
        check_sources: bool = True,
        max_memory_mb: int = limits.CACHE_MB,
        shared: bool = True,
        auto_share: bool = False,
    ) -> None:
        self.auto_share = auto_share
        if not isinstance(store, Store):
            store = Store.in_memory() if ephemeral else Store(store_root(store))
        self.reader = Reader(
            store,
            project,
            check_sources=check_sources,
            shared=shared,
            cache_bytes=max_memory_mb << 20,
        )
        self.reader.indexer()  # so that threads share its parts
        self.writer, self.store, self.project = Writer(self.reader), store, self.reader.project

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.reader.close()

    def following(self, folder: str | None) -> "Journal":
        """For the server: this journal, in the work tree that an agent has entered."""
        reader = self.reader.following(folder)
        if reader is self.reader:
            return self
        other = copy(self)
        other.reader, other.project = reader, reader.project
        other.writer = Writer(reader, self.writer.logs.rollbacks)
        return other

    @_replacing_surrogates
    def create_session(
        self, title: str, *, request_id: str | None = None, call: Call | None = None
    ) -> str:
        """Start a session and return its id."""
        return self.writer.create(call or _PYTHON, title, request_id)

    @_replacing_surrogates
    def add_step(
        self,
        session_id: str | None,
        text: str,
        *,
        request_id: str | None = None,
        expected_version: int | None = None,
        call: Call | None = None,
        **fields: Any,
    ) -> Receipt:
        """Add one step. `fields` are those of `Step`; a source may be a string."""
        steps = [draft_from({"text": text, **fields})]
        return self.add_steps(
            session_id, steps, request_id=request_id, expected_version=expected_version, call=call
        )

    @_replacing_surrogates
    def add_steps(
        self,
        session_id: str | None,
        steps: Sequence[Step],
        *,
        request_id: str | None = None,
        expected_version: int | None = None,
        call: Call | None = None,
    ) -> Receipt:
        """Add all the steps or none. Without a session, start one titled from the first."""
        drafts = [draft_from(step.record()) for step in steps]
        target = targets.New() if session_id is None else targets.Named(session_id)
        write = Write(target, drafts, request_for_steps(request_id, drafts), expected_version)
        receipt, _ = self.writer.add_steps(call or _PYTHON, write, lambda _, receipt: receipt)
        return self._shared(receipt)

    @_replacing_surrogates
    def finalize_session(
        self,
        session_id: str,
        completion: Completion,
        *,
        expected_version: int | None = None,
        request_id: str | None = None,
        call: Call | None = None,
    ) -> Receipt:
        """Record the outcome. The session takes no more steps."""
        call = call or _PYTHON
        receipt = self.writer.finalize(call, session_id, completion, expected_version, request_id)
        return self._shared(receipt, has_ended=True)

    @_replacing_surrogates
    def delete_session(
        self,
        session_id: str,
        *,
        expected_version: int | None = None,
        request_id: str | None = None,
        call: Call | None = None,
    ) -> int:
        """Remove a session's log, index rows and quarantined bytes. Returns its step count."""
        request = request_for(request_id, expected_version)
        return delete(
            self.writer.logs, call or _PYTHON, self._id(session_id), expected_version, request
        )

    @_replacing_surrogates
    def erase_step(self, session_id: str, step_id: str, *, call: Call | None = None) -> Erasure:
        """Remove a step's text from the whole store. The step and its links stay."""
        return Eraser(self.reader).erase_step(self._id(session_id), step_id, call or _PYTHON)

    @_replacing_surrogates
    def erase_text(self, text: str, *, call: Call | None = None) -> Erasure:
        """Remove every occurrence of a text from the whole store."""
        return Eraser(self.reader).erase_text(text, call or _PYTHON)

    @_replacing_surrogates
    def note(
        self, text: str, *, session_id: str | None = None, call: Call | None = None, **fields: Any
    ) -> Receipt:
        """Add a person's step, by default to this git branch's open session."""
        draft = draft_from({"text": text, **fields})
        return self._shared(person.note(self.writer, self._signed(call), session_id, draft))

    @_replacing_surrogates
    def close_session(
        self, session_id: str | None = None, *, outcome: str = "", call: Call | None = None
    ) -> Receipt:
        """Finalize a session as a person, by default the only open one on this git branch."""
        receipt = person.close(self.writer, self._signed(call), session_id, outcome)
        return self._shared(receipt, has_ended=True)

    @_replacing_surrogates
    def close_idle_sessions(
        self, older_than: timedelta, *, outcome: str = "", call: Call | None = None
    ) -> list[Receipt]:
        """Finalize this project's sessions that have had no write for that long."""
        return [*person.close_idle(self.writer, self._signed(call), older_than, outcome)]

    def reopen_session(self, session_id: str, *, call: Call | None = None) -> bool:
        """Take a finalization back. False if the session was open."""
        return person.reopen(self.writer, self._signed(call), self._id(session_id))

    def adopt(self, session_id: str, *, call: Call | None = None) -> bool:
        """Attach a session to this project. False if its log already names this very clone."""
        return self.writer.adopt(call or _PYTHON, session_id)

    def share(self, session_id: str, *, call: Call | None = None) -> Shared:
        """Write what is new in a session under .seqthink/shared/, to be committed."""
        return share(self.writer.logs, call or _PYTHON, self._id(session_id))

    def repair(self, session_id: str, *, call: Call | None = None) -> Recovery | None:
        """Make a damaged session writable again. Returns what was set aside, if anything."""
        self.writer.logs.require(session_id := self._id(session_id))
        with self.writer.logs.locked(session_id) as replayed:
            return repair_session(self.store, replayed, call or _PYTHON)

    @_replacing_surrogates
    def list_sessions(
        self, search: str = "", *, status: str | None = None, all_projects: bool = True
    ) -> list[SessionSummary]:
        """Sessions whose title holds `search`, the most recently written first."""
        if status and status not in ("open", "active", "finalized"):
            raise JournalError(
                "INVALID_INPUT",
                f"status {quoted(status)} is unknown. Use open, active or finalized.",
            )
        status = "active" if status == "open" else status
        return self._view().sessions.page(search, status, among="all" if all_projects else "here")

    @_replacing_surrogates
    def search(
        self, query: str, *, kind: str | None = None, all_projects: bool = False, limit: int = 10
    ) -> list[Hit]:
        """Steps of this project's sessions, the best match first."""
        return search(self._view(), query, kind, all_projects, limit)

    @_replacing_surrogates
    def resume(
        self,
        session_id: str | None = None,
        *,
        query: str | None = None,
        max_chars: int = DEFAULT_CHARS,
        call: Call | None = None,
    ) -> Brief | None:
        """The brief of a session, by default this git branch's latest open one. None if none."""
        call = call or _PYTHON
        brief = resume(
            self._view(), call.caller, session_id and self._id(session_id), query, max_chars
        )
        self.writer.log_resume(call, brief)
        return brief

    def recall(
        self,
        paths: Paths = (),
        query: str | None = None,
        *,
        max_chars: int = RECALLED_CHARS,
    ) -> Recalled:
        """What this project's sessions know about those files, or about the query."""
        return recall(self._view(), _listed(paths), query or "", max_chars)

    def knowledge(
        self,
        paths: Paths = (),
        *,
        query: str = "",
        kinds: str | Sequence[str] = (),
        changed: bool = False,
        conflicts: bool = False,
    ) -> list[dict[str, Any]]:
        """What the project holds to be true, as `seqthink recall --json` lists it."""
        view = self._view()
        found = standing(
            view, _listed(paths), query, _listed(kinds), changed=changed, conflicts=conflicts
        )
        return knowledge_json(view, found)

    def to_review(self, paths: Paths = ()) -> list[dict[str, Any]]:
        """The steps in doubt, each with the commands that settle it."""
        view = self._view()
        return review_json(view, to_review(view, _listed(paths)))

    def why(self, path: str | os.PathLike[str]) -> Explanation:
        """The steps on a file, a folder or `FILE:LINE`, and what git knows of it."""
        return explain(self._view(), os.fspath(path))

    def why_diff(self, base: str) -> Diff:
        """What the work tree's change touches, adds and overturns, of what held at `base`."""
        return diff_since(self._view(), base)

    def status(self, *, limit: int = SESSIONS_SHOWN) -> ProjectStatus:
        """The pinned steps, and up to `limit` open sessions and finalized ones with open work."""
        return status(self._view(), limit)

    @contextmanager
    def reading(self, session_id: str, call: Call | None = None) -> Iterator[Session]:
        """The current state, without a replay. Keep nothing of it past the block."""
        with self._view().session(session_id := self._id(session_id)) as session:
            yield session
        self.writer.log_read(call or _PYTHON, session_id)

    def load(self, session_id: str, *, at: int | None = None) -> Session:
        """A session of the caller's own, replayed from the log up to version `at`."""
        return self._view().load(self._id(session_id), at)

    def events(self, session_id: str) -> Iterator[Record]:
        """Each line of the log, verified. Raises on reaching damage."""
        return self._view().log(self._id(session_id)).records()

    def project_events(self, *, since: datetime | None = None) -> Iterator[Record]:
        """The events of this project's sessions in order of time, each with its `session_id`."""
        return trail.events(self._view(), since)

    def after_write(self, session_id: str, *, has_ended: bool = False) -> Shared:
        """For the tools. It shares the session with `auto_share`, or else says if that is due."""
        if self.auto_share:
            return auto_share(self.writer.logs, session_id)
        if has_ended and any(each.id == session_id for each in not_shared(self._view())):
            return Shared(session_id, None, warnings=(_NOT_SHARED.format(id=session_id),))
        return Shared(session_id, None)

    def _shared(self, receipt: Receipt, *, has_ended: bool = False) -> Receipt:
        more = self.after_write(receipt.session_id, has_ended=has_ended).warnings
        return receipt._replace(warnings=[*receipt.warnings, *more]) if more else receipt

    def _view(self) -> View:
        return self.reader.view(whole=True)

    def _id(self, name: str) -> str:
        return self._view().id_of(name)

    def _signed(self, call: Call | None) -> Call:
        return person.signed(call or _PYTHON, self.project)
