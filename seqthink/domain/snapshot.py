"""What an import brings: a session's state without its log, or a later state of a log.

Each store adds audit lines of its own to its copy, so the hashes soon differ. What counts is that
the copies agree on the events that change the session.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import orjson

from seqthink.domain import events
from seqthink.domain.events import Analysis, Completion, Entry, Record
from seqthink.domain.history import History
from seqthink.domain.linking import Batch
from seqthink.domain.projects import ProjectMark
from seqthink.domain.steps import Step

_PLACE_IN_LOG = ("seq", "prev", "hash")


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
    reopened: bool = False  # its last change was a reopening
    # About the file that it was read from.
    warnings: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


def linked_steps(drafts: Iterable[Step], last_version: int) -> list[Step]:
    """Give ids to drafts that link by `@n`, and versions that count up to `last_version`."""
    batch = Batch(History(), 0, strict=False)
    for draft in drafts:
        batch.add(draft)
    # If there are more steps than versions, the earliest ones all get version 1.
    versions = enumerate(batch.steps, last_version - len(batch.steps) + 1)
    return [step._replace(version=max(1, version)) for version, step in versions]


def rebuilt_entries(state: Snapshot, tool: str) -> list[Entry]:
    """One entry for each version that the snapshot knows of."""
    timed = list(_changes(state))
    if not timed or timed[0][1] != state.created_at:
        timed.insert(0, (events.SessionCreated(0), state.created_at))
    at = timed[-1][1]
    # What follows is in the snapshot, but belongs to none of its steps.
    for step_id in sorted(state.analyses.keys() - {step.id for step in state.steps}):
        timed += [(events.AnalysisAdded(analysis), at) for analysis in state.analyses[step_id]]
    if state.last_step > (state.steps[-1].ordinal if state.steps else 0):
        timed.append((events.IdsReserved(state.last_step), at))
    first, *entries = (Entry(*pair, tool) for pair in timed)
    for path in state.project_paths:
        if not state.project or path != state.project["path"]:
            entries.append(Entry(events.Adopted(), at, tool, project={"path": path}))
    first = first._replace(session={"id": state.id, "title": state.title}, project=state.project)
    return [first._replace(tool=state.opened_by or tool), *entries]


def _changes(state: Snapshot) -> Iterator[tuple[events.Event, str]]:
    """Each event, with its time."""
    written_at = state.written_at or (state.steps[-1].at if state.steps else state.created_at)
    last_version = state.version - (state.completion is not None or state.reopened)
    # Any version before the first step's belongs to a history that was cleared.
    cleared = state.steps[0].version - 1 if state.steps else last_version
    if cleared > 0:
        yield events.HistoryReplaced(cleared, []), state.steps[0].at if state.steps else written_at
    for version, group in groupby(state.steps, lambda step: step.version):
        steps = list(group)
        at = written_at if version == state.version else steps[-1].at
        stored = [step._replace(at="" if step.at == at else step.at, version=0) for step in steps]
        yield events.StepsAdded(version, stored), at
        for step in steps:
            yield from ((events.AnalysisAdded(a), at) for a in state.analyses.get(step.id, ()))
    if state.completion is not None:
        yield events.SessionFinalized(state.version, state.completion), written_at
    elif state.reopened:
        yield events.SessionReopened(state.version), written_at


def growth(own: Sequence[Record], other: Sequence[Record]) -> list[Record] | None:
    """The records to add from the other copy. Empty if it has no newer change, None if diverged."""
    ours, theirs = ([_content(r) for r in log if "version" in r] for log in (own, other))
    if ours[: len(theirs)] != theirs[: len(ours)]:
        return None
    if len(theirs) <= len(ours):
        return []
    known = set(map(_content, own))
    return [record for record in other if _content(record) not in known]


def _content(record: Record) -> bytes:
    fields = {name: value for name, value in record.items() if name not in _PLACE_IN_LOG}
    return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
