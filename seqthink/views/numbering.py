"""Numbered thoughts: finding them by the caller's own numbers, and running counts by stage.

Callers may send numbers out of order. Lists are kept sorted by number, which for the usual
ascending numbers is an append.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from seqthink.domain.history import History
from seqthink.domain.steps import MAIN, Step

# In a step's details: the number that it was asked to revise, if `supersedes` does not show it.
REVISES = "revises_thought_number"

DEFAULT_STAGES = ("Problem Definition", "Research", "Analysis", "Synthesis", "Conclusion")
_STEPS_PER_TAG = 4


class NumberLinks(NamedTuple):
    supersedes: str | None
    forks_from: str | None


def number_of(step: Step) -> int:
    return step.number or step.position


def concludes(step: Step) -> bool:
    """Whether this is a numbered thought that said that no more were needed."""
    return bool(step.number) and step.more is False


class Numbering:
    """Steps by thought number. A number that was used twice means the later step."""

    def __init__(self) -> None:
        self.highest = 0
        self.highest_on: dict[str, int] = {}
        self.revisions: dict[str, list[Step]] = {}  # by the id of the thought that was revised
        self.named_by: dict[str, str] = {}  # the reverse: that id, by the revision's id
        self._latest: dict[str, list[str]] = {}  # the steps of a revision chain share one list
        self._on_branch: dict[str, dict[int, Step]] = {}
        self._anywhere: dict[int, Step] = {}
        self._origins: dict[str, str | None] = {}

    def add(self, step: Step) -> None:
        if step.person:  # a note must not take the number of the agent's next thought
            return
        if step.supersedes:
            self._add_revision(step, step.supersedes)
        number = number_of(step)
        self.highest = max(self.highest, number)
        self.highest_on[step.branch] = max(self.highest_on.get(step.branch, 0), number)
        self._on_branch.setdefault(step.branch, {})[number] = step
        if step.branch != MAIN:
            self._anywhere[number] = step
            self._origins.setdefault(step.branch, step.forks_from)

    def _add_revision(self, step: Step, replaced: str) -> None:
        number = (step.details or {}).get(REVISES)
        named = self._nearest(step.branch, number) if type(number) is int else None
        self.named_by[step.id] = named.id if named else replaced
        self.revisions.setdefault(self.named_by[step.id], []).append(step)
        self._latest[step.id] = self._latest.setdefault(replaced, [])
        self._latest[step.id].append(step.id)

    def on_branch(self, branch: str, number: int) -> Step | None:
        return self._on_branch.get(branch, {}).get(number)

    def _nearest(self, branch: str, number: int) -> Step | None:
        """The step with this number on this branch, else on the mainline, else on any branch."""
        return (
            self.on_branch(branch, number)
            or self.on_branch(MAIN, number)
            or self._anywhere.get(number)
        )

    def link(self, branch: str, revises: int | None, fork: int | None) -> NumberLinks:
        """What a new thought links to.

        Revising a thought again replaces its latest revision, so that only one stays live.
        A branch that has begun keeps the origin that it has.
        """
        revised = self._nearest(branch, revises) if revises else None
        origin = self._nearest(MAIN, fork) if fork else None
        forks_from = self._origins.get(branch, origin.id if origin else None)
        supersedes = self._latest.get(revised.id, [revised.id])[-1] if revised else None
        return NumberLinks(supersedes, forks_from)

    def links_directly(self, branch: str, revises: int) -> bool:
        """Whether a revision would supersede the very thought that it names."""
        named = self._nearest(branch, revises)
        return named is not None and self.link(branch, revises, None).supersedes == named.id


def thought_revised_by(history: History, step: Step) -> Step | None:
    """The thought that a revision named, although it may supersede an earlier revision of it."""
    if step.supersedes and REVISES in (step.details or ()):
        return history.by_id.get(history.projection(Numbering).named_by[step.id])
    return history.by_id.get(step.supersedes or "")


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
