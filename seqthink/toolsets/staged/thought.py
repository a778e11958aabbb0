"""`process_thought`: its arguments as a step."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from seqthink.domain import targets
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.history import History
from seqthink.domain.session import LEGACY_SESSION, LEGACY_TITLE
from seqthink.domain.steps import MAIN, Step
from seqthink.journal import Warn, Write
from seqthink.toolkit.arguments import Arguments, Counter, FilledText, Id, Mark, Tags
from seqthink.toolkit.coercion import choose
from seqthink.toolkit.context import Context, Settings
from seqthink.toolkit.tool import Tool
from seqthink.toolsets.common import thoughts
from seqthink.toolsets.staged.analysis import Processed, processed
from seqthink.views.numbering import REVISES, Numbering, number_of
from seqthink.views.stages import StageTally, advances_mainline, stage_problem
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
    session_id: Id = LEGACY_SESSION


def process_thought(context: Context, given: ProcessThought) -> Processed:
    def draft(history: History, warn: Warn) -> list[Step]:
        step = _draft(context, given, history, warn)
        _check_stage_order(context.settings, step, history, warn)
        return [step]

    write = Write(targets.Named(given.session_id), draft, LEGACY_TITLE, strict=False)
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
        tags=tuple(given.tags),  # unlike an empty list, an empty tuple needs no validating
        axioms=tuple(given.axioms_used),
        challenged=tuple(given.assumptions_challenged),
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
        quick=True,
        may_call_models=True,
        example='{"thought": "The key omits the locale.", "total_thoughts": 3, '
        f'"next_thought_needed": true, "stage": "{settings.stages[0]}"}}',
        default_target=targets.Named(LEGACY_SESSION),
    )
