"""The resume view: what is still live, sorted into sections, the newest first in each."""

import heapq
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from seqthink.domain.history import History
from seqthink.domain.steps import Kind, Source, Step

WATCHED_STEPS = 200  # a brief opens the files of no more

RECHECK = "Recheck"
RULED_OUT = "Ruled out"
EVIDENCE = "Evidence"
NOTES = "Notes"

KINDS_BY_SECTION: dict[str, tuple[Kind, ...]] = {
    "Constraints": ("constraint",),
    RECHECK: (),
    "Decisions": ("decision",),
    "Next actions": ("next_action",),
    "Open": ("question", "hypothesis", "risk", "assumption", "option"),
    RULED_OUT: (),
    EVIDENCE: ("evidence", "observation"),
    NOTES: ("note",),
}


class Drift(NamedTuple):
    """How a cited source differs from its fingerprint."""

    source: Source
    state: str  # moved, changed or missing
    lines: str = ""  # where moved lines are now


class Section(NamedTuple):
    title: str
    size: int
    steps: Iterator[Step]  # lazy, so that a brief pays only for what it shows


def newest_live(history: History, kinds: tuple[Kind, ...]) -> Iterator[Step]:
    newest_first = (reversed(history.live[kind].values()) for kind in kinds)
    return heapq.merge(*newest_first, key=lambda step: -step.ordinal)


def sections(history: History, drift: Mapping[str, list[Drift]]) -> list[Section]:
    """Every section that has steps. A step that needs a recheck stands there and nowhere else."""
    doubted = history.needs_recheck | {
        step_id: history.by_id[step_id]
        for step_id, found in drift.items()
        if any(change.state != "moved" for change in found)
    }
    doubted_kinds = [step.kind for step in doubted.values()]

    def section(title: str, kinds: tuple[Kind, ...]) -> Section:
        if title == RECHECK:
            return Section(title, len(doubted), reversed(doubted.values()))
        if title == RULED_OUT:
            return Section(title, len(history.ruled_out), reversed(history.ruled_out))
        size = sum(len(history.live[kind]) - doubted_kinds.count(kind) for kind in kinds)
        return Section(title, size, (s for s in newest_live(history, kinds) if s.id not in doubted))

    every = (section(title, kinds) for title, kinds in KINDS_BY_SECTION.items())
    return [found for found in every if found.size]


def source_label(source: Source) -> str:
    locator = source.get("locator")
    return f"{source['uri']}:{locator}" if locator else source["uri"]
