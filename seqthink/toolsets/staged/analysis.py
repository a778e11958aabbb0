"""`process_thought`'s result: the new thought among the earlier ones."""

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.history import History
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.views.excerpts import first_sentence
from seqthink.views.numbering import number_of, thought_revised_by
from seqthink.views.similarity import SimilarSteps
from seqthink.views.stages import StageTally

RELATED_SHOWN = 3


class CurrentThought(TypedDict):
    step_id: str
    session_id: str
    thought_number: int
    total_thoughts: int
    next_thought_needed: bool
    stage: str | None
    tags: list[str]
    timestamp: str


class Neighbour(TypedDict):
    step_id: str
    branch_id: str | None
    number: int
    reason: str
    score: NotRequired[float]
    similarity: NotRequired[float]


class RevisionOf(TypedDict):
    step_id: str
    branch_id: str | None
    thought_number: int
    stage: str | None
    snippet: str


class ThoughtAnalysis(TypedDict):
    related_thoughts: list[Neighbour]
    same_category_thoughts: list[Neighbour]
    main_line_progress: float
    main_line_position: int
    total_thoughts_recorded: int
    branch_count: int
    revision_count: int
    is_first_in_stage: bool
    is_revision: bool
    revised_thought: int | None
    branch_id: str | None
    revision_of: RevisionOf | None


class ThoughtContext(TypedDict):
    thought_history_length: int
    current_stage: str | None


class Processed(TypedDict):
    current_thought: CurrentThought
    analysis: ThoughtAnalysis
    context: ThoughtContext
    warnings: list[str]
    recheck: NotRequired[list[str]]


def side_branch(step: Step) -> str | None:
    return None if step.branch == MAIN else step.branch


def neighbour(step: Step, reason: str) -> Neighbour:
    return {
        "step_id": step.id,
        "branch_id": side_branch(step),
        "number": number_of(step),
        "reason": reason,
    }


def processed(session: Session, receipt: Receipt) -> Processed:
    history, step = session.history, receipt.steps[0]
    tally = history.projection(StageTally)
    number, total = number_of(step), step.total or 1
    position = tally.mainline_position(step)
    revised = thought_revised_by(history, step)
    result: Processed = {
        "current_thought": {
            "step_id": step.id,
            "session_id": session.id,
            "thought_number": number,
            "total_thoughts": total,
            "next_thought_needed": bool(step.more),
            "stage": step.stage,
            "tags": list(step.tags),
            "timestamp": step.at,
        },
        "analysis": {
            "related_thoughts": _related(history),
            "same_category_thoughts": _same_tag(tally, step),
            "main_line_progress": min(position / total, 1.0) * 100,
            "main_line_position": position,
            "total_thoughts_recorded": len(history.steps),
            "branch_count": len(history.branches) - 1,
            "revision_count": tally.revision_count,
            "is_first_in_stage": number_of(tally.by_stage[step.stage][0]) >= number,
            "is_revision": revised is not None,
            "revised_thought": number_of(revised) if revised else None,
            "branch_id": side_branch(step),
            "revision_of": _revision_of(revised) if revised else None,
        },
        "context": {"thought_history_length": len(history.steps), "current_stage": step.stage},
        "warnings": [],
    }
    if receipt.recheck:
        result["recheck"] = list(receipt.recheck)
    return result


def _related(history: History) -> list[Neighbour]:
    return [
        {**neighbour(other, "lexical"), "score": round(score, 4)}
        for other, score in history.projection(SimilarSteps).like_latest()[:RELATED_SHOWN]
    ]


def _same_tag(tally: StageTally, step: Step) -> list[Neighbour]:
    others = {o.id: o for tag in step.tags for o in tally.first_tagged[tag] if o is not step}
    first = sorted(others.values(), key=lambda other: (number_of(other), other.ordinal))
    return [
        neighbour(other, f"tag:{min(set(other.tags) & set(step.tags))}")
        for other in first[:RELATED_SHOWN]
    ]


def _revision_of(revised: Step) -> RevisionOf:
    return {
        "step_id": revised.id,
        "branch_id": side_branch(revised),
        "thought_number": number_of(revised),
        "stage": revised.stage,
        "snippet": first_sentence(revised.text),
    }
