"""Finding cited lines in a text: another version of their file, or a file they may have moved to.

Candidates are copies, blocks of the same name, and ranges where the hashes line up. Each is scored
by its lines, its neighbours and its enclosing blocks, so that an edited function is not taken for
its unedited twin in another class. Where two score alike, neither is taken.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.sketch import (
    EDGE,
    NEIGHBOURS,
    Sketch,
    cited_lines,
    copies_of,
    name_of,
    neighbours,
    run_of,
    scope_of,
    sketch_of,
)
from seqthink.repo.sources.text import MOST_COPIES, TELLING_CHARS, Text, nearest, split_hashes

_NAMESAKES = 30
_DECORATOR_LINES = 20
_TRIMMED_LINES = 50
_PLACES_OF_A_LINE = 8  # a line that is more common than this says little about where to look
_GROWTH = 10  # how many lines may be added at an edge and still count as replacing it
MARGIN = 0.5  # of a score, by which one place must beat another
_CERTAIN = 9.0  # above every score


class Found(NamedTuple):
    lines: Lines | None  # None for a whole file
    edited: bool
    score: float = _CERTAIN

    @property
    def is_certain(self) -> bool:
        """Whether it is not worth looking for a better place in other files."""
        return not self.edited or self.score >= 3


class _Match(NamedTuple):
    line: int  # in today's text
    rank: int  # among the hashes above, inside and below, in this order


class _Evidence(NamedTuple):
    """What speaks for one candidate."""

    lines: Lines
    exact: bool
    kept: float  # the share of the cited lines that it holds
    context: float  # how alike its neighbours are, above and below: from 0 to 2
    same_name: bool
    same_head: bool  # which tells an overload from the others
    same_scope: float  # less than 1 if further blocks have come between the former ones

    @property
    def score(self) -> float:
        identity = self.same_name + self.same_scope + 2 * self.same_name * self.same_scope
        return 2 * self.kept + self.exact / 2 + self.context + self.same_head + identity


def follow(mark: Fingerprint, text: Text, *, is_its_file: bool = True) -> Found | None:
    """Where the cited lines are in this text, or None if nothing in it can be told to be them.

    It takes more to believe that they are in a text that is no version of their file.
    """
    lines, run = cited_lines(mark), run_of(mark)
    if lines is None:
        is_same = text.digest(None) == mark["sha256"]
        if run and not is_same:
            every = text.tokens.between(1, len(text), is_block=True)
            is_same = run.length == len(every) and any(copies_of(run, text, is_block=True))
        return Found(None, edited=not is_same) if is_same or is_its_file else None
    sketch = sketch_of(mark, lines)
    in_place = is_its_file and lines[1] <= len(text) and text.digest(lines) == sketch.digest
    if "hashes" not in mark:
        found = Found(lines, edited=False) if in_place else _follow_digest(text, sketch)
        is_long = found and not found.edited and _size(text, found.lines) >= 4 * TELLING_CHARS
        return found if is_its_file or is_long else None
    former_neighbours = (sketch.above, sketch.below)
    if in_place and neighbours(text, lines) == former_neighbours:
        return _with_growth(text, sketch, lines)

    copies = text.places_of(sketch.digest, sketch.anchor, lines)
    for copy in copies if is_its_file else ():
        if neighbours(text, copy) == former_neighbours and _same_scope(text, sketch, copy) == 1:
            return _with_growth(text, sketch, copy)
    sides = dict.fromkeys(copies, 0)
    if run and (reformatted := dict(copies_of(run, text, is_block=sketch.block))):
        # An exact copy may have blank lines at its ends, and then it is the better range.
        for place, count in reformatted.items():
            sides[next((copy for copy in copies if _holds(copy, place)), place)] = count
        sketch = sketch._replace(copies=run.copies)
    best = _best_candidate(text, sketch, sides, is_its_file)
    if best and best.exact:
        return _with_growth(text, sketch, best.lines)._replace(score=best.score)
    if best and sketch.block and best.lines[0] == best.lines[1]:
        return Found(best.lines, True, 0)  # such as an import that a moved function left behind
    return best and Found(best.lines, True, best.score)


def _follow_digest(text: Text, sketch: Sketch) -> Found | None:
    """For a fingerprint without line hashes: an exact copy, or else its first line."""
    if copies := text.places_of(sketch.digest, sketch.anchor, sketch.lines):
        # With fewer copies than before, what is left may be a twin, such as another `return False`.
        return Found(copies[0], edited=False) if len(copies) >= sketch.copies else None
    starts = text.starts_with(sketch.anchor)
    if len(starts) != 1 or not text.filled_in((starts[0], starts[0])):
        return None
    first = starts[0]
    last = min(first + sketch.lines[1] - sketch.lines[0], len(text))
    end = text.outline.end_of(text.outline.head_in(first, last) or first, last)
    return Found((first, min(end, last) if end > first else last), edited=True)


def _with_growth(text: Text, sketch: Sketch, copy: Lines) -> Found:
    """A cited function has changed if lines were added at its end, though its old lines stand."""
    head = text.outline.head_in(*copy) if sketch.block else None
    end = text.outline.end_of(head) if head else 0
    return Found((copy[0], max(copy[1], end)), edited=end > copy[1])


def _best_candidate(
    text: Text, sketch: Sketch, copies: dict[Lines, int], is_its_file: bool
) -> _Evidence | None:
    """`copies` tells on how many sides each has its former tokens as neighbours."""
    namesakes = _namesakes(text, sketch)
    aligned = list(_aligned_ranges(text, sketch))
    if sketch.block:
        heads = [*namesakes, *nearest(text.by_name.get(sketch.name, ()), sketch.lines[0], 2)]
        heads += [head for lines in aligned for head in _heads_near(text, lines)]
        edited = [_block_of(text, sketch, head) for head in dict.fromkeys(heads)]
    else:
        edited = [_trimmed_to_scope(text, sketch, lines) for lines in aligned]
        edited += [(head, head) for head in namesakes if len(sketch.inside) == 1]

    nearest_first = sorted(copies, key=lambda lines: abs(lines[0] - sketch.lines[0]))[:MOST_COPIES]
    exact = (_weigh(text, sketch, lines, copies[lines]) for lines in nearest_first)
    # What merely surrounds a copy is that copy, or its twin, and has been judged as such.
    edited = [lines for lines in edited if not any(_holds(lines, copy) for copy in copies)]
    similar = (_weigh(text, sketch, lines, None) for lines in edited)
    edits = [found for found in similar if _is_the_edit(text, sketch, found, namesakes)]
    if len(copies) < sketch.copies and any(found.context == 2 for found in edits):
        exact = (found for found in exact if found.context == 2)  # the others are its twins
    credible = [*(f for f in exact if _is_the_copy(text, sketch, f, len(copies))), *edits]
    if not is_its_file:
        credible = [found for found in credible if _has_moved_here(text, sketch, found)]
    # Of equal scores the first wins, which is the copy nearest to the former place.
    best = max(credible, key=lambda found: found.score, default=None)
    if best is None or (best.exact and len(copies) == sketch.copies):
        return best
    (first, last), least = best.lines, best.score - MARGIN
    rivals = (found.lines for found in credible if found.score > least)
    return None if any(end < first or last < start for start, end in rivals) else best


def _has_moved_here(text: Text, sketch: Sketch, found: _Evidence) -> bool:
    """Whether lines in another file are the cited ones. Like code is common across a project."""
    size, in_its_block = _size(text, found.lines), bool(found.same_scope and sketch.scope)
    if sketch.block and not text.outline.is_control_flow(found.lines[0]):
        held = (n for n in text.filled_in(found.lines) if text.hashes([n])[0] in sketch.inside)
        size = size if found.exact else sum(_size(text, (line, line)) for line in held)
        if found.same_name and in_its_block and found.context > 0:
            return True
        if found.same_name and (in_its_block or _is_the_only_one(text, sketch)):
            kept, lines = 0.2, 1 if found.same_scope else 2
        else:
            kept, lines = (0.5, 3) if found.same_name else (0.75, 6)
        return found.kept >= kept and size >= lines * TELLING_CHARS
    if not found.exact:
        return in_its_block and found.context + found.kept >= 0.75
    is_long = size >= (1 if found.same_scope else 6) * TELLING_CHARS
    return is_long or found.context >= (0.25 if in_its_block else 1.5)


def _is_the_copy(text: Text, sketch: Sketch, found: _Evidence, copies: int) -> bool:
    """Whether equal lines are the cited ones, and not a twin such as another `return False`."""
    if copies < sketch.copies:
        defines = sketch.block and not text.outline.is_control_flow(found.lines[0])
        return found.same_scope > 0 and (defines or found.context >= 1)
    is_telling = _size(text, found.lines) >= (1 if found.context else 2) * TELLING_CHARS
    return is_telling or found.same_scope > 0 or found.context >= 0.5


def _is_the_edit(text: Text, sketch: Sketch, found: _Evidence, namesakes: list[int]) -> bool:
    """Whether other lines are what the cited ones became, and not merely similar to them."""
    if found.same_name and found.same_scope:
        if sketch.block and not all(map(text.outline.is_control_flow, namesakes)):
            return True
        first = found.lines[0]
        is_a_call = b"(" in text.lines[first - 1].partition(b"=")[0]
        is_a_call = is_a_call and text.outline.end_of(first, first) == first
        if len(namesakes) == 1 and found.context > is_a_call / 2:
            return True
    if sketch.block:  # renamed, or moved to another class
        if found.same_name and _is_the_only_one(text, sketch):
            return True
        has_rare_name = found.same_name and len(text.by_name.get(sketch.name, ())) <= 2
        return found.kept >= (0.3 if found.context >= 0.75 or has_rare_name else 0.75)
    if not found.same_scope:
        return found.kept + found.context >= (0.5 if len(sketch.inside) > 3 else 1.25)
    return found.kept >= 0.5 or found.context >= (0.5 if found.kept else 1)


def _is_the_only_one(text: Text, sketch: Sketch) -> bool:
    return sketch.unique and len(text.by_name.get(sketch.name, ())) == 1


def _trimmed_to_scope(text: Text, sketch: Sketch, lines: Lines) -> Lines:
    """The range without new lines at its ends that lie outside the function that was cited in."""

    def belongs(line: int) -> bool:
        cited = text.hashes([line])[0] in sketch.inside
        return cited or scope_of(text, line).endswith(sketch.scope)

    filled = text.filled_in(lines)
    first = next(filter(belongs, filled[:_TRIMMED_LINES]), lines[0])
    return first, next(filter(belongs, filled[::-1][:_TRIMMED_LINES]), lines[1])


def _namesakes(text: Text, sketch: Sketch) -> list[int]:
    """The heads that have the cited head's name, in blocks of the same names as before."""
    heads = nearest(text.by_name.get(sketch.name, ()), sketch.lines[0], 10 * _NAMESAKES)
    heads = [head for head in heads if _same_scope(text, sketch, (head, head))]
    return heads[:_NAMESAKES]


