"""Turning drafts into steps: ids, positions, and links resolved to step ids."""

from collections.abc import Sequence

from seqthink.domain.errors import JournalError, bad_reference, quoted
from seqthink.domain.history import History
from seqthink.domain.references import parse_reference
from seqthink.domain.statuses import FALLEN, Status, StepStatus
from seqthink.domain.steps import LINKS, MAIN, Step, step_id

_CLOSES: dict[str, Status] = {
    "resolves": "resolved",
    "supersedes": "superseded",
    "refutes": "refuted",
    "retracts": "retracted",
}


class Batch:
    """The steps of one call. Each sees the history and the steps before it; `@2` is the second."""

    def __init__(self, history: History, last_ordinal: int, *, strict: bool) -> None:
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        self._history = history
        self._last_ordinal = last_ordinal
        self._strict = strict
        self._by_id: dict[str, Step] = {}
        self._positions: dict[str, int] = {}
        self._origins: dict[str, str | None] = {}
        self._superseded_by: dict[str, str] = {}
        self._merged: set[str] = set()
        self._closed: dict[str, StepStatus] = {}  # by this batch

    def add(self, draft: Step) -> None:
        branch = self._history.branches.get(draft.branch)
        last_position = self._positions.get(draft.branch, branch.last_position if branch else 0)
        step = draft._replace(
            id=step_id(self._last_ordinal + len(self.steps) + 1),
            position=draft.position or last_position + 1,
        )
        step = self._checked(step)
        self._origins.setdefault(step.branch, branch.origin if branch else step.forks_from)
        self.steps.append(step)
        self._by_id[step.id] = step
        self._positions[step.branch] = max(last_position, step.position)

    def _checked(self, step: Step) -> Step:
        """With its links resolved."""
        step = step.relinked(lambda name, target: self.resolve(target, LINKS[name].argument))
        self._check_links(step)
        self._check_branch(step)
        self._check_closings(step)
        if step.supersedes:
            self._superseded_by[step.supersedes] = step.id
        if step.merges:
            self._merged.add(step.merges)
        return step

    def resolve(self, reference: str, field: str) -> str:
        if reference.startswith("@"):
            place = reference[1:]
            if place.isdecimal() and len(place) < 9 and 1 <= int(place) <= len(self.steps):
                return self.steps[int(place) - 1].id
            raise bad_reference(
                f"{field} names {quoted(reference)}, which is not an earlier step of this batch. "
                "@1 is the batch's first step."
            )
        step = self._history.find(reference) or self._by_id.get(reference)
        if step is None:
            known = self._history.steps
            held = f"{known[0].id} to {known[-1].id}" if known else "no steps yet"
            raise bad_reference(
                f"{field} names {quoted(reference)}, but this session has {held}. "
                "Use an id that an earlier write returned."
            )
        return step.id

    def _check_links(self, step: Step) -> None:
        for target in step.confirms:
            if target in step.refutes:
                raise JournalError(
                    "INVALID_INPUT", f"{target} is in both refutes and confirms. Keep one."
                )
            status, by = self._history.status(target)
            if status in FALLEN:
                self.warnings.append(
                    f"{target} was {status} by {by} and stays so. If it holds, state it anew."
                )
        if self._strict and step.supersedes:
            self._check_revision(step, step.supersedes)
        if self._strict:
            self._warn_of_closed_targets(step)

    def _warn_of_closed_targets(self, step: Step) -> None:
        for name, target in step.links():
            if name in _CLOSES:
                status, by = self._closed.get(target) or self._history.status(target)
                if by is not None:
                    self.warnings.append(f"{target} was already {status} by {by}.")
                self._closed.setdefault(target, StepStatus(_CLOSES[name], step.id))

    def _check_revision(self, step: Step, target_id: str) -> None:
        target = self._by_id.get(target_id) or self._history.by_id[target_id]
        home = step.branch if target.is_foreign else target.branch
        branch = self._history.branches.get(home)
        merged = home in self._merged or (branch is not None and branch.status == "merged")
        if home != step.branch and not merged:
            raise bad_reference(
                f"{target_id} is on branch {quoted(home)}, and a revision stays on its branch. "
                "Send that branch_id."
            )
        newer = self._superseded_by.get(target_id) or self._history.superseded_by.get(target_id)
        if newer:
            raise JournalError(
                "CONFLICT", f"{target_id} was already superseded by {newer}. Revise that instead."
            )

    def _check_branch(self, step: Step) -> None:
        branch = self._history.branches.get(step.branch)
        if branch and branch.status != "open" and step.branch not in self._origins:
            self.warnings.append(
                f"Branch {quoted(step.branch)} was {branch.status} by {branch.closed_by}; "
                "this step opens it again."
            )
        if not self._strict:
            return
        if not self._exists(step.branch):
            if step.forks_from is None:
                raise bad_reference(
                    f"branch {quoted(step.branch)} is new. "
                    "Send branch_from_step_id with the step that it starts from."
                )
            return
        origin = branch.origin if branch else self._origins[step.branch]
        if step.forks_from not in (None, origin):
            raise bad_reference(
                f"branch {quoted(step.branch)} starts from {origin or 'no step'}, and that cannot "
                "change. Leave out branch_from_step_id, or send a new branch_id."
            )

    def _check_closings(self, step: Step) -> None:
        for field, name in (("merges_branch", step.merges), ("abandons_branch", step.abandons)):
            if name is None:
                continue
            if name == MAIN or not self._exists(name):
                others = [b for b in {**self._history.branches, **self._origins} if b != MAIN]
                known = ", ".join(map(quoted, others[:10])) or "none"
                raise bad_reference(
                    f"{field} names {quoted(name)}, which is not a side branch of this session. "
                    f"It has: {known}."
                )
        if step.merges is not None and step.merges in (step.branch, step.abandons):
            raise bad_reference(
                f"merges_branch names {quoted(step.merges)}, which this step is on or abandons. "
                "Write the step on the branch that takes it in."
            )

    def _exists(self, branch: str) -> bool:
        return branch in self._history.branches or branch in self._origins


def refers_to_earlier_steps(drafts: Sequence[Step]) -> bool:
    """Whether they need a session that already has steps. `@n` and `SESSION:STEP` do not."""
    branches = {draft.branch for draft in drafts}
    return any(
        any(target[:1] != "@" and not parse_reference(target) for _, target in draft.links())
        or any(name not in branches for name in (draft.merges, draft.abandons) if name)
        for draft in drafts
    )
