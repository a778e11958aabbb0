"""`add_step` and `add_steps`."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, ClassVar, TypeVar, cast

from pydantic import Field

from seqthink.domain import limits, targets
from seqthink.domain.linking import refers_to_earlier_steps
from seqthink.domain.session import Receipt
from seqthink.domain.steps import MAIN, Kind, Source, Step
from seqthink.journal import Write, request_for_steps
from seqthink.toolkit.arguments import (
    Arguments,
    Confidence,
    Count,
    FilledText,
    Id,
    Mark,
    StepIds,
    Tags,
)
from seqthink.toolkit.coercion import choose
from seqthink.toolkit.context import Context
from seqthink.toolkit.tool import Tool
from seqthink.toolsets.common.thoughts import branch_named
from seqthink.toolsets.notes.recalling import WithRelated, related
from seqthink.workspace.sources import parse_source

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


def _list(description: str | None = None, **bounds: Any) -> Any:
    """Left out, it is the empty tuple, which unlike an empty list needs no validating."""
    return Field((), description=description, **bounds)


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
    based_on: StepIds = _list("Steps this rests on: s1, or SESSION:s1")
    resolves: StepIds = _list("Actions now done, questions answered, risks handled")
    refutes: StepIds = _list("Steps this shows to be wrong")
    confirms: StepIds = _list("Steps checked that hold; clears recheck")
    retracts: StepIds = _list("Steps recorded by mistake; undoes their links")
    pinned: bool = Field(False, description="Holds for the whole project")
    supersedes_step_id: Id | None = Field(None, description="Step this corrects")
    sources: Annotated[list[Cited], Mark.AS_TEXT] = _list(
        "Files or URLs: src/a.py:10-20", max_length=20
    )
    branch_id: Id | None = Field(None, description="An alternative to try; default main")
    branch_from_step_id: Id | None = Field(None, description="Starts a new branch_id")
    abandons_branch: Id | None = None
    merges_branch: Id | None = None
    stage: Id | None = None
    tags: Tags = _list()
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


_PLAIN_NOTE = {"content", "kind", *Destination.model_fields}


class AddSteps(Destination):
    steps: list[StepArguments] = Field(min_length=1, max_length=limits.BATCH_STEPS)


class Written(WithRelated):
    session_id: str
    version: int
    recheck: list[str]


W = TypeVar("W", bound=Written)


class StepAdded(Written):
    step_id: str
    branch_id: str
    position: int
    created_at: str


class StepsAdded(Written):
    step_ids: list[str]


def add_step(context: Context, given: AddStep) -> StepAdded:
    return _write(context, given, [given], _step_added)


def add_steps(context: Context, given: AddSteps) -> StepsAdded:
    return _write(context, given, given.steps, _steps_added)


def _step_added(context: Context, receipt: Receipt) -> StepAdded:
    step = receipt.steps[0]
    return {
        "step_id": step.id,
        "branch_id": step.branch,
        "position": step.position,
        "created_at": step.at,
        **_written(context, receipt),
    }


def _steps_added(context: Context, receipt: Receipt) -> StepsAdded:
    return {"step_ids": [step.id for step in receipt.steps], **_written(context, receipt)}


def _write(
    context: Context,
    target: Destination,
    notes: Sequence[StepArguments],
    result: Callable[[Context, Receipt], W],
) -> W:
    drafts = [_draft(context, note) for note in notes]
    named = target.session_id
    write = Write(
        targets.Named(named) if named else targets.Current(refers_to_earlier_steps(drafts)),
        lambda history, warn: drafts,
        drafts[0].text,
        request_for_steps(target.request_id, drafts),
        target.expected_version,
    )
    # `related` needs the session's lock to be free. An early result has no sources, and so none.
    receipt = context.write(
        write, lambda _, done: done, early=lambda _, done: result(context, done)
    )
    return result(context, receipt)


def _written(context: Context, receipt: Receipt) -> Written:
    if len(receipt.recheck) > _RECHECKS_LISTED:
        context.warn(f"{len(receipt.recheck):,} steps need a recheck; the first are listed.")
    written: Written = {
        "session_id": receipt.session_id,
        "version": receipt.version,
        "recheck": list(receipt.recheck[:_RECHECKS_LISTED]),
    }
    if any(map(attrgetter("sources"), receipt.steps)):
        find = partial(context.journal.memory.related_to_steps, receipt.session_id, receipt.steps)
        if found := related(context, find):
            written["related"] = found
    return written


def _draft(context: Context, note: StepArguments) -> Step:
    if note.model_fields_set <= _PLAIN_NOTE:
        return Step(note.content, note.kind)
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
    "Record one finding, decision or to-do so it survives losing your context. Always link: "
    "based_on for its grounds, resolves when you finish an action, refutes when something proves "
    "wrong. Unlinked, done and disproved steps stay live. Recheck the steps a result lists.",
    AddStep,
    StepAdded,
    add_step,
    quick=True,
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
    quick=True,
    example='{"steps": [{"content": "It fails."}, {"content": "Fix it.", "based_on": ["@1"]}]}',
    default_target=targets.Current(),
)
