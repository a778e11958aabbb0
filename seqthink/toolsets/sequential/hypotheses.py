"""The extended fields of `sequentialthinking`, as ordinary kinds and links."""

from typing import Annotated, Any, Literal, cast

from pydantic import Field
from typing_extensions import TypedDict

from seqthink.domain import limits
from seqthink.domain.errors import quoted
from seqthink.domain.history import History
from seqthink.domain.steps import MAIN, Step
from seqthink.journal import Warn
from seqthink.toolkit.arguments import Arguments, Confidence, Count, Counter, Id, Mark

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
