"""The branch map: where each branch left another, and how it ended."""

from itertools import islice

from typing_extensions import TypedDict

from seqthink.domain.history import History
from seqthink.domain.statuses import BranchStatus


class BranchView(TypedDict):
    branch_id: str
    parent_branch_id: str | None
    branch_from_step_id: str | None
    status: BranchStatus
    closed_by: str | None
    merged_into: str | None
    step_count: int
    live_step_count: int
    first_step_id: str | None
    last_step_id: str | None
    recheck: list[str]


def branch_map(history: History, start: int = 0, stop: int | None = None) -> list[BranchView]:
    """The branches in the order they began, so each comes after its parent."""
    flagged: dict[str, list[str]] = {}
    for step in sorted(history.needs_recheck.values(), key=lambda step: step.ordinal):
        flagged.setdefault(step.branch, []).append(step.id)
    views: list[BranchView] = []
    for branch in islice(history.branches.values(), start, stop):
        origin = history.by_id.get(branch.origin or "")
        merger = history.by_id.get(branch.closed_by or "") if branch.status == "merged" else None
        views.append(
            {
                "branch_id": branch.name,
                "parent_branch_id": origin.branch if origin else None,
                "branch_from_step_id": branch.origin,
                "status": branch.status,
                "closed_by": branch.closed_by,
                "merged_into": merger.branch if merger else None,
                "step_count": len(branch.steps),
                "live_step_count": len(branch.live) + len(branch.live_by_people),
                "first_step_id": branch.steps[0].id if branch.steps else None,
                "last_step_id": branch.steps[-1].id if branch.steps else None,
                "recheck": flagged.get(branch.name, []),
            }
        )
    return views
