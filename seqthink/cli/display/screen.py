"""Standard output, in colour and wrapped at a terminal, and plain and unwrapped in a pipe.

A line is a sequence of styled spans. Control characters are escaped here, so that no caller can
forget to. Lines are laid out by hand because a layout library takes a millisecond for each event.
"""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

import click

from seqthink.views.inert import inert

Style = Literal[
    "plain", "quiet", "strong", "good", "caution", "bad", "alarm", "name", "model", "person"
]
Span = tuple[str, Style]
Spans = Sequence[str | Span]

_CODES: dict[Style, str] = {
    "quiet": "2",
    "strong": "1",
    "good": "32",
    "caution": "33",
    "bad": "31",
    "alarm": "1;31",
    "name": "36",
    "model": "35",
    "person": "1;34",
}
_WORD = re.compile(r" +|[^ ]+")
_LEAST_ROOM = 20
_LINES_PER_WRITE = 256

_WIDEST_LEAD = 36

T = TypeVar("T")

_REDRAW_SECONDS = 0.4


def cells(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Screen:
    def __init__(self) -> None:
        at_terminal = sys.stdout.isatty()
        self.width = shutil.get_terminal_size().columns if at_terminal else None
        self._coloured = (
            at_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        self._waiting: list[str] = []

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *exception: object) -> None:
        self.flush()

    def line(
        self, *spans: str | Span, lead: str = "", hang: str | None = None, cut: bool = False
    ) -> None:
        """Print `lead` and the spans. A long line is `cut`, or wrapped with `hang` as indent."""
        if self.width is None:
            self.write(lead + inert("".join([s if isinstance(s, str) else s[0] for s in spans])))
            return
        safe = [(inert(text), style) for text, style in map(_styled, spans)]
        hang = lead if hang is None else hang
        room = max(_LEAST_ROOM, self.width - len(lead))
        if sum(cells(text) for text, _ in safe) <= room:
            rows: Iterable[list[Span]] = [safe]
        elif cut:
            rows = [_cut(safe, room)]
        else:
            rows = _wrapped(safe, room, max(_LEAST_ROOM, self.width - len(hang)))
        for row in rows:
            self.write(self._painted([(lead, "quiet"), *row]))
            lead = hang

    def quote(self, *spans: str | Span, lead: str = "") -> None:
        """Print text with a bar before each line, so that it cannot imitate seqthink's output."""
        lead += "│ "
        row: list[Span] = []
        for text, style in map(_styled, spans):
            *ended, rest = text.replace("\r\n", "\n").expandtabs(4).split("\n")
            for part in ended:
                self.line(*row, (part, style), lead=lead)
                row = []
            row.append((rest, style))
        if any(text for text, _ in row):
            self.line(*row, lead=lead)

    def table(self, rows: Sequence[Sequence[Span]], right: Sequence[int] = ()) -> None:
        """Aligned columns, some to the `right`. The last is cut to fit."""
        columns = zip(*rows, strict=True)
        widths = [max(cells(inert(text)) for text, _ in column) for column in columns]
        for row in rows:
            spans: list[str | Span] = []
            for place, (text, style) in enumerate(row[:-1]):
                gap = " " * (widths[place] - cells(inert(text)))
                spans += [(gap + text if place in right else text + gap, style), "  "]
            self.line(*spans, row[-1], cut=True)

    def remark(self, text: str) -> None:
        """Print a message on standard error, after any output that is still buffered."""
        self.flush()
        click.echo(inert(text), err=True)

    def write(self, safe_line: str) -> None:
        self._waiting.append(safe_line)
        if len(self._waiting) >= _LINES_PER_WRITE:
            self.flush()

    def flush(self) -> None:
        lines, self._waiting = self._waiting, []
        if lines:
            click.echo("\n".join(lines), color=True)

    def _painted(self, spans: Iterable[Span]) -> str:
        return "".join(
            f"\x1b[{_CODES[style]}m{text}\x1b[0m"
            if self._coloured and style != "plain" and text.strip()
            else text
            for text, style in spans
        )


def _styled(span: str | Span) -> Span:
    return (span, "plain") if isinstance(span, str) else span


def _wrapped(spans: list[Span], room: int, later_room: int) -> Iterator[list[Span]]:
    row: list[Span] = []
    used = 0
    for text, style in spans:
        for word in _WORD.findall(text):
            for piece in _chopped(word, min(room, later_room)):
                size = cells(piece)
                if used + size > room:
                    yield row
                    row, used, room = [], 0, later_room
                    if piece[0] == " ":
                        continue
                if row and row[-1][1] == style:
                    row[-1] = (row[-1][0] + piece, style)
                else:
                    row.append((piece, style))
                used += size
    if row:
        yield row


def _cut(spans: list[Span], room: int) -> list[Span]:
    row: list[Span] = []
    room -= 1
    for text, style in spans:
        if cells(text) > room:
            return [*row, ((_chopped(text, room)[0] if room > 1 else "") + "…", style)]
        row.append((text, style))
        room -= cells(text)
    return row


def _chopped(text: str, room: int) -> list[str]:
    if cells(text) <= room:
        return [text]
    from rich.cells import chop_cells

    return chop_cells(text, room)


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


class Progress:
    def __init__(self, doing: str) -> None:
        self._doing = doing
        self._counts: dict[str, tuple[int, str]] = {}
        self._done = threading.Event()
        self._painter = threading.Thread(target=self._paint) if sys.stderr.isatty() else None

    def __enter__(self) -> "Progress":
        if self._painter:
            self._painter.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        if self._painter:
            self._painter.join()

    def over(self, items: Iterable[T], noun: str) -> Iterable[T]:
        """The items, counted as they pass. One count may run inside another."""
        return self._counted(items, noun) if self._painter else items

    def add_steps(self, count: int) -> None:
        self._counts["step"] = (self._counts.get("step", (0, ""))[0] + count, "")

    def _counted(self, items: Iterable[T], noun: str) -> Iterator[T]:
        total = f" of {len(items):,}" if isinstance(items, list) else ""
        for number, item in enumerate(items, 1):
            self._counts[noun] = (number, total)
            yield item

    def _paint(self) -> None:
        began, drawn = time.monotonic(), ""
        while not self._done.wait(_REDRAW_SECONDS):
            counts = [f"{noun} {n:,}{total}" for noun, (n, total) in self._counts.copy().items()]
            text = ", ".join([*counts, f"{time.monotonic() - began:.0f} s"])
            drawn = f"{self._doing}: {text}".ljust(len(drawn))
            click.echo(f"\r{drawn}", err=True, nl=False)
        if drawn:
            click.echo(f"\r{' ' * len(drawn)}\r", err=True, nl=False)
