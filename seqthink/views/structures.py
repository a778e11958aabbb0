"""The views that are lists of entries: the stage timeline, the branch map and revision chains."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from seqthink.domain.card import (
    Card,
    StatusFields,
    cards_of,
)
from seqthink.domain.history import History
from seqthink.domain.statuses import BranchStatus, holds
from seqthink.domain.steps import Step, step_id
from seqthink.domain.text import seconds_between
from seqthink.domain.typed import TypedDict


class StageSpan(TypedDict):
    stage: str | None
    first_step_id: str
    last_step_id: str
    step_count: int
    started_at: str
    ended_at: str
    seconds: float
    recheck: list[str]


class _Runs:
    def __init__(self) -> None:
        self.runs: list[list[Step]] = []

    def add(self, step: Step) -> None:
        # A step that names no stage belongs to the stage under way.
        if not self.runs or step.stage not in (None, self.runs[-1][0].stage):
            self.runs.append([])
        self.runs[-1].append(step)


def timeline(history: History, start: int = 0, stop: int | None = None) -> list[StageSpan]:
    """The spans from `start` to `stop`. A stage lasts until the next one begins."""
    runs = history.projection(_Runs).runs
    flagged = sorted(step.ordinal for step in history.needs_recheck.values())
    spans: list[StageSpan] = []
    for place, run in enumerate(runs[start:stop], start):
        first, last = run[0], run[-1]
        end = runs[place + 1][0] if place + 1 < len(runs) else last
        within = flagged[bisect_left(flagged, first.ordinal) : bisect_right(flagged, last.ordinal)]
        spans.append(
            {
                "stage": first.stage,
                "first_step_id": first.id,
                "last_step_id": last.id,
                "step_count": len(run),
                "started_at": first.at,
                "ended_at": end.at,
                "seconds": round(seconds_between(first.at, end.at), 3),
                "recheck": [step_id(ordinal) for ordinal in within],
            }
        )
    return spans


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


class Revision(StatusFields):
    id: str
    content: str
    supersedes_id: str | None
    rewinds: bool
    created_at: str


class RevisionChain(TypedDict):
    original_step_id: str
    current_step_id: str
    steps: list[Revision]


class _RevisionChains:
    def __init__(self) -> None:
        self.chains: dict[str, list[str]] = {}  # those with a step of this session, by their first
        self._chain_of: dict[str, list[str]] = {}

    def add(self, step: Step) -> None:
        if step.supersedes is None:
            return
        chain = self._chain_of.get(step.supersedes)
        if chain is None:
            chain = self._chain_of[step.supersedes] = [step.supersedes]
        chain.append(step.id)
        if not step.is_foreign or ":" not in step.supersedes:
            self.chains[chain[0]] = chain
        self._chain_of[step.id] = chain


def revision_chains(
    history: History, start: int = 0, stop: int | None = None
) -> list[RevisionChain]:
    """In the order of their first revision. A chain goes on through other sessions."""
    chains = history.projection(_RevisionChains, with_others=True).chains

    def counts(step_id: str) -> bool:
        is_here = ":" not in step_id or holds(history.applies(step_id))
        return is_here and history.status(step_id).status != "retracted"

    return [
        {
            "original_step_id": chain[0],
            "current_step_id": next(filter(counts, reversed(chain)), chain[-1]),
            "steps": list(map(_revision, cards_of(history, chain))),
        }
        for chain in islice(chains.values(), start, stop)
    ]


def _revision(card: Card) -> Revision:
    step = card.step
    return {
        "id": step.id,
        "content": step.text,
        "supersedes_id": step.supersedes,
        "rewinds": step.rewinds,
        "created_at": step.at,
        **card.status_fields(),
    }


STRUCTURES: dict[str, Callable[[History, int, int | None], Sequence[Any]]] = {
    "timeline": timeline,
    "branches": branch_map,
    "revisions": revision_chains,
}
