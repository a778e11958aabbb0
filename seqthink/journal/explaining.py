"""Which steps cite some lines of today's code, or the lines that a git branch changes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seqthink.domain.errors import JournalError, no_project, quoted
from seqthink.domain.history import History
from seqthink.domain.steps import Fingerprint, Step
from seqthink.journal.index.candidates import Candidate, Candidates
from seqthink.journal.recalling import Memory
from seqthink.views import recall
from seqthink.views.resume import Place
from seqthink.workspace.project import Project
from seqthink.workspace.sources import Locator, Spot, Touched, spot_named


class Citation(NamedTuple):
    step: Step
    history: History  # it knows the step's status, its verdicts, and its grounds to some depth
    place: Place  # the lines of a whole file are all of them


class Explainer:
    def __init__(self, memory: Memory, project: Project | None) -> None:
        self._memory, self._project = memory, project

    def citing(self, typed: str, depth: int) -> tuple[Spot, list[Citation]]:
        """Every step that cites a file, a folder or `FILE:LINE`, whatever its status."""
        locator = self._locator()
        spot = spot_named(locator.files, typed)
        if spot is None:
            raise JournalError(
                "INVALID_INPUT",
                f"{quoted(typed, 200)} is outside this project. Run this in its project, "
                "or give --project.",
            )
        found = []
        for step, history, mark in self._marks(locator, [spot.path], depth, or_refuted=False):
            place = locator.locate(mark)
            lines_are_gone = "lines" in mark and place.lines is None
            if spot.holds(place) and not (spot.lines and lines_are_gone):
                found.append(Citation(step, history, _with_lines(locator, mark, place)))
        return spot, _ordered(found)

    def touched_since(self, base: str, depth: int) -> list[Citation]:
        """The live constraints and decisions, and the dead ends, whose cited lines differ."""
        locator = self._locator()
        touched = Touched(locator, base)
        return _ordered(
            Citation(step, history, _with_lines(locator, mark, locator.locate(mark)))
            for step, history, mark in self._marks(locator, touched.paths, depth, or_refuted=True)
            if recall.rank(step, history) in (recall.COMMITMENT, recall.DEAD_END)
            and touched.hits(mark)
        )

    def _marks(
        self, locator: Locator, paths: Iterable[str], depth: int, *, or_refuted: bool
    ) -> Iterator[tuple[Step, History, Fingerprint]]:
        """The fingerprints that may lead to those paths, file by file."""
        cited = self._memory.candidates(Candidates.watched_paths)
        names = {former for path in paths for former in locator.former_paths(path, cited)}

        def question(candidates: Candidates) -> list[Candidate]:
            return [c for name in names for c in candidates.citing(name, or_refuted=or_refuted)]

        found = sorted(self._memory.candidates(question), key=lambda candidate: candidate.path)
        pairs = dict.fromkeys((candidate.id, candidate.cited_by) for candidate in found)
        history = self._memory.history_of({id_ for pair in pairs for id_ in pair}, depth)
        for step_id, cited_by in pairs:
            step, citing = history.by_id.get(step_id), history.by_id.get(cited_by)
            if step and citing and (step is citing or history.status(step_id).by == cited_by):
                for source in history.as_watched(citing).sources:
                    if "fingerprint" in source:
                        yield step, history, source["fingerprint"]

    def _locator(self) -> Locator:
        if self._project is None:
            raise no_project()
        return Locator(self._project)


def _with_lines(locator: Locator, mark: Fingerprint, place: Place) -> Place:
    whole = None if "lines" in mark else locator.files.text(place.path)
    return place._replace(lines=(1, len(whole))) if whole else place


def _ordered(found: Iterable[Citation]) -> list[Citation]:
    """As in `recall`, the newest first, and then the steps that `recall` leaves out."""
    each_once = {(each.step.id, each.place): each for each in found}.values()
    newest_first = sorted(
        each_once, key=lambda each: (each.step.at, each.step.ordinal), reverse=True
    )
    ranks = {each.step.id: recall.rank(each.step, each.history) for each in newest_first}
    return sorted(newest_first, key=lambda each: (ranks[each.step.id] is None, ranks[each.step.id]))
