"""What one write needs from outside its own log: the files that it cites, and other sessions.

Reading those takes time, so it is done without the session's lock. Under the lock, each class
here either has its answer for the drafts, or notes them and asks for a `read` first.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from seqthink.cancellation import giving_up_after
from seqthink.clock import now
from seqthink.domain import across
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.projects import Identity
from seqthink.domain.session import Session
from seqthink.domain.steps import LINKS, Renewals, Source, Step
from seqthink.journal.dead_ends import DeadEnds
from seqthink.journal.membership import Membership
from seqthink.journal.neighbours import Edges, Neighbours, Reach
from seqthink.workspace.project import Project
from seqthink.workspace.sources import Citing, fingerprint, renewals

# A write waits this long for the index to catch up, and then goes on without it.
PATIENCE_SECONDS = 0.4
_RENEWED_STEPS = 1000


class CitedFiles:
    def __init__(self, project: Project | None) -> None:
        self.warnings: list[str] = []
        self._project = project
        self._wanted: list[Citing] = []
        self._read: list[Citing] = []
        self._sources: list[list[Source]] = []

    def fingerprinted(self, drafts: list[Step], history: History) -> list[Step] | None:
        if self._project is None or not any(draft.sources or draft.confirms for draft in drafts):
            return drafts
        self._wanted = [Citing(each.sources, history.watched_of(each.confirms)) for each in drafts]
        if self._wanted != self._read:
            return None
        return [d._replace(sources=found) for d, found in zip(drafts, self._sources, strict=True)]

    def read(self) -> None:
        if self._project and self._wanted != self._read:
            self._sources, self.warnings = fingerprint(self._project, self._wanted)
            self._read = self._wanted


class OtherSessions:
    def __init__(self, neighbours: Neighbours, dead_ends: DeadEnds, session_id: str) -> None:
        self.steps: list[Step] = []  # those that bear on this session, and on the drafts
        self.dead_ends: History | None = None  # those that the drafts may resemble
        self._neighbours, self._dead_ends, self._session_id = neighbours, dead_ends, session_id
        self._wanted: list[Step] = []
        self._read: list[Step] = []
        self._edges: Edges | None = None  # only if the drafts have links
        self._projects: list[Identity] = []
        self._unknown: dict[str, str] = {}  # references as typed, each with its argument's name
        self._ids: dict[str, str] = {}  # the same, each with the id that it stands for

    def linked(self, drafts: list[Step], session: Session) -> list[Step] | None:
        """The drafts with each `SESSION:STEP` in its stored form."""
        links = [link for draft in drafts for link in draft.links()]
        has_links = links or any(draft.abandons for draft in drafts)
        if not has_links and self._dead_ends.are_none_outside(self._session_id):
            return drafts
        if drafts != self._read:
            self._wanted, self._projects = drafts, list(session.projects)
            self._edges = Edges.of(session) if has_links else None
            find = session.history.find
            self._unknown = {t: LINKS[name].argument for name, t in links if not find(t)}
            return None
        at = across.time_after(self.steps, now())
        return [d.relinked(lambda _, t: self._ids.get(t, t))._replace(at=at) for d in drafts]

    def read(self) -> None:
        drafts = self._wanted
        if drafts == self._read:
            return
        self._ids, targets = self._neighbours.named(self._unknown, self._session_id, self._projects)
        steps: Sequence[Step] = ()
        with giving_up_after(PATIENCE_SECONDS), suppress(JournalError):
            if self._edges:
                falls = any(d.refutes or d.supersedes or d.abandons or d.retracts for d in drafts)
                reach: Reach = "dependents" if falls else "statuses"
                steps = self._neighbours.around(self._edges.also_to(targets), reach)
            self.dead_ends = self._dead_ends.like([d.text for d in drafts], self._session_id)
        self.steps = _each_once(targets, steps)
        self._read = drafts


class Bearing(NamedTuple):
    drafts: list[Step]  # with their fingerprints, and their links in the stored form
    history: History  # with the steps of other sessions that bear on them
    dead_ends: History | None  # of other sessions, which they may resemble
    warnings: list[str]


class Surroundings:
    """The files and the other sessions of one write. The numbered tools' writes have no others."""

    def __init__(self, files: CitedFiles, others: OtherSessions | None) -> None:
        self._files, self._others = files, others

    def bearing_on(self, drafts: list[Step], session: Session) -> Bearing | None:
        """None if a `read` must come first."""
        others = self._others
        linked = others.linked(drafts, session) if others else drafts
        history = across.laid_over(session.history, session.id, others.steps if others else ())
        cited = self._files.fingerprinted(linked or drafts, history)
        if linked is None or cited is None:
            return None
        return Bearing(cited, history, others.dead_ends if others else None, self._files.warnings)

    def read(self) -> None:
        if self._others:
            self._others.read()
        self._files.read()


class Ending:
    """For finalizing: the commit, the cited lines as they are now, and other sessions' steps."""

    def __init__(self, neighbours: Neighbours, here: Membership, project: Project | None) -> None:
        self.others: list[Step] = []
        self.commit: str | None = None
        self.fingerprints: Renewals = {}
        self._neighbours, self._here, self._project = neighbours, here, project

    def note(self, session: Session, completion: Completion) -> None:
        self.completion = completion.copy()
        self._session_id, self._projects = session.id, dict(session.projects)
        self._branch = session.git_branch
        self._edges = Edges.of(session)
        citing = (step for step in reversed(session.history.steps) if step.sources)
        self._citing = list(map(session.history.as_watched, islice(citing, _RENEWED_STEPS)))

    def read(self) -> None:
        targets: list[Step] = []
        if typed := self.completion.get("evidence_step_ids"):
            names = dict.fromkeys(typed, "evidence_step_ids")
            ids, targets = self._neighbours.named(names, self._session_id, self._projects)
            self.completion["evidence_step_ids"] = [ids.get(name, name) for name in typed]
        self.others = targets
        with giving_up_after(PATIENCE_SECONDS), suppress(JournalError):
            self.others = _each_once(targets, self._neighbours.around(self._edges))
        # Another git branch has other files, which say nothing about this session's work.
        project = self._project
        if project and project.branch() == self._branch and self._here.includes(self._projects):
            self.commit, self.fingerprints = project.commit(), renewals(project, self._citing)


def _each_once(*lists: Sequence[Step]) -> list[Step]:
    return list({step.id: step for steps in lists for step in steps}.values())
