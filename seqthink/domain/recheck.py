"""Which steps need a recheck, because they rest on a step that has fallen.

A step falls when it is refuted, superseded, abandoned or retracted. The causes of a step's
recheck are the fallen steps that it rests on, directly or through others. Two sorts do not count:
those that it corrected itself, and those that had already fallen when it was last confirmed.
Evidence and observations never need a recheck, so the spread stops at them.

A step's causes are kept as a bit mask with one bit for each fallen step. Sets would take
quadratic memory when a long run of steps falls. The masks are updated only when someone asks, so
a replay walks the dependents of many refutations once, and not once for each.
"""

import heapq
from collections.abc import Container, Iterable, Iterator, Sequence

from seqthink.domain.steps import SELF_STANDING_KINDS, Step


class Rechecks:
    def __init__(self) -> None:
        self._fallen: list[str] = []  # a step's place here is its bit
        self._bit: dict[str, int] = {}
        self._masks: dict[str, int] = {}
        self._grounds: dict[str, list[str]] = {}
        self._place: dict[str, int] = {}  # of each step that has grounds, in order of arrival
        self._dependents: dict[str, list[str]] = {}
        self._corrected: dict[str, Sequence[str]] = {}
        # For each step: the steps that confirmed it, and how many steps had fallen by then.
        self._confirmations: dict[str, dict[str, int]] = {}
        self._outdated: list[str] = []  # their masks may be wrong until the next `update`

    def __contains__(self, step_id: str) -> bool:
        return step_id in self._masks

    def causes(self, step_id: str) -> Iterator[str]:
        """As of the last `update`, the latest to fall first."""
        mask = self._masks.get(step_id, 0)
        while mask:
            bit = mask.bit_length() - 1
            mask ^= 1 << bit
            yield self._fallen[bit]

    def dependents(self, step_id: str) -> Sequence[str]:
        return self._dependents.get(step_id, ())

    def confirmations(self, step_id: str) -> list[str]:
        return [*self._confirmations.get(step_id, ())]

    def confirmed_by(self, step_id: str) -> str | None:
        return next(reversed(self._confirmations.get(step_id, {})), None)

    def add_grounds(self, step: Step, known: Container[str], corrected: Sequence[str]) -> None:
        """Note which `known` steps a new step rests on, and which it made fall."""
        if step.kind in SELF_STANDING_KINDS:
            return
        step_id = step.id
        if corrected:
            self._corrected[step_id] = corrected
        grounds = self._grounds[step_id] = []
        self._place[step_id] = len(self._place)
        for ground in step.based_on:
            if ground in known and ground not in corrected:
                grounds.append(ground)
                self._dependents.setdefault(ground, []).append(step_id)
                if ground in self._bit or ground in self._masks:
                    self._outdated.append(step_id)

    def excuse(self, step_id: str, fallen: Sequence[str]) -> None:
        """The step holds although these have fallen, as if it had corrected them itself."""
        self._corrected[step_id] = [*self._corrected.get(step_id, ()), *fallen]
        self._outdated.append(step_id)

    def confirm(self, step_id: str, by: str) -> None:
        self._confirmations.setdefault(step_id, {})[by] = len(self._fallen)
        self._outdated.append(step_id)

    def withdraw_confirmation(self, step_id: str, by: str) -> None:
        self._confirmations.get(step_id, {}).pop(by, None)
        self._outdated.append(step_id)

    def add_fallen(self, step_ids: Iterable[str]) -> None:
        for step_id in step_ids:
            if step_id not in self._bit:
                self._bit[step_id] = len(self._fallen)
                self._fallen.append(step_id)
                self._outdated += self.dependents(step_id)

    def update(self) -> Iterator[tuple[str, bool]]:
        """Yields each step whose causes changed, oldest first, and whether it gained one."""
        if not self._outdated:
            return
        # Links point to earlier steps, so in this order a step's grounds are updated before it.
        waiting = {self._place[id_]: id_ for id_ in self._outdated if id_ in self._place}
        self._outdated, queue = [], sorted(waiting)
        while queue:
            current = waiting.pop(heapq.heappop(queue))
            before, after = self._masks.get(current, 0), self._mask_of(current)
            if after == before:
                continue
            if after:
                self._masks[current] = after
            else:
                del self._masks[current]
            yield current, not before or (after | before) != before
            for dependent in self._dependents.get(current, ()):
                if (place := self._place[dependent]) not in waiting:
                    waiting[place] = dependent
                    heapq.heappush(queue, place)

    def _mask_of(self, step_id: str) -> int:
        mask = 0
        for ground in self._grounds.get(step_id, ()):
            if theirs := self._masks.get(ground):
                mask = mask | theirs if mask else theirs  # a long mask is shared, not copied
            if ground in self._bit:
                mask |= 1 << self._bit[ground]
        for corrected in self._corrected.get(step_id, ()):
            mask &= ~(1 << self._bit[corrected])
        if confirmations := self._confirmations.get(step_id):
            fallen_when_confirmed = max(confirmations.values())
            mask = mask >> fallen_when_confirmed << fallen_when_confirmed
        return mask
