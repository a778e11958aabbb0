"""What the project already knows: about files, about a topic, and for good.

The index names candidates, the likeliest first. Their statuses and lines are then worked out a few
at a time, and only for as long as the answer has room.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from seqthink.domain.card import Card, Place, card_of, cards_of
from seqthink.domain.errors import JournalError
from seqthink.domain.references import reference, session_of
from seqthink.domain.steps import Step
from seqthink.index.graph import Candidate
from seqthink.read.view import View
from seqthink.repo.sources import Spot, spot_named
from seqthink.repo.sources.citations import cited_in
from seqthink.views.recall import (
    COMMITMENT,
    DEAD_END,
    EVIDENCE,
    UNASKED_CHARS,
    Recalled,
    holding_first,
    merged,
    rank,
    rank_of,
    recalled,
)
from seqthink.views.resume import source_label
from seqthink.views.similarity import stems, topic_of

Skip = Callable[[str], bool]

_FIRST_BATCH, _LARGEST_BATCH = 4, 400
_SEARCHED = 60
_TOPIC_SHARE = 0.5  # of a title's or a query's words, that a step must hold to be about it
_SIMILAR_SESSIONS = 3


def recall(view: View, paths: Sequence[str], query: str, max_chars: int) -> Recalled:
    """With neither paths nor a query: the pinned steps, then the latest that matter most."""
    found: list[Iterable[Card]] = []
    if paths:
        found.append(_at(view, paths))
    if query:
        found.append(_about(view, query))
    if not found:
        found.append(chain(pinned(view), _cards(view, view.candidates.latest_key_steps())))
    return recalled(_placed(view, holding_first(merged(found))), max_chars)


def for_hook(view: View, paths: Sequence[str], shown: Collection[str], max_chars: int) -> Recalled:
    """When those files were touched. It leaves out the steps in `shown`."""
    return _unasked(view, lambda: _at(view, paths, skip=shown.__contains__), max_chars)


def related_to_steps(
    view: View, session_id: str, steps: Sequence[Step], shown: Collection[str]
) -> Recalled:
    """What other sessions know about the files that these new steps cite."""
    cited = filter(None, (cited_in(source) for step in steps for source in step.sources))
    spots = [Spot(place.path.removesuffix("/"), place.lines) for place in cited]
    linked = {target for step in steps for _, target in step.links()}

    def found() -> Iterator[Card]:
        with view.alone(session_id) as session:
            inherited = {reference(home, id_) for id_, home in session.history.inherited.items()}

        def skip(step_id: str) -> bool:
            return (
                step_id in shown
                or step_id in linked
                or step_id in inherited
                or session_of(step_id) == session_id
            )

        for card in _citing(view, [Spot(spot.path) for spot in spots], skip, near=spots):
            place = card.place
            is_near = place and any(s.path == place.path and s.overlaps(place.lines) for s in spots)
            if is_near or rank(card) != EVIDENCE:
                yield card

    return _unasked(view, found) if spots else Recalled("", [])


def related_to_title(view: View, title: str, shown: Collection[str]) -> Recalled:
    """The constraints, decisions and dead ends that a new session's goal is plainly about."""
    topic, candidates = topic_of(title), view.candidates
    share = max(_TOPIC_SHARE, 2 / max(2, len(topic)))  # one shared word says too little

    def found() -> Iterator[Card]:
        files = [word.strip("`'\"(),;?!").rstrip(".:") for word in title.split() if "." in word]
        by_words: list[Candidate] = []
        if len(topic) > 1:
            alike = candidates.sessions_about(topic, share)[: 1 + _SIMILAR_SESSIONS]
            by_words = [
                *candidates.about(topic, share),
                *chain.from_iterable(map(candidates.key_steps_of, alike)),
            ]
        by_file = _at(view, files, skip=shown.__contains__) if files else ()
        cards = merged([by_file, _cards(view, (c for c in by_words if c.id not in shown))])
        return _placed(view, (card for card in cards if rank(card) in (COMMITMENT, DEAD_END)))

    return _unasked(view, found)


def pinned(view: View) -> list[Card]:
    """The live pinned steps, the newest first, and those that do not hold here last."""
    ids = [candidate.id for candidate in view.candidates.pinned()]
    live = [card for card in cards_of(view.history(ids), ids) if card.is_live]
    return sorted(live, key=lambda card: not card.holds)


def candidates_at(
    view: View, paths: Collection[str], hashes: Collection[str] = (), *, or_refuted: bool = True
) -> list[Candidate]:
    """The steps whose cited lines may be in these files or folders. `locate` tells which are."""
    if view.locator and paths:
        cited = view.candidates.watched_paths()
        if any(path not in paths for path in cited):
            hashes = view.locator.keys_in(paths).union(hashes)
        paths = view.locator.former_paths(paths, cited, view.candidates.first_commits)
    return view.candidates.citing(paths, hashes, or_refuted=or_refuted)


