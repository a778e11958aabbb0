"""A session's steps and what became of each. Adding a step never scans the others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple, Protocol, TypeVar, cast

from seqthink.domain.recheck import Rechecks
from seqthink.domain.steps import KINDS, MAIN, SELF_STANDING_KINDS, Kind, Step

Status = Literal["live", "resolved", "superseded", "abandoned", "refuted"]
BranchStatus = Literal["open", "merged", "abandoned"]

# A later link can change a step's status only to one that is further down this list.
_GRAVITY = {"live": 0, "resolved": 1, "superseded": 2, "abandoned": 3, "refuted": 4}
RULED_OUT: tuple[Status, ...] = ("abandoned", "refuted")
FALLEN: tuple[Status, ...] = ("superseded", *RULED_OUT)


class StepStatus(NamedTuple):
    status: Status
    by: str | None


_LIVE = StepStatus("live", None)


@dataclass(slots=True)
class Branch:
    name: str
    origin: str | None = None
    status: BranchStatus = "open"
    closed_by: str | None = None
    last_position: int = 0
    steps: list[Step] = field(default_factory=list)
    live: dict[str, Step] = field(default_factory=dict)


class Projection(Protocol):
    """Anything that folds steps, oldest first, into a view of its own."""

    def add(self, step: Step) -> None: ...


P = TypeVar("P", bound=Projection)


class History:
    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps: list[Step] = []
        self.by_id: dict[str, Step] = {}
        self.branches: dict[str, Branch] = {MAIN: Branch(MAIN)}
        self.live: dict[Kind, dict[str, Step]] = {kind: {} for kind in KINDS}
        self.watched: dict[str, Step] = {}  # live steps that cite a fingerprinted file
        self.ruled_out: list[Step] = []
        self.retired: Counter[tuple[Status, Kind]] = Counter()
        self.superseded_by: dict[str, str] = {}
        self.rechecks = Rechecks()
        self._needs_recheck: dict[str, Step] = {}
        self._statuses: dict[str, StepStatus] = {}
        self._by_original_id: dict[str, Step] = {}
        self._projections: dict[type[Projection], tuple[Projection, int]] = {}
        for step in steps:
            self.add(step)

    @property
    def needs_recheck(self) -> dict[str, Step]:
        self.update_rechecks()
        return self._needs_recheck

    def update_rechecks(self) -> list[str]:
        """Returns the live steps that have a new reason for a recheck since the last update."""
        flagged = []
        for step_id, gained in self.rechecks.update():
            if step_id not in self.rechecks:
                self._needs_recheck.pop(step_id, None)
            elif gained and self.is_live(step_id):
                self._needs_recheck[step_id] = self.by_id[step_id]
                flagged.append(step_id)
        return flagged

    def flagged_by(self, steps: Sequence[Step]) -> list[str]:
        """The rechecks that one earlier write caused, found by replaying up to it."""
        if not any(step.links() or step.abandons for step in steps):
            return []
        then = History(takewhile(lambda step: step is not steps[0], self.steps))
        then.update_rechecks()
        for step in steps:
            then.add(step)
        return then.update_rechecks()

    def find(self, reference: str) -> Step | None:
        """The step that `s12`, `12` or an imported id names."""
        name = reference.strip().lower()
        return self.by_id.get(name) or self.by_id.get(f"s{name}") or self._by_original_id.get(name)

    def status(self, step_id: str) -> StepStatus:
        return self._statuses.get(step_id, _LIVE)

    def is_live(self, step_id: str) -> bool:
        return step_id not in self._statuses

    def watched_of(self, references: Iterable[str]) -> list[Step]:
        found = filter(None, map(self.find, references))
        return [self.watched[step.id] for step in found if step.id in self.watched]

    def live_after(self, step: Step) -> list[Step]:
        """The live steps that follow this one on its branch, oldest first."""
        newest_first = reversed(self.branches[step.branch].live.values())
        return list(takewhile(lambda later: later.ordinal > step.ordinal, newest_first))[::-1]

    def projection(self, kind: type[P]) -> P:
        """This history's one instance of that class, fed the steps that it has not yet seen."""
        projection, seen = self._projections.pop(kind) if kind in self._projections else (kind(), 0)
        for step in self.steps[seen:]:
            projection.add(step)
        self._projections[kind] = (projection, len(self.steps))
        return cast(P, projection)

    # The names under which the Python API released these two.
    fate = status
    project = projection

    def projection_bytes(self) -> int:
        """The memory that the projections use, as each reports it in `__sizeof__`."""
        return sum(projection.__sizeof__() for projection, _ in self._projections.values())

    def add(self, step: Step) -> None:
        self.live[step.kind][step.id] = step
        branch = self.branches.get(step.branch)
        if branch is None:
            branch = self.branches[step.branch] = Branch(step.branch, step.forks_from)
        elif branch.status != "open":
            branch.status, branch.closed_by = "open", None
        for target in self._known(step.resolves) if step.resolves else ():
            self._retire(target, "resolved", step)
        if step.merges:
            self._close(step.merges, "merged", step)
        corrects = step.supersedes or step.refutes or step.confirms or step.abandons
        corrected = self._correct(step) if corrects else ()
        if step.based_on:
            self.rechecks.add_grounds(step, corrected)
        self.steps.append(step)
        self.by_id[step.id] = branch.live[step.id] = step
        branch.steps.append(step)
        if step.position > branch.last_position:
            branch.last_position = step.position
        if step.sources and any("fingerprint" in source for source in step.sources):
            self.watched[step.id] = step
        if step.original_id:
            self._by_original_id[step.original_id.lower()] = step

    def _known(self, ids: Iterable[str | None]) -> list[Step]:
        # A repaired log may link to a step that was lost with its line.
        return [self.by_id[step_id] for step_id in ids if step_id in self.by_id]

    def _correct(self, step: Step) -> list[str]:
        """Apply what the step says about earlier ones. Returns those that it made fall."""
        for target in self._known(step.confirms):
            self._confirm(target, step)
        for wrong in self._known(step.refutes):
            for target in self._known(wrong.confirms):
                self.rechecks.withdraw_confirmation(target, wrong.id)

        corrected: list[str] = []
        falls: list[tuple[Status, list[Step]]] = [
            ("refuted", self._known(step.refutes)),
            ("superseded", self._replaced_by(step)),
            ("abandoned", self._close(step.abandons, "abandoned", step)),
        ]
        for status, targets in falls:
            for target in targets:
                self._retire(target, status, step)
                corrected.append(target.id)
        self.rechecks.add_fallen(corrected)
        return corrected

    def _confirm(self, target: Step, by: Step) -> None:
        self.rechecks.confirm(target, by.id)
        if watched := self.watched.get(target.id):
            # A source that the confirming step cites too is compared with that newer fingerprint.
            seen = {(source["uri"], source.get("locator")): source for source in by.sources}
            sources = [seen.get((old["uri"], old.get("locator")), old) for old in watched.sources]
            self.watched[target.id] = watched._replace(sources=sources)

    def _replaced_by(self, step: Step) -> list[Step]:
        replaced = self._known([step.supersedes])
        if replaced and step.rewinds:
            replaced += self.live_after(replaced[0])
        for target in replaced:
            self.superseded_by.setdefault(target.id, step.id)
        return replaced

    def _close(self, name: str | None, status: BranchStatus, by: Step) -> list[Step]:
        """Close a branch. Returns its live steps, except evidence and observations."""
        if name is None or name not in self.branches:
            return []
        branch = self.branches[name]
        branch.status, branch.closed_by = status, by.id
        return [step for step in branch.live.values() if step.kind not in SELF_STANDING_KINDS]

    def _retire(self, target: Step, status: Status, by: Step) -> None:
        before = self.status(target.id).status
        if _GRAVITY[status] <= _GRAVITY[before]:
            return
        self._statuses[target.id] = StepStatus(status, by.id)
        self.retired[status, target.kind] += 1
        if before == "live":
            del self.live[target.kind][target.id]
            del self.branches[target.branch].live[target.id]
            self._needs_recheck.pop(target.id, None)
            self.watched.pop(target.id, None)
        else:
            self.retired[before, target.kind] -= 1
        if status in RULED_OUT and before not in RULED_OUT:
            self.ruled_out.append(target)
