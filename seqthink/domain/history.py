"""A session's steps and what became of each. Adding a step never scans the others."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple, Protocol, TypeVar, cast

from seqthink.domain.recheck import Rechecks
from seqthink.domain.steps import KINDS, MAIN, SELF_STANDING_KINDS, Kind, Step

Status = Literal["live", "resolved", "superseded", "abandoned", "refuted"]
BranchStatus = Literal["open", "merged", "abandoned"]

# A later link changes a step's status only to a graver one.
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
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.by_id: dict[str, Step] = {}
        self.branches: dict[str, Branch] = {MAIN: Branch(MAIN)}
        self.live: dict[Kind, dict[str, Step]] = {kind: {} for kind in KINDS}
        self.watched: dict[str, Step] = {}  # live steps that cite a fingerprinted file
        self.needs_recheck: dict[str, Step] = {}
        self.ruled_out: list[Step] = []
        self.retired: Counter[tuple[Status, Kind]] = Counter()
        self.superseded_by: dict[str, str] = {}
        self.rechecks = Rechecks()
        self._statuses: dict[str, StepStatus] = {}
        self._by_original_id: dict[str, Step] = {}
        self._projections: dict[type[Projection], tuple[Projection, int]] = {}

    def find(self, reference: str) -> Step | None:
        """The step that `s12`, `12` or an imported id names."""
        name = reference.strip().lower()
        return self.by_id.get(name) or self.by_id.get(f"s{name}") or self._by_original_id.get(name)

    def status(self, step_id: str) -> StepStatus:
        return self._statuses.get(step_id, _LIVE)

    def is_live(self, step_id: str) -> bool:
        return step_id not in self._statuses

    def live_after(self, step: Step) -> list[Step]:
        """The live steps that follow this one on its branch, oldest first."""
        newest_first = reversed(self.branches[step.branch].live.values())
        return list(takewhile(lambda later: later.ordinal > step.ordinal, newest_first))[::-1]

    def projection(self, kind: type[P]) -> P:
        """This history's projection of that kind, fed the steps that it has not yet seen."""
        projection, seen = self._projections.pop(kind) if kind in self._projections else (kind(), 0)
        for step in self.steps[seen:]:
            projection.add(step)
        self._projections[kind] = (projection, len(self.steps))
        return cast(P, projection)

    # The names under which the Python API released these two.
    fate = status
    project = projection

    def projection_bytes(self) -> int:
        """What the projections weigh, as far as they say so in `__sizeof__`."""
        return sum(projection.__sizeof__() for projection, _ in self._projections.values())

    def add(self, step: Step) -> list[str]:
        """Take in a step. Returns the live steps on which it casts new doubt."""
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
        doubted = []
        if step.supersedes or step.refutes or step.confirms or step.abandons:
            doubted = self._correct(step)
        elif step.based_on and self.rechecks.rest(step):
            self.needs_recheck[step.id], doubted = step, [step.id]
        self.steps.append(step)
        self.by_id[step.id] = branch.live[step.id] = step
        branch.steps.append(step)
        if step.position > branch.last_position:
            branch.last_position = step.position
        if step.sources and any("fingerprint" in source for source in step.sources):
            self.watched[step.id] = step
        if step.original_id:
            self._by_original_id[step.original_id.lower()] = step
        return doubted

    def _known(self, ids: Iterable[str | None]) -> list[Step]:
        # A repaired log may link to a step that was lost with its line.
        return [self.by_id[step_id] for step_id in ids if step_id in self.by_id]

    def _correct(self, step: Step) -> list[str]:
        rechecked = self._known(step.confirms)
        for target in rechecked:
            self._confirm(target, step)
        for wrong in self._known(step.refutes):
            for target in self._known(wrong.confirms):
                self.rechecks.withdraw(target.id, wrong.id)
                rechecked.append(target)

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

        doubted = []
        for changed, gained in self.rechecks.correct(corrected, rechecked):
            if changed not in self.rechecks:
                self.needs_recheck.pop(changed, None)
            elif gained and self.is_live(changed):
                self.needs_recheck[changed] = self.by_id[changed]
                doubted.append(changed)
        if self.rechecks.rest(step, corrected):
            self.needs_recheck[step.id] = step
            doubted.append(step.id)
        return doubted

    def _confirm(self, target: Step, by: Step) -> None:
        self.rechecks.confirm(target.id, by.id)
        if watched := self.watched.get(target.id):
            # What the confirming step cites again is watched from how it stood then.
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
        """Close a branch. Returns those of its live steps that stand or fall with it."""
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
            self.needs_recheck.pop(target.id, None)
            self.watched.pop(target.id, None)
        else:
            self.retired[before, target.kind] -= 1
        if status in RULED_OUT and before not in RULED_OUT:
            self.ruled_out.append(target)
