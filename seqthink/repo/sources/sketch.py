"""Describing cited lines by hashes alone, so that they can be recognised after edits."""

from typing import NamedTuple

from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.text import Text, short_hash, split_hashes

NEIGHBOURS = 4  # filled lines that are hashed on each side of a citation
EDGE = 16  # filled lines that are hashed at each end of a long citation
_LONGEST_FIELD = 2 * EDGE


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
    mark["sample"] = "".join(text.sample)
    return mark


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
    named = (outer for outer in text.outline.scope(head) if not text.outline.is_control_flow(outer))
    return "".join(name_of(text, outer) for outer in named)
