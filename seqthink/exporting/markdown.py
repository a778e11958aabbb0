"""A whole session as Markdown: conclusions first, then what they rest on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seqthink.domain.card import (
    Card,
    card_of,
)
from seqthink.domain.session import Session
from seqthink.domain.statuses import RULED_OUT
from seqthink.domain.steps import LINKS, MAIN, Source, Step
from seqthink.domain.text import counted
from seqthink.exporting.markdown_text import blocks, bullets, code, inline
from seqthink.exporting.mermaid import to_mermaid
from seqthink.exporting.wording import (
    COMPLETION_LISTS,
    ELSEWHERE,
    RETRACTED,
    RETRACTED_MEANS,
    cite,
    labelled_lists,
    marks_of,
    origin_of,
    steps_elsewhere,
)
from seqthink.views import resume
from seqthink.views.numbering import concludes

_GRAPH_STEPS = 30
_QUOTED_CHARS = 240
_WITH_A_REASON = (*RULED_OUT, "retracted")
_SETTLED = "Settled or revised"
_MIXED_SECTIONS = (resume.RECHECK, resume.RULED_OUT, resume.OPEN, _SETTLED, RETRACTED, ELSEWHERE)
_VERDICTS = ("resolves", "refutes", "confirms", "retracts")


def render(session: Session, redactions: int = 0) -> str:
    return "\n\n".join(_Report(session).parts(redactions)) + "\n"


class _Report:
    """Every step appears in full in exactly one section, and is quoted where it is cited."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._history = session.history

    def parts(self, redactions: int) -> Iterator[str]:
        yield f"# {inline(self._session.title)}"
        yield self._summary()
        if damage := self._session.damage:
            yield f"> **Incomplete.** The log cannot be read from line {damage.line} on."
        yield from self._outcome()
        yield from self._sections()
        if len(self._history.all_steps) > 1:
            yield "## Graph"
            yield f"```mermaid\n{to_mermaid(self._history, _GRAPH_STEPS)}```"
        yield "---"
        hidden = f" {counted(redactions, 'secret')} redacted." if redactions else ""
        yield (
            f"Exported by seqthink from session {code(self._session.id)} at version "
            f"{self._session.version}.{hidden} Head hash: {code(self._session.head)}"
        )

    def _summary(self) -> str:
        session, history = self._session, self._history
        facts = ["Open" if session.is_open else "Finalized"]
        facts.append(counted(len(history.steps), "step"))
        if history.ruled_out:
            facts.append(f"{len(history.ruled_out):,} ruled out")
        if history.needs_recheck:
            facts.append(f"**{len(history.needs_recheck):,} to recheck**")
        days = dict.fromkeys(inline(at[:10]) for at in (session.created_at, session.written_at))
        facts.append(" to ".join(days))
        if session.project and "branch" in session.project:
            facts.append(f"on {code(session.project['branch'])}")
        return " · ".join([*facts, *map(inline, origin_of(session))])

    def _outcome(self) -> Iterator[str]:
        completion: Mapping[str, Any] | None = self._session.completion
        last = self._history.last_agent_step
        if completion is not None:
            yield "## Outcome"
            yield blocks(completion.get("outcome", "")) or "Finalized without a stated outcome."
            if completion.get("rationale"):
                yield blocks(completion["rationale"], "**Why:**")
            lists = {"Evidence": self._quotes("", completion.get("evidence_step_ids", ()))}
            for field, label in COMPLETION_LISTS.items():
                lists[label] = [blocks(text) for text in completion.get(field, ())]
            for label, items in lists.items():
                if items:
                    yield f"**{label}**\n\n{bullets(items)}"
        elif last and last.number:
            stands = concludes(last) and not card_of(self._history, last.id).has_fallen
            yield "## Conclusion" if stands else "## Latest thought"
            yield blocks(last.text, f"**{last.id}**")

    def _sections(self) -> Iterator[str]:
        history = self._history
        sections = {
            title: sorted(steps, key=lambda step: step.ordinal)
            for title, _, steps in resume.sections(history)
        }
        placed = {step.id for steps in sections.values() for step in steps}
        retracted = [
            s
            for s in history.steps
            if history.status(s.id).status == "retracted" and s.id not in placed
        ]
        placed.update(step.id for step in retracted)
        rest = [step for step in history.steps if step.id not in placed]
        # A chain of thoughts is read in order, so its revised thoughts stay in their places.
        notes = sections.pop(resume.NOTES, []) + [s for s in rest if s.kind == "note" and s.number]
        for title, steps in sections.items():
            yield f"## {title}"
            if title == resume.RECHECK:
                yield "These rest on something that no longer stands."
            yield bullets(self._entry(step, title) for step in steps)
        yield from self._notes(sorted(notes, key=lambda step: step.ordinal))
        placed.update(step.id for step in notes)
        if settled := [step for step in rest if step.id not in placed]:
            yield f"## {_SETTLED}"
            yield bullets(self._entry(step, _SETTLED) for step in settled)
        if retracted:
            yield f"## {RETRACTED}"
            yield RETRACTED_MEANS
            yield bullets(self._entry(step, RETRACTED) for step in retracted)
        if elsewhere := steps_elsewhere(self._session):
            yield f"## {ELSEWHERE}"
            yield bullets(self._entry(step, ELSEWHERE) for step in elsewhere)

    def _notes(self, notes: list[Step]) -> Iterator[str]:
        if notes:
            yield "## Thoughts" if any(step.number for step in notes) else "## Notes"
        stage = None
        for step in notes:
            if step.stage not in (None, stage):
                stage = step.stage
                yield f"### {inline(stage or '', 100)}"
            yield self._entry(step, resume.NOTES)

    def _entry(self, step: Step, section: str) -> str:
        """The step's text, then a list of what a reviewer would ask about it."""
        card = card_of(self._history, step.id)
        points = [f"**Recheck:** {inline(reason)}" for reason in card.recheck]
        if card.closed_by and card.status in _WITH_A_REASON:
            points += self._quotes(f"{card.status.capitalize()} by ", [card.closed_by])
        sentences = []
        if step.kind == "decision" or section == resume.RECHECK:
            points += self._quotes("Based on ", step.based_on)
        elif step.based_on:
            sentences.append(f"Based on {inline(', '.join(step.based_on))}.")
        # Within a session the judged step names its judge. Between sessions, both ends say so.
        for name, target in step.links():
            if name in _VERDICTS and step.is_foreign != (":" in target):
                sentences.append(f"{LINKS[name].verbs[0].capitalize()} {inline(target)}.")
        if card.confirmed_by:
            sentences.append(f"Confirmed by {inline(card.confirmed_by)}.")
        if step.confidence is not None:
            sentences.append(f"Confidence {step.confidence:g}.")
        if step.merges:
            sentences.append(f"Merges {code(step.merges, 60)}.")
        points.append(" ".join(sentences))
        points += map(self._source, step.sources)
        for label, items in labelled_lists(step).items():
            points.append(f"{label}: {'; '.join(map(inline, items))}")
        for found in self._session.analyses.get(step.id, ()):
            by = f"**A model's {inline(found['stage'])}** ({code(found['model'])}):"
            points.append(blocks(found["text"], by))
        text = blocks(step.text, self._lead(card, section))
        return "\n".join(filter(None, [text, bullets(points)]))

    def _lead(self, card: Card, section: str) -> str:
        """The step's id, followed by its kind, branch and status where they matter."""
        step, status, by = card.step, card.status, card.closed_by
        remarks = []
        if section in _MIXED_SECTIONS or step.number not in (None, step.ordinal):
            remarks.append(card.kind)
        if concludes(step):
            remarks.append("conclusion")
        remarks += map(inline, marks_of(card))
        if step.branch != MAIN:
            fork = f" from {inline(step.forks_from)}" if step.forks_from else ""
            remarks.append(f"branch {code(step.branch, 60)}{fork}")
        if step.supersedes:
            remarks.append(f"revises {inline(step.supersedes)}")
        if by and status not in _WITH_A_REASON:
            remarks.append(f"{status} by {inline(by)}")
        return f"**{inline(step.id)}**" + (f" ({', '.join(remarks)})" if remarks else "")

    def _quotes(self, lead: str, ids: Sequence[str]) -> list[str]:
        quotes = []
        for id_ in ids:
            step = self._history.by_id.get(id_)
            if step is None:
                quotes.append(f"{lead}{inline(id_)}, which is no longer in the log")
                continue
            card = card_of(self._history, id_)
            fallen = f", **{card.status}**" * card.has_fallen
            places = ", ".join(self._place(source) for source in step.sources[:3])
            text = inline(step.text, _QUOTED_CHARS) + (places and f" ({places})")
            about = inline(", ".join([card.kind, *marks_of(card)]))
            quotes.append(f"{lead}**{inline(id_)}** ({about}{fallen}): {text}")
        return quotes

    def _source(self, source: Source) -> str:
        citation = cite(source, self._session.project)
        commit = f" at `{citation.commit}`" if citation.commit else ""
        excerpt = f": “{inline(citation.excerpt)}”" if citation.excerpt else ""
        return f"Source: {self._place(source)}{commit}{excerpt}"

    def _place(self, source: Source) -> str:
        citation = cite(source, self._session.project)
        label = code(citation.label, 2000)
        return f"[{label}]({citation.url})" if citation.url else label
