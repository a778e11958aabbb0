"""One line of the brief: a step's text, with short remarks on its status and sources."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from seqthink.domain.card import Card
from seqthink.domain.history import renewed
from seqthink.domain.redaction import without_secrets
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import by_person, clip, one_line
from seqthink.views import resume
from seqthink.views.numbering import concludes
from seqthink.views.resume import Drift, cited_label

if TYPE_CHECKING:
    from seqthink.domain.events import Completion


LONG = 1200
_NAMED = 3


class Line:
    """Fixed labels around one or two texts. Only the texts are cut, each to `width` characters."""

    def __init__(
        self, order: int, start: str, texts: Sequence[str], between: str = "", end: str = ""
    ) -> None:
        self.order = order
        self.width = 0
        self._start, self._between, self._end = start, between, end
        self._texts = [one_line(text, LONG) for text in texts]

    def __str__(self) -> str:
        texts = (clip(text, self.width) for text in self._texts)
        return self._start + self._between.join(texts) + self._end

    def __len__(self) -> int:
        return len(str(self))

    def growth(self, width: int) -> int:
        return sum(max(0, min(len(text), width) - self.width) for text in self._texts)

    def grow(self, width: int, room: int) -> int:
        """Widen toward `width` by at most `room` characters. Returns how many it took."""
        if self.growth(width) > room:
            width = self.width + room // len(self._texts)
        taken = self.growth(width)
        self.width = max(self.width, width)
        return taken


def widen(lines: Iterable[Line], width: int, room: int) -> int:
    """Let the texts grow toward `width`, sharing the room evenly. Returns the room that is left."""
    growing = sorted(lines, key=lambda line: line.growth(width))
    for place, line in enumerate(growing):
        room -= line.grow(width, max(room, 0) // (len(growing) - place))
    return room


def step_line(card: Card, section: str, drift: list[Drift]) -> Line:
    if section == resume.RULED_OUT and card.closed_by:
        return _dead_end(card)
    step = card.step
    kind = "one failed attempt" if step.kind == "dead_end" else step.kind
    start = (
        f"{step.id} {kind}: "
        if section == resume.OPEN or step.kind == "dead_end"
        else f"{step.id} "
    )
    remarks = _remarks(card, section, drift)
    end = f" ({'; '.join(remarks)})" if remarks else ""
    drifted = {short_label(cited_label(change.source)) for change in drift}
    labels = (
        short_label(cited_label(source)) for source in renewed(step, card.history.renewals).sources
    )
    if steady := [label for label in labels if label not in drifted]:
        end += f" [{few(steady)}]"
    return Line(step.ordinal, start, [step.text], end=end)


def short_label(label: str, limit: int = 80) -> str:
    """A source or a place. It is redacted first, since half a secret is no longer recognised."""
    return one_line(without_secrets(label), limit)


def outcome_lines(completion: "Completion") -> list[Line]:
    labelled = [("", completion.get("outcome", "")), ("Why: ", completion.get("rationale", ""))]
    labelled += [("Next: ", text) for text in completion.get("next_actions", ())]
    labelled += [("Open: ", text) for text in completion.get("open_questions", ())]
    labelled += [("Risk: ", text) for text in completion.get("risks", ())]
    labelled += [("Rejected: ", text) for text in completion.get("rejected_options", ())]
    labelled += [("Assumed: ", text) for text in completion.get("assumptions", ())]
    return [Line(n, label, [text]) for n, (label, text) in enumerate(labelled) if text]


def _dead_end(card: Card) -> Line:
    step, reason = card.step, card.closer or card
    end = f" ({reason.id} was {reason.status} by {reason.closed_by})" if reason.has_fallen else ""
    if closed := [s for s in step.resolves if card.history.status(s) == ("resolved", step.id)]:
        end += f" ({step.id} had resolved {few(closed)})"
    if card.whereabouts:
        end += f" ({card.whereabouts})"
    between = closing_words(card, reason)
    return Line(step.ordinal, f"{signed_id(step)} ", [step.text, reason.step.text], between, end)


def _remarks(card: Card, section: str, drift: list[Drift]) -> list[str]:
    step = card.step
    remarks = ["conclusion"] if concludes(step) else []
    if step.pinned:
        remarks.append("pinned")
    remarks += card.recheck
    if card.confirmed_by:
        remarks.append(f"confirmed by {card.confirmed_by}")
    for source, state, lines, path in drift[:_NAMED]:
        now = ":".join(filter(None, (one_line(path, 80), lines)))
        joint = " to " if state == "moved" else ", now "
        remarks.append(f"{short_label(cited_label(source))} {state}" + (joint + now if now else ""))
    if step.based_on and section == resume.DECISIONS:
        remarks.append(f"based on {few(step.based_on, 6)}")
    remarks += card.provenance
    if step.confidence is not None:
        remarks.append(f"confidence {step.confidence:g}")
    branch = card.history.branches[card.history.by_id[step.id].branch]  # by its name as written
    if branch.name != MAIN and branch.status != "merged":
        remarks.append(f"branch {one_line(step.branch, 40)}")
    return remarks


def closing_words(card: Card, closer: Card) -> str:
    """What stands between a dead end's text and its reason, such as ". Refuted by s5: "."""
    stop = "." if card.step.text[-1:].isalnum() else ""
    return f"{stop} {card.status.capitalize()} by {signed_id(closer.step)}: "


def signed_id(step: Step) -> str:
    """Its id, with its author if that is a person."""
    return f"{step.id} ({by_person(step.person)})" if step.person else step.id


def few(names: Sequence[str], limit: int = _NAMED) -> str:
    more = f", +{len(names) - limit}" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
