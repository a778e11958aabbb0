"""How near steps are in meaning to a text, with a bounded number of requests for each call."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from anyio.to_thread import run_sync

from seqthink.journal import Journal, VectorCache, similarity
from seqthink.llm.endpoint import Endpoint, Vector
from seqthink.llm.waiting import Deadline, ModelError, Turns
from seqthink.views.text import counted

_TEXT_CHARS = 1500
# Small models take 512 tokens, and some servers refuse a longer text instead of cutting it.
_SHORT_TEXT_CHARS = 400
_MAY_MEAN_TOO_LONG = (400, 413, 422, 500)
_TEXTS_PER_REQUEST = 32
_TEXTS_PER_CALL = 256

Texts = Mapping[str, Sequence[str]]  # by session, in the order in which to embed them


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
        comparison = _Comparison(self._journal.vectors(space, len(vector)), vector, texts)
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