def may_come_unasked(view: View, card: Card) -> bool:
    """Not if a shared file that cannot be read may have closed it, or if its work is not here."""
    if card.step.is_from_incomplete_session:
        return False
    if card.holds or card.is_ruled_out or card.step.refutes:  # a dead end is never lost
        return True
    binding = (
        view.holding.merge_targets() if view.holding and card.step.kind == "constraint" else ()
    )
    there = (cards_of(view.seen_from(each).history([card.id]), [card.id]) for each in binding)
    return any(theirs.holds and theirs.is_live for theirs in chain.from_iterable(there))


def _unasked(
    view: View, found: Callable[[], Iterable[Card]], max_chars: int = UNASKED_CHARS
) -> Recalled:
    """Nobody asked, so a failure of the index must not fail the call."""
    with suppress(JournalError):
        return recalled((c for c in found() if may_come_unasked(view, c)), max_chars, unasked=True)
    return Recalled("", [])


def _cards(view: View, candidates: Iterable[Candidate]) -> Iterator[Card]:
    """Those that are worth recalling, the best first, and otherwise in the given order."""
    return (card for _, card in _in_batches(view, sorted(candidates, key=_likely_rank)))


def _in_batches(view: View, candidates: list[Candidate]) -> Iterator[tuple[Candidate, Card]]:
    start, size = 0, _FIRST_BATCH
    while batch := candidates[start : start + size]:
        start, size = start + size, min(size * 3 // 2, _LARGEST_BATCH)
        history = view.history({id_ for c in batch for id_ in (c.id, c.cited_by) if id_})
        cards = ((c, card_of(history, c.id)) for c in batch if c.id in history.by_id)
        worth = (each for each in cards if rank(each[1]) is not None)
        yield from sorted(worth, key=lambda each: rank(each[1]) or 0)


def _at(view: View, paths: Sequence[str], skip: Skip = lambda _: False) -> Iterator[Card]:
    files = view.locator.files if view.locator else None
    spots = [*filter(None, (spot_named(files, path) for path in paths))]
    return _citing(view, spots, skip, near=spots)


def _citing(view: View, spots: Sequence[Spot], skip: Skip, near: Sequence[Spot]) -> Iterator[Card]:
    """Within a rank, those that were cited `near` come first, and then the newest."""
    found = [c for c in candidates_at(view, {spot.path for spot in spots}) if not skip(c.id)]
    found.sort(key=lambda c: c.at, reverse=True)
    found.sort(key=lambda c: _likely_rank(c, any(spot.overlaps(c.lines) for spot in near)))
    given = set()
    for candidate, card in _in_batches(view, found):
        citing = card.history.by_id.get(candidate.cited_by)
        if card.id in given or not citing:
            continue
        if citing.id != card.id and (card.status, card.closed_by) != ("refuted", citing.id):
            continue
        if view.is_unasked and not may_come_unasked(view, card):
            continue  # its lines are not here, and a search for them is slow
        was_there = any(spot.path == candidate.path and not spot.lines for spot in spots)
        for place in _places(view, card.history.as_watched(citing), candidate.path):
            # Lines that went to another file come unasked only there.
            if (was_there and not view.is_unasked) or any(spot.holds(place) for spot in spots):
                given.add(card.id)
                yield card._replace(place=place)
                break


def _placed(view: View, cards: Iterable[Card]) -> Iterator[Card]:
    """A step that was not found by a path shows one source: a changed one, if it has any."""
    for card in cards:
        if not card.place:
            places = [*_places(view, card.history.as_watched(card.step), "")]
            card = card._replace(place=next(chain((p for p in places if p.is_stale), places), None))
        yield card


def _places(view: View, step: Step, path: str) -> Iterator[Place]:
    """Where the step's citations of that path are today, or were if they are not watched."""
    cited = [(source, place) for source in step.sources if (place := cited_in(source))]
    # A step that was confirmed after a rename is watched under the new path.
    for source, place in [each for each in cited if each[1].path == path] or cited:
        yield (
            view.locator.locate(source["fingerprint"])
            if view.locator and "fingerprint" in source
            else place
        )


def _about(view: View, query: str) -> list[Card]:
    from seqthink.read.search import matches

    ids = [reference(*match) for match in matches(view, query, None, False, _SEARCHED)]
    indexed = {each.id: each for each in view.candidates.named(ids)}
    found = list(_cards(view, (indexed[id_] for id_ in ids if id_ in indexed)))
    # A search also gives steps with just one of the words, which would crowd out the rest.
    asked = stems(query)
    shared = [len(asked & stems(_searched(card.history.by_id[card.id]))) for card in found]
    enough = min(max(shared, default=0), _TOPIC_SHARE * len(asked))
    return [card for card, count in zip(found, shared, strict=True) if count >= enough]


def _likely_rank(candidate: Candidate, is_near: bool = False) -> tuple[int, ...]:
    return (
        rank_of(candidate.kind, candidate.doubted),
        not is_near,
        not candidate.pinned,
        candidate.kind != "constraint",
    )


def _searched(step: Step) -> str:
    return " ".join([*step.tags, *map(source_label, step.sources), step.text])
