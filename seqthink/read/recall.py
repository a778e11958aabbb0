"""What the project already knows: about files, about a topic, and for good.

The index names candidates, the likeliest first. Their statuses and lines are then worked out a few
at a time, and only for as long as the answer has room.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from seqthink.domain.card import Card, Place, card_of, cards_of
from seqthink.domain.errors import JournalError
from seqthink.domain.references import reference, session_of
from seqthink.domain.steps import Source, Step
from seqthink.index.graph import Candidate
from seqthink.read.view import View
from seqthink.repo.sources import Spot, spot_named
from seqthink.repo.sources.citations import Lines, cited_in
from seqthink.repo.sources.files import relative
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.text import Text
from seqthink.views.recall import (
    COMMITMENT,
    DEAD_END,
    Recalled,
    holding_first,
    merged,
    rank,
    rank_of,
    recalled,
)
from seqthink.views.resume import source_label
from seqthink.views.similarity import stems, topic_of
from seqthink.views.unasked import UNASKED_CHARS, Noted, noted

Skip = Callable[[str], bool]

_FIRST_BATCH, _LARGEST_BATCH = 4, 400
_SEARCHED, _EXPLAINED_CHANGES = 60, 5
_TOPIC_SHARE = 0.5  # of a title's or a query's words, that a step must hold to be about it
_SIMILAR_SESSIONS, _FOR_A_TITLE = 3, 10
_EXAMINED = 300  # citations in one repository, beyond which a hook would keep its client waiting
_ON_ITS_LINES, _ON_ITS_FILE, _ELSEWHERE, _UNRELATED = range(4)


class Look(NamedTuple):
    """Code that an agent saw or changed."""

    path: str
    lines: Sequence[Lines] | None = None  # that it saw; None for the whole file
    # For a change, gives the text before it, or None if that is unknown. It may run git.
    before: Callable[[], Text | None] | None = None


def recall(view: View, paths: Sequence[str], query: str, max_chars: int) -> Recalled:
    """With neither paths nor a query: the pinned steps, then the latest that matter most."""
    found: list[Iterable[Card]] = []
    if paths:
        found.append(_at(view, paths))
    if query:
        found.append(_about(view, query))
    if not found:
        found.append(chain(pinned(view), _cards(view, view.candidates.latest_key_steps())))
    return recalled(_with_commits(view, _placed(view, holding_first(merged(found)))), max_chars)


def for_hook(
    view: View, looks: Mapping[View, Sequence[Look]], told: Collection[str], max_chars: int
) -> Noted:
    """The steps on code that the agent in `view` saw or changed, each from its repository."""
    with suppress(JournalError):  # nobody asked, so a failure of the index must fail nothing
        return _on_code(view, looks, told, lambda _: False, max_chars)
    return Noted()


def related_to_steps(
    view: View, session_id: str, steps: Sequence[Step], told: Collection[str]
) -> Noted:
    """What other sessions know about the code that these new steps cite, as a hook would say."""
    cited = filter(None, (cited_in(source) for step in steps for source in step.sources))
    looks = [Look(place.path.removesuffix("/"), place.lines and [place.lines]) for place in cited]
    if not looks:
        return Noted()
    with suppress(JournalError):
        known = {target for step in steps for _, target in step.links()}
        with view.alone(session_id) as session:
            known |= {reference(home, id_) for id_, home in session.history.inherited.items()}

        def is_known(step_id: str) -> bool:
            return step_id in known or session_of(step_id) == session_id

        return _on_code(view, {view: looks}, told, is_known, UNASKED_CHARS)
    return Noted()


def related_to_title(view: View, title: str, told: Collection[str]) -> Noted:
    """The constraints, decisions and dead ends that a new session's goal is plainly about."""
    topic, candidates = topic_of(title), view.candidates
    share = max(_TOPIC_SHARE, 2 / max(2, len(topic)))  # one shared word says too little

    with suppress(JournalError):
        files = [word.strip("`'\"(),;?!").rstrip(".:") for word in title.split() if "." in word]
        by_words: list[Candidate] = []
        if len(topic) > 1:
            alike = candidates.sessions_about(topic, share)[: 1 + _SIMILAR_SESSIONS]
            by_words = [
                *candidates.about(topic, share),
                *chain.from_iterable(map(candidates.key_steps_of, alike)),
            ]
        by_file = _at(view, files, skip=told.__contains__) if files else ()
        cards = merged([by_file, _cards(view, (c for c in by_words if c.id not in told))])
        key = (c for c in cards if rank(c) in (COMMITMENT, DEAD_END) and may_come_unasked(view, c))
        return noted(_placed(view, islice(key, _FOR_A_TITLE)), told, UNASKED_CHARS)
    return Noted()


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
    if card.holds or card.is_ruled_out:  # a dead end is never lost
        return True
    binding = (
        view.holding.merge_targets() if view.holding and card.step.kind == "constraint" else ()
    )
    there = (cards_of(view.seen_from(each).history([card.id]), [card.id]) for each in binding)
    return any(theirs.holds and theirs.is_live for theirs in chain.from_iterable(there))


