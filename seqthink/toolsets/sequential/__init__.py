"""The `sequential` toolset: `sequentialthinking`, with one session for each chain."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import Field
from typing_extensions import NotRequired

from seqthink.domain import targets
from seqthink.domain.callers import CHAIN_TOOL
from seqthink.domain.history import History
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.journal import Warn, Write, request_for
from seqthink.toolkit.arguments import Arguments, Counter, Id, Mark, NoteText
from seqthink.toolkit.context import Context, Settings
from seqthink.toolkit.tool import Result, Tool
from seqthink.toolsets.common import thoughts
from seqthink.toolsets.sequential.hypotheses import Echo, ExtendedFields, echo, with_extended_fields
from seqthink.views.numbering import Numbering

_PLAIN_THOUGHT = {"thought", "thoughtNumber", "totalThoughts", "nextThoughtNeeded", "sessionId"}


class OfficialFields(Arguments):
    forgiving: ClassVar[bool] = True

    thought: NoteText = Field(description="One step of your reasoning")
    nextThoughtNeeded: Annotated[bool | None, Mark.ASKED] = Field(
        None, description="False only for the last thought"
    )
    thoughtNumber: Annotated[Counter, Mark.ASKED] = Field(None, description="1 starts a new chain")
    totalThoughts: Annotated[Counter, Mark.ASKED] = Field(
        None, description="An estimate; change it freely"
    )
    isRevision: bool | None = None
    revisesThought: Counter = None
    branchFromThought: Counter = None
    branchId: Annotated[str | None, Field(max_length=10_000)] = None
    needsMoreThoughts: bool | None = None
    sessionId: Id | None = Field(None, description="An earlier result's, to continue that chain")
    requestId: Annotated[Id | None, Mark.HIDDEN] = None


class Thought(ExtendedFields, OfficialFields):
    """The extended fields are always accepted, whichever schema is offered."""


class Recorded(Result, Echo):
    thoughtNumber: int
    totalThoughts: int
    nextThoughtNeeded: bool
    branches: list[str]
    thoughtHistoryLength: int
    sessionId: str
    analysis: NotRequired[str]
    analysisModel: NotRequired[str]


class _ForkedBranches:
    """A projection: the branches that a thought has named together with an origin."""

    def __init__(self) -> None:
        self.since: dict[str, int] = {}

    def add(self, step: Step) -> None:
        if step.branch != MAIN and (step.forks_from or "branchFromThought" in (step.details or ())):
            self.since.setdefault(step.branch, step.ordinal)


def sequentialthinking(context: Context, given: Thought) -> Recorded:
    request = (
        request_for(given.requestId, given.model_dump(exclude_none=True))
        if given.requestId
        else None
    )
    revises = given.revisesThought is not None if given.isRevision is None else given.isRevision
    forks = given.branchFromThought is not None and thoughts.branch_named(given.branchId) != MAIN
    continues = given.thoughtNumber != 1 or revises or forks
    write = Write(
        targets.NextThought(given.sessionId, given.thoughtNumber, continues),
        lambda history, warn: [_draft(given, history, warn)],
        given.thought,
        request,
        strict=False,
    )
    recorded = partial(_recorded, given)
    return context.write(write, recorded, early=None if forks else recorded)


def _draft(given: Thought, history: History, warn: Warn) -> Step:
    sent = {
        "thoughtNumber": given.thoughtNumber,
        "totalThoughts": given.totalThoughts,
        "nextThoughtNeeded": given.nextThoughtNeeded,
    }
    next_number = given.thoughtNumber or history.projection(Numbering).highest + 1
    number, total, more = thoughts.inferred_counters(
        warn, sent, next_number, history.last_agent_step
    )
    draft = Step(given.thought, number=number, total=total, more=more)
    if given.model_fields_set <= _PLAIN_THOUGHT:
        return draft
    return with_extended_fields(warn, _linked(warn, draft, given, history), given, history)


def _linked(warn: Warn, draft: Step, given: Thought, history: History) -> Step:
    numbering, branch = history.projection(Numbering), thoughts.branch_named(given.branchId)
    details: dict[str, Any] = {"needsMoreThoughts": True} if given.needsMoreThoughts else {}
    revises = thoughts.revised_number(warn, given.isRevision, given.revisesThought)
    fork = None if branch == MAIN else given.branchFromThought
    numbers = {
        "revisesThought": revises,
        "branchFromThought": None if branch in history.branches else fork,
    }
    supersedes, forks_from = thoughts.links(warn, numbering, branch, numbers)
    if revises and not supersedes:
        details["revisesThought"] = revises
    if fork and not forks_from:
        details["branchFromThought"] = fork
    return draft._replace(
        branch=branch,
        supersedes=supersedes,
        forks_from=forks_from if fork else None,
        details=details or None,
    )


def _recorded(given: Thought, session: Session, receipt: Receipt) -> Recorded:
    """The counts are those at the time of this step, so that a late retry gets the same result.

    Unless the step forks, the result is also the same before `session` holds it.
    """
    step = receipt.steps[0]
    history = session.history
    result: Recorded = {
        "thoughtNumber": step.number or 1,
        "totalThoughts": step.total or 1,
        "nextThoughtNeeded": bool(step.more),
        "branches": _forked_by(step, history) if len(history.branches) > 1 else [],
        "thoughtHistoryLength": len(history.steps) - (session.last_ordinal - step.ordinal),
        "sessionId": session.id,
    }
    return {**result, **echo(given, step)}


def _forked_by(step: Step, history: History) -> list[str]:
    since = history.projection(_ForkedBranches).since
    return sorted((name for name in since if since[name] <= step.ordinal), key=_javascript_order)


def _javascript_order(key: str) -> int:
    """The official server keeps branches in a JavaScript object, which lists integer keys first."""
    whole = re.fullmatch("0|[1-9][0-9]{0,9}", key)
    return int(key) if whole and int(key) < 2**32 - 1 else 2**32


SEQUENTIAL_THINKING = Tool(
    CHAIN_TOOL,
    "Think through a hard problem one numbered thought at a time: debugging, design, planning, "
    "anything where you may change your mind. Skip it for simple tasks. Thoughts are saved, and "
    "resume brings them back.\n"
    "To correct an earlier thought, send isRevision=true and revisesThought=its number.\n"
    "To try an alternative, send branchFromThought=the number to start from and a branchId, and "
    "repeat both on that branch's thoughts.\n"
    "Check your answer before you end with nextThoughtNeeded=false.",
    Thought,
    Recorded,
    sequentialthinking,
    quick=True,
    may_call_models=True,
    example='{"thought": "Check the cache key.", "thoughtNumber": 1, "totalThoughts": 3, '
    '"nextThoughtNeeded": true}',
    default_target=targets.NextThought(),
)


def tools(settings: Settings) -> list[Tool]:
    return [replace(SEQUENTIAL_THINKING, advertised=OfficialFields)]
