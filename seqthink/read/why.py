"""Which steps cite some lines of today's code."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seqthink.domain.card import Card, Commit, Place, SourceChange, cards_of
from seqthink.domain.errors import JournalError, no_project, quoted
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.steps import Fingerprint
from seqthink.read.recall import candidates_at
from seqthink.read.view import View
from seqthink.repo.sources import Locator, Spot, spot_named
from seqthink.repo.sources.changes import LineHistory, change_of, history_of
from seqthink.views.recall import rank

_EXPLAINED_CHANGES = 30


class Explanation(NamedTuple):
    steps: list[Card]
    last_commit: Commit | None
    reverts: list[Commit]


def explain(view: View, typed: str) -> Explanation:
    spot, cards = citing(view, typed, depth=1)
    return Explanation(cards, *git_history(view, spot))


def citing(view: View, typed: str, depth: int) -> tuple[Spot, list[Card]]:
    """Every step that cites a file, a folder or `FILE:LINE`, whatever its status.

    A step has a card for each of its places, with a history that goes `depth` links further.
    """
    locator, spot = _locator(view), spot_in_project(view, typed)
    found = []
    for card, mark in _marks(view, spot.path, depth):
        place = locator.locate(mark)
        lines_are_gone = "lines" in mark and place.lines is None
        if spot.holds(place) and not (spot.lines and lines_are_gone):
            found.append((card, mark))
    return spot, with_places(view, found)


def spot_in_project(view: View, typed: str) -> Spot:
    if spot := spot_named(view.locator.files if view.locator else None, typed):
        return spot
    raise JournalError(
        "INVALID_INPUT",
        f"{quoted(typed, 200)} is outside this project. Run this in its project, "
        "or give --project.",
    )


def change_in(view: View, mark: Fingerprint) -> SourceChange:
    """The cited lines then and now, and the commit that changed them. It runs git several times."""
    commit, *texts = change_of(_locator(view), mark)
    then, now = texts if view.is_whole else Scrubber().value(texts)
    return SourceChange(commit and _shown(view, commit), then, now)


def git_history(view: View, spot: Spot) -> LineHistory:
    last, reverts = history_of(_locator(view), spot)
    return LineHistory(last and _shown(view, last), [_shown(view, each) for each in reverts])


def _shown(view: View, commit: Commit) -> Commit:
    return commit if view.is_whole else Commit(*Scrubber().value(commit))


def _marks(view: View, path: str, depth: int) -> Iterator[tuple[Card, Fingerprint]]:
    """The fingerprints that may lead to that path, file by file."""
    found = sorted(candidates_at(view, [path], or_refuted=False), key=lambda c: c.path)
    ids = dict.fromkeys(candidate.id for candidate in found)
    history = view.history(ids, depth)
    for card in cards_of(history, ids):
        sources = history.as_watched(history.by_id[card.id]).sources
        yield from ((card, s["fingerprint"]) for s in sources if "fingerprint" in s)


def _locator(view: View) -> Locator:
    if view.locator is None:
        raise no_project()
    return view.locator


def _with_lines(locator: Locator, mark: Fingerprint) -> Place:
    """The lines of a whole file are all of them."""
    place = locator.locate(mark)
    whole = None if "lines" in mark else locator.files.text(place.path)
    return place._replace(lines=(1, len(whole))) if whole else place


def with_places(view: View, found: Iterable[tuple[Card, Fingerprint]]) -> list[Card]:
    """As in `recall`, the newest first, and then the steps that `recall` leaves out."""
    placed = {(card.id, _with_lines(_locator(view), mark)): (card, mark) for card, mark in found}
    marked = [(card._replace(place=place), mark) for (_, place), (card, mark) in placed.items()]
    marked.sort(key=lambda each: (each[0].step.at, each[0].step.ordinal), reverse=True)
    marked.sort(key=lambda each: (not each[0].holds, rank(each[0]) is None, rank(each[0])))
    cards = [card for card, _ in marked]
    stale = [index for index, card in enumerate(cards) if card.place and card.place.is_stale]
    for index in stale[:_EXPLAINED_CHANGES]:
        cards[index] = cards[index]._replace(change=change_in(view, marked[index][1]))
    return cards
