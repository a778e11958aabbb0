"""The catalog: a row for each session, for listing and resuming without opening every log.

A write only leaves an empty file under cache/changed/, as a hint. The next question to the catalog
reads the hinted sessions first. A log that changed without a hint, such as one copied in by hand,
is found by a sweep that compares each log's size and time with its row.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from seqthink.domain.errors import JournalError
from seqthink.domain.ids import is_session_id
from seqthink.domain.projects import Identity
from seqthink.journal.cache import ReplayedLog
from seqthink.journal.index import checksums, graph, projects, visits, work_trees
from seqthink.journal.index.database import Database, in_turns, is_stand_in
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.journal.shared_logs import SharedState
from seqthink.storage.disk import Stat
from seqthink.storage.store import SESSIONS
from seqthink.workspace.project import Project

T = TypeVar("T")

LATEST_FIRST = "ordered_at DESC, id DESC"
# There is nothing to resume if its history was cleared, or if another session took all its steps.
RESUMABLE = f"""status = 'active' AND (step_count OR NOT version) AND NOT EXISTS (
    SELECT 1 FROM continuations c WHERE home = id AND {graph.seen("c.session_id")}
    AND sessions.last_step <= min(c.last_step, shared_through))"""

IN_STORE = "from_files IS NULL"
# Its parameters are a session, and a step's number up to which that was inherited.
CONTINUES = "id IN (SELECT session_id FROM continuations c WHERE home = ? AND c.last_step >= ?)"
_NO_STEPS = {"last_step": 0, "shared_through": 0}
_SWEEP_SECONDS = 30
_VERIFIED_BY_A_SWEEP = 10  # the latest sessions, among which is the one to resume
_REQUESTS_KEPT = 100  # only a recent write can still be retried

# The generation grows with each change of a row. It follows the clock, so that it also grows
# when the file is rebuilt.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, title TEXT, status TEXT, version INTEGER, created_at TEXT,
    written_at TEXT, step_count INTEGER, project TEXT, branch TEXT, damaged INTEGER,
    folded_title TEXT, opened_by TEXT, stands_at INTEGER, completed INTEGER,
    names_open_work INTEGER,
    ordered_at TEXT, size INTEGER, modified INTEGER, generation INTEGER,
    shared_by TEXT, last_step INTEGER, shared_through INTEGER, from_files TEXT
);
CREATE INDEX IF NOT EXISTS sessions_by_time ON sessions (ordered_at, id);
CREATE INDEX IF NOT EXISTS sessions_by_generation ON sessions (generation);
CREATE INDEX IF NOT EXISTS shared_sessions ON sessions (id) WHERE from_files IS NOT NULL;
CREATE TABLE IF NOT EXISTS requests (
    session_id TEXT, digest TEXT, caller TEXT, PRIMARY KEY (session_id, digest)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS requests_by_digest ON requests (digest);
CREATE TABLE IF NOT EXISTS generations (latest INTEGER, of_last_removal INTEGER);
INSERT INTO generations SELECT 0, 0 WHERE NOT EXISTS (SELECT * FROM generations);
{checksums.SCHEMA}
{graph.SCHEMA}
{projects.SCHEMA}
{visits.SCHEMA}
{work_trees.SCHEMA}
"""


class SessionSummary(NamedTuple):
    id: str
    title: str = ""
    status: str = "active"
    version: int = 0
    created_at: str = ""
    written_at: str = ""
    step_count: int = 0
    project: str | None = None
    branch: str | None = None
    damaged: bool = False
    ordered_at: str = ""  # `written_at`, unless the clock had stepped back
    shared_by: str | None = None  # set if it came from the repository; the name may be empty

    @property
    def cursor(self) -> str:
        return f"{self.ordered_at}@{self.id}"


class _Facts(NamedTuple):
    """What one log says, copied out so that its lock is free before the catalog is written."""

    columns: dict[str, Any]  # empty if the log holds no session
    projects: dict[Identity, str] | None = None  # None if it is too damaged to tell
    requests: Sequence[tuple[str, str | None]] = ()  # the digest and the caller of each
    visited: Sequence[visits.VisitRow] = ()
    contents: graph.Contents | None = None
    continues: Mapping[str, int] = {}
    shared: SharedState | None = None  # set if it was read from shared files


