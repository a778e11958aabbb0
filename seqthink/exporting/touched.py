"""The steps that cite some lines, as Markdown for a pull request."""

from collections.abc import Mapping, Sequence

from seqthink.domain.card import Card
from seqthink.domain.references import session_of
from seqthink.domain.text import by_person, counted
from seqthink.exporting.markdown_text import code, inline

_TEXT_CHARS = 400
_GROUNDS = 3


def to_markdown(found: Sequence[Card], titles: Mapping[str, str], what: str) -> str:
    """`what` says in words which lines they cite."""
    by_step: dict[str, list[Card]] = {}
    for card in found:
        by_step.setdefault(card.id, []).append(card)
    if not by_step:
        return f"No recorded step bears on {inline(what)}.\n"
    lines = [f"### {counted(len(by_step), 'recorded step')} on {inline(what)}", ""]
    for cards in by_step.values():
        lines += _entry(cards, titles)
    return "\n".join(lines) + "\n"


def _entry(cards: list[Card], titles: Mapping[str, str]) -> list[str]:
    card, step = cards[0], cards[0].step
    label = card.kind if card.is_live else f"{card.status} {card.kind}"
    places = ", ".join(code(each.place.label) for each in cards if each.place)
    lines = [f"- **{label.capitalize()}** at {places}: {_text(card)}"]
    if closer := card.closer:
        lines.append(f"  - {card.status.capitalize()} by: {_text(closer)}")
    if card.recheck:
        lines.append(f"  - **Needs a recheck**: {inline(card.recheck[0])}")
    for ground in card.grounds[:_GROUNDS] if card.is_live else ():
        lines.append(
            f"  - Because{'' if ground.is_live else f' ({ground.status})'}: {_text(ground)}"
        )
    title = inline(titles.get(session_of(step.id), ""), _TEXT_CHARS)
    who = f" {inline(by_person(step.person))}" if step.person else ""
    if card.origin:
        who += f" ({inline(card.origin)})"
    return [*lines, f"  - {code(step.id)}{who}, from {step.at[:10]}: {title}"]


def _text(card: Card) -> str:
    return inline(card.step.text, _TEXT_CHARS)
