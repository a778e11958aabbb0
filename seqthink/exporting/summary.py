"""A session as about a screen of Markdown, for the description of a pull request."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.session import Session
from seqthink.domain.statuses import FALLEN
from seqthink.domain.steps import SELF_STANDING_KINDS, Kind, Step
from seqthink.domain.text import clip, counted
from seqthink.exporting.markdown_text import blocks, bullets, code, inline
from seqthink.exporting.wording import marks_of, origin_of
from seqthink.views import resume
from seqthink.views.numbering import concludes

SCREEN_CHARS = 4000
# Characters for each text, and items for each section. The first pair that fits a screen is used.
_SIZES = ((400, 8), (240, 6), (160, 5), (110, 4), (80, 3), (60, 2))
_OPEN_KINDS: tuple[Kind, ...] = (
    "next_action",
    "question",
    "risk",
    "assumption",
    "hypothesis",
    "option",
)
_OPEN_IN_OUTCOME = {
    "next_actions": "Next action",
    "open_questions": "Question",
    "risks": "Risk",
    "assumptions": "Assumption",
}


def render(session: Session, redactions: int = 0) -> str:
    for width, items in _SIZES:
        text = "\n\n".join(_Summary(session, width, items).parts(redactions)) + "\n"
        if len(text) <= SCREEN_CHARS:
            break
    return text


class _Summary:
    def __init__(self, session: Session, width: int, items: int) -> None:
        self._session, self._history = session, session.history
        self._completion = session.completion or {}
        self._width, self._items = width, items

    def parts(self, redactions: int) -> Iterator[str]:
        session = self._session
        yield f"## {inline(session.title)}"
        if session.damage:
            yield f"> **Incomplete.** The log cannot be read from line {session.damage.line} on."
        yield from self._outcome()
        sections = {
            "Pinned for the project": self._pinned(),
            resume.RECHECK: self._rechecks(),
            resume.DECISIONS: [self._decision(step) for step in self._sound("decision")],
            resume.REVISED: [*map(self._quote, resume.revised_elsewhere(self._history))],
            resume.RULED_OUT: self._dead_ends(),
            "From a person": self._from_people(),
            "Closes in other sessions": self._changed_elsewhere(),
            "Still open": self._open(),
        }
        for title, items in sections.items():
            if items:
                yield f"### {title}"
                yield self._list(items)
        state = "still open" if session.is_open else "finalized"
        facts = [counted(len(self._history.steps), "step"), state, *map(inline, origin_of(session))]
        if redactions:
            facts.append(f"{counted(redactions, 'secret')} redacted")
        yield f"From seqthink session {code(session.id)}: {', '.join(facts)}."

    def _outcome(self) -> Iterator[str]:
        for lead, text in (
            ("", self._completion.get("outcome")),
            ("**Why:**", self._completion.get("rationale")),
        ):
            if text:
                yield blocks(clip(text, 3 * self._width), lead)
        findings = resume.newest_live(self._history, ("note", *SELF_STANDING_KINDS))
        latest = next((step for step in findings if not step.person and not step.pinned), None)
        if latest and not self._completion.get("outcome"):
            lead = (
                "Conclusion"
                if concludes(latest)
                else f"Latest {card_of(self._history, latest.id).kind.split()[0]}"
            )
            yield f"**{lead}:** {self._quote(latest, 3 * self._width)}"

    def _sound(self, *kinds: Kind) -> list[Step]:
        """The live steps of these kinds that need no recheck and are not pinned, oldest first."""
        live, flagged = resume.newest_live(self._history, kinds), self._history.needs_recheck
        return [step for step in live if step.id not in flagged and not step.pinned][::-1]

    def _pinned(self) -> list[str]:
        history = self._history
        pinned = [step for step in history.steps if step.pinned and history.is_live(step.id)]
        return [self._decision(step) for step in pinned if step.id not in history.needs_recheck]

    def _from_people(self) -> list[str]:
        """What a person told the agent, or corrected, unless another section has it."""
        history = self._history
        reasons = {history.status(step.id).by for step in history.ruled_out}
        steps = self._sound("constraint", "note", *SELF_STANDING_KINDS)
        return [self._quote(step) for step in steps if step.person and step.id not in reasons]

    def _changed_elsewhere(self) -> list[str]:
        """The steps of other sessions that this one closed."""
        history = self._history
        items = []
        for step in history.others:
            status, by = history.status(step.id)
            if by and ":" not in by:
                reason = f"*{status.capitalize()}:* {self._quote(history.by_id[by])}"
                items.append(f"{self._quote(step, status=False)}  \n{reason}")
        return items

    def _rechecks(self) -> list[str]:
        history = self._history
        items = []
        for step in sorted(history.needs_recheck.values(), key=lambda step: step.ordinal):
            it = "It was" if step.id in history.disputes else "It"
            reason = inline(card_of(history, step.id).recheck[0])
            items.append(f"{self._quote(step)}  \n{it} {reason}.")
        for id_ in self._completion.get("evidence_step_ids", ()):
            if id_ in history.by_id and history.status(id_).status in FALLEN:
                items.append(f"The outcome cites: {self._quote(history.by_id[id_])}")
        return items

    def _decision(self, step: Step) -> str:
        history = self._history
        grounds = [history.by_id[id_] for id_ in step.based_on if id_ in history.by_id]
        if not grounds:
            return self._quote(step)
        # A finding that still stands says most in one line.
        best = min(
            grounds,
            key=lambda s: (
                history.status(s.id).status in FALLEN,
                s.kind not in SELF_STANDING_KINDS,
            ),
        )
        more = f" and {counted(len(grounds) - 1, 'more step')}" if len(grounds) > 1 else ""
        return f"{self._quote(step)}  \n*Why:* {self._quote(best, also=more)}"

    def _dead_ends(self) -> list[str]:
        """Steps that fell together, as those of an abandoned branch do, are one dead end."""
        history = self._history
        items: list[str] = []
        for by, together in groupby(history.ruled_out, lambda step: history.status(step.id).by):
            first, *rest = together
            if by is None:  # each of these gives its own reason
                items += map(self._quote, (first, *rest))
                continue
            more = f" and {counted(len(rest), 'more step')}" if rest else ""
            verdict = history.status(first.id).status.capitalize()
            reason = self._quote(history.by_id[by])
            items.append(f"{self._quote(first, also=more, status=False)}  \n*{verdict}:* {reason}")
        rejected = self._completion.get("rejected_options", ())
        return items + [inline(text, self._width) for text in rejected]

    def _open(self) -> list[str]:
        items = [
            f"{card_of(self._history, step.id).kind.capitalize()}: {self._quote(step)}"
            for step in self._sound(*_OPEN_KINDS)
            if not self._history.rechecks.confirmed_by(step.id)
        ]
        for field, label in _OPEN_IN_OUTCOME.items():
            texts: Any = self._completion.get(field, ())
            items += [f"{label}: {inline(text, self._width)}" for text in texts]
        return items

    def _quote(self, step: Step, width: int = 0, *, also: str = "", status: bool = True) -> str:
        """The step's text, then its id and whatever should change how a reviewer takes it."""
        card = card_of(self._history, step.id)
        remarks = [inline(step.id) + also, *map(inline, marks_of(card))]
        if status and card.has_fallen:
            remarks.append(f"**{card.status}** by {inline(card.closed_by or '')}")
        return f"{inline(step.text, width or self._width)} ({', '.join(remarks)})"

    def _list(self, items: list[str]) -> str:
        """The latest items, and how many came before."""
        shown = items[-self._items :]
        if left_out := len(items) - len(shown):
            shown.append(f"*And {left_out:,} more.*")
        return bullets(shown)
