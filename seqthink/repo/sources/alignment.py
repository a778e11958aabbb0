"""Lining a fingerprint's hashes up with a text, to say where edited lines may be now."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.sketch import EDGE, Sketch
from seqthink.repo.sources.text import Text, nearest

_PLACES_OF_A_LINE = 8  # a line that is more common than this says little about where to look
_GROWTH = 10  # how many lines may be added at an edge and still count as replacing it


class _Match(NamedTuple):
    line: int  # in today's text
    rank: int  # among the hashes above, inside and below, in this order


def rarity(text: Text, line_hash: str) -> float:
    """1 for a line that stands at most once in the text, and less the more often it does."""
    return 1 / math.sqrt(len(text.by_hash.get(line_hash, ())) or 1)


def aligned_ranges(text: Text, sketch: Sketch) -> Iterator[Lines]:
    """Where the cited lines line up best, and what lies between their former neighbours."""
    hashes = [*sketch.above, *sketch.inside, *sketch.below]
    inside = range(len(sketch.above), len(hashes) - len(sketch.below))
    matches = sorted(
        _Match(line, index)
        for index, line_hash in enumerate(hashes)
        for line in nearest(text.by_hash.get(line_hash, ()), sketch.lines[0], _PLACES_OF_A_LINE)
    )
    weights = [rarity(text, line_hash) for line_hash in hashes]
    # The middle of a long citation has no hashes, so its second half lies further down.
    unhashed = _length(sketch.lines) - len(inside) if len(inside) == 2 * EDGE else 0
    offsets = [i + unhashed if i >= inside.start + EDGE else i for i in range(len(hashes))]

    own = [match for match in matches if match.rank in inside]
    around = [match for match in matches if match.rank not in inside]
    for chosen in (matches, own, around):
        if lines := _range_of(text, sketch, inside, _best_run(chosen, weights, offsets)):
            yield lines


def _best_run(
    matches: Sequence[_Match], weights: Sequence[float], offsets: Sequence[int]
) -> list[_Match]:
    """The matches in their former order that weigh most, less a cost for the gaps between them."""
    runs: list[tuple[float, list[_Match]]] = []
    for match in matches:
        best: tuple[float, list[_Match]] = (0.0, [])
        for score, run in runs:
            before = run[-1]
            if score > best[0] and before.rank < match.rank and before.line < match.line:
                gap = abs(match.line - before.line - offsets[match.rank] + offsets[before.rank])
                if (score := score - math.log2(1 + gap) / 6 - gap / 100) > best[0]:
                    best = (score, run)
        runs.append((best[0] + weights[match.rank], [*best[1], match]))
    return max(runs, key=lambda found: found[0])[1] if runs else []


def _range_of(text: Text, sketch: Sketch, inside: range, run: list[_Match]) -> Lines | None:
    # The start and the end of the file stand in for neighbours that the citation did not have.
    top = None if sketch.above else _Match(0, -1)
    bottom = None if sketch.below else _Match(len(text) + 1, inside.stop)
    above = next((match for match in reversed(run) if match.rank < inside.start), top)
    below = next((match for match in run if match.rank >= inside.stop), bottom)
    own = [match for match in run if match.rank in inside]
    if not own:
        return _between(text, sketch, inside, above, below) if above and below else None

    first, last = own[0].line, own[-1].line
    if lost := own[0].rank - inside.start:
        room = text.filled_in((above.line + 1 if above else 1, first - 1))[::-1]
        others = inside.start - 1 - above.rank if above else None
        first = _edge(room, lost, others) or first
    if lost := inside.stop - 1 - own[-1].rank:
        room = text.filled_in((last + 1, below.line - 1 if below else len(text)))
        others = below.rank - inside.stop if below else None
        last = _edge(room, lost, others) or last
    return first, last


def _edge(room: Sequence[int], lost: int, lost_neighbours: int | None) -> int | None:
    """The furthest of the unmatched lines that replace the lost ones at an end of the citation."""
    all_of_it = lost_neighbours == 0 and len(room) <= lost + _GROWTH
    taken = room if all_of_it else room[:lost]
    return taken[-1] if taken else None


def _between(
    text: Text, sketch: Sketch, inside: range, above: _Match, below: _Match
) -> Lines | None:
    """The lines between the citation's former neighbours."""
    room = text.filled_in((above.line + 1, below.line - 1))
    lost_above, lost_below = inside.start - 1 - above.rank, below.rank - inside.stop
    if len(room) > lost_above + lost_below:
        room = room[lost_above : len(room) - lost_below]
    if not 0 < len(room) <= 2 * _length(sketch.lines) + _GROWTH:
        return None
    # Lines that were added outside an edge that still stands are not part of the citation.
    hashed = list(zip(room, text.hashes(room), strict=True))
    first = next((line for line, found in hashed if [found] == sketch.inside[:1]), room[0])
    last = next((line for line, found in hashed[::-1] if [found] == sketch.inside[-1:]), room[-1])
    return (first, last) if first <= last else (room[0], room[-1])


def _length(lines: Lines) -> int:
    return lines[1] - lines[0] + 1
