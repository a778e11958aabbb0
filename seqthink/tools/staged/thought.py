"""`process_thought`: its arguments as a step, and that thought among the earlier ones."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain import targets
from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.history import History
from seqthink.domain.references import LEGACY_SESSION
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import clip
from seqthink.tools import thoughts
from seqthink.tools.arguments import Arguments, Counter, FilledText, Id, Mark, Tags
from seqthink.tools.context import Context, Settings
from seqthink.tools.parsing import choose
from seqthink.tools.toolbox import Tool
from seqthink.views.numbering import (
    REVISES,
    Numbering,
    StageTally,
    advances_mainline,
    number_of,
    stage_problem,
    thought_revised_by,
)
from seqthink.views.similarity import SimilarSteps
from seqthink.views.words import first_sentence
from seqthink.write.writer import Warn, Write

RELATED_SHOWN = 3

Statements = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=20)]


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
            "revision_of": _revision_of(card_of(history, revised.id).step) if revised else None,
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


class ProcessThought(Arguments):
    thought: FilledText
    thought_number: Counter = Field(None, description="Omit for the next free one")
    total_thoughts: Annotated[Counter, Mark.ASKED] = None
    next_thought_needed: Annotated[bool | None, Mark.ASKED, Mark.COUNTER] = None
    stage: Annotated[Id | None, Mark.ASKED] = None
    tags: Tags = Field(default_factory=list)
    axioms_used: Statements = Field(default_factory=list)
    assumptions_challenged: Statements = Field(default_factory=list)
    is_revision: bool | None = None
    revises_thought_number: Counter = None
    branch_from_thought: Counter = None
    branch_id: Id | None = None
    session_id: Id = LEGACY_SESSION


def process_thought(context: Context, given: ProcessThought) -> Processed:
    def numbered(draft: Step, history: History, warn: Warn) -> Step:
        step = _draft(context, given, history, warn)
        _check_stage_order(context.settings, step, history, warn)
        return step

    write = Write(
        targets.Named(given.session_id), [Step(given.thought)], strict=False, complete=numbered
    )
    return context.write(write, processed)


def _draft(context: Context, given: ProcessThought, history: History, warn: Warn) -> Step:
    numbering = history.projection(Numbering)
    previous = history.last_agent_step
    branch = thoughts.branch_named(given.branch_id)
    # The main branch has no origin, so a branch_from_thought sent with its name is ignored.
    fork = None if given.branch_id and branch == MAIN else given.branch_from_thought
    before_first = fork if fork and branch != MAIN else numbering.highest
    next_free = numbering.highest_on.get(branch, before_first) + 1
    # Leaving the number out asks for the next one. Only a bad one, such as 0, gets a warning.
    as_sent = context.arguments.get("thought_number", context.arguments.get("thoughtNumber"))
    sent = {
        "thought_number": given.thought_number or (next_free if as_sent is None else None),
        "total_thoughts": given.total_thoughts,
        "next_thought_needed": given.next_thought_needed,
    }
    number, total, more = thoughts.inferred_counters(warn, sent, next_free, previous)
    if numbering.on_branch(branch, number):
        raise JournalError(
            "CONFLICT",
            f"thought_number {number} is taken. The next free one is {next_free}; "
            "leave thought_number out to get it, or clear_history to start over.",
        )
    revises = thoughts.revised_number(warn, given.is_revision, given.revises_thought_number)
    begun = branch != MAIN and branch in history.branches
    numbers = {"revises_thought_number": revises, "branch_from_thought": None if begun else fork}
    supersedes, forks_from = thoughts.links(warn, numbering, branch, numbers)
    indirect = revises and not numbering.links_directly(branch, revises)
    origin = history.by_id.get(forks_from or "")
    if begun and fork and origin and fork != number_of(origin):
        warn(f"The branch keeps its origin, thought {number_of(origin)}.")
    # A thought's position is its number, except in a migrated history whose numbers started over.
    line = history.branches.get(branch)
    renumbered = line is not None and line.last_position > numbering.highest_on.get(branch, 0)
    return Step(
        text=given.thought,
        branch=branch,
        stage=_stage(context.settings.stages, given.stage, previous, warn),
        tags=given.tags,
        axioms=given.axioms_used,
        challenged=given.assumptions_challenged,
        supersedes=supersedes,
        forks_from=origin.id if origin else None,
        number=number,
        total=total,
        more=more,
        position=0 if renumbered else number,
        details={REVISES: revises} if indirect else None,
    )


def _stage(stages: Sequence[str], named: str | None, previous: Step | None, warn: Warn) -> str:
    if named is None:
        stage = previous.stage if previous and previous.stage else stages[0]
        warn(f"Recorded with an inferred stage: {stage}.")
        return stage
    if chosen := choose(named, stages):
        return chosen
    raise JournalError(
        "INVALID_INPUT", f"stage must be one of {', '.join(stages)}; not {quoted(named)}."
    )


def _check_stage_order(settings: Settings, draft: Step, history: History, warn: Warn) -> None:
    before = history.projection(StageTally).main_step_before(number_of(draft))
    if before is None or not advances_mainline(draft):
        return
    stages = settings.stages
    problem = stage_problem(before, draft, stages)
    if problem and settings.strict_stages:
        raise JournalError(
            "INVALID_INPUT", f"{problem} Keep stage in this order: {', '.join(stages)}."
        )
    if problem:
        warn(problem)


def process_thought_tool(settings: Settings) -> Tool:
    stages = clip(", ".join(settings.stages), 700)  # a description must stay under 1,024 characters
    return Tool(
        "process_thought",
        f"Record one numbered thought in a stage: {stages}. Returns related "
        "thoughts and progress. To revise, send is_revision and revises_thought_number; to "
        "branch, branch_from_thought and branch_id.",
        ProcessThought,
        Processed,
        process_thought,
        may_call_models=True,
        example='{"thought": "The key omits the locale.", "total_thoughts": 3, '
        f'"next_thought_needed": true, "stage": "{settings.stages[0]}"}}',
        default_target=targets.Named(LEGACY_SESSION),
    )
