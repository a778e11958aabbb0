"""From a session's state, which is all that most files hold, to a log that replays to it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from seqthink.domain.events import Analysis, Completion, Event, ProjectMark
from seqthink.domain.history import History
from seqthink.domain.linking import Batch
from seqthink.domain.steps import Step


@dataclass
class Snapshot:
    id: str
    title: str
    created_at: str
    version: int
    steps: Sequence[Step]  # with their ids, times and versions
    completion: Completion | None = None
    written_at: str | None = None
    opened_by: str | None = None
    last_step: int = 0  # the highest step number given out, perhaps to a step that is gone
    analyses: Mapping[str, Sequence[Analysis]] = field(default_factory=dict)
    project: ProjectMark | None = None
    project_paths: Sequence[str] = ()
    # About the file that it was read from.
    warnings: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


def linked_steps(drafts: Iterable[Step], last_version: int) -> list[Step]:
    """Drafts that link by `@n`, as the steps of the writes that end at `last_version`."""
    batch = Batch(History(), 0, strict=False)
    for draft in drafts:
        batch.add(draft)
    # With more steps than versions, the first of them came in together.
    versions = enumerate(batch.steps, last_version - len(batch.steps) + 1)
    return [step._replace(version=max(1, version)) for version, step in versions]


def rebuilt_events(state: Snapshot, tool: str) -> list[Event]:
    """One event for each version that the state knows of. They are not yet sealed."""
    events = list(_writes(state))
    if not events or events[0]["at"] != state.created_at:
        events.insert(0, {"type": "session_created", "at": state.created_at, "version": 0})
    events[0]["session"] = {"id": state.id, "title": state.title}
    events[0]["tool"] = state.opened_by or tool
    if state.project:
        events[0]["project"] = state.project
    events += _leftovers(state, events[-1]["at"])
    return [{"tool": tool, **event} for event in events]


def _writes(state: Snapshot) -> Iterator[Event]:
    written_at = state.written_at or (state.steps[-1].at if state.steps else state.created_at)
    last_version = state.version - (state.completion is not None)
    # Versions before the first step's wrote a history that has since been cleared.
    cleared = state.steps[0].version - 1 if state.steps else last_version
    if cleared > 0:
        at = state.steps[0].at if state.steps else written_at
        yield {"type": "history_replaced", "at": at, "version": cleared, "steps": []}
    for version, group in groupby(state.steps, lambda step: step.version):
        steps = list(group)
        at = written_at if version == state.version else steps[-1].at
        records = [s._replace(at="" if s.at == at else s.at, version=0).record() for s in steps]
        yield {"type": "steps_added", "at": at, "version": version, "steps": records}
        for step in steps:
            yield from _analyses(state.analyses.get(step.id, ()), at)
    if state.completion is not None:
        yield {
            "type": "session_finalized",
            "at": written_at,
            "version": state.version,
            "completion": state.completion,
        }


def _leftovers(state: Snapshot, at: str) -> Iterator[Event]:
    """What the state holds that none of its writes carries."""
    for step_id in sorted(state.analyses.keys() - {step.id for step in state.steps}):
        yield from _analyses(state.analyses[step_id], at)
    if state.last_step > (state.steps[-1].ordinal if state.steps else 0):
        yield {"type": "imported", "at": at, "recovery": {"last_step": state.last_step}}
    for path in state.project_paths:
        if not state.project or path != state.project["path"]:
            yield {"type": "imported", "at": at, "project": {"path": path}}


def _analyses(analyses: Sequence[Analysis], at: str) -> Iterator[Event]:
    return ({"type": "analysis_added", "at": at, "analysis": each} for each in analyses)
