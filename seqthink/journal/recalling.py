"""What the project already knows: about files, about a topic, and for good.

The index names candidates, the likeliest first. Their statuses and lines are then worked out a few
at a time, and only for as long as the answer has room.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TypeVar

from seqthink.cancellation import giving_up_after
from seqthink.domain import across
from seqthink.domain.errors import JournalError
from seqthink.domain.history import History
from seqthink.domain.references import Viewpoint, reference
from seqthink.domain.steps import Fingerprint, Step
from seqthink.journal.finder import Finder
from seqthink.journal.index.candidates import Candidate, Candidates
from seqthink.journal.index.catalog import Catalog
from seqthink.journal.index.graph import Contents, StoredGraph, can_lag, citation_of
from seqthink.journal.surroundings import PATIENCE_SECONDS
from seqthink.views import recall
from seqthink.views.recall import UNASKED_CHARS, Known, Recalled
from seqthink.views.resume import Place, source_label
from seqthink.views.similarity import stems, topic_of
from seqthink.workspace.project import Project
from seqthink.workspace.sources import Locator, Spot, spot_named, successors, vanished_among

T = TypeVar("T")

NOTHING = Recalled("", [])

_FIRST_BATCH, _LARGEST_BATCH = 4, 400
_SEARCHED = 60
_HOOK_SECONDS = 2.0
_TOPIC_SHARE = 0.5  # of a title's or a query's words, that a step must hold to be about it
_SIMILAR_SESSIONS = 3


class Memory:
    def __init__(
        self, catalog: Catalog, finder: Finder, watched_project: Project | None, lagging: str = ""
    ) -> None:
        """The index need not catch up with the session `lagging`."""
        self._catalog, self._finder, self._project = catalog, finder, watched_project
        self._lagging = lagging

    def recall(self, paths: Sequence[str], query: str, max_chars: int) -> Recalled:
        """With neither paths nor a query: the pinned steps, then the latest that matter most."""
        found: list[Iterable[Known]] = []
        if paths:
            found.append(self._at(paths, asked=True))
        if query:
            found.append(self._about(query))
        if not found:
            pinned = self.judged(self.candidates(Candidates.pinned))
            live = (known for known in pinned if known.history.is_live(known.step.id))
            found.append(chain(live, self.judged(self.candidates(Candidates.latest_key_steps))))
        return recall.recalled(self._placed(recall.merged(found)), max_chars)

    def unasked(
        self, paths: Sequence[str], shown: Collection[str], max_chars: int = UNASKED_CHARS
    ) -> Recalled:
        """For a hook, when those files were touched. It leaves out the steps in `shown`."""
        return _unasked(lambda: self._at(paths, skip=shown.__contains__), max_chars, _HOOK_SECONDS)

    def related_to_steps(
        self, session_id: str, steps: Sequence[Step], shown: Collection[str]
    ) -> Recalled:
        """What other sessions know about the files that these new steps cite."""
        cited = filter(None, (citation_of(source) for step in steps for source in step.sources))
        spots = [Spot(path, first and (first, last)) for path, first, last, _ in cited]
        linked = {target for step in steps for _, target in step.links()}

        def found() -> Iterator[Known]:
            with self._finder.glance(session_id) as session:
                own = Contents.of(session)
            # Indexing the new steps takes longer than the write did, so it waits if it can.
            lags = self._catalog.ask(lambda db: can_lag(db, session_id, own), session_id)
            memory = Memory(self._catalog, self._finder, self._project, session_id if lags else "")

            def skip(step_id: str) -> bool:
                return step_id in shown or step_id in linked or own.view.has(step_id)

            files = [Spot(spot.path) for spot in spots]
            for known in memory._citing(self._locator(), files, skip, near=spots):
                place = known.place
                is_near = place and any(
                    s.path == place.path and s.overlaps(place.lines) for s in spots
                )
                if is_near or recall.rank(known.step, known.history) != recall.EVIDENCE:
                    yield known

        return _unasked(found) if spots else NOTHING

    def related_to_title(self, title: str, shown: Collection[str]) -> Recalled:
        """The constraints, decisions and dead ends that a new session's goal is plainly about."""
        topic = topic_of(title)
        share = max(_TOPIC_SHARE, 2 / max(2, len(topic)))  # one shared word says too little

        def question(candidates: Candidates) -> list[Candidate]:
            if len(topic) < 2:
                return []
            alike = candidates.titles_sharing(topic, share)[: 1 + _SIMILAR_SESSIONS]
            theirs = chain.from_iterable(map(candidates.latest_key_steps, alike))
            return [*candidates.sharing(topic, share, doubted=False), *theirs]

        def found() -> Iterator[Known]:
            files = [word.strip("`'\"(),;?!").rstrip(".:") for word in title.split() if "." in word]
            by_file = self._at(files, skip=shown.__contains__) if files else ()
            by_words = self.judged(c for c in self.candidates(question) if c.id not in shown)
            for known in recall.merged([by_file, by_words]):
                if recall.rank(known.step, known.history) in (recall.COMMITMENT, recall.DEAD_END):
                    yield known

        return _unasked(lambda: self._placed(found()))

    def pinned(self) -> list[Known]:
        """The live pinned steps, the newest first."""
        found = self.judged(self.candidates(Candidates.pinned))
        live = [known for known in found if known.history.is_live(known.step.id)]
        return sorted(live, key=lambda known: known.step.at, reverse=True)

    def candidates(
        self, question: Callable[[Candidates], list[T]], *, look: bool = True
    ) -> list[T]:
        def ask(db: sqlite3.Connection) -> list[T]:
            return question(Candidates(db, self._catalog.project_ids(db, False, look=look)))

        return [] if self._catalog.has_no_store() else self._catalog.ask(ask, self._lagging)

    def history_of(self, ids: Collection[str], depth: int = 0) -> History:
        """A history with the statuses of these steps, and of those up to `depth` links away."""

        def question(db: sqlite3.Connection) -> list[Step]:
            graph = StoredGraph(db)
            return across.with_context(graph, across.grounds_of(graph, ids, depth))

        return across.history_of(self._catalog.ask(question, self._lagging) if ids else ())

    def judged(self, candidates: Iterable[Candidate]) -> Iterator[Known]:
        """Those that are worth recalling, the best first, and otherwise in the given order."""
        for _, known in self._judged(sorted(candidates, key=_likely_rank)):
            yield known

    def _judged(self, candidates: list[Candidate]) -> Iterator[tuple[Candidate, Known]]:
        size = _FIRST_BATCH
        while candidates:
            batch, candidates = candidates[:size], candidates[size:]
            size = min(size * 3 // 2, _LARGEST_BATCH)
            history = self.history_of({id_ for c in batch for id_ in (c.id, c.cited_by) if id_})
            steps = [(c, history.by_id[c.id]) for c in batch if c.id in history.by_id]
            ranked = [(recall.rank(step, history), c, step) for c, step in steps]
            for rank, candidate, step in sorted(ranked, key=lambda each: each[0] or 0):
                if rank is not None:
                    yield candidate, Known(step, history)

    def _at(
        self,
        paths: Sequence[str],
        skip: Callable[[str], bool] = lambda _: False,
        asked: bool = False,
    ) -> Iterator[Known]:
        locator = self._locator()
        spots = [
            *filter(None, (spot_named(locator.files if locator else None, path) for path in paths))
        ]
        return self._citing(locator, spots, skip, near=spots, asked=asked)

    def _citing(
        self,
        locator: Locator | None,
        spots: Sequence[Spot],
        skip: Callable[[str], bool],
        near: Sequence[Spot],
        asked: bool = False,
    ) -> Iterator[Known]:
        """Within a rank, those that were cited `near` come first, and then the newest."""
        paths = {spot.path for spot in spots}
        look = not (locator and paths)  # else the first question looks at the repository for all
        if locator and paths:
            # Other projects' paths are among these, since sorting them out first would cost more.
            gone = vanished_among(locator.files.project, self.candidates(Candidates.all_watched))
            gone = gone and self.candidates(lambda c: c.watched_paths(gone), look=False)
            for old, today in successors(locator, gone, self._mark_of, look_again=asked).items():
                if any(spot.holds(Place(new, None, "same")) for spot in spots for new in today):
                    paths.add(old)

        def judged(are_commitments: bool) -> Iterator[tuple[Candidate, Known]]:
            citing = Candidates.commitments_citing if are_commitments else Candidates.citing
            found = self.candidates(
                lambda c: [each for path in paths for each in citing(c, path)], look=look
            )
            found = [c for c in found if _is_commitment(c) == are_commitments and not skip(c.id)]
            found.sort(key=lambda c: c.at, reverse=True)
            found.sort(key=lambda c: _likely_rank(c, any(spot.overlaps(c.lines) for spot in near)))
            yield from self._judged(found)

        given = set()
        # Constraints and decisions often fill the answer, and then the rest is never looked up.
        for candidate, known in chain(judged(are_commitments=True), judged(are_commitments=False)):
            history, citing = known.history, known.history.by_id.get(candidate.cited_by)
            is_its_own = candidate.cited_by == candidate.id
            if candidate.id in given or not citing:
                continue
            if not is_its_own and history.status(candidate.id) != ("refuted", citing.id):
                continue
            places = places_of(locator, history.as_watched(citing), candidate.path)
            was_there = any(spot.path == candidate.path and not spot.lines for spot in spots)
            for place in places:
                if was_there or any(spot.holds(place) for spot in spots):
                    given.add(candidate.id)
                    yield known._replace(place=place)
                    break

    def _placed(self, found: Iterable[Known]) -> Iterator[Known]:
        """A step that was not found by a path shows one source: a changed one, if it has any."""
        locator = self._locator()
        for known in found:
            if not known.place:
                places = [*places_of(locator, known.history.as_watched(known.step), "")]
                stale = (place for place in places if place.state in ("changed", "missing"))
                known = known._replace(place=next(chain(stale, places), None))
            yield known

    def _about(self, query: str) -> list[Known]:
        matches = self._finder.matches(query, None, False, _SEARCHED)
        ids = [reference(match.session_id, match.step_id) for match in matches]
        indexed = {each.id: each for each in self.candidates(lambda c: c.named(ids))}
        found = list(self.judged(indexed[id_] for id_ in ids if id_ in indexed))
        found += filter(None, (self._plain_note(id_) for id_ in ids if id_ not in indexed))
        # A search also gives steps with just one of the words, which would crowd out the rest.
        asked = stems(query)
        shared = [len(asked & stems(_searched(known.step))) for known in found]
        enough = min(max(shared, default=0), _TOPIC_SHARE * len(asked))
        return [known for known, count in zip(found, shared, strict=True) if count >= enough]

    def _plain_note(self, step_id: str) -> Known | None:
        """The index has no copy of it, and nothing links to it."""
        session_id, _, own_id = step_id.partition(":")
        with suppress(JournalError), self._finder.glance(session_id) as session:
            if own_id in session.history.by_id and session.history.is_live(own_id):
                step = Viewpoint(session_id).qualified(session.history.by_id[own_id])
                return Known(step, History([step]))
        return None

    def _mark_of(self, path: str) -> Fingerprint | None:
        citing = self.candidates(lambda c: c.citing(path, or_refuted=False))
        latest = [each.id for each in sorted(citing, key=lambda each: each.at)[-1:]]
        steps = self._catalog.ask(lambda db: StoredGraph(db).steps(latest), self._lagging)
        marks = (source.get("fingerprint") for step in steps for source in step.sources)
        return next((mark for mark in marks if mark and mark["path"] == path), None)

    def _locator(self) -> Locator | None:
        return Locator(self._project) if self._project else None


def places_of(locator: Locator | None, step: Step, path: str) -> Iterator[Place]:
    """Where the step's citations of that path are today, or were if they are not watched."""
    cited = [(source, citation_of(source)) for source in step.sources]
    # A step that was confirmed after a rename is watched under the new path.
    for source, citation in [each for each in cited if each[1] and each[1][0] == path] or cited:
        if locator and "fingerprint" in source:
            yield locator.locate(source["fingerprint"])
        elif citation:
            yield Place(citation[0], citation[1] and (citation[1], citation[2]), "same")


def _is_commitment(candidate: Candidate) -> bool:
    return recall.rank_of(candidate.kind, candidate.doubted) == recall.COMMITMENT


def _likely_rank(candidate: Candidate, is_near: bool = False) -> tuple[int, ...]:
    rank = recall.rank_of(candidate.kind, candidate.doubted)
    return rank, not is_near, not candidate.pinned, candidate.kind != "constraint"


def _searched(step: Step) -> str:
    return " ".join([*step.tags, *map(source_label, step.sources), step.text])


def _unasked(
    found: Callable[[], Iterable[Known]],
    max_chars: int = UNASKED_CHARS,
    patience: float = PATIENCE_SECONDS,
) -> Recalled:
    """Nobody asked, so it is dropped if the index is slow or fails."""
    with giving_up_after(patience), suppress(JournalError):
        return recall.recalled(found(), max_chars, unasked=True)
    return NOTHING