def nested_folder(view: View, outer: View) -> str:
    """Such as `vendor/lib/`, if that is another repository inside the outer project."""
    inner, around = view.project, outer.project
    if (
        inner
        and around
        and inner.path != around.path
        and inner.root.startswith(around.root + os.sep)
    ):
        return f"{relative(inner.root, around.root)}/"
    return ""


def _on_code(
    own: View,
    looks: Mapping[View, Sequence[Look]],
    told: Collection[str],
    is_known: Skip,
    max_chars: int,
) -> Noted:
    """The one rule for what comes unasked: the steps on those lines, then those on the file."""
    found: list[tuple[int, Card]] = []
    is_all = True
    for view, its_looks in looks.items():
        candidates = candidates_at(view, {look.path for look in its_looks})
        candidates = [c for c in candidates if c.id not in told and not is_known(c.id)]
        candidates.sort(key=lambda c: c.at, reverse=True)
        if len(candidates) > _EXAMINED:
            candidates.sort(key=partial(_distance, its_looks))
            candidates, is_all = candidates[:_EXAMINED], False
        folder = nested_folder(view, own)
        for _, card, source, place in _citations(view, candidates, _LARGEST_BATCH):
            nearness = min(_nearness(view, look, source, place) for look in its_looks)
            if nearness != _UNRELATED:
                place = place._replace(path=folder + place.path)
                found.append((nearness, card._replace(place=place)))
    found.sort(key=lambda each: _worth(*each))
    here = [card for nearness, card in found if nearness != _ELSEWHERE]
    elsewhere = [card for nearness, card in found if nearness == _ELSEWHERE]
    return noted(here, told, max_chars, elsewhere, is_all=is_all)


def _nearness(view: View, look: Look, source: Source, place: Place) -> int:
    cited = cited_in(source)
    if Spot(look.path).holds(place):
        if look.lines is None or not (cited and cited.lines):
            return _ON_ITS_FILE
        if any(Spot(look.path, lines).overlaps(place.lines) for lines in look.lines):
            return _ON_ITS_LINES
        if not look.before:
            return _ELSEWHERE
    return _ON_ITS_LINES if _has_changed(view, look, source, place) else _UNRELATED


def _has_changed(view: View, look: Look, source: Source, place: Place) -> bool:
    """Whether this very change edited the cited lines, or took them out of its file."""
    mark, is_here = source.get("fingerprint"), place.path == look.path
    if not (look.before and view.locator and mark and "lines" in mark):
        return False
    if not (place.is_stale if is_here else look.path in view.locator.paths_of(mark)):
        return False
    before, now = look.before(), view.locator.files.text(look.path)
    if before is None:
        return is_here
    if is_here and now and place.lines and not _stands_in(now.part(place.lines), before):
        return True
    # What is left of the lines may be as it was, while others of them are gone.
    then = follow(mark, before)
    return then is not None and not (now and _stands_in(before.part(then.lines), now))


def _stands_in(lines: bytes, text: Text) -> bool:
    return b"\n%b\n" % lines in b"\n%b\n" % text.data


def _distance(looks: Sequence[Look], candidate: Candidate) -> tuple[int, ...]:
    """From the lines as they were cited to those that were seen."""
    seen = [lines for look in looks for lines in look.lines or ()] if candidate.lines else []
    gaps = (max(0, first - candidate.last, candidate.first - last) for first, last in seen)
    return (min(gaps, default=0), *_likely_rank(candidate))


