"""Related thoughts and search results, ranked by words and by meaning together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from heapq import nlargest
from typing import Any, NamedTuple, TypeVar

from anyio.to_thread import run_sync

from seqthink.api import Journal
from seqthink.domain.errors import JournalError
from seqthink.domain.limits import EMBEDDED_STEPS
from seqthink.domain.steps import Step
from seqthink.domain.text import counted
from seqthink.index.vectors import VectorCache, similarity
from seqthink.index.words import Match
from seqthink.llm.analysis import steps_before
from seqthink.llm.endpoint import Deadline, Endpoint, ModelError, Turns, Vector
from seqthink.read.search import hits
from seqthink.tools.notes.finding import SearchSteps, found
from seqthink.tools.staged.thought import RELATED_SHOWN, neighbour
from seqthink.tools.toolbox import Reply

_TEXT_CHARS = 1500
# Small models take 512 tokens, and some servers refuse a longer text instead of cutting it.
_SHORT_TEXT_CHARS = 400
_MAY_MEAN_TOO_LONG = (400, 413, 422, 500)
_TEXTS_PER_REQUEST = 32
_TEXTS_PER_CALL = 256

Texts = Mapping[str, Sequence[str]]  # by session, in the order in which to embed them

T = TypeVar("T")

_SESSIONS_PER_SEARCH = 200
_STEPS_PER_SEARCH = 5000
_LEAST_SIMILARITY = 0.3
# Not the usual 60, with which any step in both rankings would beat the best match by words.
_RANK_OFFSET = 2


class Nearness(NamedTuple):
    by_text: dict[str, float]
    warnings: list[str]


class Embedder:
    def __init__(self, journal: Journal, endpoint: Endpoint, model: str) -> None:
        self._journal = journal
        self._endpoint = endpoint
        self._model = model
        self._turns = Turns()

    async def nearness(
        self, query: str, texts: Texts, deadline: Deadline, step_of: str | None = None
    ) -> Nearness:
        """If the query is a step, `step_of` names its session, and its vector is cached there."""
        (vector,) = await self._embed([query], deadline)
        space = f"{self._endpoint.access.url} {self._model}"
        cache = VectorCache(
            self._journal.store, self._journal.reader.view().origin, space, len(vector)
        )
        comparison = _Comparison(cache, vector, texts)
        if step_of:
            await run_sync(comparison.cache.add, step_of, {query: vector})
        await run_sync(comparison.use_cache)
        cause = "later calls will embed them"
        try:
            if comparison.missing():
                async with self._turns.turn(tuple(texts), deadline):
                    await self._catch_up(comparison, deadline)
        except ModelError as error:
            cause = str(error)
        left = len(comparison.missing())
        warnings = [f"Matching is by words only for {counted(left, 'step')}: {cause}"]
        return Nearness(comparison.scores, warnings if left else [])

    async def _catch_up(self, comparison: "_Comparison", deadline: Deadline) -> None:
        await run_sync(comparison.use_cache)  # the call before may have embedded them
        missing = comparison.missing()[:_TEXTS_PER_CALL]
        for start in range(0, len(missing), _TEXTS_PER_REQUEST):
            batch = missing[start : start + _TEXTS_PER_REQUEST]
            vectors = await self._embed(batch, deadline)
            if any(len(vector) != len(comparison.query) for vector in vectors):
                raise ModelError("the model's vectors differ in length")
            await run_sync(comparison.take, dict(zip(batch, vectors, strict=True)))

    async def _embed(self, texts: Sequence[str], deadline: Deadline) -> list[Vector]:
        cleaned = self._endpoint.access.cleaned
        sent = await run_sync(lambda: [cleaned(text.strip(), _TEXT_CHARS) for text in texts])
        shorter = [text[:_SHORT_TEXT_CHARS] for text in sent]
        try:
            return await self._endpoint.embed(self._model, sent, deadline)
        except ModelError as error:
            if error.status not in _MAY_MEAN_TOO_LONG or shorter == sent:
                raise
        return await self._endpoint.embed(self._model, shorter, deadline)


class _Comparison:
    """One query against many texts, scored as their vectors arrive."""

    def __init__(self, cache: VectorCache, query: Vector, texts: Texts) -> None:
        self.cache = cache
        self.query = query
        self.scores: dict[str, float] = {}
        self._unscored = dict(texts)

    def missing(self) -> list[str]:
        return list(dict.fromkeys(text for texts in self._unscored.values() for text in texts))

    def use_cache(self) -> None:
        for session_id, texts in self._unscored.items():
            if texts:
                self._score(session_id, self.cache.similarities(session_id, texts, self.query))

    def take(self, vectors: Mapping[str, Vector]) -> None:
        for session_id, texts in self._unscored.items():
            if own := {text: vectors[text] for text in texts if text in vectors}:
                self.cache.add(session_id, own)
                self._score(session_id, {text: similarity(self.query, own[text]) for text in own})

    def _score(self, session_id: str, scores: Mapping[str, float]) -> None:
        self.scores.update(scores)
        self._unscored[session_id] = [t for t in self._unscored[session_id] if t not in scores]


def fused(by_words: Sequence[T], similarities: Mapping[T, float], limit: int) -> list[T]:
    """Reciprocal rank fusion. Of two that tie, the one found by words comes first."""
    near = [item for item, value in similarities.items() if value >= _LEAST_SIMILARITY]
    scores: defaultdict[T, float] = defaultdict(float)
    for ranking in (by_words, nlargest(limit, near, key=similarities.__getitem__)):
        for rank, item in enumerate(ranking, 1):
            scores[item] += 1 / (_RANK_OFFSET + rank)
    return nlargest(limit, scores, key=scores.__getitem__)


class Blender:
    def __init__(self, journal: Journal, embedder: Embedder) -> None:
        self._journal = journal
        self._embedder = embedder

    async def relate(self, reply: Reply, result: dict[str, Any], deadline: Deadline) -> list[str]:
        assert reply.context.receipt
        session_id, step = reply.context.receipt.session_id, reply.context.receipt.steps[0]
        earlier = {other.id: other for other in await run_sync(self._before, session_id, step)}
        if not earlier:
            return []
        texts = {session_id: [other.text for other in earlier.values()]}
        by_text, warnings = await self._embedder.nearness(step.text, texts, deadline, session_id)
        near = {id_: by_text[other.text] for id_, other in earlier.items() if other.text in by_text}
        lexical = {row["step_id"]: row for row in result["analysis"]["related_thoughts"]}
        result["analysis"]["related_thoughts"] = [
            _with_similarity(
                lexical.get(id_)
                or {**neighbour(earlier[id_], "semantic"), "score": round(near[id_], 4)},
                near.get(id_),
            )
            for id_ in fused(list(lexical), near, RELATED_SHOWN)
        ]
        return warnings

    async def search(self, reply: Reply, result: dict[str, Any], deadline: Deadline) -> list[str]:
        given = reply.arguments
        assert isinstance(given, SearchSteps)
        if not given.query.strip():
            return []
        pool, warnings = await run_sync(self._searched, given)
        if not pool:
            return warnings
        texts = {session_id: [step.text for step in steps] for session_id, steps in pool.items()}
        nearness = await self._embedder.nearness(given.query, texts, deadline)
        near = {
            Match(session_id, step.id): nearness.by_text[step.text]
            for session_id, steps in pool.items()
            for step in steps
            if step.text in nearness.by_text
        }
        lexical = [
            Match(row["session_id"], row.get("matched", row["step_id"]))
            for row in result["results"]
        ]
        best = fused(lexical, near, given.limit)
        result["results"] = [
            _with_similarity(found(hit), near.get(Match(hit.session_id, hit.step_id)))
            for hit in await run_sync(hits, self._journal.reader.view(), best, given.query)
        ]
        return warnings + nearness.warnings

    def _before(self, session_id: str, step: Step) -> list[Step]:
        with self._journal.reader.view().alone(session_id) as session:
            return _with_text(steps_before(session.history, step, EMBEDDED_STEPS - 1))

    def _searched(self, given: SearchSteps) -> tuple[dict[str, list[Step]], list[str]]:
        """The steps to compare by meaning, the latest first, and a warning if that is not all."""
        view = self._journal.reader.view()
        summaries = view.sessions.page(
            among="all" if given.all_projects else "here", limit=_SESSIONS_PER_SEARCH + 1
        )
        pool, room = {}, _STEPS_PER_SEARCH
        partial = len(summaries) > _SESSIONS_PER_SEARCH
        for summary in summaries[:_SESSIONS_PER_SEARCH]:
            taken = min(room, EMBEDDED_STEPS)
            partial |= summary.step_count > taken
            if not taken:
                continue
            with suppress(JournalError), view.alone(summary.id) as session:
                latest = [s for s in session.history.steps[-taken:][::-1] if not s.inherited_from]
                room -= len(latest)
                if steps := _with_text([s for s in latest if given.kind in (None, s.kind)]):
                    pool[summary.id] = steps
        warning = "Only recent steps were matched by meaning; older ones, by words."
        return pool, [warning] if partial else []


def _with_text(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.text.strip()]  # providers refuse an empty input


def _with_similarity(row: Mapping[str, Any], similarity: float | None) -> Mapping[str, Any]:
    return row if similarity is None else {**row, "similarity": round(similarity, 4)}