def _heads_near(text: Text, lines: Lines) -> Iterator[int]:
    """The heads of the blocks that a range may be the remains of."""
    head = text.outline.head_in(*lines) or lines[0]
    if text.outline.is_head(head) and text.outline.end_of(head, head) > head:
        yield head
    yield from text.outline.scope(head)


def _block_of(text: Text, sketch: Sketch, head: int) -> Lines:
    """A head's block, from the decorator or comment that the citation began with."""
    first = head
    for line in range(head - 1, max(0, head - _DECORATOR_LINES), -1):
        ends_another = text.outline.is_head(line) and text.outline.head_in(line, head) != head
        if not text.filled_in((line, line)) or ends_another:
            break
        if text.hashes([line]) == sketch.inside[:1]:
            first = line
    return first, text.outline.end_of(head)


def _weigh(text: Text, sketch: Sketch, lines: Lines, sides: int | None) -> _Evidence:
    """`sides` is None unless the lines are a copy."""
    head = text.outline.head_in(*lines)
    # A few more neighbours than were stored, since lines may have been added between them.
    above, below = neighbours(text, lines, NEIGHBOURS + 2)
    agreement = _agreement(sketch.above[::-1], above[::-1]) + _agreement(sketch.below, below)
    return _Evidence(
        lines,
        sides is not None,
        _kept(text, sketch, lines) if sides is None else 1.0,
        max(sides or 0, agreement),
        same_name=(name_of(text, head) if head else "") == sketch.name,
        same_head=bool(sketch.block and head and text.hashes([head])[0] in sketch.inside[:3]),
        same_scope=_same_scope(text, sketch, lines),
    )


