"""Which lines of a file a tool's output shows. The text alone tells, whatever printed it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from seqthink.repo.sources.text import Text

# Clients cut a longer output in the middle or at the end, before their model sees it.
_CHARS_AT_EACH_END = 128 * 1024
_MOST_COPIES = 50
_NEIGHBOURS = (-2, -1, 1, 2)

_COLOUR = r"\x1b\[[0-9;]*[mK]"
# What tools put before a file's line. Each form has a group for the line's number, or none.
_LABEL = (
    r"\s*(?:L|Line )?(\d{1,9})(?:[-:\t]|→|\s*(?:\||│)| )"  # `cat -n`, `grep -n`, compilers
    r"|\^?[0-9a-f]{7,64} [^)]{0,200}?(\d{1,9})\) "  # `git blame`
    r"|\S.{0,300}?(?::(\d{1,9}):(?:\d+:)?|-(\d{1,9})-)"  # a search through several files
    r"|[-+<>]"  # a diff
    r"|[^\s:]{1,300}:"  # a path alone
).encode()
# A line with no other words, such as `return None` or `} else {`, is in any file.
_KEYWORDS = frozenset(
    b"""0 1 async await begin break case catch continue default do done e elif else end endif err
    error esac except exception false fi finally for if nil none not null nullptr ok pass private
    public raise result return self then this throw true try undefined value while yield""".split()
)


class _Line(NamedTuple):
    whole: bytes
    unlabelled: bytes  # the same if it has no label
    number: int | None  # that its label gives


class Output:
    """Its lines that are not blank, counted from 0."""

    def __init__(self, text: str) -> None:
        if len(text) > 2 * _CHARS_AT_EACH_END:
            text = f"{text[:_CHARS_AT_EACH_END]}\n{text[-_CHARS_AT_EACH_END:]}"
        self.text = re.sub(_COLOUR, "", text) if "\x1b" in text else text
        self._lines: list[_Line] = []
        self._places: dict[bytes, list[int]] = defaultdict(list)
        self._raw = self.text.encode(errors="replace")
        label_of, bare = re.compile(_LABEL).match, []
        for line in self._raw.splitlines():
            label = label_of(line)
            rest = line[label.end() :] if label else line
            number = int(label[label.lastindex]) if label and label.lastindex else None
            if not rest.strip() and (number or len(line.strip()) <= 1):
                continue
            bare.append(rest)
            for form in {line.strip(), rest.strip()}:
                self._places[form].append(len(self._lines))
            self._lines.append(_Line(line.strip(), rest.strip(), number))
        self._bare = b"\n".join(bare)

    def __len__(self) -> int:
        return len(self._lines)

    def keys(self) -> set[str]:
        """They lead to the citations of its lines, in files that nothing names."""
        # Code can look like a label, so the lines count both with and without one.
        return set().union(*(Text(data, "").keys for data in {self._raw, self._bare}))

    def shows(self, text: Text, taken: Collection[int] = (), *, is_named: bool) -> dict[int, int]:
        """For each line of the file that is shown, its place in the output, which is not `taken`.

        A distinctive line is matched first. The lines around it follow, for as long as they agree.
        """
        alignment = _Alignment(text, self._lines, taken)
        copies = defaultdict(list)
        for row, line in enumerate(alignment.rows):
            if line in self._places:
                copies[line].append(row)
        for line, rows in sorted(copies.items(), key=lambda each: len(each[1])):
            rows = [row for row in rows if row not in alignment.place_of]
            if not 0 < len(rows) <= _MOST_COPIES or _is_common(line):
                continue
            places = [place for place in self._places[line] if place not in alignment.used]
            if not is_named and re.fullmatch(rb"[\w./-]+", line):  # perhaps from a list of files
                places = [place for place in places if self._lines[place].number]
            for row, place in alignment.pairs(rows, places[:_MOST_COPIES]):
                alignment.extend(row, place, step=1)
                alignment.extend(row - 1, place - 1, step=-1)
        return {text.filled[row]: place for row, place in alignment.place_of.items()}


class _Alignment:
    """Matches the rows of a file to places in an output. Neither counts blank lines."""

    def __init__(self, text: Text, output: Sequence[_Line], taken: Collection[int]) -> None:
        self._numbers, self._output = text.filled, output
        self.rows = [text.lines[number - 1].strip() for number in text.filled]
        self.place_of: dict[int, int] = {}
        self.used = set(taken)

    def pairs(self, rows: Sequence[int], places: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Which of some equal rows each place shows. A place that fits two alike is left out."""
        if len(places) >= len(rows):  # every copy is shown
            for row in rows:
                yield row, max(places, key=lambda at: (at not in self.used, self._fit(row, at)))
            return
        for place in places:
            (second, _), (best, row) = sorted((self._fit(row, place), row) for row in rows)[-2:]
            if best > second:
                yield row, place

    def extend(self, row: int, place: int, step: int) -> None:
        while row not in self.place_of and place not in self.used and self._agrees(row, place):
            self.place_of[row] = place
            self.used.add(place)
            row, place = row + step, place + step

    def _agrees(self, row: int, place: int) -> bool:
        if not (0 <= row < len(self.rows) and 0 <= place < len(self._output)):
            return False
        return self.rows[row] in (self._output[place].whole, self._output[place].unlabelled)

    def _fit(self, row: int, place: int) -> int:
        """How many neighbours agree. The right line number counts as much as all of them."""
        around = sum(self._agrees(row + step, place + step) for step in _NEIGHBOURS)
        has_its_number = self._output[place].number == self._numbers[row]
        return around + (len(_NEIGHBOURS) if has_its_number else 0)


def _is_common(line: bytes) -> bool:
    return _KEYWORDS.issuperset(re.findall(rb"[\w\x80-\xff]+", line.lower()))
