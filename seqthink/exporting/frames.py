"""The views at each moment of a session, as the changes from the moment before.

The HTML page's slider applies these frames in order, so its JavaScript needs no status rules.
Each frame checks only the steps that its new steps can affect, which keeps the cost near linear.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import orjson

from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.history import History
from seqthink.domain.statuses import Applies
from seqthink.domain.steps import Step
from seqthink.exporting.wording import ELSEWHERE
from seqthink.views import resume
from seqthink.views.structures import branch_map, timeline

MAX_FRAMES = 2500  # a longer session moves several steps at a time

_SPAN_FIELDS = ("stage", "first_step_id", "last_step_id", "step_count", "seconds")
_BRANCH_FIELDS = (
    "branch_id",
    "parent_branch_id",
    "branch_from_step_id",
    "status",
    "closed_by",
    "merged_into",
    "step_count",
    "live_step_count",
)


def record_frames(
    steps: Sequence[Step],
    elsewhere: Sequence[Step] = (),
    applies: Mapping[str, Applies] | None = None,
    *,
    finalized: bool = False,
) -> dict[str, Any]:
    """Each frame is [step count, status changes, timeline spans, branches].

    A status change is [index in `statuses`, index of the first step, index of the last step].
    A span or a branch is [index in its view, *values of `fields`].

    `steps` may hold other sessions' steps. Those in `elsewhere` are indexed after the session's
    own. Finalizing, and whatever other sessions did after the last step, is one more frame.
    """
    own = [step for step in steps if not step.is_foreign]
    recorder = _Recorder({step.id: place for place, step in enumerate([*own, *elsewhere])}, applies)
    ends = [place for place, step in enumerate(steps, 1) if not step.is_foreign]
    stride = max(1, math.ceil(len(own) / MAX_FRAMES))
    edges = [0, *ends[stride - 1 : -1 : stride], *ends[-1:]]
    if finalized or edges[-1] < len(steps):
        edges.append(len(steps))
    frames = [recorder.frame(steps[start:stop]) for start, stop in pairwise(edges)]
    return {
        "frames": frames,
        "statuses": [orjson.loads(encoded) for encoded in recorder.statuses],
        "fields": {"timeline": _SPAN_FIELDS, "branches": _BRANCH_FIELDS},
    }


class _Recorder:
    def __init__(self, places: Mapping[str, int], applies: Mapping[str, Applies] | None) -> None:
        self.statuses: dict[bytes, int] = {}
        self._history = History((), None, applies, as_written=True)
        self._revisions: dict[str | None, list[str]] = {}  # by the step that they supersede
        self._places = places
        self._branch_places = dict.fromkeys(self._history.branches, 0)
        self._status_of: dict[str, int] = {}
        self._sections: dict[tuple[object, ...], str | None] = {}
        self._spans: dict[int, list[Any]] = {}
        self._branches: dict[int, list[Any]] = {}

    def frame(self, steps: Sequence[Step]) -> list[Any]:
        history = self._history
        reached = {id_ for step in steps for id_ in self._add(step)}
        touched = {id_ for id_ in reached if id_ in history.by_id and id_ in self._places}
        names = {history.by_id[id_].branch for id_ in touched}
        names.update(name for step in steps for name in (step.merges, step.abandons) if name)
        places = [self._branch_places[name] for name in names if name in self._branch_places]
        first_branch = min(places, default=0) if self._branches else 0
        branches = branch_map(history, first_branch, max(places, default=0) + 1)
        last_span = max(0, len(self._spans) - 1)
        return [
            len(history.steps),
            self._status_changes(touched),
            _changed(self._spans, last_span, timeline(history, last_span), _SPAN_FIELDS),
            _changed(self._branches, first_branch, branches, _BRANCH_FIELDS),
        ]

    def _add(self, step: Step) -> set[str]:
        """Take in a step. Returns at least every step whose status may have changed."""
        history = self._history
        if not step.is_foreign:
            self._branch_places.setdefault(step.branch, len(self._branch_places))
        if step.supersedes:
            self._revisions.setdefault(step.supersedes, []).append(step.id)
        before, reached = history.statuses, [*history.disputes]
        count = len(before.judged)
        history.add(step)
        if history.statuses is not before:  # a retraction has changed the past
            return set(history.by_id)

        reached += [*before.judged[count:], *history.disputes, step.id]
        touched: set[str] = set()
        while reached:
            if (id_ := reached.pop()) not in touched:
                touched.add(id_)
                reached += history.rechecks.dependents(id_)
                reached += self._revisions.get(history.by_id[id_].supersedes, ())  # its rivals
        return touched

    def _status_changes(self, touched: set[str]) -> list[list[int]]:
        runs: list[list[int]] = []
        for id_ in sorted(touched, key=self._places.__getitem__):
            encoded = orjson.dumps(self._status(self._history.by_id[id_]))
            status = self.statuses.setdefault(encoded, len(self.statuses))
            if self._status_of.get(id_) == status:
                continue
            self._status_of[id_], place = status, self._places[id_]
            if runs and runs[-1][0] == status and runs[-1][2] == place - 1:
                runs[-1][2] = place
            else:
                runs.append([status, place, place])
        return runs

    def _status(self, step: Step) -> dict[str, Any]:
        status = card_of(self._history, step.id).status_fields()
        if step.is_foreign:
            return {**status, "section": ELSEWHERE}
        alike = (step.kind, status["status"], "recheck" in status)
        if alike not in self._sections:  # steps that agree in these three share a section
            sections = resume.sections(self._history)
            self._sections[alike] = next((s.title for s in sections if step in s.steps), None)
        return {**status, "section": self._sections[alike]}


def _changed(
    known: dict[int, list[Any]],
    start: int,
    entries: Iterable[Mapping[str, Any]],
    fields: tuple[str, ...],
) -> list[list[Any]]:
    rows = [[place, *(entry[f] for f in fields)] for place, entry in enumerate(entries, start)]
    changed = [row for row in rows if known.get(row[0]) != row]
    known.update((row[0], row) for row in changed)
    return changed
