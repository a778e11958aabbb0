"""`add_step` and `add_steps`."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field

from seqthink.domain import limits, targets
from seqthink.domain.linking import refers_to_earlier_steps
from seqthink.domain.steps import MAIN, Kind, Source, Step
from seqthink.domain.typed import NotRequired
from seqthink.read.recall import related_to_steps
from seqthink.repo.sources import parse_source
from seqthink.tools.arguments import (
    Arguments,
    Confidence,
    Count,
    FilledText,
    Id,
    Mark,
    StepIds,
    Tags,
)
from seqthink.tools.context import Context
from seqthink.tools.notes.finding import WithRelated, related
from seqthink.tools.parsing import choose
from seqthink.tools.thoughts import branch_named
from seqthink.tools.toolbox import Tool
from seqthink.write.calls import request_for_steps
from seqthink.write.writer import Write

_RECHECKS_LISTED = 1000


class Cited(Arguments):
    synonyms: ClassVar = {
        **dict.fromkeys(("path", "file", "url"), "uri"),
        **dict.fromkeys(("line", "lines"), "locator"),
    }

    uri: Annotated[str, Field(min_length=1, max_length=2000)]
    locator: Annotated[str, Mark.FREE_TEXT, Field(max_length=500)] = ""
    excerpt: Annotated[str, Mark.FREE_TEXT, Field(max_length=2000)] = ""
    provenance: str | None = Field(None, exclude=True)  # read_session has it

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return dict(parse_source(text))

    def as_source(self) -> Source:
        return cast(Source, self.model_dump(exclude_defaults=True))


class StepArguments(Arguments):
    synonyms: ClassVar = {
        **dict.fromkeys(("text", "thought", "note"), "content"),
        **dict.fromkeys(("supersedes", "supersedes_id"), "supersedes_step_id"),
        "type": "kind",
        "branch": "branch_id",
        "depends_on": "based_on",
        "parent_id": "parent_step_id",
    }

    content: FilledText
    kind: Kind = "note"
    based_on: StepIds = Field(
        default_factory=list, description="Steps this rests on: s1, or SESSION:s1"
    )
    resolves: StepIds = Field(
        default_factory=list, description="Actions now done, questions answered, risks handled"
    )
    refutes: StepIds = Field(default_factory=list, description="Steps this shows to be wrong")
    confirms: StepIds = Field(
        default_factory=list, description="Steps checked that hold; clears recheck"
    )
    retracts: StepIds = Field(
        default_factory=list, description="Steps recorded by mistake; undoes their links"
    )
    pinned: bool = Field(False, description="Holds for the whole project")
    supersedes_step_id: Id | None = Field(None, description="Step this corrects")
    sources: Annotated[list[Cited], Mark.AS_TEXT] = Field(
        default_factory=list, description="Files or URLs: src/a.py:10-20", max_length=20
    )
    branch_id: Id | None = Field(None, description="An alternative to try; default main")
    branch_from_step_id: Id | None = Field(None, description="Starts a new branch_id")
    abandons_branch: Id | None = None
    merges_branch: Id | None = None
    stage: Id | None = None
    tags: Tags = Field(default_factory=list)
    confidence: Confidence = None
    parent_step_id: Id | None = None

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return {"content": text}


class Destination(Arguments):
    session_id: Id | None = Field(None, description="Always send it")
    request_id: Id | None = Field(None, description="Makes a retry safe")
    expected_version: Annotated[Count | None, Mark.HIDDEN] = None


class AddStep(Destination, StepArguments):
    pass


class AddSteps(Destination):
    steps: list[StepArguments] = Field(min_length=1, max_length=limits.BATCH_STEPS)


class Written(WithRelated):
    session_id: str
    version: int
    recheck: list[str]
    shared: NotRequired[str]


class StepAdded(Written):
    step_id: str
    branch_id: str
    position: int
    created_at: str


class StepsAdded(Written):
    step_ids: list[str]


def add_step(context: Context, given: AddStep) -> StepAdded:
    (step,), written = _write(context, given, [given])
    return {
        "step_id": step.id,
        "branch_id": step.branch,
        "position": step.position,
        "created_at": step.at,
        **written,
    }


def add_steps(context: Context, given: AddSteps) -> StepsAdded:
    steps, written = _write(context, given, given.steps)
    return {"step_ids": [step.id for step in steps], **written}


def _write(
    context: Context, to: Destination, notes: Sequence[StepArguments]
) -> tuple[Sequence[Step], Written]:
    drafts = [_draft(context, note) for note in notes]
    named = to.session_id
    target = targets.Named(named) if named else targets.Current(refers_to_earlier_steps(drafts))
    write = Write(target, drafts, request_for_steps(to.request_id, drafts), to.expected_version)
    receipt = context.write(write, lambda session, receipt: receipt)
    if len(receipt.recheck) > _RECHECKS_LISTED:
        context.warn(f"{len(receipt.recheck):,} steps need a recheck; the first are listed.")
    written: Written = {
        "session_id": receipt.session_id,
        "version": receipt.version,
        "recheck": list(receipt.recheck[:_RECHECKS_LISTED]),
    }
    if path := context.share_written(receipt.session_id):
        written["shared"] = path
    if found := related(
        context,
        lambda view, shown: related_to_steps(view, receipt.session_id, receipt.steps, shown),
    ):
        written["related"] = found
    return receipt.steps, written


def _draft(context: Context, note: StepArguments) -> Step:
    branch = branch_named(note.branch_id)
    if branch == MAIN and note.branch_from_step_id:
        context.warn("branch_from_step_id was ignored: starting a branch needs a new branch_id.")
    return Step(
        text=note.content,
        kind=note.kind,
        branch=branch,
        stage=note.stage and (choose(note.stage, context.settings.stages) or note.stage),
        tags=note.tags,
        sources=tuple(map(Cited.as_source, note.sources)),
        confidence=note.confidence,
        based_on=[note.parent_step_id, *note.based_on] if note.parent_step_id else note.based_on,
        supersedes=note.supersedes_step_id,
        forks_from=None if branch == MAIN else note.branch_from_step_id,
        resolves=note.resolves,
        refutes=note.refutes,
        confirms=note.confirms,
        retracts=note.retracts,
        pinned=note.pinned,
        merges=note.merges_branch,
        abandons=note.abandons_branch,
    )


ADD_STEP = Tool(
    "add_step",
    "Record, when you learn it, what the code cannot tell the next agent: what a person required "
    "or corrected (constraint), what you measured (evidence), what failed under which conditions "
    "(dead_end), why you chose (decision). Cite sources. Close what is outdated by a link.",
    AddStep,
    StepAdded,
    add_step,
    always_loaded=True,
    example='{"content": "The key omits the locale.", "sources": ["src/cache.py:12-14"]}',
    default_target=targets.Current(),
)
ADD_STEPS = Tool(
    "add_steps",
    'Up to 50 add_step notes, all or none. In links, "@2" is this batch\'s second step.',
    AddSteps,
    StepsAdded,
    add_steps,
    example='{"steps": [{"content": "It fails."}, {"content": "Fix it.", "based_on": ["@1"]}]}',
    default_target=targets.Current(),
)