def _worth(nearness: int, card: Card) -> tuple[int, ...]:
    """A rule for the whole folder still comes before mere evidence on the very lines."""
    step, its_rank = card.step, rank(card) or 0
    return (its_rank > DEAD_END, nearness, its_rank, not step.pinned, step.kind != "constraint")


def _cards(view: View, candidates: Iterable[Candidate]) -> Iterator[Card]:
    """Those that are worth recalling, the best first, and otherwise in the given order."""
    return (card for _, card in _in_batches(view, sorted(candidates, key=_likely_rank)))


def _in_batches(
    view: View, candidates: list[Candidate], size: int = _FIRST_BATCH
) -> Iterator[tuple[Candidate, Card]]:
    start = 0
    while batch := candidates[start : start + size]:
        start, size = start + size, min(size * 3 // 2, _LARGEST_BATCH)
        history = view.history({id_ for c in batch for id_ in (c.id, c.cited_by) if id_})
        cards = ((c, card_of(history, c.id)) for c in batch if c.id in history.by_id)
        worth = (each for each in cards if rank(each[1]) is not None)
        yield from sorted(worth, key=lambda each: rank(each[1]) or 0)


def _at(view: View, paths: Sequence[str], skip: Skip = lambda _: False) -> Iterator[Card]:
    """Within a rank, those that were cited at those lines come first, and then the newest."""
    files = view.locator.files if view.locator else None
    spots = [*filter(None, (spot_named(files, path) for path in paths))]
    found = [c for c in candidates_at(view, {spot.path for spot in spots}) if not skip(c.id)]
    found.sort(key=lambda c: c.at, reverse=True)
    found.sort(key=lambda c: _likely_rank(c, any(spot.overlaps(c.lines) for spot in spots)))
    given = set()
    for candidate, card, _, place in _citations(view, found):
        # Lines that went to another file come unasked only there.
        was_there = not view.is_unasked and Spot(candidate.path) in spots
        if card.id not in given and (was_there or any(spot.holds(place) for spot in spots)):
            given.add(card.id)
            yield card._replace(place=place)


def _citations(
    view: View, candidates: list[Candidate], batch_size: int = _FIRST_BATCH
) -> Iterator[tuple[Candidate, Card, Source, Place]]:
    """Each source through which a step that is worth recalling was found, and its place today."""
    for candidate, card in _in_batches(view, candidates, batch_size):
        citing = card.history.by_id.get(candidate.cited_by)
        if not citing:
            continue
        if citing.id != card.id and (card.status, card.closed_by) != ("refuted", citing.id):
            continue
        if view.is_unasked and not may_come_unasked(view, card):
            continue  # its lines are not here, and a search for them is slow
        for source, place in _places(view, card.history.as_watched(citing), candidate.path):
            yield candidate, card, source, place


def _placed(view: View, cards: Iterable[Card]) -> Iterator[Card]:
    """A step that was not found by a path shows one source: a changed one, if it has any."""
    for card in cards:
        if not card.place:
            places = [place for _, place in _places(view, card.history.as_watched(card.step), "")]
            card = card._replace(place=next(chain((p for p in places if p.is_stale), places), None))
        yield card


def _with_commits(view: View, cards: Iterable[Card]) -> Iterator[Card]:
    """The first few whose lines have changed say in which commit. Finding that out runs git."""
    from seqthink.read.why import change_in

    left = _EXPLAINED_CHANGES
    for card in cards:
        if left and card.place and card.place.is_stale:
            placed = _places(view, card.history.as_watched(card.step), "")
            for source in islice((s for s, place in placed if place == card.place), 1):
                card, left = card._replace(change=change_in(view, source["fingerprint"])), left - 1
        yield card


def _places(view: View, step: Step, path: str) -> Iterator[tuple[Source, Place]]:
    """Where the step's citations of that path are today, or were if they are not watched."""
    cited = [(source, place) for source in step.sources if (place := cited_in(source))]
    # A step that was confirmed after a rename is watched under the new path.
    for source, place in [each for each in cited if each[1].path == path] or cited:
        mark = source.get("fingerprint")
        yield source, view.locator.locate(mark) if view.locator and mark else place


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
