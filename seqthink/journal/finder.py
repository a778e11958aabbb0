"""Finding sessions and steps across the store."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple

from seqthink.clock import as_logged
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.session import LEGACY_SESSION, Session
from seqthink.domain.steps import Author
from seqthink.journal.index.catalog import (
    CONTINUES,
    IN_STORE,
    RESUMABLE,
    Catalog,
    SessionSummary,
)
from seqthink.journal.index.words import Match, WordIndex
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.views.excerpts import excerpt_around
from seqthink.views.searched import OUTCOME, TITLE, leading_step, outcome_text
from seqthink.views.status import status_view
from seqthink.views.text import LONE_SURROGATE, one_line
from seqthink.workspace.project import Project

_FILE_TIME_SECONDS = 2  # some file systems round a time down by that much


# A person's note gets a session of its own if none is open. That is seldom the one that is meant.
_IS_WORK = "NOT (opened_by IS 'note' AND status = 'finalized')"


class Hit(NamedTuple):
    session_id: str
    step_id: str
    status: str
    excerpt: str
    kind: str
    title: str
    recheck: Sequence[str]
    matched: str | None = None  # "title" or "outcome", if it was not the step that matched
    author: Author | None = None  # if a person wrote the step
    shared_by: str | None = None  # set if it came from the repository; the name may be empty


class Finder:
    def __init__(
        self,
        logs: SessionLogs,
        catalog: Catalog,
        words: WordIndex,
        neighbours: Neighbours,
        project: Project | None,
    ) -> None:
        self._neighbours = neighbours
        self._logs, self._catalog, self._words, self._project = logs, catalog, words, project

    def has_log(self, session_id: str) -> bool:
        return self._logs.knows(session_id)

    def exists(self, session_id: str) -> bool:
        return self._logs.has_session(session_id)

    def glance(self, session_id: str) -> AbstractContextManager[Session]:
        """Like `Journal.reading`, but it gives up quickly on a session whose lock is held."""
        return self._logs.reading(session_id, GLANCE_SECONDS)

    def summary(self, session_id: str) -> SessionSummary | None:
        return next(iter(self._catalog.select("id = ?", [session_id], 1, all_projects=True)), None)

    def page(
        self,
        search: str = "",
        status: str | None = None,
        *,
        all_projects: bool = True,
        after: str | None = None,
        limit: int = -1,
    ) -> list[SessionSummary]:
        """The most recently written first. `after` is the previous page's last `cursor`."""
        tests: dict[str, Sequence[object]] = {"1": ()}
        if search:
            tests["instr(folded_title, ?)"] = [search.casefold()]
        if status:
            tests["status = ?"] = [status]
        if after:
            if after.count("@") != 1 or LONE_SURROGATE.search(after):
                raise JournalError(
                    "INVALID_INPUT", "cursor must be the one that the last page gave."
                )
            tests["(ordered_at, id) < (?, ?)"] = after.split("@")
        values = [value for given in tests.values() for value in given]
        return self._catalog.select(" AND ".join(tests), values, limit, all_projects=all_projects)

    def resumable(self, limit: int, *, completed: bool = True) -> list[SessionSummary]:
        """This project's open sessions, with or without completed chains of thoughts."""
        return self._catalog.select(f"{RESUMABLE} AND (? OR NOT completed)", [completed], limit)

    def touched_since(self, since: datetime | None) -> list[SessionSummary]:
        """This project's sessions whose logs may have gained a line since then, even a read's."""
        if since is None:
            return self.page(all_projects=False)
        at = as_logged(since)
        modified = (datetime.fromisoformat(at).timestamp() - _FILE_TIME_SECONDS) * 1e9
        return self._catalog.select("(ordered_at >= ? OR modified >= ?)", [at, modified], -1)

    def continuations(self, session_id: str) -> list[str]:
        """The sessions that inherited its steps, the latest first."""
        return [found.id for found in self._catalog.select(CONTINUES, [session_id, 0], -1)]

    def unshared(self, limit: int) -> list[SessionSummary]:
        """This git branch's sessions with steps that were never shared."""
        where = f"{IN_STORE} AND branch IS ? AND last_step > shared_through AND id != ?"
        branch = self._project.branch() if self._project else None
        return self._catalog.select(where, [branch, LEGACY_SESSION], limit)

    def resolve(self, name: str | None, *, in_store: bool = False) -> str:
        """The session that a person names by id, prefix or title.

        By default it is the latest on this git branch, or else in this project. `in_store` leaves
        out of that choice the sessions that only the repository has.
        """
        if name is None:
            branch = self._project.branch() if self._project else None
            among = IN_STORE if in_store else "1"
            here = f"{among} AND branch IS ?"
            latest = self._catalog.latest_id(
                f"{here} AND {_IS_WORK}", branch
            ) or self._catalog.latest_id(here, branch)
            if not (latest := latest or self._catalog.latest_id(among)):
                raise JournalError(
                    "UNKNOWN_SESSION",
                    "this project has no session. Name one of those that `seqthink list` shows.",
                )
            return latest
        if self.has_log(name):
            return name
        if not name.strip():  # an unset shell variable would match any session
            raise unknown_session(name, "`seqthink list`")
        folded = name.encode(errors="replace").decode().casefold()
        for where in ("instr(id, ?) = 1", "folded_title = ?", "instr(folded_title, ?)"):
            found = self._catalog.select(where, [folded], 6, all_projects=True)
            if len(found) == 1:
                return found[0].id
            if found:
                named = ", ".join(f"{s.id} ({one_line(s.title, 40)})" for s in found[:5])
                raise JournalError(
                    "INVALID_INPUT", f"{quoted(name)} fits several sessions: {named}. Give the id."
                )
        raise unknown_session(name, "`seqthink list`")

    def matches(self, query: str, kind: str | None, all_projects: bool, limit: int) -> list[Match]:
        root = self._project.root if self._project else None
        return self._words.find(query, kind, all_projects, limit, root)

    def search(self, query: str, kind: str | None, all_projects: bool, limit: int) -> list[Hit]:
        # A title's match may merge with a step's, and an outcome's too, so ask for more.
        matches = self.matches(query, kind, all_projects, 3 * limit)
        best_of = {m.session_id: m for m in reversed(matches) if m.step_id != TITLE}
        # Every hit shows its title, so a title's match only moves its session's best one up.
        merged = (best_of.get(m.session_id, m) if m.step_id == TITLE else m for m in matches)
        return self.hits(list(dict.fromkeys(merged))[:limit], query)

    def hits(self, matches: Sequence[Match], query: str) -> list[Hit]:
        """Text and status come from the logs, so a stale index can miss but never mislead."""
        hits: dict[Match, Hit | None] = {}
        for session_id in dict.fromkeys(match.session_id for match in matches):
            try:
                with self._neighbours.reading(session_id, GLANCE_SECONDS) as session:
                    own = (match for match in matches if match.session_id == session_id)
                    hits |= {match: _hit(session, match.step_id, query) for match in own}
            except JournalError as error:  # deleted, damaged or locked since it was indexed
                if error.is_shortage:
                    raise
        return list(filter(None, map(hits.get, matches)))


def _hit(session: Session, step_id: str, query: str) -> Hit | None:
    matched = step_id if step_id in (TITLE, OUTCOME) else None
    step = leading_step(session) if matched else session.history.by_id.get(step_id)
    if (not step and not matched) or (matched == OUTCOME and session.is_open):
        return None
    excerpt = excerpt_around(step.text if step else session.title, query)
    if matched == OUTCOME:
        excerpt = f"Outcome: {excerpt_around(outcome_text(session), query)}"
    if step is None:
        hit = Hit(session.id, "", "live", excerpt, "note", session.title, (), matched)
        return hit._replace(shared_by=session.shared_by)
    view = status_view(session.history, step.id)
    recheck = view.get("recheck", ())
    return Hit(
        session.id,
        step.id,
        view["status"],
        excerpt,
        step.kind,
        session.title,
        recheck,
        matched,
        step.person,
        step.shared_by,
    )
