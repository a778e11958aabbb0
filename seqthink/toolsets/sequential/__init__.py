"""The `sequential` toolset: `sequentialthinking`, with one session for each chain."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field
from typing_extensions import NotRequired

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Request
from seqthink.domain.history import History
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.journal.calls import request_for
from seqthink.toolkit.arguments import Arguments, Counter, Id, Mark, NoteText
from seqthink.toolkit.tool import Context, Result, Settings, Tool
from seqthink.toolsets.common import thoughts
from seqthink.toolsets.sequential import chains
from seqthink.toolsets.sequential.hypotheses import ExtendedFields, validation, with_extended_fields
from seqthink.views.numbering import Numbering
from seqthink.views.text import title_from

_CLOSED = ("UNKNOWN_SESSION", "SESSION_FINALIZED", "SESSION_CORRUPT")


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


class Recorded(Result):
    thoughtNumber: int
    totalThoughts: int
    nextThoughtNeeded: bool
    branches: list[str]
    thoughtHistoryLength: int
    sessionId: str
    validationStatus: NotRequired[str]
    validationReason: NotRequired[str]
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
    request = given.requestId and request_for(given.requestId, given.model_dump(exclude_none=True))
    continues = given.thoughtNumber != 1 or _revises(given) or _branches(given)
    chain = chains.chain_for(
        context, given.sessionId, given.thoughtNumber, request or None, continues=continues
    )
    if chain is not None:
        before = list(context.call.warnings)
        try:
            return _record(context, given, chain, None, request or None)
        except JournalError as error:
            if error.code not in _CLOSED:
                raise
            context.connection.leave(chain)
            context.call.warnings[:] = before
            context.warn(f"The chain {chain} cannot go on ({error.code}), so a new one began.")
    new_chain = context.journal.id_for_retry(request or None, context.call)
    return _record(context, given, new_chain, title_from(given.thought), request or None)


def _revises(given: Thought) -> bool:
    return bool(given.isRevision or (given.isRevision is None and given.revisesThought))


def _branches(given: Thought) -> bool:
    return thoughts.branch_named(given.branchId) != MAIN and given.branchFromThought is not None


def _record(
    context: Context, given: Thought, chain: str, title: str | None, request: Request | None
) -> Recorded:
    with context.journal.logbook.writing(chain, context.call, title) as transaction:
        receipt = transaction.retry("steps_added", request) or transaction.add_steps(
            [_draft(context, given, transaction.session.history)], request, strict=False
        )
        chains.advance(context.connection, transaction.session)
        return _recorded(transaction.session, receipt)


def _draft(context: Context, given: Thought, history: History) -> Step:
    numbering = history.projection(Numbering)
    sent = {
        "thoughtNumber": given.thoughtNumber,
        "totalThoughts": given.totalThoughts,
        "nextThoughtNeeded": given.nextThoughtNeeded,
    }
    previous = history.steps[-1] if history.steps else None
    number, total, more = thoughts.inferred_counters(context, sent, numbering.highest + 1, previous)
    branch = thoughts.branch_named(given.branchId)
    details: dict[str, Any] = {"needsMoreThoughts": True} if given.needsMoreThoughts else {}

    supersedes = None
    if revises := thoughts.revised_number(context, given.isRevision, given.revisesThought):
        target = numbering.nearest(branch, revises)
        supersedes = thoughts.linked(context, target, "revisesThought", revises)
        while supersedes in history.superseded_by:  # revising twice replaces the first revision
            supersedes = history.superseded_by[supersedes]
        if supersedes is None:
            details["revisesThought"] = revises

    forks_from = None
    if branch != MAIN and (fork := given.branchFromThought):
        if branch in history.branches:
            forks_from = history.branches[branch].origin
        else:
            target = numbering.nearest(MAIN, fork)
            forks_from = thoughts.linked(context, target, "branchFromThought", fork)
        if forks_from is None:
            details["branchFromThought"] = fork

    draft = Step(
        text=given.thought,
        branch=branch,
        supersedes=supersedes,
        forks_from=forks_from,
        number=number,
        total=total,
        more=more,
        details=details or None,
    )
    return with_extended_fields(context, draft, given, history)


def _recorded(session: Session, receipt: Receipt) -> Recorded:
    """From the step and not from the session's end, so that a retry gets the same."""
    step = receipt.steps[0]
    since = session.history.projection(_ForkedBranches).since
    result: Recorded = {
        "thoughtNumber": step.number or 1,
        "totalThoughts": step.total or 1,
        "nextThoughtNeeded": bool(step.more),
        "branches": sorted((b for b in since if since[b] <= step.ordinal), key=_javascript_order),
        "thoughtHistoryLength": len(session.history.steps) - (session.last_ordinal - step.ordinal),
        "sessionId": session.id,
    }
    if verdict := validation(step):
        result["validationStatus"], result["validationReason"] = verdict
    return result


def _javascript_order(key: str) -> int:
    """The official server lists an object's keys, where whole numbers come first."""
    whole = key.isascii() and key.isdigit() and len(key) <= 10 and key == str(int(key))
    return int(key) if whole and int(key) < 2**32 - 1 else 2**32


SEQUENTIAL_THINKING = Tool(
    chains.TOOL,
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
    implied_session=lambda connection: next(reversed(connection.chains), None),
)


def tools(settings: Settings) -> list[Tool]:
    return [replace(SEQUENTIAL_THINKING, advertised=OfficialFields)]
