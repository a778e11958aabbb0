"""A session's steps, with the status of each and the projections that views have asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import Protocol, TypeVar, cast

from seqthink.domain.disputes import Dispute, find_disputes
from seqthink.domain.recheck import Rechecks
from seqthink.domain.references import Viewpoint
from seqthink.domain.statuses import LIVE, Applies, Branch, Status, Statuses, StepStatus
from seqthink.domain.steps import Kind, Renewals, Step
from seqthink.domain.text import span_label


class Projection(Protocol):
    """Anything that folds steps, oldest first, into a view of its own."""

    def add(self, step: Step) -> None: ...


P = TypeVar("P", bound=Projection)


class History:
    """A session's `steps`, and any `others` from other sessions that affect them (`across.py`)."""

    def __init__(
        self,
        steps: Iterable[Step] = (),
        renewals: Renewals | None = None,
        applies: Mapping[str, Applies] | None = None,
        *,
        as_written: bool = False,
    ) -> None:
        """`applies` has the steps that do not simply hold in the reader's checkout."""
        self._applies, self._as_written = applies, as_written
        self.steps: list[Step] = []
        self.others: list[Step] = []
        self.all_steps: list[Step] = []  # both of those, in order
        self.by_id: dict[str, Step] = {}
        # A person's note must not change where a chain of thoughts stands.
        self.last_agent_step: Step | None = None
        self.renewals = renewals or {}
        self.redacts = True  # whether the cards of its steps hide secrets
        self.inherited: dict[str, str] = {}  # the id of each inherited step, and its home
        # Only continuations have disputes, so this is None until one's step arrives. Then it
        # caches them, with the number of steps at which they were found.
        self._disputes: tuple[int, dict[str, Dispute]] | None = None
        self._by_original_id: dict[str, Step] = {}
        self._projections: dict[type[Projection], tuple[Projection, int]] = {}
        # This is None after a change to the past, such as a retraction. It is rebuilt on its next
        # use, so a replay rebuilds once.
        self._statuses: Statuses | None = None if renewals or applies else Statuses()
        for step in steps:
            self.add(step)

    def add(self, step: Step) -> None:
        self.all_steps.append(step)
        self.by_id[step.id] = step
        if step.is_foreign:
            self.others.append(step)
        else:
            self.steps.append(step)
            if not step.person:
                self.last_agent_step = step
            if step.original_id:
                self._by_original_id[step.original_id.lower()] = step
            if step.inherited_from:
                self.inherited[step.id] = step.inherited_from
        if step.continues:
            self._disputes = 0, {}
        if step.retracts or (step.confirms and self._applies):
            self._statuses = None
        elif self._statuses:
            self._statuses.add(step)

    def unredacted(self) -> "History":
        """A history of the same steps, whose cards show secrets. Add no step to it."""
        whole = History.__new__(History)
        vars(whole).update(vars(self), redacts=False, _statuses=self.statuses)
        return whole

    def renew(self, renewals: Renewals) -> None:
        """From now on, compare these steps' sources with newer fingerprints."""
        self.renewals, self._statuses = {**self.renewals, **renewals}, None

    @property
    def statuses(self) -> Statuses:
        if self._statuses is None:
            steps, renewals = self.all_steps, self.renewals
            steps = [renewed(step, renewals) for step in steps] if renewals else steps
            self._statuses = Statuses(steps, self._applies, as_written=self._as_written)
        return self._statuses

    def by_people_just_before(self, step: Step) -> list[Step]:
        """The live steps that people added between an agent's previous step and this one."""
        earlier = dropwhile(lambda each: each.ordinal >= step.ordinal, reversed(self.steps))
        found = takewhile(lambda each: each.person, earlier)
        return [each for each in found if self.is_live(each.id)][::-1]

    @property
    def outward(self) -> dict[str, bool]:
        """Each foreign step that this session links to. True if only steps from shared files do."""
        return self.projection(_Outward).targets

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
    def rechecks(self) -> Rechecks:
        return self.updated_statuses().rechecks

    @property
    def disputes(self) -> dict[str, Dispute]:
        """Closed steps that need a recheck, because two sides judged them differently."""
        if self._disputes and self._disputes[0] != len(self.all_steps):
            self._disputes = len(self.all_steps), find_disputes(self.all_steps, self.statuses)
        return self._disputes[1] if self._disputes else {}

    @property
    def needs_recheck(self) -> dict[str, Step]:
        """Its own steps that need one: the live ones whose grounds fell, and the disputed."""
        flagged = self.updated_statuses().flagged
        ids = [*self.disputes, *(step.id for step in self.statuses.in_conflict())]
        disputed = {id_: self.by_id[id_] for id_ in ids if ":" not in id_}
        return flagged | disputed if disputed else flagged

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
            known = () if step_id in before.closed else before.rechecks.causes(step_id)
            return not set(known).issuperset(after.rechecks.causes(step_id))

        return list(filter(has_new_cause, flagged))

    def flagged_by(self, steps: Sequence[Step]) -> list[str]:
        """The rechecks that one earlier write caused, found by replaying up to it."""
        if not any(step.links() or step.abandons for step in steps):
            return []
        before = History(takewhile(lambda step: step is not steps[0], self.steps))
        return before.flagged_by_adding(steps)

    def flagged_by_adding(self, steps: Iterable[Step]) -> list[str]:
        before = self.updated_statuses()
        for step in steps:
            self.add(step)
        return self.flagged_since(before)

    def find(self, reference: str) -> Step | None:
        """The step that `s12`, `12`, an imported id or an inherited step's reference names."""
        name = reference.strip().lower()
        if self.inherited:
            name = Viewpoint("", self.inherited).plain(name)
        return self.by_id.get(name) or self.by_id.get(f"s{name}") or self._by_original_id.get(name)

    def status(self, step_id: str) -> StepStatus:
        return self.statuses.closed.get(step_id, LIVE)

    def applies(self, step_id: str) -> Applies | None:
        return self.statuses.applies.get(step_id)

    def is_live(self, step_id: str) -> bool:
        return step_id not in self.statuses.closed

    def as_watched(self, step: Step) -> Step:
        """The step with the fingerprints that its files are now compared with."""
        return self.statuses.as_watched[step.id]

    def watched_of(self, references: Iterable[str]) -> list[Step]:
        found = filter(None, map(self.find, references))
        return [self.as_watched(step) for step in found if step.sources]

    def live_after(self, step: Step) -> list[Step]:
        return self.statuses.live_after(step)

    def projection(self, cls: type[P], *, with_others: bool = False) -> P:
        """This history's one instance of that class, fed the steps that it has not yet seen."""
        projection, seen = self._projections.pop(cls) if cls in self._projections else (cls(), 0)
        steps = self.all_steps if with_others else self.steps
        for step in steps[seen:]:
            projection.add(step)
        self._projections[cls] = (projection, len(steps))
        return cast(P, projection)

    def projection_bytes(self) -> int:
        """The memory that the projections use, as each reports it in `__sizeof__`."""
        return sum(projection.__sizeof__() for projection, _ in self._projections.values())

    # The names under which the Python API released two of these.
    fate = status

    def project(self, kind: type[P]) -> P:
        return self.projection(kind)


class _Outward:
    def __init__(self) -> None:
        self.targets: dict[str, bool] = {}

    def add(self, step: Step) -> None:
        for _, target in step.links():
            if ":" in target:
                self.targets[target] = self.targets.get(target, True) and step.shared_by is not None


def renewed(step: Step, renewals: Renewals) -> Step:
    """The step as if it had cited its lines where the newer fingerprints found them."""
    if step.id not in renewals:
        return step
    sources = list(step.sources)
    for place, mark in enumerate(renewals[step.id][: len(sources)]):
        if mark:
            sources[place] = {"uri": mark["path"], "fingerprint": mark}
            if "lines" in mark:
                sources[place]["locator"] = span_label(mark["lines"])
    return step._replace(sources=sources)
