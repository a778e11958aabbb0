"""A line on standard error that shows long work, at a terminal only, and is wiped afterwards."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

T = TypeVar("T")

_REDRAW_SECONDS = 0.4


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