class Catalog:
    def __init__(self, logs: SessionLogs, project: Project | None) -> None:
        self._logs, self._store, self._project = logs, logs.store, project
        self._tree = work_trees.WorkTree(logs.shared)
        self._database = Database(self._store, "catalog-4", _SCHEMA, self._tree.views())
        self._checksums = checksums.Checksums()
        self._generation = 0
        self._project_ids: tuple[object, list[int]] = None, []  # and the state that they hold for
        self._folder: Stat | None = None
        self._swept_at: float | None = None

    def close(self) -> None:
        self._database.close()

    def put_off_sweep(self) -> None:
        """Hints and new or removed logs are still seen. Only a sweep makes the hints' folder."""
        if self._store.disk.stat(self._store.path("cache", "changed")):
            self._swept_at = time.monotonic()

    def has_no_store(self) -> bool:
        """Asking would then make the index's files, and a mere read must leave nothing behind."""
        is_absent = self._store.on_file_system and not self._store.disk.stat(
            self._store.path(SESSIONS)
        )
        return is_absent and not self._tree.has_files

    def ask(
        self, question: Callable[[sqlite3.Connection], T], but: str = "", *, look: bool = False
    ) -> T:
        """Bring the catalog up to date, and answer from it. The session `but` may stay stale.

        With `look`, each shared file is looked at now, and not only at the next sweep.
        The question holds up other processes' updates, so it must be quick, and must not ask again.
        """

        def refreshed(db: sqlite3.Connection) -> T:
            self._refresh(db, but, look)
            db.execute("BEGIN")  # so that all its statements see one state, and take one lock
            return question(db)

        if self._swept_at is None and self._tree.has_files:  # a fresh clone may have no store yet
            with suppress(OSError):
                self._store.disk.make_folder(self._store.path("cache"))
        return self._database.run(refreshed)

    def project_ids(
        self, db: sqlite3.Connection, all_projects: bool, *, look: bool = True
    ) -> list[int] | None:
        """Without `look`, the repository is trusted to be as it was at the last look."""
        if all_projects:
            return None
        ours = self._project.identities(look=look) if self._project else None
        if (state := (ours, self._generation)) != self._project_ids[0]:
            self._project_ids = state, projects.ids_of(db, ours)
        return self._project_ids[1] + [self._tree.id] * self._tree.has_files

    def shared_problems(self) -> dict[str, str]:
        return self.ask(self._tree.problems, look=True) if self._tree.has_files else {}

    def is_unseen(self, session_id: str) -> bool:
        """Whether only another work tree has it, among its shared files."""
        query = "SELECT 1 FROM unseen WHERE unseen_id = ?"
        return bool(self.ask(lambda db: db.execute(query, (session_id,)).fetchall()))

    def select(
        self,
        where: str,
        values: Iterable[object],
        limit: int,
        *,
        all_projects: bool = False,
        first_by: str = "",
    ) -> list[SessionSummary]:
        """Sessions that match, in the order `first_by`, and then the latest written first."""
        order = ", ".join(filter(None, [first_by, LATEST_FIRST]))

        def question(db: sqlite3.Connection) -> list[SessionSummary]:
            here = projects.membership("id", self.project_ids(db, all_projects))
            rows = db.execute(
                f"SELECT {', '.join(SessionSummary._fields)} FROM sessions WHERE {where} "
                f"AND {here} AND {graph.seen('id')} ORDER BY {order} LIMIT ?",
                (*values, limit),
            )
            return [s._replace(damaged=bool(s.damaged)) for s in map(SessionSummary._make, rows)]

        return [] if self.has_no_store() else self.ask(question)

    def latest_id(self, where: str, *values: object) -> str | None:
        return next((found.id for found in self.select(where, values, 1)), None)

    def purge(self, session_ids: Collection[str], shared_too: bool) -> None:
        """Drop a session's rows now. If it still has a log, the next question reads that."""

        def removal(db: sqlite3.Connection) -> None:
            query = f"SELECT id FROM sessions WHERE NOT ({IN_STORE})"
            shared = [id_ for (id_,) in db.execute(query)] if shared_too else []
            for session_id in in_turns(db, [*session_ids, *shared]):
                self._put(db, session_id, _Facts({}))
            # SQLite zeroes a deleted row, but not the copies left where it stood before a move.
            db.execute("VACUUM")

        self._database.purge(removal)
        for session_id in filter(self._store.has_log, session_ids):
            self._store.mark_changed(session_id)

    def check(self) -> bool:
        """Verify every row, and rebuild the catalog on finding damage. False if there was any."""

        def question(db: sqlite3.Connection) -> None:
            if db.execute("PRAGMA integrity_check").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("the file's structure is damaged")
            self._checksums.verify(db, [id_ for (id_,) in db.execute(checksums.ALL_SESSIONS)])
            projects.verify(db)

        before = self._database.rebuilds
        self.ask(question)
        return self._database.rebuilds == before

    def _refresh(self, db: sqlite3.Connection, but: str, look: bool) -> None:
        disk = self._store.disk
        hinted = set(filter(is_session_id, disk.names(self._store.path("cache", "changed"))))
        # Hints are meant for the shared file. A stand-in leaves them there, and sweeps.
        hinted = set() if is_stand_in(db) else hinted - {but}
        stale = set(hinted)
        folder = disk.stat(self._store.path(SESSIONS))
        swept_at, self._swept_at = self._swept_at, None  # if this refresh fails, the next sweeps
        generation = generations(db)[0]
        if (
            swept_at is None
            or is_stand_in(db)
            or time.monotonic() - swept_at > _SWEEP_SECONDS
            or generation < self._generation  # a new file, or an old one put back
        ):
            with suppress(OSError):
                disk.make_folder(self._store.path("cache", "changed"))
            stale |= self._sweep(db)
            swept_at, look = time.monotonic(), True
        elif folder != self._folder:
            known = {id_ for (id_,) in db.execute(f"SELECT id FROM sessions WHERE {IN_STORE}")}
            stale |= known.symmetric_difference(self._store.log_names(SESSIONS))
        of_files = self._tree.stale(db, look=look, others_wrote=generation != self._generation)
        if stale or of_files:
            self._update(db, stale | of_files, hinted, of_files)
            generation = generations(db)[0]
        self._generation, self._folder, self._swept_at = generation, folder, swept_at

    def _sweep(self, db: sqlite3.Connection) -> set[str]:
        rows = db.execute(f"SELECT id, size, modified FROM sessions WHERE {IN_STORE}")
        known = {row[0]: row[1:] for row in rows}
        found = list(self._store.log_stats(SESSIONS))
        latest = nlargest(_VERIFIED_BY_A_SWEEP, ((s.modified, name) for name, s in found if s))
        with db:
            db.execute("BEGIN")
            self._checksums.verify(db, [name for _, name in latest if name in known])
        changed = {name for name, stat in found if known.pop(name, None) != stat}
        return set(filter(is_session_id, changed)) | known.keys()

    def _update(
        self, db: sqlite3.Connection, stale: set[str], hinted: set[str], of_files: set[str]
    ) -> None:
        stored: dict[str, Stat | None] = {}
        for session_id in in_turns(db, sorted(stale)):
            if read := self._read(session_id):
                facts, stored[session_id] = read
                self._put(db, session_id, facts)
                if not facts.shared:  # a stranger's clock must not set the store's
                    self._logs.clock.witness(facts.columns.get("ordered_at", ""))
                    if session_id in of_files:  # the store's log is used, but bad files are named
                        self._tree.claim(db, session_id, self._logs.shared.state(session_id))
        # A hint is removed only after the commit, so that a stopped or failed update loses none.
        for session_id in hinted & stored.keys():
            with suppress(JournalError), self._store.lock(SESSIONS, session_id, 0, reading=True):
                log = self._store.log_path(SESSIONS, session_id)
                if self._store.disk.stat(log) == stored[session_id]:
                    self._store.disk.remove(self._store.path("cache", "changed", session_id))

    def _put(self, db: sqlite3.Connection, session_id: str, facts: _Facts) -> None:
        before = db.execute(
            "SELECT from_files FROM sessions WHERE id = ?", (session_id,)
        ).fetchone()
        if not facts.columns or (before and before[0]) != facts.columns.get("from_files"):
            work_trees.drop_claims(db, session_id)
            graph.store(db, session_id, None)
        _store_facts(db, session_id, facts)
        if facts.shared:
            self._tree.claim(db, session_id, facts.shared)
            projects.set_members(db, session_id, work_trees.claimants(db, session_id))
        self._checksums.store(db, session_id)
        linked_to = graph.store(db, session_id, facts.contents)
        while linked_to:
            if (read := self._read(other := linked_to.pop())) and read[0].contents:
                linked_to |= graph.store(db, other, read[0].contents)
            elif other not in self._logs.shared.listing().names:
                work_trees.drop_claims(db, other)  # a work tree that has it will read it again

    def _read(self, session_id: str) -> tuple[_Facts, Stat | None] | None:
        """None if this one log cannot be read just now."""
        try:
            with self._logs.locked(session_id, GLANCE_SECONDS, reading=True) as replayed:
                if replayed.shared:
                    return _facts_of_shared(replayed, replayed.shared), None
                return _facts(replayed), replayed.log.stat
        except JournalError as error:
            if error.is_shortage:
                raise
            self._store.mark_changed(session_id)
            if error.code != "STORAGE_BUSY" or self._logs.is_only_shared(session_id):
                return None
        # A busy session is likely the one to resume, so it must be listed. Without a stat its
        # hint stays, so a row that is slightly wrong is soon corrected.
        return _facts(self._logs.read_unlocked(session_id)), None


