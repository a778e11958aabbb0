"""Which steps cite some lines of today's code, or the lines that a git branch changes."""

from collections.abc import Iterable, Iterator

from seqthink.domain.card import Card, Place, card_of
from seqthink.domain.errors import JournalError, no_project, quoted
from seqthink.domain.steps import Fingerprint
from seqthink.read.view import View
from seqthink.repo.sources import Locator, Spot, Touched, spot_named
from seqthink.views.recall import COMMITMENT, DEAD_END, rank


def citing(view: View, typed: str, depth: int) -> tuple[Spot, list[Card]]:
    """Every step that cites a file, a folder or `FILE:LINE`, whatever its status.

    A step has a card for each of its places, with a history that goes `depth` links further.
    """
    locator = _locator(view)
    spot = spot_named(locator.files, typed)
    if spot is None:
        raise JournalError(
            "INVALID_INPUT",
            f"{quoted(typed, 200)} is outside this project. Run this in its project, "
            "or give --project.",
        )
    found = []
    for card, mark in _marks(view, [spot.path], depth, or_refuted=False):
        place = locator.locate(mark)
        lines_are_gone = "lines" in mark and place.lines is None
        if spot.holds(place) and not (spot.lines and lines_are_gone):
            found.append(card._replace(place=_with_lines(locator, mark, place)))
    return spot, _ordered(found)


def touched_since(view: View, base: str, depth: int) -> list[Card]:
    """The live constraints and decisions, and the dead ends, whose cited lines differ."""
    locator = _locator(view)
    touched = Touched(locator, base)
    return _ordered(
        card._replace(place=_with_lines(locator, mark, locator.locate(mark)))
        for card, mark in _marks(view, touched.paths, depth, or_refuted=True)
        if rank(card) in (COMMITMENT, DEAD_END) and touched.hits(mark)
    )


def _marks(
    view: View, paths: Iterable[str], depth: int, *, or_refuted: bool
) -> Iterator[tuple[Card, Fingerprint]]:
    """The fingerprints that may lead to those paths, file by file."""
    cited = view.candidates.watched_paths()
    names = {former for path in paths for former in _locator(view).former_paths(path, cited)}
    found = sorted(view.candidates.citing(names, or_refuted=or_refuted), key=lambda c: c.path)
    pairs = dict.fromkeys((candidate.id, candidate.cited_by) for candidate in found)
    history = view.history({id_ for pair in pairs for id_ in pair}, depth)
    for step_id, cited_by in pairs:
        if step_id in history.by_id and cited_by in history.by_id:
            card = card_of(history, step_id)
            sources = history.as_watched(history.by_id[cited_by]).sources
            if cited_by in (card.id, card.closed_by):
                yield from ((card, s["fingerprint"]) for s in sources if "fingerprint" in s)


def _locator(view: View) -> Locator:
    if view.locator is None:
        raise no_project()
    return view.locator


def _with_lines(locator: Locator, mark: Fingerprint, place: Place) -> Place:
    """The lines of a whole file are all of them."""
    whole = None if "lines" in mark else locator.files.text(place.path)
    return place._replace(lines=(1, len(whole))) if whole else place


def _ordered(found: Iterable[Card]) -> list[Card]:
    """As in `recall`, the newest first, and then the steps that `recall` leaves out."""
    each_once = {(card.id, card.place): card for card in found}.values()
    newest_first = sorted(
        each_once, key=lambda card: (card.step.at, card.step.ordinal), reverse=True
    )
    return sorted(newest_first, key=lambda card: (rank(card) is None, rank(card)))
