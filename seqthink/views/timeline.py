"""The stage timeline: runs of consecutive steps in one stage, and how long each took."""

from bisect import bisect_left, bisect_right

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


class _Runs:
    def __init__(self) -> None:
        self.runs: list[list[Step]] = []

    def add(self, step: Step) -> None:
        # A step that names no stage belongs to the stage under way.
        if not self.runs or step.stage not in (None, self.runs[-1][0].stage):
            self.runs.append([])
        self.runs[-1].append(step)


def timeline(history: History, start: int = 0, stop: int | None = None) -> list[StageSpan]:
    """The spans from `start` to `stop`. A stage lasts until the next one begins."""
    runs = history.projection(_Runs).runs
    flagged = sorted(step.ordinal for step in history.needs_recheck.values())
    spans: list[StageSpan] = []
    for place, run in enumerate(runs[start:stop], start):
        first, last = run[0], run[-1]
        end = runs[place + 1][0] if place + 1 < len(runs) else last
        within = flagged[bisect_left(flagged, first.ordinal) : bisect_right(flagged, last.ordinal)]
        spans.append(
            {
                "stage": first.stage,
                "first_step_id": first.id,
                "last_step_id": last.id,
                "step_count": len(run),
                "started_at": first.at,
                "ended_at": end.at,
                "seconds": round(seconds_between(first.at, end.at), 3),
                "recheck": [step_id(ordinal) for ordinal in within],
            }
        )
    return spans
