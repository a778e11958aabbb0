"""What a change does to the steps that held at its base, and whether it may pass."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from seqthink.domain.card import Card
from seqthink.domain.text import by_person, counted
from seqthink.views.knowledge import card_json

Outcome = Literal["added", "closed", "removed", "reworded"]

OVERTURNS, TOUCHES, ADDS, UNCHECKED = "Overturns", "Touches", "Adds", "Could not be checked"
HOW_TO_SETTLE = (
    'If a step is still true, confirm it: `seqthink note "It holds." --confirms SESSION:STEP`. '
    "If not, use `--supersedes`. For CI, `seqthink share` that note and commit it."
)
_VERBS = {"superseded": "supersedes", "refuted": "refutes", "retracted": "retracts"}


class Finding(NamedTuple):
    """A constraint, decision or dead end that a change bears on."""

    card: Card  # as it was at the base, unless the change adds it
    outcome: Outcome | None = None
    after: Card | None = None  # as the change leaves it, if closed or reworded
    closed_by: Card | None = None
    confirmed_by: Card | None = None  # a step of the change
    touched: bool = False  # its cited lines changed, or may have
    unchecked: bool = False  # they may have
    places: Sequence[Card] = ()  # the card at each of its touched places, or else at all

    @property
    def needs_reviewer(self) -> bool:
        is_constraint = self.card.step.kind == "constraint" and self.card.is_live
        return is_constraint and self.outcome not in (None, "added")

    @property
    def is_unanswered(self) -> bool:
        is_answered = self.confirmed_by or self.outcome == "closed"
        return self.touched and not (is_answered or self.unchecked or self.needs_reviewer)

    @property
    def fails(self) -> bool:
        return self.needs_reviewer or self.is_unanswered or self.unchecked

    @property
    def section(self) -> str:
        return {None: TOUCHES, "added": ADDS}.get(self.outcome, OVERTURNS)

    @property
    def problem(self) -> str | None:
        if self.needs_reviewer:
            return "A reviewer must agree to overturning a constraint."
        if self.unchecked:
            return "Its file changed, and its lines could not be checked."
        return "Its lines changed, and the change does not confirm it." if self.fails else None

    def deeds(self) -> Iterator[tuple[str, str]]:
        """What the change does to it: in our words, and in those of a step if there is one."""
        if self.outcome and self.touched and not self.unchecked:
            yield "The change edits its lines", ""
        if self.outcome == "removed":
            yield "The change removes it, or makes its shared file unreadable", ""
        elif self.outcome == "reworded" and (after := self.after):
            if after.step.text == self.card.step.text:
                yield "The change edits its kind, pin or sources", ""
            else:
                yield "The change rewords it to", after.step.text
        status = self.after.status if self.after and self.card.is_live else ""
        verb = _VERBS.get(status, "closes")
        for deed, by in ((verb, self.closed_by), ("confirms", self.confirmed_by)):
            if by:
                who = f" ({by_person(by.step.person)})" if by.step.person else ""
                yield f"The change {deed} it{who}", by.step.text


class Diff(NamedTuple):
    findings: list[Finding]  # those that fail come first
    unchecked: Mapping[str, str]  # the reason, by path
    titles: Mapping[str, str]  # by session

    @property
    def fails(self) -> bool:
        return bool(self.unchecked) or any(each.fails for each in self.findings)

    def sections(self) -> dict[str, list[Finding]]:
        names = (OVERTURNS, TOUCHES, ADDS)
        found = {name: [each for each in self.findings if each.section == name] for name in names}
        return {name: findings for name, findings in found.items() if findings}

    def summary(self) -> str:
        """Such as: The change overturns 1 step, touches 2 and adds 1."""
        counts = [
            f"{name.lower()} {f'{len(findings):,}' if number else counted(len(findings), 'step')}"
            for number, (name, findings) in enumerate(self.sections().items())
        ]
        if not counts:
            return "No recorded step is known to be affected."
        return f"The change {' and '.join(filter(None, [', '.join(counts[:-1]), counts[-1]]))}."

    def verdict(self) -> str | None:
        if failing := sum(each.fails for each in self.findings):
            return f"{counted(failing, 'step')} {'need' if failing > 1 else 'needs'} attention."
        return "Not everything could be checked." if self.unchecked else None


def diff_json(diff: Diff, *, everything: bool) -> list[dict[str, Any]]:
    """An item for each touched citation. With `everything`, also for the other findings."""
    return [
        card_json(card) | {"diff": _fields(finding)}
        for finding in diff.findings
        if finding.touched or everything
        for card in finding.places or [finding.card]
    ]


def _fields(finding: Finding) -> dict[str, Any]:
    return {
        "lines": "unchecked" if finding.unchecked else "changed" if finding.touched else None,
        "outcome": finding.outcome,
        "closed_by": finding.closed_by and finding.closed_by.id,
        "confirmed_by": finding.confirmed_by and finding.confirmed_by.id,
        "fails": finding.fails,
    }
