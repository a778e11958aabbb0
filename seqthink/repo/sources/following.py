"""Finding cited lines in another version of their file.

Candidates are exact copies, blocks of the same name, and ranges where the hashes line up. Each is
scored by its lines, its neighbours and its enclosing blocks, so that an edited function is not
taken for its unedited twin in another class.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.alignment import aligned_ranges, rarity
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.sketch import (
    NEIGHBOURS,
    Sketch,
    cited_lines,
    name_of,
    neighbours,
    scope_of,
    sketch_of,
)
from seqthink.repo.sources.text import Text, nearest

_NAMESAKES = 30
_DECORATOR_LINES = 20
_TRIMMED_LINES = 50
_TELLING_CHARS = 20  # shorter lines, such as `)` or `return`, turn up by chance


class Found(NamedTuple):
    lines: Lines | None  # None for a whole file
    edited: bool


class _Evidence(NamedTuple):
    """What speaks for one candidate. Shares run from 0 to 1."""

    lines: Lines
    exact: bool
    kept: float  # the share of the cited lines that it holds
    above: float
    below: float
    same_name: bool
    same_scope: bool

    @property
    def context(self) -> float:
        return self.above + self.below

    @property
    def score(self) -> float:
        identity = self.same_name + self.same_scope + 2 * (self.same_name and self.same_scope)
        return 2 * self.kept + self.exact / 2 + self.context + identity


def follow(mark: Fingerprint, text: Text) -> Found | None:
    """Where the cited lines are in this text, or None if nothing in it can be told to be them."""
    lines = cited_lines(mark)
    if lines is None:
        return Found(None, edited=text.digest(None) != mark["sha256"])
    sketch = sketch_of(mark, lines)
    in_place = lines[1] <= len(text) and text.digest(lines) == sketch.digest
    if "hashes" not in mark:
        return Found(lines, edited=False) if in_place else _follow_digest(text, sketch)
    former_neighbours = (sketch.above, sketch.below)
    if in_place and neighbours(text, lines) == former_neighbours:
        return _with_growth(text, sketch, lines)

    copies = text.places_of(sketch.digest, sketch.anchor, lines)
    for copy in copies:
        if neighbours(text, copy) == former_neighbours and _same_scope(text, sketch, copy):
            return _with_growth(text, sketch, copy)
    best = _best_candidate(text, sketch, copies)
    if best is None:
        return None
    return _with_growth(text, sketch, best.lines) if best.exact else Found(best.lines, edited=True)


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


def _best_candidate(text: Text, sketch: Sketch, copies: list[Lines]) -> _Evidence | None:
    namesakes = _namesakes(text, sketch)
    aligned = list(aligned_ranges(text, sketch))
    if sketch.block:
        heads = [*namesakes, *(head for lines in aligned for head in _heads_near(text, lines))]
        edited = [_block_of(text, sketch, head) for head in dict.fromkeys(heads)]
    else:
        edited = [_trimmed_to_scope(text, sketch, lines) for lines in aligned]
        edited += [(head, head) for head in namesakes if len(sketch.inside) == 1]

    exact = (_weigh(text, sketch, lines, exact=True) for lines in copies)
    credible = [found for found in exact if _is_the_copy(text, sketch, found, len(copies))]
    # What merely surrounds a copy is that copy, or its twin, and has been judged as such.
    edited = [(a, b) for a, b in edited if not any(a <= c <= d <= b for c, d in copies)]
    similar = (_weigh(text, sketch, lines, exact=False) for lines in edited)
    credible += [found for found in similar if _is_the_edit(text, sketch, found, namesakes)]
    # Of equal scores the first wins, which is the copy nearest to the former place.
    return max(credible, key=lambda found: found.score, default=None)


def _is_the_copy(text: Text, sketch: Sketch, found: _Evidence, copies: int) -> bool:
    """Whether equal lines are the cited ones, and not a twin such as another `return False`."""
    if copies < sketch.copies:
        defines = sketch.block and not text.outline.is_control_flow(found.lines[0])
        return found.same_scope and (defines or found.context >= 1)
    telling = len(b"".join(text.part(found.lines).split())) >= _TELLING_CHARS
    return telling or found.same_scope or found.context >= 0.5


def _is_the_edit(text: Text, sketch: Sketch, found: _Evidence, namesakes: list[int]) -> bool:
    """Whether other lines are what the cited ones became, and not merely similar to them."""
    if found.same_name and found.same_scope:
        if sketch.block and not all(map(text.outline.is_control_flow, namesakes)):
            return True
        if len(namesakes) == 1 and found.context > 0:
            return True
    if sketch.block:  # renamed, or moved to another class
        hinted = found.context >= 0.75 or found.same_name
        return found.kept >= (0.3 if hinted else 0.75)
    if found.kept >= 0.5 and (found.same_scope or len(sketch.inside) > 2):
        return True
    return found.context >= (0.5 if found.kept else 1)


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
    heads = [head for head in heads if scope_of(text, head) == sketch.scope]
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


def _weigh(text: Text, sketch: Sketch, lines: Lines, *, exact: bool) -> _Evidence:
    head = text.outline.head_in(*lines)
    # A few more neighbours than were stored, since lines may have been added between them.
    above, below = neighbours(text, lines, NEIGHBOURS + 2)
    return _Evidence(
        lines,
        exact,
        1.0 if exact else _kept(text, sketch, lines),
        _agreement(sketch.above[::-1], above[::-1]),
        _agreement(sketch.below, below),
        same_name=(name_of(text, head) if head else "") == sketch.name,
        same_scope=_same_scope(text, sketch, lines),
    )


def _same_scope(text: Text, sketch: Sketch, lines: Lines) -> bool:
    head = text.outline.head_in(*lines)
    return (scope_of(text, head) if head else "") == sketch.scope


def _kept(text: Text, sketch: Sketch, lines: Lines) -> float:
    """The share of the cited lines in a range. It is less for a range that is far longer."""
    held = total = 0.0
    for line_hash in sketch.inside:
        places = text.by_hash.get(line_hash, ())
        total += rarity(text, line_hash)
        if bisect_left(places, lines[0]) < bisect_left(places, lines[1] + 1):
            held += rarity(text, line_hash)
    growth = (lines[1] - lines[0] + 1) / (sketch.lines[1] - sketch.lines[0] + 1)
    return held / total * min(1, 2 / growth) if total else 0.0


def _agreement(former: list[str], today: list[str]) -> float:
    """How alike two lists of neighbours are, the nearest first. Lines in place count double."""
    if not former:
        return float(not today)
    in_place = sum(old == new for old, new in zip(former, today, strict=False))
    return (in_place + sum(old in today for old in former)) / (2 * len(former))
