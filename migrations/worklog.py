"""A session of mcp-sequential-thinking 0.7, as its `worklog-session` archives hold it."""

from typing import Any, cast

from pydantic import Field

from seqthink.clock import now
from seqthink.domain.errors import quoted
from seqthink.domain.events import Completion
from seqthink.domain.snapshot import Snapshot, linked_steps
from seqthink.domain.steps import KINDS, MAIN, Source, Step
from seqthink.migrations.records import (
    Count,
    ForeignRecord,
    check_version,
    checked,
    step_time,
    time_warnings,
    utc_time,
)
from seqthink.migrations.thoughts import Thought, drafts_of

FORMAT, VERSION = "worklog-session", 1


class _Source(ForeignRecord):
    uri: str
    locator: str | None = None
    excerpt: str | None = None


class _Step(ForeignRecord):
    id: str
    content: str
    kind: str = "note"
    branch_id: str = MAIN
    position: Count = 0
    parent_step_id: str | None = None
    supersedes_step_id: str | None = None
    branch_from_step_id: str | None = None
    sources: list[_Source] = Field(default_factory=list)
    created_at: Any = None


class _Completion(ForeignRecord):
    outcome: str = ""
    rationale: str = ""
    evidence_step_ids: list[str] = Field(default_factory=list)
    assumptions: list[str] = Field(default_factory=list)
    rejected_options: list[str] = Field(default_factory=list)
    risks: list[str] = Field(default_factory=list)
    open_questions: list[str] = Field(default_factory=list)
    next_actions: list[str] = Field(default_factory=list)


class _Worklog(ForeignRecord):
    session_id: str
    title: str
    session_version: Count = 0
    created_at: Any = None
    completion: _Completion | None = None
    steps: list[_Step]
    thoughts: list[Thought] = Field(default_factory=list)  # a database's `legacy` session


def read_archive(document: dict[str, Any]) -> Snapshot:
    check_version(document.get("version", VERSION), [VERSION])
    return read_session(document)


def read_session(fields: dict[str, Any]) -> Snapshot:
    worklog = checked(_Worklog, fields, "the session")
    created_at = utc_time(worklog.created_at) or now()
    drafts = _drafts(worklog.steps, created_at) or drafts_of(worklog.thoughts, created_at)
    finalized = worklog.completion is not None
    last_write = max(worklog.session_version - finalized, 1 if drafts else 0)
    state = Snapshot(
        id=worklog.session_id.lower(),
        title=worklog.title,
        created_at=created_at,
        version=last_write + finalized,
        steps=linked_steps(drafts, last_write),
        warnings=time_warnings(drafts),
    )
    if worklog.completion:
        state.completion = _completion(worklog.completion, state)
    return state


def _drafts(steps: list[_Step], at: str) -> list[Step]:
    drafts: list[Step] = []
    places: dict[str | None, str] = {}
    branches = {MAIN}
    for step in steps:
        details = dict(step.model_extra or {})
        for link in ("parent_step_id", "supersedes_step_id", "branch_from_step_id"):
            if (target := getattr(step, link)) and target not in places:
                details[link] = target
        if step.kind not in KINDS:
            details["kind"] = step.kind
        at = step_time(step.created_at, at, details)
        parent, origin = places.get(step.parent_step_id), places.get(step.branch_from_step_id)
        drafts.append(
            Step(
                text=step.content,
                kind=step.kind if step.kind in KINDS else "note",
                branch=step.branch_id,
                sources=[_source(source) for source in step.sources],
                based_on=[parent] if parent else (),
                supersedes=places.get(step.supersedes_step_id),
                forks_from=None if step.branch_id in branches else origin,
                details=details or None,
                original_id=step.id,
                position=step.position,
                at=at,
            )
        )
        places[step.id] = f"@{len(drafts)}"
        branches.add(step.branch_id)
    return drafts


def _source(source: _Source) -> Source:
    given = {"locator": source.locator, "excerpt": source.excerpt}
    return cast(Source, {"uri": source.uri, **{key: text for key, text in given.items() if text}})


def _completion(given: _Completion, state: Snapshot) -> Completion:
    completion = cast(
        Completion, given.model_dump(include=set(_Completion.model_fields), exclude_defaults=True)
    )
    ids = {step.original_id: step.id for step in state.steps}
    for cited in given.evidence_step_ids:
        if cited not in ids:
            state.warnings.append(f"The outcome cites {quoted(cited)}, which is no step of it.")
    if given.evidence_step_ids:
        completion["evidence_step_ids"] = [ids[e] for e in given.evidence_step_ids if e in ids]
    return completion
