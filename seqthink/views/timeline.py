"""The stage timeline: runs of consecutive steps in one stage, and how long each took."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from typing_extensions import TypedDict

from seqthink.domain.history import History
from seqthink.domain.steps import Step, step_id
from seqthink.views.text import seconds_between


class StageSpan(TypedDict):
    stage: str | None
    first_step_id: str
    last_step_id: str
    step_count: int
    started_at: str
    ended_at: str
    seconds: float
    recheck: list[str]


@dataclass(slots=True)
class _Run:
    first: Step
    last: Step
    count: int = 1


class _Runs:
    def __init__(self) -> None:
        self.runs: list[_Run] = []

    def add(self, step: Step) -> None:
        # A step that names no stage belongs to the stage under way.
        if self.runs and step.stage in (None, self.runs[-1].first.stage):
            self.runs[-1].last = step
            self.runs[-1].count += 1
        else:
            self.runs.append(_Run(step, step))


def timeline(history: History, start: int = 0, stop: int | None = None) -> list[StageSpan]:
    """The spans from `start` to `stop`. A stage lasts until the next one begins."""
    runs = history.projection(_Runs).runs
    flagged = sorted(step.ordinal for step in history.needs_recheck.values())
    spans: list[StageSpan] = []
    for place, run in enumerate(runs[start:stop], start):
        end = runs[place + 1].first if place + 1 < len(runs) else run.last
        within = flagged[
            bisect_left(flagged, run.first.ordinal) : bisect_right(flagged, run.last.ordinal)
        ]
        spans.append(
            {
                "stage": run.first.stage,
                "first_step_id": run.first.id,
                "last_step_id": run.last.id,
                "step_count": run.count,
                "started_at": run.first.at,
                "ended_at": end.at,
                "seconds": round(seconds_between(run.first.at, end.at), 3),
                "recheck": [step_id(ordinal) for ordinal in within],
            }
        )
    return spans
