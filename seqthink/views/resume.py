"""The resume view: what is still live, sorted into sections, the newest first in each."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from seqthink.domain.history import History
from seqthink.domain.statuses import holds
from seqthink.domain.steps import Kind, Source, Step
from seqthink.domain.text import span_label

WATCHED_STEPS = 200  # a brief checks the sources of at most this many steps

CONSTRAINTS = "Constraints"
DECISIONS = "Decisions"
NEXT_ACTIONS = "Next actions"
OPEN = "Open"
RECHECK = "Recheck"
RULED_OUT = "Ruled out"
REVISED = "Revised in other sessions"
EVIDENCE = "Evidence"
NOTES = "Notes"

SECTIONS = (CONSTRAINTS, RECHECK, DECISIONS, NEXT_ACTIONS, OPEN, RULED_OUT, EVIDENCE, NOTES)

# For each kind: its section of the brief, and its rank in `read_session`'s resume view, which
# keeps the order of mcp-sequential-thinking 0.7.
_PLACES: dict[Kind, tuple[str, int]] = {
    "constraint": (CONSTRAINTS, 0),
    "decision": (DECISIONS, 0),
    "next_action": (NEXT_ACTIONS, 1),
    "question": (OPEN, 1),
    "hypothesis": (OPEN, 2),
    "risk": (OPEN, 2),
    "assumption": (OPEN, 2),
    "option": (OPEN, 3),
    "dead_end": (RULED_OUT, 0),
    "evidence": (EVIDENCE, 3),
    "observation": (EVIDENCE, 3),
    "note": (NOTES, 3),
}
KINDS_BY_SECTION = {s: tuple(k for k in _PLACES if _PLACES[k][0] == s) for s in SECTIONS}
KINDS_BY_RANK = [tuple(k for k in _PLACES if _PLACES[k][1] == rank) for rank in range(4)]


class Drift(NamedTuple):
    """How a cited source differs from its fingerprint."""

    source: Source
    state: str  # moved, changed or missing
    lines: str = ""  # where the lines are now, if that is elsewhere
    path: str = ""  # today's path, if the file was renamed


class Section(NamedTuple):
    title: str
    size: int
    steps: Iterator[Step]  # lazy, so that a brief pays only for what it shows


def newest_live(history: History, kinds: tuple[Kind, ...]) -> Iterator[Step]:
    newest_first = (reversed(history.live[kind].values()) for kind in kinds)
    return heapq.merge(*newest_first, key=_newest)


def sections(history: History) -> list[Section]:
    """Every section that has steps. A step that needs a recheck stands there and nowhere else."""
    flagged = history.needs_recheck
    flagged_kinds = [step.kind for step in flagged.values() if history.is_live(step.id)]

    def section(title: str, kinds: tuple[Kind, ...]) -> Section:
        if title == RECHECK:
            return Section(title, len(flagged), iter(sorted(flagged.values(), key=_newest)))
        if title == RULED_OUT:
            steps = [step for step in history.ruled_out if step.id not in flagged]
            return Section(title, len(steps), reversed(steps))
        size = sum(len(history.live[kind]) - flagged_kinds.count(kind) for kind in kinds)
        return Section(title, size, (s for s in newest_live(history, kinds) if s.id not in flagged))

    every = (section(title, kinds) for title, kinds in KINDS_BY_SECTION.items())
    return [found for found in every if found.size]


def revised_elsewhere(history: History) -> list[Step]:
    """Other sessions' live steps that took the place of this one's, which would be gone unseen."""
    own, found = {step.id for step in history.steps} if history.others else set(), []
    for step in history.others:
        if step.supersedes in own:
            own.add(step.id)  # so that a revision of the revision counts too
            found.append(step)
    return [step for step in found if history.is_live(step.id) and holds(history.applies(step.id))]


def source_label(source: Source) -> str:
    locator = source.get("locator")
    return f"{source['uri']}:{locator}" if locator else source["uri"]


def cited_label(source: Source) -> str:
    """With the project's path. The typed one may have started in another folder."""
    mark = source.get("fingerprint")
    if not mark or source["uri"].removesuffix("/") == mark["path"].removesuffix("/"):
        return source_label(source)
    return ":".join(filter(None, [mark["path"], span_label(mark.get("lines", ()))]))


def _newest(step: Step) -> int:
    return -step.ordinal
