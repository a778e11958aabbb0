"""The project's cards, for `recall`, `review` and the project's page."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from seqthink.domain.card import Card, Place, card_of
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.steps import KEY_KINDS, KINDS, Source
from seqthink.read.view import View
from seqthink.read.why import spot_in_project, with_places
from seqthink.repo.sources import Spot
from seqthink.repo.sources.citations import cited_in
from seqthink.views.knowledge import (
    Citation,
    Known,
    about,
    card_json,
    commands,
    in_reading_order,
)
from seqthink.views.recall import rank


def project_cards(view: View, ids: Collection[str] | None = None) -> list[Known]:
    """Every step of the project, or just these, the oldest first and whatever became of them."""
    wanted = {each.id for each in view.candidates.every()} if ids is None else set(ids)
    history = view.history(wanted, depth=0 if ids is None else 1)
    cards = [card_of(history, step.id) for step in history.all_steps if step.id in wanted]
    sought = {repr(s): s for card in cards if _is_sought(card) for *_, s in sources_of(card)}
    # File by file, because the locator holds only so many of them in memory.
    by_file = sorted(sought, key=lambda key: sought[key].get("fingerprint", {}).get("path", ""))
    places = {key: _place(view, sought[key]) for key in by_file}

    def citations(card: Card) -> Iterator[Citation]:
        for by, index, source in sources_of(card):
            mark = source.get("fingerprint")
            if _is_sought(card):
                if place := places[repr(source)]:
                    yield Citation(place, mark, by, index)
            elif mark:
                yield Citation(Place(Scrubber().text(mark["path"]), None, "same"), None, by, index)

    return [Known(card, [*citations(card)]) for card in cards]


def standing(
    view: View,
    paths: Sequence[str] = (),
    query: str = "",
    kinds: Collection[str] = (),
    *,
    changed: bool = False,
    conflicts: bool = False,
) -> list[Known]:
    """What `recall` lists. Without `kinds`: constraints, decisions, dead ends and pinned steps."""
    if unknown := set(kinds) - set(KINDS):
        raise JournalError(
            "INVALID_INPUT",
            f"kind {quoted(min(unknown))} is unknown. Use one of: {', '.join(KINDS)}.",
        )
    doubts = {"changed"} if changed else set()
    doubts |= {"conflict"} if conflicts else set()
    likely = (
        each.id
        for each in view.candidates.every()
        if each.kind in (kinds or KEY_KINDS) or each.pinned or each.doubted
    )
    found = [
        known
        for known in _at(view, paths, project_cards(view, list(likely)))
        if (known.stands and known.kind in kinds if kinds else known.is_key)
        and (not doubts or not doubts.isdisjoint(known.doubts))
    ]
    return in_reading_order(about(found, query) if query.strip() else found)


def to_review(view: View, paths: Sequence[str] = ()) -> list[Known]:
    """The steps in doubt, of any kind. What agents obey comes first."""
    found = in_reading_order(k for k in _at(view, paths, project_cards(view)) if k.doubts)
    return sorted(found, key=lambda known: not known.is_key)


def knowledge_json(view: View, found: Sequence[Known]) -> list[dict[str, Any]]:
    """An item for each place of each step, or one without a source."""
    marks = [(known.card, c.mark) for known in found for c in known.citations if c.mark]
    watched: dict[str, list[Card]] = {}
    for card in with_places(view, marks) if view.locator else ():
        watched.setdefault(card.id, []).append(card)

    def cards(known: Known) -> list[Card]:
        others = dict.fromkeys(c.place for c in known.citations if not (c.mark and view.locator))
        placed = [known.card._replace(place=place) for place in others]
        return [*watched.get(known.card.id, ()), *placed] or [known.card]

    return [card_json(card) for known in found for card in cards(known)]


def review_json(view: View, found: Sequence[Known]) -> list[dict[str, Any]]:
    """An item for each step, with a changed source if it has one."""
    narrowed = [
        known._replace(citations=sorted(known.citations, key=lambda c: not c.place.is_stale)[:1])
        for known in found
    ]
    return [
        {**item, "doubts": known.doubts, "commands": commands(known)}
        for known, item in zip(found, knowledge_json(view, narrowed), strict=True)
    ]


def sources_of(card: Card) -> Iterator[tuple[str, int, Source]]:
    """As in a hook, a refuted step is also on the files that its refutation cites."""
    if rank(card) is None:
        return
    for by in filter(None, [card.id, card.closed_by if card.status == "refuted" else None]):
        sources = card.history.as_watched(card.history.by_id[by]).sources
        yield from ((by, index, source) for index, source in enumerate(sources))


def _is_sought(card: Card) -> bool:
    """The lines of a decision whose work is not here are not here either, and a search is slow."""
    return card.holds or card.is_ruled_out or card.step.kind == "constraint"


def _place(view: View, source: Source) -> Place | None:
    """None for what is no file of the project, such as a web address or the name of a standard."""
    place, locator = cited_in(source), view.locator
    if "fingerprint" in source:
        place = locator.locate(source["fingerprint"]) if locator else place
    elif not (place and locator) or posixpath.isabs(place.path):
        return None
    elif place.path != "." and locator.files.has_folder(place.path):
        place = place._replace(path=f"{place.path}/")
    elif not locator.files.find(place.path):
        return None
    return place if view.is_whole or not place else place._replace(path=Scrubber().text(place.path))


def _at(view: View, paths: Sequence[str], found: list[Known]) -> list[Known]:
    """Those whose lines are at one of the paths, or were when cited. Those citations come first."""
    spots = [spot_in_project(view, path) for path in paths]

    def is_there(citation: Citation) -> bool:
        was_there = citation.mark is not None and Spot(citation.mark["path"]) in spots
        return was_there or any(spot.holds(citation.place) for spot in spots)

    if not spots or Spot(".") in spots:
        return found
    return [
        known._replace(citations=sorted(known.citations, key=lambda each: not is_there(each)))
        for known in found
        if any(map(is_there, known.citations))
    ]
