"""Drawing a tree of any depth."""

from collections.abc import Sequence
from typing import NamedTuple

from seqthink.cli.display.screen import Screen, Spans

_WIDEST_LEAD = 36


class Node(NamedTuple):
    spans: Spans
    children: list["Node"]
    details: Sequence[Spans] = ()  # further lines, under the first


def draw(screen: Screen, nodes: Sequence[Node], *, cut: bool = False) -> None:
    """Draw the nodes as the children of the line above."""
    waiting = _queued(nodes, "")
    while waiting:
        node, rails, last = waiting.pop()
        below = rails + ("   " if last else "│  ")
        hang = below + ("│  " if node.children else "   ")
        screen.line(*node.spans, lead=rails + ("└─ " if last else "├─ "), hang=hang, cut=cut)
        for detail in node.details:
            screen.line(*detail, lead=hang, cut=cut)
        if len(below) > _WIDEST_LEAD:  # stop indenting, or a deep tree would leave the screen
            below = "…  " + below[6:]
        waiting += _queued(node.children, below)


def _queued(nodes: Sequence[Node], rails: str) -> list[tuple[Node, str, bool]]:
    return [(node, rails, place == 0) for place, node in enumerate(reversed(nodes))]
