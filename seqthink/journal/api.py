"""`Journal`: the public Python API. docs/python-api.md lists what of it is promised."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from seqthink.domain import limits, targets
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, as_storage_errors, unknown_session
from seqthink.domain.events import Completion, Record, Recovery
from seqthink.domain.ids import is_session_id
from seqthink.domain.session import Receipt, Session, replay
from seqthink.domain.steps import Step
from seqthink.journal.arguments import PYTHON, replacing_surrogates, session_status
from seqthink.journal.calls import Call, CallResult, request_for, request_for_steps
from seqthink.journal.dead_ends import DeadEnds
from seqthink.journal.deleting import delete
from seqthink.journal.erasure.eraser import Eraser, Erasure
from seqthink.journal.explaining import Explainer
from seqthink.journal.finder import Finder, Hit
from seqthink.journal.folder import StoreFolder
from seqthink.journal.index.catalog import Catalog, SessionSummary
from seqthink.journal.index.git_answers import GitAnswers
from seqthink.journal.index.maintenance import IndexMaintenance
from seqthink.journal.index.vectors import VectorCache
from seqthink.journal.index.words import WordIndex
from seqthink.journal.installing import Installer
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.notices import Notices
from seqthink.journal.overview import Overview
from seqthink.journal.person import Person
from seqthink.journal.project_trail import ProjectTrail
from seqthink.journal.raw_logs import RawLogs
from seqthink.journal.recalling import Memory
from seqthink.journal.repairing import repair_session
from seqthink.journal.reports import CallReports
from seqthink.journal.resuming import Brief, Resumer
from seqthink.journal.session_logs import SessionLogs
from seqthink.journal.shared_checks import SharedChecks
from seqthink.journal.shared_logs import SharedLogs
from seqthink.journal.sharing import Shared, Sharing
from seqthink.journal.validation import draft_from
from seqthink.journal.writing import Write, Writer
from seqthink.storage.location import store_root
from seqthink.storage.store import Store
from seqthink.views.brief import DEFAULT_CHARS
from seqthink.views.overview import SESSIONS_SHOWN, ProjectStatus
from seqthink.views.recall import RECALLED_CHARS, Recalled
from seqthink.workspace.project import find_project


class Journal:
    """A store of sessions. Any number of threads and processes may share one.

    The methods are the released API. The attributes are for seqthink's own packages, one for
    each topic. A `call` names the tool and the client in the audit trail.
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
    ) -> None:
        if not isinstance(store, Store):
            store = Store.in_memory() if ephemeral else Store(store_root(store))
        self.project = find_project(project, GitAnswers(store))
        shared_logs = SharedLogs(self.project if shared else None)
        self._store, self._logs = store, SessionLogs(store, max_memory_mb << 20, shared_logs)
        self._catalog = Catalog(self._logs, self.project)
        self._words = WordIndex(self._logs, self._catalog)
        self.index = IndexMaintenance(store, self._catalog, self._words)
        self.lookup = StoreLookup(self._logs, self._catalog, self.project)
        self.neighbours = Neighbours(self._logs, self._catalog, self.lookup.here)
        self.sessions = Finder(
            self._logs, self._catalog, self._words, self.neighbours, self.project
        )
        dead_ends, watched = DeadEnds(self._catalog), self.project if check_sources else None
        self.writer = Writer(
            self._logs, self.lookup, self.neighbours, dead_ends, self.project, check_sources
        )
        self.memory = Memory(self._catalog, self.sessions, watched)
        self.explainer = Explainer(self.memory, self.project)
        self.resumer = Resumer(
            self._logs,
            self.neighbours,
            self.memory,
            self.sessions,
            self.lookup,
            self.writer,
            watched,
        )
        self.reports, self.hook_states = CallReports(store), self.lookup.hook_states
        self.sharing = Sharing(
            self._logs, self._catalog, self.neighbours, self.lookup.here, self.project
        )
        self.shared_files = SharedChecks(shared_logs, self._catalog, self.project)
        self.installer = Installer(self._logs)
        self.logs = RawLogs(self._logs)
        self.folder = StoreFolder(store)
        self.eraser = Eraser(self._logs, self.index, self.project)
        self.notices = Notices(self._logs, self.neighbours, self.lookup)
        self.person = Person(self.writer, self.sessions, self.lookup, self.notices, self.project)
        self.trail = ProjectTrail(self.sessions, self.logs)
        self._overview = Overview(self._catalog, self.neighbours, self.memory, self.project)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._catalog.close()
        self._words.close()
        self.hook_states.close()

    @replacing_surrogates
    def create_session(
        self, title: str, *, request_id: str | None = None, call: Call | None = None
    ) -> str:
        """Start a session and return its id."""
        return self.writer.create(call or PYTHON, title, request_id)

    @replacing_surrogates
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

    @replacing_surrogates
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
        write = Write(
            targets.New() if session_id is None else targets.Named(session_id),
            lambda history, warn: drafts,
            drafts[0].text if drafts else "",
            request_for_steps(request_id, drafts),
            expected_version,
        )
        return self.writer.add_steps(call or PYTHON, write, lambda session, receipt: receipt)[0]

    @replacing_surrogates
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
        call = call or PYTHON
        return self.writer.finalize(call, session_id, completion, expected_version, request_id)

    @replacing_surrogates
    def delete_session(
        self,
        session_id: str,
        *,
        expected_version: int | None = None,
        request_id: str | None = None,
        call: Call | None = None,
    ) -> int:
        """Remove a session's log, index rows and quarantined bytes. Returns its step count."""
        call, request = call or PYTHON, request_for(request_id, expected_version)
        try:
            count = delete(self._logs, call, session_id, expected_version, request)
        except JournalError as error:
            if error.code == "UNKNOWN_SESSION" and is_session_id(session_id):
                self.index.purge(session_id)  # an earlier deletion may have stopped before this
            raise
        call.report(CallResult())
        self.index.purge(session_id)
        with as_storage_errors():
            left = self.folder.left_by_deletion(session_id)
            call.report(CallResult([*left, *self.shared_files.left_by_deletion(session_id)]))
        return count

    @replacing_surrogates
    def erase_step(self, session_id: str, step_id: str, *, call: Call | None = None) -> Erasure:
        """Remove a step's text from the whole store. The step and its links stay."""
        return self.eraser.erase_step(session_id, step_id, call or PYTHON)

    @replacing_surrogates
    def erase_text(self, text: str, *, call: Call | None = None) -> Erasure:
        """Remove every occurrence of a text from the whole store."""
        return self.eraser.erase_text(text, call or PYTHON)

    @replacing_surrogates
    def note(
        self, text: str, *, session_id: str | None = None, call: Call | None = None, **fields: Any
    ) -> Receipt:
        """Add a person's step, by default to this git branch's open session."""
        draft = draft_from({"text": text, **fields})
        return self.person.note(self.person.signed(call or PYTHON), session_id, draft)

    @replacing_surrogates
    def close_session(
        self, session_id: str | None = None, *, outcome: str = "", call: Call | None = None
    ) -> Receipt:
        """Finalize a session as a person, by default the only open one on this git branch."""
        return self.person.close(self.person.signed(call or PYTHON), session_id, outcome)

    @replacing_surrogates
    def close_idle_sessions(
        self, older_than: timedelta, *, outcome: str = "", call: Call | None = None
    ) -> list[Receipt]:
        """Finalize this project's sessions that have had no write for that long."""
        return [*self.person.close_idle(self.person.signed(call or PYTHON), older_than, outcome)]

    def reopen_session(self, session_id: str, *, call: Call | None = None) -> bool:
        """Take a finalization back. False if the session was open."""
        self._logs.require(session_id)
        return self.person.reopen(self.person.signed(call or PYTHON), session_id)

    def adopt(self, session_id: str, *, call: Call | None = None) -> bool:
        """Attach a session to this project. False if its log already names this very clone."""
        return self.writer.adopt(call or PYTHON, session_id)

    def share(self, session_id: str, *, call: Call | None = None) -> Shared:
        """Write what is new in a session under .seqthink/shared/, to be committed."""
        return self.sharing.share(call or PYTHON, session_id)

    def repair(self, session_id: str, *, call: Call | None = None) -> Recovery | None:
        """Make a damaged session writable again. Returns what was set aside, if anything."""
        self._logs.require(session_id)
        with self._logs.locked(session_id) as replayed:
            return repair_session(self._store, replayed, call or PYTHON)

    @replacing_surrogates
    def list_sessions(
        self, search: str = "", *, status: str | None = None, all_projects: bool = True
    ) -> list[SessionSummary]:
        """Sessions whose title holds `search`, the most recently written first."""
        return self.sessions.page(search, session_status(status), all_projects=all_projects)

    @replacing_surrogates
    def search(
        self, query: str, *, kind: str | None = None, all_projects: bool = False, limit: int = 10
    ) -> list[Hit]:
        """Steps of this project's sessions, the best match first."""
        return self.sessions.search(query, kind, all_projects, limit)

    @replacing_surrogates
    def resume(
        self,
        session_id: str | None = None,
        *,
        query: str | None = None,
        max_chars: int = DEFAULT_CHARS,
        call: Call | None = None,
    ) -> Brief | None:
        """The brief of a session, by default this git branch's latest open one. None if none."""
        return self.resumer.resume(call or PYTHON, session_id, query, max_chars)

    def recall(
        self,
        paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
        query: str | None = None,
        *,
        max_chars: int = RECALLED_CHARS,
    ) -> Recalled:
        """What this project's sessions know about those files, or about the query."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self.memory.recall([os.fspath(path) for path in listed], query or "", max_chars)

    def status(self, *, limit: int = SESSIONS_SHOWN) -> ProjectStatus:
        """The pinned steps, and up to `limit` open sessions and finalized ones with open work."""
        return self._overview.status(limit)

    @contextmanager
    def reading(self, session_id: str, call: Call | None = None) -> Iterator[Session]:
        """The current state, without a replay. Writers wait until the block ends."""
        with self.neighbours.reading(session_id) as session:
            yield session
        self.writer.log_read(call or PYTHON, session_id)

    def load(self, session_id: str, *, at: int | None = None) -> Session:
        """A session of the caller's own, replayed from the log up to version `at`."""
        with closing(self.logs.of_session(session_id).records()) as records:
            early = takewhile(lambda record: at is None or record.get("version", 0) <= at, records)
            session = replay(map(decode, early))
        if session is None and at is not None:  # its first line already holds steps
            for first in islice(self.events(session_id), 1):
                session = Session(first["session"], first["at"], first["tool"])
        if session is None or session.deletion:
            raise unknown_session(session_id)
        return self.neighbours.laid_over(session, past=at is not None)

    def events(self, session_id: str) -> Iterator[Record]:
        """Each line of the log, verified. Raises on reaching damage."""
        return self.logs.of_session(session_id).records()

    def project_events(self, *, since: datetime | None = None) -> Iterator[Record]:
        """The events of this project's sessions in order of time, each with its `session_id`."""
        return self.trail.events(since)

    def vectors(self, model: str, dimensions: int) -> VectorCache:
        return VectorCache(self._logs, model, dimensions)
