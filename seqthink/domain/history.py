"""A session's steps, with the status of each and the projections that views have asked for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Protocol, TypeVar, cast

from seqthink.domain.recheck import Rechecks
from seqthink.domain.statuses import LIVE, Branch, Status, Statuses, StepStatus
from seqthink.domain.steps import Kind, Step


class Projection(Protocol):
    """Anything that folds steps, oldest first, into a view of its own."""

    def add(self, step: Step) -> None: ...


P = TypeVar("P", bound=Projection)


class History:
    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps: list[Step] = []
        self.by_id: dict[str, Step] = {}
        self._by_original_id: dict[str, Step] = {}
        self._projections: dict[type[Projection], tuple[Projection, int]] = {}
        # A retraction sets this to None. It is rebuilt on its next use, so a replay rebuilds once.
        self._statuses: Statuses | None = Statuses()
        for step in steps:
            self.add(step)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.by_id[step.id] = step
        if step.original_id:
            self._by_original_id[step.original_id.lower()] = step
        if step.retracts:
            self._statuses = None
        elif self._statuses:
            self._statuses.add(step)

    @property
    def statuses(self) -> Statuses:
        if self._statuses is None:
            self._statuses = Statuses(self.steps)
        return self._statuses

    @property
    def branches(self) -> dict[str, Branch]:
        return self.statuses.branches

    @property
    def live(self) -> dict[Kind, dict[str, Step]]:
        return self.statuses.live

    @property
    def watched(self) -> dict[str, Step]:
        return self.statuses.watched

    @property
    def ruled_out(self) -> list[Step]:
        return self.statuses.ruled_out

    @property
    def retired(self) -> Counter[tuple[Status, Kind]]:
        return self.statuses.retired

    @property
    def superseded_by(self) -> dict[str, str]:
        return self.statuses.superseded_by

    @property
    def needs_recheck(self) -> dict[str, Step]:
        return self.updated_statuses().needs_recheck

    @property
    def rechecks(self) -> Rechecks:
        return self.updated_statuses().rechecks

    def updated_statuses(self) -> Statuses:
        statuses = self.statuses
        statuses.update_rechecks()
        return statuses

    def flagged_since(self, before: Statuses) -> list[str]:
        """The live steps with a new reason for a recheck since `updated_statuses` gave `before`."""
        after = self.statuses
        flagged = after.update_rechecks()
        if after is before:
            return flagged

        def has_new_cause(step_id: str) -> bool:
            known = before.rechecks.causes(step_id) if step_id in before.needs_recheck else ()
            return not set(known).issuperset(after.rechecks.causes(step_id))

        return list(filter(has_new_cause, flagged))

    def flagged_by(self, steps: Sequence[Step]) -> list[str]:
        """The rechecks that one earlier write caused, found by replaying up to it."""
        if not any(step.links() or step.abandons for step in steps):
            return []
        then = History(takewhile(lambda step: step is not steps[0], self.steps))
        before = then.updated_statuses()
        for step in steps:
            then.add(step)
        return then.flagged_since(before)

    def find(self, reference: str) -> Step | None:
        """The step that `s12`, `12` or an imported id names."""
        name = reference.strip().lower()
        return self.by_id.get(name) or self.by_id.get(f"s{name}") or self._by_original_id.get(name)

    def status(self, step_id: str) -> StepStatus:
        return self.statuses.closed.get(step_id, LIVE)

    def is_live(self, step_id: str) -> bool:
        return step_id not in self.statuses.closed

    def watched_of(self, references: Iterable[str]) -> list[Step]:
        found = filter(None, map(self.find, references))
        return [self.watched[step.id] for step in found if step.id in self.watched]

    def live_after(self, step: Step) -> list[Step]:
        return self.statuses.live_after(step)

    def projection(self, cls: type[P]) -> P:
        """This history's one instance of that class, fed the steps that it has not yet seen."""
        projection, seen = self._projections.pop(cls) if cls in self._projections else (cls(), 0)
        for step in self.steps[seen:]:
            projection.add(step)
        self._projections[cls] = (projection, len(self.steps))
        return cast(P, projection)

    def projection_bytes(self) -> int:
        """The memory that the projections use, as each reports it in `__sizeof__`."""
        return sum(projection.__sizeof__() for projection, _ in self._projections.values())

    # The names under which the Python API released two of these.
    fate = status

    def project(self, kind: type[P]) -> P:
        return self.projection(kind)
