"""Finding sessions and steps across the store."""

import sqlite3
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Request
from seqthink.journal import word_index
from seqthink.journal.catalog import Catalog, SessionSummary, project_test
from seqthink.journal.logbook import Logbook
from seqthink.journal.word_index import Match
from seqthink.storage.database import in_turns
from seqthink.views.excerpts import excerpt_around
from seqthink.views.status import status_view
from seqthink.views.text import one_line

_IN_PROJECT = "instr(projects, ?)"


class Hit(NamedTuple):
    session_id: str
    step_id: str
    status: str
    excerpt: str
    kind: str
    title: str
    recheck: Sequence[str]


class Finder:
    def __init__(self, logbook: Logbook, project: str | None) -> None:
        self.catalog = Catalog(logbook)
        self._logbook = logbook
        self._project = project_test(project)

    def sessions(
        self,
        search: str = "",
        status: str | None = None,
        *,
        all_projects: bool = True,
        after: str | None = None,
        limit: int = -1,
    ) -> list[SessionSummary]:
        """The most recently written first. `after` is the `cursor` of a page's last."""
        tests: dict[str, Sequence[object]] = {"1": ()}
        if search:
            tests["instr(folded_title, ?)"] = [search.casefold()]
        if status:
            tests["status = ?"] = [status]
        if not all_projects:
            tests[_IN_PROJECT] = [self._project]
        if after:
            if after.count("@") != 1:
                raise JournalError(
                    "INVALID_INPUT", "cursor must be the one that the last page gave."
                )
            tests["(written_at, id) < (?, ?)"] = after.split("@")
        values = [value for given in tests.values() for value in given]
        return self.catalog.select(" AND ".join(tests), values, limit)

    def resumable(self, limit: int) -> list[SessionSummary]:
        """This project's open sessions. One whose history was cleared has nothing to resume."""
        where = f"status = 'active' AND (step_count OR NOT version) AND {_IN_PROJECT}"
        return self.catalog.select(where, [self._project], limit)

    def unfinished_chain(self, tool: str, stands_at: int) -> str | None:
        where = (
            f"opened_by = ? AND stands_at = ? AND status = 'active' AND NOT damaged "
            f"AND {_IN_PROJECT}"
        )
        found = self.catalog.select(where, [tool, stands_at, self._project], 1)
        return found[0].id if found else None

    def session_of(self, request: Request) -> str | None:
        """The session of this project that took this very request, for a retry that names none."""
        where = f"id IN (SELECT session_id FROM requests WHERE digest = ?) AND {_IN_PROJECT}"
        found = self.catalog.select(where, [request["digest"], self._project], 1)
        return found[0].id if found else None

    def resolve(self, name: str | None) -> str:
        """The id for an id, a unique prefix or a title's unique fragment; else the latest here."""
        if name is None:
            latest = self.sessions(all_projects=False, limit=1)
            if not latest:
                raise JournalError(
                    "UNKNOWN_SESSION",
                    "this project has no session. Name one of those that `seqthink list` shows.",
                )
            return latest[0].id
        if self._logbook.store.has_log(name):
            return name
        if not name.strip():  # an unset shell variable would match any session
            raise unknown_session(name, "`seqthink list`")
        folded = name.encode(errors="replace").decode().casefold()
        for where in ("instr(id, ?) = 1", "folded_title = ?", "instr(folded_title, ?)"):
            found = self.catalog.select(where, [folded], 6)
            if len(found) == 1:
                return found[0].id
            if found:
                named = ", ".join(f"{s.id} ({one_line(s.title, 40)})" for s in found[:5])
                raise JournalError(
                    "INVALID_INPUT", f"{quoted(name)} fits several sessions: {named}. Give the id."
                )
        raise unknown_session(name, "`seqthink list`")

    def matches(self, query: str, kind: str | None, all_projects: bool, limit: int) -> list[Match]:
        project = "" if all_projects else self._project

        def find(db: sqlite3.Connection) -> list[Match]:
            self._index_words(db, project)
            return word_index.find(db, query, kind, project, limit)

        return self.catalog.ask(find, [])

    def hits(self, matches: Sequence[Match], query: str) -> list[Hit]:
        """Text and status come from the logs, so a stale index can miss but never mislead."""
        hits: dict[Match, Hit] = {}
        for session_id in dict.fromkeys(match.session_id for match in matches):
            try:
                with self._logbook.glancing(session_id) as session:
                    for match in matches:
                        step = session.history.by_id.get(match.step_id)
                        if step and match.session_id == session_id:
                            stands = status_view(session.history, step.id)
                            hits[match] = Hit(
                                *match,
                                status=stands["status"],
                                excerpt=excerpt_around(step.text, query),
                                kind=step.kind,
                                title=session.title,
                                recheck=stands.get("recheck", ()),
                            )
            except JournalError:
                continue  # deleted, damaged or locked since it was indexed
        return [hits[match] for match in matches if match in hits]

    def _index_words(self, db: sqlite3.Connection, project: str) -> None:
        pending = deque(word_index.behind(db, project))
        for _ in in_turns(db, iter(lambda: bool(pending), False)):
            try:
                with self._logbook.glancing(pending[0]) as session:
                    steps = list(session.history.steps)
            except JournalError as error:
                if error.code == "STORAGE_BUSY":
                    pending.popleft()
                    continue
                steps = []
            if word_index.add_some(db, pending[0], steps):
                pending.popleft()
