"""Finding steps by the caller's own thought numbers."""

from typing import NamedTuple

from seqthink.domain.history import History
from seqthink.domain.steps import MAIN, Step

# In a step's details: the number that it was asked to revise, if `supersedes` does not show it.
REVISES = "revises_thought_number"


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
