"""What the journal calls: fingerprints for new steps, and the drift of older ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.domain.card import Place
from seqthink.domain.errors import quoted
from seqthink.domain.steps import Fingerprint, Source, Step
from seqthink.domain.text import span_label
from seqthink.repo.project import Project
from seqthink.repo.sources.files import relative
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.resolving import Cited, files_named, folder_named, resolve
from seqthink.repo.sources.sketch import cited_lines
from seqthink.views.resume import Drift, source_label

_NAMED_FILES = 10


class Citing(NamedTuple):
    """What one new step cites, and the watched steps that it confirms."""

    sources: Sequence[Source]
    confirmed: Sequence[Step]
    text: str = ""  # if it has no sources, it takes the files that this names


def fingerprint(project: Project, steps: Sequence[Citing]) -> tuple[list[list[Source]], list[str]]:
    """Each step's sources with fingerprints, and a warning for each file that could not get one.

    A step that confirms another also cites that one's changed sources, as they are now.
    """
    locator = Locator(project)
    cited: list[list[Source]] = []
    warnings = []
    for step in steps:
        sources: list[Source] = []
        for source in step.sources or _named_by(locator, step.text):
            mark, problem = _fingerprint(locator, source)
            sources.append({**source, "fingerprint": mark} if mark else source)
            if problem:
                warnings.append(f"Source {quoted(source['uri'], 120)} {problem}.")
        cited.append(sources + _confirmed_changes(locator, step))
    return cited, warnings


def find_drift(locator: Locator, steps: Iterable[Step]) -> dict[str, list[Drift]]:
    """The sources that are no longer as they were cited, by step id."""
    marks = [
        (step.id, source, source["fingerprint"])
        for step in steps
        for source in step.sources
        if "fingerprint" in source
    ]
    # File by file, because the locator holds only so many of them in memory.
    by_file = sorted(range(len(marks)), key=lambda index: marks[index][2]["path"])
    places = {index: locator.locate(marks[index][2]) for index in by_file}
    drift: dict[str, list[Drift]] = {}
    for index, (step_id, source, mark) in enumerate(marks):
        if places[index].state != "same":
            drift.setdefault(step_id, []).append(_drift(source, mark, places[index]))
    return drift


def renewals(project: Project, steps: Iterable[Step]) -> dict[str, list[Fingerprint | None]]:
    """New fingerprints for the cited lines that have moved or changed, by step id."""
    locator = Locator(project)

    def renewed(source: Source) -> Fingerprint | None:
        mark = source.get("fingerprint")
        return locator.renewed(mark) if mark and locator.locate(mark).state != "same" else None

    found = ((step.id, list(map(renewed, step.sources))) for step in steps)
    return {step_id: marks for step_id, marks in found if any(marks)}


def _named_by(locator: Locator, text: str) -> list[Source]:
    sources: list[Source] = []
    for file, lines, _ in files_named(locator.files, text)[:_NAMED_FILES] if text else ():
        source: Source = {"uri": relative(file.real_path, locator.files.project.root)}
        sources.append(source | {"locator": span_label(lines)} if lines else source)
    return sources


def _drift(source: Source, mark: Fingerprint, place: Place) -> Drift:
    path = place.path if place.path != mark["path"] else ""
    shown = place.lines if path or place.lines != cited_lines(mark) else None
    return Drift(source, place.state, span_label(shown or ()), path)


def _fingerprint(locator: Locator, source: Source) -> tuple[Fingerprint | None, str | None]:
    """A source's fingerprint if it can have one, and what its author should be told."""
    cited = resolve(locator.files, source)
    if not isinstance(cited, Cited):
        folder = folder_named(locator.files, source)
        return (locator.take(folder, None), None) if folder else (None, cited)
    text, lines = locator.files.read(cited.file), cited.lines
    if text is None:
        largest = limits.SOURCE_FILE_BYTES >> 20
        return None, f"is not watched: it is unreadable or over {largest} MiB"
    if lines and lines[0] > len(text):
        return None, f"has only {len(text)} lines"
    mark = locator.take(cited.file.real_path, lines and (lines[0], min(lines[1], len(text))))
    several = "names several files, and only the first is watched. Cite each on its own"
    return mark, several if cited.names_more else None


def _confirmed_changes(locator: Locator, step: Citing) -> list[Source]:
    """They keep their uri and locator, by which replay knows what they renew."""
    cited = set(map(source_label, step.sources))
    changes: dict[str, Source] = {}
    for source in (source for target in step.confirmed for source in target.sources):
        if "fingerprint" not in source or source_label(source) in cited:
            continue
        place = locator.locate(source["fingerprint"])
        if place.state in ("changed", "missing"):
            changes[source_label(source)] = renewed = source.copy()
            mark = locator.renewed(renewed.pop("fingerprint"))
            if mark is None and (file := locator.files.find(place.path)):
                mark = locator.take(
                    file.real_path, None
                )  # the lines are gone, so the file is watched
            if mark:
                renewed["fingerprint"] = mark
    return list(changes.values())