def _same_scope(text: Text, sketch: Sketch, lines: Lines) -> float:
    head = text.outline.head_in(*lines)
    scope = scope_of(text, head) if head else ""
    if scope == sketch.scope or not sketch.scope:
        return float(scope == sketch.scope)
    today = iter(split_hashes(scope, EDGE))
    return 0.75 * all(name in today for name in split_hashes(sketch.scope, EDGE))


def _kept(text: Text, sketch: Sketch, lines: Lines) -> float:
    """The share of the cited lines in a range. It is less for a range that is far longer."""
    held = total = 0.0
    for line_hash in sketch.inside:
        places = text.by_hash.get(line_hash, ())
        total += _rarity(text, line_hash)
        if bisect_left(places, lines[0]) < bisect_left(places, lines[1] + 1):
            held += _rarity(text, line_hash)
    growth = (lines[1] - lines[0] + 1) / (sketch.lines[1] - sketch.lines[0] + 1)
    return held / total * min(1, 2 / growth) if total else 0.0


def _agreement(former: list[str], today: list[str]) -> float:
    """How alike two lists of neighbours are, the nearest first. Lines in place count double."""
    if not former:
        return float(not today)
    in_place = sum(old == new for old, new in zip(former, today, strict=False))
    return (in_place + sum(old in today for old in former)) / (2 * len(former))


def _rarity(text: Text, line_hash: str) -> float:
    """1 for a line that stands at most once in the text, and less the more often it does."""
    return 1 / math.sqrt(len(text.by_hash.get(line_hash, ())) or 1)


def _aligned_ranges(text: Text, sketch: Sketch) -> Iterator[Lines]:
    """Where the cited lines line up best, and what lies between their former neighbours."""
    hashes = [*sketch.above, *sketch.inside, *sketch.below]
    inside = range(len(sketch.above), len(hashes) - len(sketch.below))
    matches = sorted(
        _Match(line, index)
        for index, line_hash in enumerate(hashes)
        for line in nearest(text.by_hash.get(line_hash, ()), sketch.lines[0], _PLACES_OF_A_LINE)
    )
    weights = [_rarity(text, line_hash) for line_hash in hashes]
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


def _size(text: Text, lines: Lines | None) -> int:
    return len(b"".join(text.part(lines).split()))


def _holds(outer: Lines, inner: Lines) -> bool:
    return outer[0] <= inner[0] <= inner[1] <= outer[1]
