"""The notes that a model gets without asking: few, each text once, and never cut in silence."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from seqthink.domain.card import Card
from seqthink.domain.text import clip, counted, span_label
from seqthink.views.brief_lines import Line, few, short_label, widen
from seqthink.views.recall import DEAD_END, EVIDENCE, LONG, SHORT, card_line, rank

UNASKED_CHARS = 800

_MEDIUM = 240
_LAST_LINE_CHARS = 200
_NAMED_FILES, _NAMED_RANGES = 2, 5


class Noted(NamedTuple):
    text: str = ""
    step_ids: Sequence[str] = ()  # as `SESSION:STEP`, the best first
    # What to remember so that nothing is repeated: those ids, and hashes of the texts.
    told: Sequence[str] = ()


def noted(
    found: Iterable[Card],
    told: Collection[str],
    max_chars: int,
    elsewhere: Iterable[Card] = (),
    *,
    is_all: bool = True,
) -> Noted:
    """`found` has the best first. Those `elsewhere` in the same files are only counted, once."""
    cards = _distinct(found, told)
    others = _distinct(elsewhere, {*told, *(key for card in cards for key in _keys(card))})
    others = [card for card in others if _file_key(card) not in told]
    last = _last_line([], others, is_all=is_all)
    lines = _fitted(cards, max_chars - len(last))
    if len(lines) < len(cards):
        lines = _fitted(cards, max_chars - len(_last_line(cards, others, is_all=is_all)))
        last = _last_line(cards[len(lines) :], others, is_all=is_all)
    given = cards[: len(lines)]
    while len(text := _joined(given, lines, last)) > max_chars and given:
        given.pop()  # the last line grew, because a gap opened between two ranges
        last = _last_line(cards[len(given) :], others, is_all=is_all)
    widen(lines[: len(given)], LONG, max_chars - len(text))
    keys = [*(key for card in given for key in _keys(card)), *map(_file_key, others)]
    return Noted(_joined(given, lines, last), [card.id for card in given], [*dict.fromkeys(keys)])


def _distinct(cards: Iterable[Card], told: Collection[str]) -> list[Card]:
    """Without a text that came before, or one that only backs a step which is given anyway."""
    kept, seen, cards = [], set(told), list(cards)
    given = seen | {card.id for card in cards}
    for card in cards:
        is_reason = rank(card) == EVIDENCE and f"reason {card.id}" in seen
        is_assent = card.step.kind == "note" and not given.isdisjoint(card.step.confirms)
        if not (is_reason or is_assent) and seen.isdisjoint([card.id, _text_key(card)]):
            kept.append(card)
            seen.update(_keys(card))
    return kept


def _keys(card: Card) -> list[str]:
    return [card.id, _text_key(card), *([f"reason {card.closed_by}"] if card.closed_by else [])]


def _text_key(card: Card) -> str:
    """The same words mean something else once they are ruled out, or where they do not hold."""
    closer = card.history.by_id.get(card.closed_by or "")
    words = card.step.text.casefold().rstrip(". ")
    return _hashed([" ".join(words.split()), rank(card), closer and closer.text, card.holds])


def _file_key(card: Card) -> str:
    return _hashed(card.place and card.place.path)


def _hashed(value: object) -> str:
    return f"{crc32(ascii(value).encode()):x}"


def _fitted(cards: Sequence[Card], room: int) -> list[Line]:
    """A line for each of the first cards. A later one never takes the room of a dead end."""
    lines: list[Line] = []
    origins: set[str | None] = {None}
    for card in cards:
        if (rank(card) or 0) > DEAD_END:
            room = widen(lines, LONG, room)
        line = card_line(card, says_origin=False)
        line.width = SHORT if lines else 1
        cost = len(line) + 1 + (0 if card.origin in origins else len(_heading(card.origin)) + 1)
        if cost > room:
            break
        room -= cost + line.grow(LONG if card.is_ruled_out else _MEDIUM, room - cost)
        lines.append(line)
        origins.add(card.origin)
    return lines


def _joined(cards: Sequence[Card], lines: Sequence[Line], last: str) -> str:
    groups: dict[str | None, list[str]] = {None: []}
    for card, line in zip(cards, lines, strict=False):
        groups.setdefault(card.origin, [_heading(card.origin)]).append(str(line))
    return "\n".join(filter(None, [*(line for group in groups.values() for line in group), last]))


def _heading(origin: str | None) -> str:
    return f"Notes {origin}:"


def _last_line(left: Sequence[Card], elsewhere: Sequence[Card], *, is_all: bool) -> str:
    parts = []
    if left:
        parts.append(f"{counted(len(left), 'more note')} did not fit{_at(left)}")
    if elsewhere:
        files = [*dict.fromkeys(short_label(c.place.path, 50) for c in elsewhere if c.place)]
        count = counted(len(elsewhere), "more note")
        parts.append(f"{count} on other lines of {few(files, _NAMED_FILES)}")
    if not parts:
        return ""
    counts = clip(("" if is_all else "At least ") + "; ".join(parts), _LAST_LINE_CHARS)
    return f"{counts}. recall gives them."


def _at(cards: Sequence[Card]) -> str:
    """Such as ", at a.py:3-9, 40-52". Near ranges are joined, so that a few cover them all."""
    by_file: dict[str, list[tuple[int, int]]] = {}
    for place in filter(None, (card.place for card in cards)):
        by_file.setdefault(place.path, []).extend(filter(None, [place.lines]))
    labels = [
        ":".join(filter(None, [short_label(path, 50), ", ".join(map(span_label, _few(ranges)))]))
        for path, ranges in by_file.items()
    ]
    return f", at {few(labels, _NAMED_FILES)}" if labels else ""


def _few(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    if not ranges:
        return []
    starts, ends = (sorted(side) for side in zip(*ranges, strict=True))
    gaps = [at for at in range(1, len(starts)) if starts[at] > ends[at - 1] + 1]
    widest = sorted(gaps, key=lambda at: ends[at - 1] - starts[at])[: _NAMED_RANGES - 1]
    return [(starts[a], ends[b - 1]) for a, b in pairwise([0, *sorted(widest), len(starts)])]
