"""Answering what the rules in `domain/routing/` ask about the store."""

import os
import re
import sqlite3
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from seqthink.clock import as_logged, now
from seqthink.domain.callers import CHAIN_TOOL, SESSIONS_REMEMBERED
from seqthink.domain.errors import JournalError, passing_over_bad_logs
from seqthink.domain.events import Request, StepsAdded
from seqthink.domain.ids import short_id
from seqthink.domain.routing import NO_ID
from seqthink.domain.targets import OpenSession
from seqthink.journal.index import projects
from seqthink.journal.index.catalog import CONTINUES, LATEST_FIRST, RESUMABLE, Catalog
from seqthink.journal.membership import Membership
from seqthink.journal.reports import HookStates
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.views.text import one_line
from seqthink.workspace.asking import branches_elsewhere
from seqthink.workspace.project import Project

# A client starts its hook and its server at about the same time, in either order.
_HOOK_LEAD = timedelta(minutes=2)
_OPEN_SESSIONS = 20
_CLAIMED = "EXISTS (SELECT 1 FROM visits WHERE session_id = id AND NOT briefed)"


class StoreLookup:
    def __init__(self, logs: SessionLogs, catalog: Catalog, project: Project | None) -> None:
        self._logs, self._catalog, self._project = logs, catalog, project
        self.here = Membership(logs, catalog, project)
        self.hook_states = HookStates(logs.store)

    def has_log(self, session_id: str) -> bool:
        return self._logs.knows(session_id)

    def new_id(self, key: str | None = None) -> str:
        """A random id, or the one that `key` always gives in this store and project."""
        return short_id(os.urandom(32)) if key is None else self.here.id_for(key)

    def has_taken(self, session_id: str, request: Request) -> bool:
        with passing_over_bad_logs(), self._logs.reading(session_id, GLANCE_SECONDS) as session:
            first = session.requests.get((StepsAdded, request["id"]))
            return first is not None and first.digest == request["digest"]
        return False

    def session_that_took(self, request: Request, caller_id: str | None) -> str | None:
        """Two known callers may send the same request, and neither is the other's retry."""
        takers = "SELECT session_id FROM requests WHERE digest = ? AND coalesce(caller = ?, 1)"
        return self._catalog.latest_id(f"id IN ({takers})", request["digest"], caller_id)

    def unfinished_chain(self, stands_at: int, caller_id: str | None) -> str | None:
        """The caller's own, else one on this branch that is not another known caller's."""
        chain = "opened_by = ? AND stands_at = ? AND status = 'active' AND NOT damaged"
        own = f"{chain} AND id IN (SELECT session_id FROM visits WHERE caller = ?)"
        here = f"{chain} AND branch IS ?" + (f" AND NOT {_CLAIMED}" if caller_id else "")
        found = caller_id and self._catalog.latest_id(own, CHAIN_TOOL, stands_at, caller_id)
        return found or self._catalog.latest_id(here, CHAIN_TOOL, stands_at, self.branch())

    def used_by(self, caller_id: str) -> list[str]:
        return self._visited("caller = ? AND NOT briefed", caller_id)

    def briefed_to(self, caller_id: str | None, connected_at: str) -> str | None:
        since = ""
        if not caller_id:
            if not connected_at:
                return None
            # Without ids, the hook and the server are matched by their branch and their time.
            since = as_logged(datetime.fromisoformat(connected_at) - _HOOK_LEAD)
        if self._logs.shared.listing().names:
            kept = self.hook_states.revise(self._brief_key(caller_id), dict)
            session_id, at = kept.get("session"), kept.get("at", "")
            if session_id and at >= since and self._logs.is_only_shared(session_id):
                return str(session_id)
        if caller_id:
            return next(iter(self._visited("caller = ? AND briefed", caller_id)), None)
        where = "caller = '' AND briefed AND at >= ? AND branch IS ?"
        return next(iter(self._visited(where, since, self.branch())), None)

    def note_brief(self, caller_id: str | None, session_id: str) -> None:
        """A session's log tells who was briefed, but one from the repository has no log here."""
        if self._logs.shared.listing().names:
            noted = {"session": session_id, "at": now()}
            self.hook_states.revise(self._brief_key(caller_id), lambda kept: kept.update(noted))

    def has_ended_elsewhere(self, session_id: str) -> bool:
        """Whether a session from the repository was finalized: at home, or where it went on."""
        if not self._logs.is_only_shared(session_id):
            return False
        with self._logs.reading(session_id, GLANCE_SECONDS) as session:
            is_open, last = session.is_open, session.last_ordinal
        went_on = self._catalog.select(CONTINUES, [session_id, last], 1)
        return went_on[0].status == "finalized" if went_on else not is_open

    def open_session(self, session_id: str) -> OpenSession | None:
        try:
            if self.has_ended_elsewhere(session_id):
                return None
            with self._logs.reading(session_id, GLANCE_SECONDS) as session:
                if not session.is_open or (session.version and not session.history.steps):
                    return None
                completed, claimed = session.is_completed_chain, bool(session.used_by)
                return OpenSession(
                    session.id, session.title, session.git_branch, completed, claimed
                )
        except JournalError as error:
            if not error.is_storage_failure:
                return None
            # It may well be open, so routing must not pass it over.
            return OpenSession(session_id, "", branch=None, completed=False, claimed=True)

    def open_sessions(self, *, this_branch: bool, completed: bool) -> list[OpenSession]:
        where = f"{RESUMABLE} AND (? OR NOT completed) AND (NOT ? OR branch IS ?)"
        rows = self._rows(
            f"SELECT id, title, branch, completed, {_CLAIMED} FROM sessions WHERE {where} "
            f"AND {{here}} ORDER BY {LATEST_FIRST} LIMIT {_OPEN_SESSIONS}",
            completed,
            this_branch,
            self.branch(),
        )
        return list(map(OpenSession._make, rows))

    def is_checked_out_elsewhere(self, branch: str | None) -> bool:
        return bool(branch and self._project and branch in branches_elsewhere(self._project))

    def with_titles(self, warning: str) -> str:
        """A warning about a guessed session, as it is shown. The stored one has only ids."""

        def titled(found: re.Match[str]) -> str:
            with suppress(JournalError), self._logs.reading(found[1], GLANCE_SECONDS) as session:
                return f'{found[0]} "{one_line(session.title, 60)}"'
            return found[0]

        return (
            re.sub(r"session ([\w-]+)", titled, warning) if warning.startswith(NO_ID) else warning
        )

    def branch(self) -> str | None:
        return self._project.branch() if self._project else None

    def _brief_key(self, caller_id: str | None) -> str:
        return f"brief {self._project and self._project.root} {caller_id or self.branch()}"

    def _visited(self, where: str, *values: object) -> list[str]:
        rows = self._rows(
            f"SELECT id FROM visits CROSS JOIN sessions ON id = session_id WHERE {where} "
            f"AND {{here}} ORDER BY at DESC LIMIT {SESSIONS_REMEMBERED}",
            *values,
        )
        return [session_id for (session_id,) in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        """`{here}` in the query stands for the test that a session is in this project."""

        def question(db: sqlite3.Connection) -> list[Any]:
            here = projects.membership("sessions.id", self._catalog.project_ids(db, False))
            return db.execute(query.replace("{here}", here), values).fetchall()

        return [] if self._catalog.has_no_store() else self._catalog.ask(question)
