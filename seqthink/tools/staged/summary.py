"""`generate_summary`: an extract of the thoughts, within a budget."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

from typing_extensions import TypedDict

from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.history import History
from seqthink.domain.references import LEGACY_SESSION
from seqthink.domain.steps import Step
from seqthink.tools.arguments import DEFAULT_CHARS, SEPARATOR, Arguments, Id, MaxChars, size
from seqthink.tools.context import Context
from seqthink.tools.staged.thought import side_branch
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.numbering import Numbering, StageTally, number_of, stage_problem
from seqthink.views.words import first_sentence

T = TypeVar("T")

_LISTED = 20
_TOP_TAGS = 5


class GenerateSummary(Arguments):
    max_chars: MaxChars = DEFAULT_CHARS
    session_id: Id = LEGACY_SESSION


class StageContent(TypedDict):
    stage: str
    thought_numbers: list[int]
    excerpts: list[str]


class RevisionChain(TypedDict):
    branch_id: str | None
    original_thought_number: int
    replaced_by: list[int]


class Content(TypedDict):
    stage_content: list[StageContent]
    assumptions_challenged: list[str]
    open_branches: list[str]
    revision_chains: list[RevisionChain]
    stage_transitions: list[str]


class TimelineEntry(TypedDict):
    number: int
    stage: str | None
    is_revision: bool
    branch_id: str | None


class BranchSummary(TypedDict):
    branch_id: str
    from_thought: int | None
    thought_count: int
    has_conclusion: bool


class TagCount(TypedDict):
    tag: str
    count: int


class Coverage(TypedDict):
    stages_used: int
    stages_total: int
    stages_used_percent: float
    uses_all_stages: bool
    stages_not_used: list[str]


class Structure(TypedDict):
    total_thoughts: int
    stages: dict[str, int]
    timeline: list[TimelineEntry]
    branches: list[BranchSummary]
    revision_count: int
    top_tags: list[TagCount]
    completion: Coverage


class Summary(Result):
    total_recorded: int
    truncated: bool
    max_chars: int
    session_id: str
    has_thoughts: bool
    message: str | None
    content: Content | None
    structure: Structure | None


def generate_summary(context: Context, given: GenerateSummary) -> Summary:
    with context.reading(given.session_id) as session:
        count = len(session.history.steps)
        summary: Summary = {
            "total_recorded": count,
            "truncated": False,
            "max_chars": given.max_chars,
            "session_id": session.id,
            "has_thoughts": count > 0,
            "message": None if count else "No thoughts recorded yet",
            "content": None,
            "structure": None,
        }
        if count:
            extract = _Extract(session.history, context.settings.stages)
            summary["content"], summary["structure"] = extract.content(), extract.structure()
            summary["truncated"] = extract.cut_short
            _trim(summary, given.max_chars - size(context.warnings) - len(', "warnings": '))
        return summary


class _Extract:
    def __init__(self, history: History, stages: Sequence[str]) -> None:
        self.cut_short = False
        self._history = history
        self._tally = history.projection(StageTally)
        self._stages = stages
        firsts = self._tally.first_on_branch.values()
        self._branches = sorted(firsts, key=lambda step: (number_of(step), step.ordinal))

    def content(self) -> Content:
        tally = self._tally
        further = (stage for stage in tally.by_stage if stage and stage not in self._stages)
        used = [stage for stage in (*self._stages, *further) if stage in tally.by_stage]
        challenged = heapq.nsmallest(
            _LISTED + 1, tally.challenged, key=tally.challenged.__getitem__
        )
        return {
            "stage_content": [self._stage_content(stage) for stage in self._few(used)],
            "assumptions_challenged": self._few(challenged),
            "open_branches": self._few(
                first.branch
                for first in self._branches
                if first.branch not in tally.concluded_branches
            ),
            "revision_chains": self._revision_chains(),
            "stage_transitions": self._few(self._stage_problems()),
        }

    def structure(self) -> Structure:
        tally = self._tally
        unused = [stage for stage in self._stages if stage not in tally.by_stage]
        used = len(self._stages) - len(unused)
        return {
            "total_thoughts": len(tally.by_number),
            "stages": {stage: len(steps) for stage, steps in tally.by_stage.items() if stage},
            "timeline": [
                {
                    "number": number_of(step),
                    "stage": step.stage,
                    "is_revision": step.supersedes is not None,
                    "branch_id": side_branch(step),
                }
                for step in self._few(tally.by_number)
            ],
            "branches": [self._branch(first) for first in self._few(self._branches)],
            "revision_count": tally.revision_count,
            "top_tags": [
                {"tag": t, "count": n} for t, n in tally.tag_counts.most_common(_TOP_TAGS)
            ],
            "completion": {
                "stages_used": used,
                "stages_total": len(self._stages),
                "stages_used_percent": used / len(self._stages) * 100,
                "uses_all_stages": not unused,
                "stages_not_used": unused,
            },
        }

    def _few(self, items: Iterable[T]) -> list[T]:
        first = list(islice(items, _LISTED + 1))
        self.cut_short |= len(first) > _LISTED
        return first[:_LISTED]

    def _stage_content(self, stage: str) -> StageContent:
        steps = self._few(self._tally.by_stage[stage])
        return {
            "stage": stage,
            "thought_numbers": [number_of(step) for step in steps],
            "excerpts": [
                first_sentence(card_of(self._history, step.id).step.text) for step in steps
            ],
        }

    def _revision_chains(self) -> list[RevisionChain]:
        revisions, by_id = self._history.projection(Numbering).revisions, self._history.by_id
        revised = heapq.nsmallest(
            _LISTED + 1,
            (by_id[step_id] for step_id in revisions if step_id in by_id),
            key=lambda step: (side_branch(step) or "", number_of(step)),
        )
        return [
            {
                "branch_id": side_branch(step),
                "original_thought_number": number_of(step),
                "replaced_by": self._few(sorted(map(number_of, revisions[step.id]))),
            }
            for step in self._few(revised)
        ]

    def _stage_problems(self) -> list[str]:
        found = [
            (after.ordinal, problem)
            for changes in self._tally.changes.values()
            for before, after in islice(changes.values(), _LISTED + 1)
            if (problem := stage_problem(before, after, self._stages))
        ]
        return [problem for _, problem in sorted(found)]

    def _branch(self, first: Step) -> BranchSummary:
        branch = self._history.branches[first.branch]
        origin = self._history.by_id.get(branch.origin or "")
        return {
            "branch_id": branch.name,
            "from_thought": number_of(origin) if origin else None,
            "thought_count": len(branch.steps),
            "has_conclusion": branch.name in self._tally.concluded_branches,
        }


def _trim(summary: Summary, budget: int) -> None:
    """Drop the last item of the largest list until the summary fits."""
    excess = size(summary) - budget
    if excess <= 0:
        return
    summary["truncated"] = True
    parts: list[Any] = [summary["content"], summary["structure"]]
    lists = [value for part in parts for value in part.values() if isinstance(value, list)]
    sizes = [[size(item) + SEPARATOR for item in items] for items in lists]
    while excess > 0 and any(sizes):
        largest = max(range(len(lists)), key=lambda place: sum(sizes[place]))
        lists[largest].pop()
        excess -= sizes[largest].pop() - (0 if sizes[largest] else SEPARATOR)
    if excess > 0:
        summary["content"] = summary["structure"] = None


GENERATE_SUMMARY = Tool(
    "generate_summary",
    "Extract process_thought's history: excerpts by stage, open branches, revisions, counts.",
    GenerateSummary,
    Summary,
    generate_summary,
    effect="reads",
)
