"""Git's patches, and where they take a range of lines. Nothing here uses seqthink."""

import re
from itertools import groupby
from typing import NamedTuple


class Run(NamedTuple):
    """Adjacent changed lines. If it removes none, it inserts before the line `first`."""

    first: int
    removed: int
    added: int

    def touches(self, lines):
        return lines[0] < self.first + self.removed and self.first <= lines[1]

    def follow(self, lines):
        """As in `git log -L`, an edited line leads to all that replaced it. None if it is gone."""
        if self.removed == self.added:
            return lines
        first, last = (
            n if n < self.first else n + self.added - self.removed if n >= self.end else inside
            for n, inside in zip(lines, (self.first, self.first + self.added - 1), strict=True)
        )
        return (first, last) if first <= last else None

    @property
    def end(self):
        return self.first + self.removed


class Hunk(NamedTuple):
    first: int
    rows: list[str]  # each starts with a space, `-` or `+`

    @property
    def old(self):
        return [row[1:] for row in self.rows if row[0] != "+"]

    @property
    def new(self):
        return [row[1:] for row in self.rows if row[0] != "-"]

    @property
    def lines(self):
        return self.first, self.first + len(self.old) - 1

    def runs(self):
        """The last comes first, so that each leaves the numbers of the next alone."""
        found, at = [], self.first
        for is_changed, rows in groupby(self.rows, lambda row: row[0] != " "):
            signs = [row[0] for row in rows]
            if is_changed:
                found.append(Run(at, signs.count("-"), signs.count("+")))
            at += len(signs) - signs.count("+")
        return found[::-1]


class Change(NamedTuple):
    old_path: str | None
    path: str | None
    hunks: list[Hunk]


def changes_in(patch):
    """A file whose name git has to quote is left out, and so is one without lines."""
    found = []
    for part in re.split(r"(?m)^diff --git .*\n", patch)[1:]:
        header, *bodies = re.split(r"(?m)^@@ -(\d+).*\n", part)
        if re.search(r'(?m)^(?:---|\+\+\+|rename \w+) "', header):
            continue
        old, new = (
            (match := re.search(rf"(?m)^(?:{start})([^\t\n]+)", header)) and match[1]
            for start in ("--- a/|rename from ", r"\+\+\+ b/|rename to ")
        )
        hunks = [
            Hunk(max(1, int(first)), re.findall(r"(?m)^[ +-].*", body))
            for first, body in zip(bodies[::2], bodies[1::2], strict=True)
        ]
        if old or new:
            found.append(Change(old, new, hunks))
    return found


def places_of(wanted, lines):
    size = len(wanted)
    starts = (n for n, line in enumerate(lines) if wanted and line == wanted[0])
    return [n + 1 for n in starts if lines[n : n + size] == wanted]


def fitted(hunks, lines):
    """The hunks that apply to these lines, at their places there, the last first."""
    found, free = [], 1
    for hunk in hunks:
        places = [n for n in places_of(hunk.old, lines) if n >= free]
        if places:
            found.append(hunk._replace(first=min(places, key=lambda n: abs(n - hunk.first))))
            free = found[-1].lines[1] + 1
    return found[::-1]


def unambiguous(hunk, lines):
    """With as much context as an agent's edit tool needs."""
    text = "\n".join(lines)
    while text.count("\n".join(hunk.old)) > 1:
        first, last = hunk.lines
        above, below = lines[max(0, first - 2) : first - 1], lines[last : last + 1]
        rows = [*(f" {line}" for line in above), *hunk.rows, *(f" {line}" for line in below)]
        hunk = Hunk(first - len(above), rows)
    return hunk


def overlap(one, other):
    return one[0] <= other[1] and other[0] <= one[1]
