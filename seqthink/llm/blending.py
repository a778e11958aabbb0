"""Related thoughts and search results, ranked by words and by meaning together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from heapq import nlargest
from typing import Any, TypeVar

from anyio.to_thread import run_sync

from seqthink.domain.errors import JournalError
from seqthink.domain.limits import EMBEDDED_STEPS
from seqthink.domain.steps import Step
from seqthink.journal import Journal, Match
from seqthink.llm.meaning import Embedder
from seqthink.llm.prompts import steps_before
from seqthink.llm.waiting import Deadline
from seqthink.toolkit.toolbox import Reply
from seqthink.toolsets.notes.finding import SearchSteps, found
from seqthink.toolsets.staged.analysis import RELATED_SHOWN, neighbour

T = TypeVar("T")

_SESSIONS_PER_SEARCH = 200
_STEPS_PER_SEARCH = 5000
_LEAST_SIMILARITY = 0.3
# Not the usual 60, with which any step in both rankings would beat the best match by words.
_RANK_OFFSET = 2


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
            for hit in await run_sync(self._journal.sessions.hits, best, given.query)
        ]
        return warnings + nearness.warnings

    def _before(self, session_id: str, step: Step) -> list[Step]:
        with self._journal.reading(session_id) as session:
            return _with_text(steps_before(session.history, step, EMBEDDED_STEPS - 1))

    def _searched(self, given: SearchSteps) -> tuple[dict[str, list[Step]], list[str]]:
        """The steps to compare by meaning, the latest first, and a warning if that is not all."""
        summaries = self._journal.sessions.page(
            all_projects=given.all_projects, limit=_SESSIONS_PER_SEARCH + 1
        )
        pool, room = {}, _STEPS_PER_SEARCH
        partial = len(summaries) > _SESSIONS_PER_SEARCH
        for summary in summaries[:_SESSIONS_PER_SEARCH]:
            taken = min(room, EMBEDDED_STEPS)
            partial |= summary.step_count > taken
            if not taken:
                continue
            with suppress(JournalError), self._journal.sessions.glance(summary.id) as session:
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