def generations(db: sqlite3.Connection) -> tuple[int, int]:
    """The latest generation, and the last one at which a session may have been removed."""
    latest, of_last_removal = db.execute("SELECT * FROM generations").fetchone()
    return latest, of_last_removal


def _facts(replayed: ReplayedLog) -> _Facts:
    session, log = replayed.session, replayed.log
    if log.stat is None or (session is None and not log.damage) or (session and session.deletion):
        return _Facts({})
    if session is None:
        return _Facts(
            SessionSummary(log.name, damaged=True)._asdict() | log.stat._asdict() | _NO_STEPS
        )
    steps, paths = session.history.steps, session.project_paths
    mark = session.project or {"path": paths[-1] if paths else ""}
    summary = SessionSummary(
        id=session.id,
        title=session.title,
        status=session.status,
        version=session.version,
        created_at=session.created_at,
        written_at=session.written_at,
        step_count=len(steps),
        project=mark["path"] or None,
        branch=mark.get("branch"),
        damaged=bool(log.damage),
        ordered_at=session.ordered_at,
        shared_by=session.shared_by,
    )
    last, outcome = session.history.last_agent_step, session.completion or {}
    columns = {
        "folded_title": session.title.casefold(),
        "opened_by": session.opened_by,
        "stands_at": last.number if last and last.more else None,
        "completed": session.is_completed_chain,
        "names_open_work": bool(outcome.get("next_actions") or outcome.get("open_questions")),
        "last_step": session.last_ordinal,
        "shared_through": session.shared_through,
    }
    recent = islice(reversed(session.requests.values()), _REQUESTS_KEPT)
    requests = [(write.digest, write.caller_id) for write in recent]
    columns |= summary._asdict() | log.stat._asdict()
    contents = graph.Contents.of(session)
    visited = visits.rows_of(session)
    return _Facts(columns, dict(session.projects), requests, visited, contents, session.continues)


def _facts_of_shared(replayed: ReplayedLog, state: SharedState) -> _Facts:
    """It belongs to the work trees that have its files, and not to a project."""
    facts = _facts(replayed)
    if facts.columns:
        facts.columns.update(from_files=state.digest, shared_through=facts.columns.get("last_step"))
    return facts._replace(projects=None, shared=state)


def _store_facts(db: sqlite3.Connection, session_id: str, facts: _Facts) -> None:
    before, removal = generations(db)
    generation = max(before + 1, time.time_ns())
    if not facts.columns or not before:  # a new file does not know what was removed earlier
        removal = generation
    db.execute("UPDATE generations SET latest = ?, of_last_removal = ?", (generation, removal))
    db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
    db.execute("DELETE FROM requests WHERE session_id = ?", (session_id,))
    projects.record(db, session_id, facts.projects)
    visits.store(db, session_id, facts.visited)
    work_trees.store_continuation(db, session_id, facts.continues)
    if facts.columns:
        row = facts.columns | {"generation": generation}
        db.execute(f"INSERT INTO sessions ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        requests = ((session_id, *request) for request in facts.requests)
        db.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?, ?)", requests)
