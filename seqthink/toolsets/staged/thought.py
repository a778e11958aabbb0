"""`process_thought`: its arguments as a step."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from seqthink.domain import decide
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.history import History
from seqthink.domain.session import SHARED_SESSION
from seqthink.domain.steps import MAIN, Step
from seqthink.toolkit.arguments import Arguments, Counter, FilledText, Id, Mark, Tags
from seqthink.toolkit.coercion import choose
from seqthink.toolkit.tool import Context, Settings, Tool
from seqthink.toolsets.common import thoughts
from seqthink.toolsets.staged.analysis import Processed, processed
from seqthink.views.numbering import Numbering, number_of
from seqthink.views.stages import StageChange, StageTally, advances_mainline, stage_problem
from seqthink.views.text import clip

Statements = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=20)]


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
    session_id: Id = SHARED_SESSION


def process_thought(context: Context, given: ProcessThought) -> Processed:
    with context.writing(given.session_id) as transaction:
        decide.check_open(transaction.session)
        draft = _draft(context, given, transaction.session.history)
        _check_stage_order(context, draft, transaction.session.history)
        receipt = transaction.add_steps([draft], strict=False)
        context.connection.current = given.session_id
        return processed(transaction.session, receipt)


def _draft(context: Context, given: ProcessThought, history: History) -> Step:
    numbering = history.projection(Numbering)
    previous = history.steps[-1] if history.steps else None
    branch = thoughts.branch_named(given.branch_id)
    # With `main` named outright, an origin is a placeholder.
    fork = None if given.branch_id and branch == MAIN else given.branch_from_thought
    next_free = numbering.highest_on.get(branch, (branch != MAIN and fork) or numbering.highest) + 1
    sent = {
        "thought_number": given.thought_number,
        "total_thoughts": given.total_thoughts,
        "next_thought_needed": given.next_thought_needed,
    }
    number, total, more = thoughts.inferred_counters(
        context, sent, next_free, previous, number_is_optional=not _sent_a_number(context)
    )
    if numbering.on_branch(branch, number):
        raise JournalError(
            "CONFLICT",
            f"thought_number {number} is taken. The next free one is {next_free}; "
            "leave thought_number out to get it, or clear_history to start over.",
        )
    revises = thoughts.revised_number(context, given.is_revision, given.revises_thought_number)
    supersedes = None
    if revises:
        target = numbering.nearest(branch, revises)
        supersedes = thoughts.linked(context, target, "revises_thought_number", revises)
    # In a migrated history whose numbers restart, positions have run ahead of them.
    line = history.branches.get(branch)
    renumbered = line is not None and line.last_position > numbering.highest_on.get(branch, 0)
    return Step(
        text=given.thought,
        branch=branch,
        stage=_stage(context, given.stage, previous),
        tags=given.tags,
        axioms=given.axioms_used,
        challenged=given.assumptions_challenged,
        supersedes=supersedes,
        forks_from=_origin(context, history, branch, fork),
        number=number,
        total=total,
        more=more,
        position=0 if renumbered else number,
        details={"revises_thought_number": revises} if revises and not supersedes else None,
    )


def _sent_a_number(context: Context) -> bool:
    """Leaving the number out is this tool's way to ask for the next; sending 0 is a slip."""
    sent = context.call.arguments or {}
    return sent.get("thought_number", sent.get("thoughtNumber")) is not None


def _stage(context: Context, named: str | None, previous: Step | None) -> str:
    stages = context.settings.stages
    if named is None:
        stage = previous.stage if previous and previous.stage else stages[0]
        context.warn(f"Recorded with an inferred stage: {stage}.")
        return stage
    if stage := choose(named, tuple(stages)) or "":
        return stage
    raise JournalError(
        "INVALID_INPUT", f"stage must be one of {', '.join(stages)}; not {quoted(named)}."
    )


def _origin(context: Context, history: History, branch: str, fork: int | None) -> str | None:
    if branch != MAIN and branch in history.branches:
        origin = history.by_id.get(history.branches[branch].origin or "")
        if fork and origin and fork != number_of(origin):
            context.warn(f"The branch keeps its origin, thought {number_of(origin)}.")
        return origin.id if origin else None
    if fork is None:
        return None
    target = history.projection(Numbering).nearest(MAIN, fork)
    return thoughts.linked(context, target, "branch_from_thought", fork)


def _check_stage_order(context: Context, draft: Step, history: History) -> None:
    before = history.projection(StageTally).main_step_before(number_of(draft))
    if before is None or not advances_mainline(draft):
        return
    stages = context.settings.stages
    problem = stage_problem(StageChange(before, draft), stages)
    if problem and context.settings.strict_stages:
        raise JournalError(
            "INVALID_INPUT", f"{problem} Keep stage in this order: {', '.join(stages)}."
        )
    if problem:
        context.warn(problem)


def process_thought_tool(settings: Settings) -> Tool:
    return Tool(
        "process_thought",
        f"Record one numbered thought in a stage: {_listed(settings.stages)}. Returns related "
        "thoughts and progress. To revise, send is_revision and revises_thought_number; to "
        "branch, branch_from_thought and branch_id.",
        ProcessThought,
        Processed,
        process_thought,
        quick=True,
        may_call_models=True,
        example='{"thought": "The key omits the locale.", "total_thoughts": 3, '
        f'"next_thought_needed": true, "stage": "{settings.stages[0]}"}}',
        implied_session=lambda connection: SHARED_SESSION,
    )


def _listed(stages: Sequence[str]) -> str:
    return clip(", ".join(stages), 700)  # a description must stay under 1,024 characters
