"""The two stages of analysis for a `sequentialthinking` thought, each stored as it arrives."""

from contextlib import suppress
from itertools import takewhile
from typing import Any, Literal

import anyio
from anyio.to_thread import run_sync

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Analysis
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.journal import Call, Journal
from seqthink.llm import prompts
from seqthink.llm.endpoint import ANSWER_CHARS, Endpoint
from seqthink.llm.waiting import Deadline, ModelError, Turns
from seqthink.toolkit.toolbox import Reply

Stage = Literal["analysis", "refinement"]
Stored = dict[Stage, Analysis]

_REPEATS_LOOKED_AT = 20
_OPENINGS_REMEMBERED = 100


class Analyst:
    def __init__(self, journal: Journal, endpoint: Endpoint, models: dict[Stage, str]) -> None:
        self._journal = journal
        self._endpoint = endpoint
        self._models = models
        self._turns = Turns()
        # A retried first thought starts a new session. This holds the session of its earlier try.
        self._openings: dict[int, str] = {}

    async def analyse(self, reply: Reply, result: dict[str, Any], deadline: Deadline) -> list[str]:
        assert reply.context.receipt
        session_id, step = reply.context.receipt.session_id, reply.context.receipt.steps[0]
        call = Call(reply.context.call.tool, reply.context.call.client)
        try:
            async with self._turns.turn(_identity(step), deadline):
                return await self._run_stages(session_id, step, call, result, deadline)
        except (ModelError, JournalError) as error:
            missing = "refinement" if "analysis" in result else "analysis"
            return [f"The thought is recorded, with no {missing}: {error}"]

    async def _run_stages(
        self, session_id: str, step: Step, call: Call, result: dict[str, Any], deadline: Deadline
    ) -> list[str]:
        stored, material = await run_sync(self._read, session_id, step)
        if twin := self._chain_opened_alike(session_id, step):
            stored = await run_sync(self._stored_at_end_of, twin, step) | stored
        access = self._endpoint.access
        for stage, model in self._models.items():
            analysis = stored.get(stage)
            if analysis is None:
                if stage == "refinement":
                    first = access.cleaned(result["analysis"], ANSWER_CHARS)
                    material = prompts.with_first_analysis(material, first)
                text, usage = await self._endpoint.complete(
                    model, prompts.TASKS[stage], material, deadline
                )
                analysis = {"step": step.id, "stage": stage, "model": model, "text": text}
                if usage:
                    analysis["usage"] = usage
            result["analysis"], result["analysisModel"] = analysis["text"], analysis["model"]
            try:
                with anyio.CancelScope(shield=True):  # it is paid for, even if the caller left
                    await run_sync(
                        self._journal.writer.add_analysis, call, session_id, step, analysis
                    )
            except JournalError as error:
                return [f"The thought is recorded, but its {stage} is not: {error}"]
        return []

    def _read(self, session_id: str, step: Step) -> tuple[Stored, str]:
        with self._journal.reading(session_id) as session:
            stored = _stored_for(session, step)
            earlier = prompts.earlier_thoughts(session.history, step)
        return stored, prompts.material(self._endpoint.access, step, earlier)

    def _chain_opened_alike(self, session_id: str, step: Step) -> str | None:
        if step.ordinal != 1:
            return None
        opening = hash(_identity(step))
        before = self._openings.pop(opening, None)
        self._openings[opening] = session_id
        if len(self._openings) > _OPENINGS_REMEMBERED:
            del self._openings[next(iter(self._openings))]
        return before

    def _stored_at_end_of(self, session_id: str, step: Step) -> Stored:
        """The earlier try's answers. If that session has gone on since, this is no retry."""
        with suppress(JournalError), self._journal.sessions.glance(session_id) as session:
            steps = session.history.steps
            if steps and _identity(steps[-1]) == _identity(step):
                return _borrowed(session, steps[-1], step)
        return {}


def _identity(step: Step) -> tuple[object, ...]:
    """The official tool has no retry key, so a thought that repeats these counts as a retry."""
    return step.number, step.branch, step.text, repr(step.details)


def _own(session: Session, step: Step) -> Stored:
    return {analysis["stage"]: analysis for analysis in session.analyses.get(step.id, ())}


def _borrowed(session: Session, lender: Step, step: Step) -> Stored:
    """The lender's analyses as this step's, without `usage`, because a copy costs no tokens."""
    return {
        stage: {"step": step.id, "stage": stage, "model": lent["model"], "text": lent["text"]}
        for stage, lent in _own(session, lender).items()
    }


def _stored_for(session: Session, step: Step) -> Stored:
    stored = _own(session, step)
    before = prompts.steps_before(session.history, step, _REPEATS_LOOKED_AT)
    for repeat in takewhile(lambda other: _identity(other) == _identity(step), before):
        stored = _borrowed(session, repeat, step) | stored
    return stored
