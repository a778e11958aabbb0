"""How a running agent learns that a person has added a step, or closed or reopened a session.

Each such write leaves an empty file under cache/notices/, named after its time and its reference.
So a server finds out with one look at a folder, and reads a log only when there is news.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from seqthink.cancellation import giving_up_after
from seqthink.clock import as_logged, now
from seqthink.domain.callers import Caller
from seqthink.domain.errors import JournalError, passing_over_bad_logs
from seqthink.domain.references import Viewpoint, session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal.lookup import StoreLookup
from seqthink.journal.neighbours import Neighbours
from seqthink.journal.session_logs import GLANCE_SECONDS, SessionLogs
from seqthink.journal.surroundings import PATIENCE_SECONDS
from seqthink.views.news import news_lines, state_line

CLOSED, REOPENED = "closed", "reopened"  # in a notice, they stand in place of a step's id

_KEPT = timedelta(days=7)
_STATES_TOLD = 3
_DIGITS = 20  # from the year to the microsecond


class _Notice(NamedTuple):
    stamp: str
    session_id: str
    step_id: str


class News(NamedTuple):
    lines: Sequence[str] = ()
    heard_until: str = ""  # for the caller to keep, if there were notices


_NO_NEWS = News()


class Notices:
    def __init__(self, logs: SessionLogs, neighbours: Neighbours, lookup: StoreLookup) -> None:
        self._logs, self._store = logs, logs.store
        self._neighbours, self._lookup = neighbours, lookup
        self._folder = self._store.path("cache", "notices")

    def post(self, session_id: str, step_id: str) -> None:
        """The step is already in its log, so a failure here must not fail the write."""
        at, disk = now(), self._store.disk
        expired = _stamp(as_logged(datetime.fromisoformat(at) - _KEPT))
        with suppress(OSError):
            disk.make_folder(self._folder)
            name = f"{_stamp(at)}.{session_id}.{step_id}"
            disk.open(self._store.path("cache", "notices", name), write=True).close()
            for old in disk.names(self._folder):
                if old < expired:
                    disk.remove(self._store.path("cache", "notices", old))

    def has_unheard(self, caller: Caller) -> bool:
        return self._store.disk.exists(self._folder) and bool(self._unheard(caller))

    def news_for(self, caller: Caller, missed: Sequence[Step] = ()) -> News:
        """What people did that bears on this caller's work, since it was last told.

        `missed` are steps from before its connection, which are told whatever the notices say.
        """
        if not (missed or self._store.disk.exists(self._folder)):
            return _NO_NEWS
        steps, heard_until = {step.id: step for step in missed}, ""
        notices, rechecks, states = self._unheard(caller), [], dict[str, str]()
        if not (notices or steps):
            return _NO_NEWS
        # The call itself has succeeded. What cannot be read just now waits for the next one.
        with giving_up_after(PATIENCE_SECONDS), suppress(JournalError, OSError, MemoryError):
            for notice in notices:
                with passing_over_bad_logs():
                    if notice.step_id in (CLOSED, REOPENED):
                        states |= self._state_if_relevant(notice, caller)
                    else:
                        steps |= {step.id: step for step in self._if_relevant(notice, caller)}
                heard_until = notice.stamp
            rechecks = self._rechecks(caller, steps)
        lines = [*news_lines([*steps.values()], rechecks), *[*states.values()][-_STATES_TOLD:]]
        return News(lines, heard_until)

    def _unheard(self, caller: Caller) -> list[_Notice]:
        names: list[str] = []
        with suppress(OSError, MemoryError):
            names = self._store.disk.names(self._folder)
        if not names:
            return []
        since = caller.heard_until or _stamp(caller.connected_at)
        parts = (name.split(".") for name in names if name[:_DIGITS] > since)
        return sorted(_Notice(*each) for each in parts if len(each) == 3 and each[0].isdecimal())

    def _if_relevant(self, notice: _Notice, caller: Caller) -> Iterator[Step]:
        with self._reading(notice.session_id) as session:
            step = session.history.by_id.get(notice.step_id)
            if not (step and step.person and session.history.is_live(step.id)):
                return
            step, projects = Viewpoint(session.id).qualified(step), dict(session.projects)
            branch = session.git_branch
            is_another_agents = session.is_open and bool(caller.used)
        touched = {notice.session_id, *(session_of(target) for _, target in step.links())}
        is_for_this_branch = branch == self._lookup.branch() and not is_another_agents
        if not touched.isdisjoint(caller.used) or (
            (step.pinned or is_for_this_branch) and self._lookup.here.has(projects)
        ):
            yield step

    def _state_if_relevant(self, notice: _Notice, caller: Caller) -> dict[str, str]:
        """A caller forgets a session that refused it, so the git branch must tell too."""
        session_id = notice.session_id
        with self._reading(session_id) as session:
            if session.is_open != (notice.step_id == REOPENED):  # it has changed again since
                return {}
            line, projects = state_line(session), dict(session.projects)
            branch = session.git_branch
        is_here = branch == self._lookup.branch() and self._lookup.here.has(projects)
        return {session_id: line} if is_here or session_id in caller.used else {}

    @contextmanager
    def _reading(self, session_id: str) -> Iterator[Session]:
        """The step was on the disk before its notice, so a held lock need not be waited for."""
        try:
            with self._logs.reading(session_id, GLANCE_SECONDS) as session:
                yield session
        except JournalError as error:
            unlocked = error.code == "STORAGE_BUSY" and self._logs.read_unlocked(session_id).session
            if not unlocked:
                raise
            yield unlocked

    def _rechecks(self, caller: Caller, steps: dict[str, Step]) -> list[str]:
        """The steps of the caller's session that rest on one which these steps made fall."""
        if caller.current is None or not any(step.links() for step in steps.values()):
            return []
        with self._neighbours.reading(caller.current, GLANCE_SECONDS) as own:
            history = own.history
            by = {step_id.removeprefix(f"{own.id}:") for step_id in steps}
            return [
                step_id
                for step_id in history.needs_recheck
                if any(history.status(cause).by in by for cause in history.rechecks.causes(step_id))
            ]


def _stamp(at: str) -> str:
    """A time as digits, which sort like the time and suit any file system."""
    return re.sub(r"\D", "", at)[:_DIGITS]
