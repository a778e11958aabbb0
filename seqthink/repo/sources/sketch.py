"""Describing cited lines by hashes alone, so that they can be recognised after edits."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice, pairwise
from typing import NamedTuple

from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.text import MOST_COPIES, Text, short_hash, split_hashes

NEIGHBOURS = 4  # filled lines that are hashed on each side of a citation
EDGE = 16  # filled lines that are hashed at each end of a long citation
_LONGEST_FIELD = 2 * EDGE
_NEIGHBOUR_TOKENS = 8
_SEARCHED_TOKENS = 1_000_000  # bounds the work on a long citation among equal lines
_PAIRS = 3  # of adjacent lines, under which a citation is looked up
_SYNTAX_FIELD = r"(\d{1,9}) (\d{1,9}) (...)(...)(...)(...) (\w+)"


class Run(NamedTuple):
    """The cited tokens. The four short hashes are of those at their ends, and just beyond."""

    length: int
    copies: int
    before: str
    first: str
    last: str
    after: str
    digest: str


class Copy(NamedTuple):
    """Lines that hold the cited tokens, in whatever layout."""

    lines: Lines
    sides: int  # on how many sides the tokens have their former neighbours


class Sketch(NamedTuple):
    """The hashes in a fingerprint of lines. `Fingerprint` says what each field holds."""

    lines: Lines
    digest: str
    anchor: int | None
    copies: int
    above: list[str]
    inside: list[str]
    below: list[str]
    name: str
    scope: str
    block: bool
    unique: bool


def describe(path: str, text: Text, lines: Lines | None) -> Fingerprint:
    """The fingerprint of lines that exist, or of the whole text."""
    mark: Fingerprint = {"path": path, "sha256": text.digest(lines)}
    if lines:
        mark["lines"], mark["anchor"] = list(lines), text.anchor(lines[0])
        if (copies := text.copies_of(lines)) > 1:
            mark["copies"] = copies
        filled = text.filled_in(lines)
        edges = filled if len(filled) <= 2 * EDGE else [*filled[:EDGE], *filled[-EDGE:]]
        above, below = neighbours(text, lines)
        mark["hashes"] = " ".join(map("".join, (above, text.hashes(edges), below)))
        if head := text.outline.head_in(*lines):
            mark["names"] = name_of(text, head) + scope_of(text, head)
            if text.outline.is_block(head, lines[1]):
                mark["block"] = True
                if len(text.by_name[name_of(text, head)]) == 1:
                    mark["unique"] = True
    mark["sample"] = "".join(text.sample)
    mark["syntax"] = ""
    is_block = "block" in mark or not lines
    if span := text.tokens.between(*(lines or (1, len(text))), is_block=is_block):
        run = _run_at(text, span)
        copies = len([*copies_of(run, text, is_block=is_block)]) if lines else 1
        mark["syntax"] = "{} {} {}{}{}{} {}".format(*run._replace(copies=copies))
    return mark


def lookup_keys(mark: Fingerprint) -> set[str]:
    """A few hashes, of which a file that holds the cited lines very likely has one in its `keys`.

    They survive different edits: one is of the name, one of the first line, and the rest of pairs.
    """
    lines = cited_lines(mark)
    if mark["path"].endswith("/"):
        return set()
    if lines is None:
        return {f"s{found}" for found in sample_of(mark)[:_PAIRS]} or {mark["sha256"][:12]}
    sketch = sketch_of(mark, lines)
    hashes = sketch.inside
    if len(hashes) <= _PAIRS:
        hashes = [*sketch.above[-1:], *hashes, *sketch.below[:1]]
    # A line that is repeated is mostly a bracket.
    pairs = [a + b for a, b in pairwise(hashes) if hashes.count(a) == hashes.count(b) == 1]
    spread = pairs[:: -(-len(pairs) // _PAIRS) or 1]
    return {*spread, f"a{sketch.anchor}", *([f"n{sketch.name}"] if sketch.block else [])}


def run_of(mark: Fingerprint) -> Run | None:
    found = re.fullmatch(_SYNTAX_FIELD, mark.get("syntax", ""))
    return Run(int(found[1]), int(found[2]), *found.groups()[2:]) if found else None


def copies_of(run: Run, text: Text, *, is_block: bool) -> Iterator[Copy]:
    """Where the tokens stand. Sharing a line with others, they must have their former neighbours.

    So a formatter may join the cited line to the next, but `a = b` is not found in `a = b + 1`.
    """
    tokens, hashes = text.tokens, text.token_hashes
    ends = zip(hashes, hashes[run.length - 1 :], strict=False) if run.length else ()
    starts = (at for at, edges in enumerate(ends) if edges == (run.first, run.last))
    for start in islice(starts, min(10 * MOST_COPIES, _SEARCHED_TOKENS // (run.length or 1))):
        span = range(start, start + run.length)
        if _digest(text, span) != run.digest:
            continue
        here, first, last = _run_at(text, span), tokens.lines[start], tokens.lines[span[-1]]
        same_before, same_after = here.before == run.before, here.after == run.after
        begins_a_line = tokens.between(first, last, is_block=is_block).start == start
        if (same_before or begins_a_line) and (same_after or tokens.ends_a_statement(span.stop)):
            following = tokens.lines[span.stop] if span.stop < len(hashes) else len(text) + 1
            while last + 1 < following and re.fullmatch(rb"\s*[),;]+", text.lines[last]):
                last += 1  # such a line may hold no token
            yield Copy((first, last), same_before + same_after)


def _run_at(text: Text, span: range) -> Run:
    hashes, start, stop = text.token_hashes, span.start, span.stop
    around = (
        hashes[max(0, start - _NEIGHBOUR_TOKENS) : start],
        hashes[stop : stop + _NEIGHBOUR_TOKENS],
    )
    before, after = (short_hash("".join(side).encode()) for side in around)
    return Run(len(span), 1, before, hashes[start], hashes[stop - 1], after, _digest(text, span))


def _digest(text: Text, span: range) -> str:
    return sha256(b"\0".join(text.tokens.words[span.start : span.stop])).hexdigest()[:16]


def sketch_of(mark: Fingerprint, lines: Lines) -> Sketch:
    fields = [*mark.get("hashes", "").split(" ", 2), "", ""]
    above, inside, below = (split_hashes(field, _LONGEST_FIELD) for field in fields[:3])
    name, *scope = split_hashes(mark.get("names", ""), _LONGEST_FIELD) or [""]
    return Sketch(
        lines,
        mark["sha256"],
        mark.get("anchor"),
        mark.get("copies", 1),
        above,
        inside,
        below,
        name,
        "".join(scope),
        mark.get("block", False),
        mark.get("unique", False),
    )


def cited_lines(mark: Fingerprint) -> Lines | None:
    lines = mark.get("lines")
    return (max(1, lines[0]), max(1, lines[0], lines[-1])) if lines else None


def sample_of(mark: Fingerprint) -> list[str]:
    return split_hashes(mark.get("sample", ""), _LONGEST_FIELD)


def neighbours(text: Text, lines: Lines, limit: int = NEIGHBOURS) -> tuple[list[str], list[str]]:
    above, below = text.filled_above(lines[0], limit), text.filled_below(lines[1], limit)
    return text.hashes(above), text.hashes(below)


def name_of(text: Text, head: int) -> str:
    return short_hash(text.outline.name(head))


def scope_of(text: Text, head: int) -> str:
    """The names around a head. A function that leaves an `if` is still in the same scope."""
    outline = text.outline
    named = [outer for outer in outline.scope(head) if not outline.is_control_flow(outer)]
    names = [*map(outline.name, named), *outline.receiver([head, *named][-1])]
    return "".join(map(short_hash, names))
