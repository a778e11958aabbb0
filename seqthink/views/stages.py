"""Running counts over numbered, staged steps, so that no reply has to scan the history.

Callers may send numbers out of order. Lists are kept sorted by number, which for the usual
ascending numbers is an append.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

from seqthink.domain.steps import MAIN, Step
from seqthink.views.numbering import number_of

DEFAULT_STAGES = ("Problem Definition", "Research", "Analysis", "Synthesis", "Conclusion")
_STEPS_PER_TAG = 4


def advances_mainline(step: Step) -> bool:
    return step.branch == MAIN and step.supersedes is None


def stage_problem(before: Step, after: Step, stages: Sequence[str]) -> str | None:
    """What is out of order about a change of stage, if anything."""
    if before.stage not in stages or after.stage not in stages:
        return None
    start, end = stages.index(before.stage), stages.index(after.stage)
    move = (
        f"thought {number_of(after)} is in {after.stage}, "
        f"after thought {number_of(before)} in {before.stage}"
    )
    if end > start + 1:
        return f"Stage skipped: {move}, with no {' or '.join(stages[start + 1 : end])}."
    return f"Stage reversed: {move}." if end < start else None


class StageTally:
    def __init__(self) -> None:
        self.by_number: list[Step] = []
        self.by_stage: dict[str | None, list[Step]] = {}
        self.first_tagged: dict[str, list[Step]] = {}
        self.tag_counts: Counter[str] = Counter()
        self.challenged: dict[str, tuple[int, int, int]] = {}  # sorts by first appearance
        # Each number once, although a migrated history can repeat them.
        self.mainline_numbers: list[int] = []
        self.revision_count = 0
        self.first_on_branch: dict[str, Step] = {}
        self.concluded_branches: set[str] = set()
        # For each (from, to) pair of stages, the steps around each change, by the later one's id.
        self.changes: dict[tuple[str | None, str | None], dict[str, tuple[Step, Step]]] = {}
        self._main: list[Step] = []  # includes revisions, since a revision can visit a stage

    def add(self, step: Step) -> None:
        number = number_of(step)
        _insert(self.by_number, step)
        _insert(self.by_stage.setdefault(step.stage, []), step)
        self.tag_counts.update(step.tags)
        for tag in set(step.tags):
            _insert(self.first_tagged.setdefault(tag, []), step)
            del self.first_tagged[tag][_STEPS_PER_TAG:]
        for place, assumption in enumerate(step.challenged):
            here = (number, step.ordinal, place)
            self.challenged[assumption] = min(self.challenged.get(assumption, here), here)
        if step.supersedes:
            self.revision_count += 1
        if step.branch == MAIN:
            self._add_to_main(step)
        else:
            first = self.first_on_branch.setdefault(step.branch, step)
            self.first_on_branch[step.branch] = min(first, step, key=number_of)
            if step.more is False:
                self.concluded_branches.add(step.branch)

    def main_step_before(self, number: int) -> Step | None:
        place = bisect_left(self._main, number, key=number_of)
        return self._main[place - 1] if place else None

    def mainline_position(self, step: Step) -> int:
        if advances_mainline(step):
            return bisect_right(self.mainline_numbers, number_of(step))
        return len(self.mainline_numbers)

    def _add_to_main(self, step: Step) -> None:
        if advances_mainline(step):
            number, numbers = number_of(step), self.mainline_numbers
            numbers[bisect_left(numbers, number) : bisect_right(numbers, number)] = [number]
        place = _insert(self._main, step)
        before = self._main[place - 1] if place else None
        if before:
            self._note_change(before, step)
        for after in self._main[place + 1 : place + 2]:
            if before:
                self.changes.get((before.stage, after.stage), {}).pop(after.id, None)
            self._note_change(step, after)

    def _note_change(self, before: Step, after: Step) -> None:
        if before.stage != after.stage and advances_mainline(after):
            self.changes.setdefault((before.stage, after.stage), {})[after.id] = before, after


def _insert(steps: list[Step], step: Step) -> int:
    place = len(steps)
    if steps and number_of(step) < number_of(steps[-1]):
        place = bisect_right(steps, number_of(step), key=number_of)
    steps.insert(place, step)
    return place
