"""The `sequential` toolset: `sequentialthinking`, with one session for each chain.

The extended fields become ordinary kinds and links.
"""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain import limits, targets
from seqthink.domain.callers import CHAIN_TOOL
from seqthink.domain.errors import quoted
from seqthink.domain.history import History
from seqthink.domain.session import Receipt, Session
from seqthink.domain.steps import MAIN, Step
from seqthink.tools import thoughts
from seqthink.tools.arguments import Arguments, Confidence, Count, Counter, Id, Mark, NoteText
from seqthink.tools.context import Context, Settings
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.numbering import Numbering
from seqthink.write.calls import request_for
from seqthink.write.writer import Warn, Write

Line = Annotated[str, Field(max_length=4096)]


class ExtendedFields(Arguments):
    isChainOfThought: bool | None = None
    chainOfThoughtStep: Counter = None
    totalChainOfThoughtSteps: Counter = None
    isHypothesis: bool | None = None
    hypothesisId: Id | None = Field(None, description="Names a hypothesis, or the one verified")
    confidenceLevel: Confidence = None
    isVerification: bool | None = None
    validationStatus: Literal["valid", "invalid", "uncertain"] | None = Field(
        None, description="On a verification, valid confirms the hypothesis and invalid refutes it"
    )
    validationReason: Annotated[Line | None, Mark.FREE_TEXT] = None
    mergeBranchId: Line | None = Field(None, description="A branch to fold into this thought's")
    mergeBranchPoint: Counter = None
    dynamicContextWindowSize: Count | None = Field(
        None, description="How many earlier thoughts analysis sees"
    )
    fileStructure: Annotated[str | None, Mark.FREE_TEXT, Field(max_length=limits.NOTE_CHARS)] = None
    openFiles: Annotated[list[Line] | None, Field(max_length=500)] = None


class Echo(TypedDict, total=False):
    """The fields that the extended fork repeats in its result."""

    isChainOfThought: bool
    chainOfThoughtStep: int
    totalChainOfThoughtSteps: int
    isHypothesis: bool
    hypothesisId: str
    confidenceLevel: float
    isVerification: bool
    validationStatus: str
    validationReason: str
    mergeBranchId: str
    mergeBranchPoint: int


_FIELDS = frozenset(ExtendedFields.model_fields)


class _Landmarks:
    """The latest hypothesis under each name, and the latest chainOfThoughtStep."""

    def __init__(self) -> None:
        self.hypotheses: dict[str | None, Step] = {}
        self.chain_step = 0

    def add(self, step: Step) -> None:
        if step.kind == "hypothesis":
            self.hypotheses[step.label] = self.hypotheses[None] = step
        counted = (step.details or {}).get("chainOfThoughtStep")
        if isinstance(counted, int):
            self.chain_step = counted


def with_extended_fields(warn: Warn, draft: Step, given: ExtendedFields, history: History) -> Step:
    sent = {
        name: value
        for name in sorted(_FIELDS & given.model_fields_set)
        if (value := getattr(given, name)) is not False
    }
    if not sent:
        return draft
    landmarks = history.projection(_Landmarks)
    changes: dict[str, Any] = {"label": given.hypothesisId, "confidence": given.confidenceLevel}
    hypothesis = landmarks.hypotheses.get(given.hypothesisId)
    if given.isHypothesis:
        changes["kind"] = "hypothesis"
    elif given.isVerification:
        changes["kind"] = "evidence"
        link = {"valid": "confirms", "invalid": "refutes"}.get(given.validationStatus or "")
        if hypothesis:
            changes[link or "based_on"] = [hypothesis.id]
        else:
            warn("The verification names no earlier hypothesis, so it was kept unlinked.")
    if (merged := given.mergeBranchId) not in (None, MAIN):
        if merged in history.branches and merged != draft.branch:
            changes["merges"] = merged
        else:
            warn(f"mergeBranchId {quoted(merged)} is no other branch; kept unlinked.")
    if given.validationStatus is None and (
        given.isChainOfThought or given.chainOfThoughtStep or given.isVerification
    ):
        has_hypothesis = bool(hypothesis or given.isHypothesis)
        sent["validationStatus"], reason = _structure(given, landmarks.chain_step, has_hypothesis)
        sent.setdefault("validationReason", reason)
    return draft._replace(details={**(draft.details or {}), **sent}, **changes)


def echo(given: ExtendedFields, step: Step) -> Echo:
    """What the caller sent, with the validation that was stored for the step."""
    if _FIELDS.isdisjoint(given.model_fields_set):
        return {}
    fields = {n: value for n in Echo.__annotations__ if (value := getattr(given, n)) is not None}
    details = step.details or {}
    if "validationStatus" in details:
        fields["validationStatus"] = details["validationStatus"]
        fields["validationReason"] = details.get("validationReason", "As the caller stated.")
    return cast(Echo, fields)


def _structure(given: ExtendedFields, previous: int, has_hypothesis: bool) -> tuple[str, str]:
    """Only the form is checked. Whether the reasoning holds is not seqthink's to say."""
    step, total = given.chainOfThoughtStep, given.totalChainOfThoughtSteps
    if step and total and step > total:
        return "invalid", f"Step {step} is past the chain's total of {total}."
    if step and step not in (1, previous + 1):
        return "invalid", f"Step {step} is out of order: step {previous + 1} was next."
    if given.isVerification and not has_hypothesis:
        return "invalid", "The verification has no earlier hypothesis."
    if given.isChainOfThought and not step:
        return "uncertain", "There is no chainOfThoughtStep to check."
    return "valid", "The structure is in order. The reasoning is not judged."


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
        [Step(given.thought)],
        request,
        strict=False,
        complete=lambda draft, history, warn: _draft(given, history, warn),
    )
    return context.write(write, partial(_recorded, given))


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
    """The counts are those at the time of this step, so that a late retry gets the same result."""
    step = receipt.steps[0]
    history = session.history
    result: Recorded = {
        "thoughtNumber": step.number or 1,
        "totalThoughts": step.total or 1,
        "nextThoughtNeeded": bool(step.more),
        "branches": _forked_by(step, history),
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
    may_call_models=True,
    example='{"thought": "Check the cache key.", "thoughtNumber": 1, "totalThoughts": 3, '
    '"nextThoughtNeeded": true}',
    default_target=targets.NextThought(),
)


def tools(settings: Settings) -> list[Tool]:
    return [replace(SEQUENTIAL_THINKING, advertised=OfficialFields)]
