"""Finding steps by the caller's own thought numbers."""

from typing import NamedTuple

from seqthink.domain.steps import MAIN, Step


class NumberLinks(NamedTuple):
    supersedes: str | None
    forks_from: str | None


def number_of(step: Step) -> int:
    return step.number or step.position


class Numbering:
    """Steps by thought number. A number that was used twice means the later step."""

    def __init__(self) -> None:
        self.highest = 0
        self.highest_on: dict[str, int] = {}
        self._on_branch: dict[str, dict[int, Step]] = {}
        self._anywhere: dict[int, Step] = {}
        self._origins: dict[str, str | None] = {}

    def add(self, step: Step) -> None:
        number = number_of(step)
        self.highest = max(self.highest, number)
        self.highest_on[step.branch] = max(self.highest_on.get(step.branch, 0), number)
        self._on_branch.setdefault(step.branch, {})[number] = step
        if step.branch != MAIN:
            self._anywhere[number] = step
            self._origins.setdefault(step.branch, step.forks_from)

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
        """What a new thought links to. A branch that has begun keeps the origin that it has."""
        revised = self._nearest(branch, revises) if revises else None
        origin = self._nearest(MAIN, fork) if fork else None
        forks_from = self._origins.get(branch, origin.id if origin else None)
        return NumberLinks(revised.id if revised else None, forks_from)
