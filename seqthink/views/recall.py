"""What a project knows, and what people have added, as text that never exceeds its budget."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from seqthink.domain.card import (
    Card,
)
from seqthink.domain.steps import REJECTED_OPTION, Kind
from seqthink.domain.text import counted, one_line
from seqthink.views.brief_lines import Line, closing_words, few, short_label, signed_id, widen

if TYPE_CHECKING:
    from seqthink.domain.session import Session


RECALLED_CHARS = 2000
COMMITMENT, DEAD_END, OPEN_WORK, EVIDENCE = range(4)

SHORT, LONG = 120, 600
_MORE = "There is more: recall with a larger max_chars."
_RANKS: dict[Kind, int] = {
    "constraint": COMMITMENT,
    "decision": COMMITMENT,
    "evidence": EVIDENCE,
    "observation": EVIDENCE,
    "note": EVIDENCE,
}
_ATTEMPTS = ("dead_end", "option", "decision")

_STEPS, _TEXT_CHARS = 3, 300


class Recalled(NamedTuple):
    text: str
    step_ids: list[str]  # as `SESSION:STEP`, the best first


def rank_of(kind: Kind, ruled_out: bool) -> int:
    return DEAD_END if ruled_out else _RANKS.get(kind, OPEN_WORK)


def rank(card: Card) -> int | None:
    """None for a step that is superseded, finished or retracted, which is never recalled."""
    return rank_of(card.step.kind, card.is_ruled_out) if card.is_live or card.is_ruled_out else None


def merged(answers: Iterable[Iterable[Card]]) -> Iterator[Card]:
    """Several answers as one, each step once. Each has the best first."""
    seen = set()
    for card in heapq.merge(*answers, key=lambda each: rank(each) or 0):
        if card.id not in seen:
            seen.add(card.id)
            yield card


def holding_first(cards: Iterable[Card]) -> Iterator[Card]:
    """In the same order, except that those whose work is not here come after all the others."""
    absent = []
    for card in cards:
        if card.holds:
            yield card
        else:
            absent.append(card)
    yield from absent


def recalled(found: Iterable[Card], max_chars: int) -> Recalled:
    """`found` has the best first, and is read only as far as there is room."""
    lines: dict[str, Line] = {}
    reasons: set[str | None] = set()
    room, is_widened, more = max_chars + 1, False, ""
    for card in found:
        if rank(card) == EVIDENCE and not card.step.pinned:
            if card.id in reasons:  # it already stands beside the dead end
                continue
            if not is_widened:  # evidence must not cut short what matters more
                room, is_widened = widen(lines.values(), LONG, room), True
        line = card_line(card)
        line.width = SHORT
        if len(line) >= room and not lines:
            line.width = 1
            line.grow(SHORT, max(0, room - len(line) - 1))
        if len(line) >= room:
            # Whoever asked would take a cut list for the whole, so the notice is worth a step.
            while room <= len(_MORE) and len(lines) > 1:
                room += len(lines.popitem()[1]) + 1
            more = _MORE if room > len(_MORE) else ""
            break
        room -= len(line) + 1
        lines[card.id] = line
        reasons.add(card.closed_by)
    widen(lines.values(), LONG, room - (len(more) + 1 if more else 0))
    return Recalled("\n".join(filter(None, [*map(str, lines.values()), more])), list(lines))


def card_line(
    card: Card, *, order: int = 0, says_pinned: bool = True, says_origin: bool = True
) -> Line:
    step, closer = card.step, card.closer
    remarks = [f"recheck: {reason}" for reason in card.recheck[:1]]
    # An agent that reads only "ruled out" gives up on the goal, and not just on that way to it.
    # What a person has refused is meant to be given up.
    if card.is_ruled_out and step.kind in _ATTEMPTS and not (closer and closer.step.person):
        remarks.append(REJECTED_OPTION if REJECTED_OPTION in step.tags else "one failed attempt")
    if closer and closer.has_fallen:
        remarks.append(f"{closer.id} was later {closer.status}")
    # A dead end names its author beside its id.
    remarks += filter(None, [card.whereabouts, card.origin]) if closer else card.provenance
    remarks = [remark for remark in remarks if says_origin or remark != card.origin]
    end = f" ({'; '.join(remarks)})" if remarks else ""
    if place := card.place:
        by = f", in {card.change.commit.id[:7]}" if card.change and card.change.commit else ""
        end += f" [{short_label(place.label, 100)}{f', {place.state} since' * place.is_stale}{by}]"
    if closer is None:
        kind = ("pinned " if step.pinned and says_pinned else "") + step.kind.replace("_", " ")
        return Line(
            order, f"{step.id} {'ruled out' if card.is_ruled_out else kind}: ", [step.text], end=end
        )
    texts, between = [step.text, closer.step.text], closing_words(card, closer)
    return Line(order, f"{signed_id(step)} ruled out: ", texts, between, end)


def news_lines(cards: Sequence[Card], rechecks: Sequence[str]) -> list[str]:
    """`cards` has the oldest first. Only the latest few are quoted."""
    lines = list(map(_line, cards[-_STEPS:]))
    if earlier := [card.id for card in cards[:-_STEPS]]:
        count = counted(len(earlier), "step")
        lines.insert(0, f"People also added {count}. read_session gives {few(earlier)}.")
    if rechecks:
        lines.append(f"Because of that, recheck {few(rechecks, 10)}.")
    return lines


def _line(card: Card) -> str:
    step = card.step
    name = one_line(step.author.get("name", ""), 40) if step.author else ""
    kind = ("pinned " if step.pinned else "") + step.kind.replace("_", " ")
    links = few([f"{link.replace('_', ' ')} {target}" for link, target in step.links()])
    what = f"{step.id} ({kind}{'; ' if links else ''}{links})"
    who = f"{name}, a person," if name else "A person"
    return f"{who} added {what}: {one_line(step.text, _TEXT_CHARS)}"


def state_line(session: "Session") -> str:
    """For a session that a person has closed or reopened."""
    if session.is_open:
        return f"A person reopened session {session.id}. Resume it if it is your work."
    outcome = one_line((session.completion or {}).get("outcome", ""), _TEXT_CHARS)
    return f"A person closed session {session.id}" + (f": {outcome}" if outcome else ".")
