"""Which steps rest on something that has fallen.

A step falls when it is refuted, superseded or abandoned. A step's doubts are the fallen steps
that it rests on, directly or through others, less those that it corrected itself and those
that had already fallen when it was last confirmed, by a step not refuted since. Evidence and
observations have no doubts, so the spread stops at them.

Rechecks are bit masks over `fallen`. Sets would take quadratic memory when a long chain falls.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from seqthink.domain.steps import SELF_STANDING_KINDS, Step


class Rechecks:
    def __init__(self) -> None:
        self._fallen: list[str] = []
        self._bit: dict[str, int] = {}
        self._masks: dict[str, int] = {}
        self._supports: dict[str, Sequence[str]] = {}
        self._dependents: dict[str, list[Step]] = {}
        self._corrected: dict[str, Sequence[str]] = {}
        self._checks: dict[str, dict[str, int]] = {}  # by whom, and how many had fallen then

    def __contains__(self, step_id: str) -> bool:
        return step_id in self._masks

    def causes(self, step_id: str) -> Iterator[str]:
        """The fallen steps that cast doubt on this one, the latest to fall first."""
        mask = self._masks.get(step_id, 0)
        while mask:
            bit = mask.bit_length() - 1
            mask ^= 1 << bit
            yield self._fallen[bit]

    def dependents(self, step_id: str) -> Sequence[Step]:
        return self._dependents.get(step_id, ())

    def rest(self, step: Step, corrected: Sequence[str] = ()) -> bool:
        """Take in what a new step rests on. Returns whether that puts it in doubt."""
        if not step.based_on or step.kind in SELF_STANDING_KINDS:
            return False
        supports = step.based_on
        if corrected:
            self._corrected[step.id] = corrected
            supports = [support for support in supports if support not in corrected]
        self._supports[step.id] = supports
        for support in supports:
            self._dependents.setdefault(support, []).append(step)
        if mask := self._mask_of(step.id):
            self._masks[step.id] = mask
        return bool(mask)

    def confirmed_by(self, step_id: str) -> str | None:
        return next(reversed(self._checks.get(step_id, {})), None)

    def confirm(self, step_id: str, by: str) -> None:
        self._checks.setdefault(step_id, {})[by] = len(self._fallen)

    def withdraw(self, step_id: str, by: str) -> None:
        self._checks.get(step_id, {}).pop(by, None)

    def correct(self, fallen: list[str], rechecked: list[Step]) -> list[tuple[str, int]]:
        """Take in what fell, and whose checks changed. Returns (id, doubts gained) by change."""
        stale = list(rechecked)
        for step_id in fallen:
            if step_id not in self._bit:
                self._bit[step_id] = len(self._fallen)
                self._fallen.append(step_id)
                stale.extend(self.dependents(step_id))
        return list(self._reassess(stale))

    def _reassess(self, stale: Iterable[Step]) -> Iterator[tuple[str, int]]:
        # Links point backwards, so in order of id every support is settled before its dependent.
        queue = sorted((step.ordinal, step.id) for step in stale)
        previous = ""
        while queue:
            _, current = heapq.heappop(queue)
            if current == previous:
                continue
            previous = current
            before, after = self._masks.get(current, 0), self._mask_of(current)
            if after == before:
                continue
            if after:
                self._masks[current] = after
            else:
                del self._masks[current]
            yield current, (after & ~before).bit_count()
            for dependent in self.dependents(current):
                heapq.heappush(queue, (dependent.ordinal, dependent.id))

    def _mask_of(self, step_id: str) -> int:
        mask = 0
        for support in self._supports.get(step_id, ()):
            mask |= self._masks.get(support, 0)
            if support in self._bit:
                mask |= 1 << self._bit[support]
        for corrected in self._corrected.get(step_id, ()):
            mask &= ~(1 << self._bit[corrected])
        settled = max(self._checks[step_id].values(), default=0) if step_id in self._checks else 0
        return mask >> settled << settled
