"""One version of a file as numbered lines, with the short hashes by which lines are recognised."""

import re
import zlib
from array import array
from binascii import b2a_base64
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import compress, count, islice

from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.outline import Outline

HASH_CHARS = 3
MOST_COPIES = 200
_SAMPLED_LINES = 16
_SEARCHED_BYTES = 8 * 1024 * 1024  # bounds the work on a long citation among equal lines
_IGNORED = b" \t\r\f'\",;"  # what a formatter changes


def short_hash(line: bytes) -> str:
    return _spelled(zlib.crc32(line.translate(None, _IGNORED)))


def split_hashes(joined: str, limit: int) -> list[str]:
    """The first hashes of a stored field. The limit matters for fingerprints from strangers."""
    return re.findall("." * HASH_CHARS, joined[: limit * HASH_CHARS])


class Text:
    """Lines are counted from 1. Everything beyond splitting them is computed at its first use."""

    def __init__(self, data: bytes) -> None:
        self.data = data.replace(b"\r\n", b"\n").removesuffix(b"\n")
        self.lines = self.data.split(b"\n")

    def __len__(self) -> int:
        return len(self.lines)

    def part(self, lines: Lines | None) -> bytes:
        return b"\n".join(self.lines[lines[0] - 1 : lines[1]]) if lines else self.data

    def digest(self, lines: Lines | None) -> str:
        return sha256(self.part(lines)).hexdigest()

    def anchor(self, line: int) -> int:
        return zlib.crc32(self.lines[line - 1])

    def hashes(self, numbers: Iterable[int]) -> list[str]:
        return [short_hash(self.lines[number - 1]) for number in numbers]

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.data, self.lines)

    @cached_property
    def filled(self) -> Sequence[int]:
        """The numbers of the lines that are not blank."""
        return array("I", compress(count(1), map(bytes.strip, self.lines)))

    def filled_in(self, lines: Lines) -> Sequence[int]:
        return self.filled[bisect_left(self.filled, lines[0]) : bisect_right(self.filled, lines[1])]

    def filled_above(self, line: int, limit: int) -> Sequence[int]:
        end = bisect_left(self.filled, line)
        return self.filled[max(0, end - limit) : end]

    def filled_below(self, line: int, limit: int) -> Sequence[int]:
        start = bisect_right(self.filled, line)
        return self.filled[start : start + limit]

    @cached_property
    def by_hash(self) -> dict[str, list[int]]:
        """The numbers of the filled lines that have each short hash."""
        hashes = {line: short_hash(line) for line in set(self.lines)}
        found = defaultdict(list)
        for number in self.filled:
            found[hashes[self.lines[number - 1]]].append(number)
        return dict(found)

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The numbers of the head lines whose name has each short hash."""
        found = defaultdict(list)
        for number in filter(self.outline.is_head, self.filled):
            found[short_hash(self.outline.name(number))].append(number)
        return dict(found)

    @cached_property
    def sample(self) -> list[str]:
        """The lowest line hashes, which two versions of a file mostly share (a MinHash).

        Comments and imports are left out, because unrelated files share those too.
        """
        lines = sorted(set(self.data.translate(None, _IGNORED).split(b"\n")), key=zlib.crc32)
        shared = (b"#", b"//", b"/*", b"*", b"import", b"from", b"using", b"package")
        telling = (line for line in lines if len(line) > 8 and not line.startswith(shared))
        lowest = [*islice(telling, _SAMPLED_LINES)] or islice(filter(None, lines), _SAMPLED_LINES)
        return list(map(_spelled, map(zlib.crc32, lowest)))

    def share_of(self, sample: Sequence[str]) -> float:
        """How much of another version's sample is in this text, from 0 to 1."""
        return sum(found in self.by_hash for found in sample) / max(1, len(sample))

    def copies_of(self, lines: Lines) -> int:
        """How often these lines stand in the text, up to a limit."""
        wanted = b"\n%b\n" % self.part(lines)
        limit = min(MOST_COPIES, max(2, _SEARCHED_BYTES // len(wanted)))
        copies, offset = 0, -1
        while copies < limit and (offset := self._framed.find(wanted, offset + 1)) >= 0:
            copies += 1
        return copies

    def places_of(self, digest: str, anchor: int | None, former: Lines) -> list[Lines]:
        """Where lines with this digest stand, the nearest to their former place first."""
        first, last = former
        places, searched = [], 0
        for start in nearest(self.starts_with(anchor), first, MOST_COPIES):
            part = self.part((start, start + last - first))
            if sha256(part).hexdigest() == digest and start + last - first <= len(self):
                places.append((start, start + last - first))
            if (searched := searched + len(part)) > _SEARCHED_BYTES:
                break
        return places

    def starts_with(self, anchor: int | None) -> Sequence[int]:
        return self._by_anchor.get(anchor, ()) if anchor is not None else ()

    @cached_property
    def _by_anchor(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for number, anchor in enumerate(map(zlib.crc32, self.lines), 1):
            found[anchor].append(number)
        return found

    @cached_property
    def _framed(self) -> bytes:
        return b"\n%b\n" % self.data


def nearest(numbers: Sequence[int], line: int, limit: int) -> list[int]:
    """Those of the sorted numbers that are nearest to a line, the nearest first."""
    middle = bisect_left(numbers, line)
    around = numbers[max(0, middle - limit) : middle + limit]
    return sorted(around, key=lambda number: abs(number - line))[:limit]


def _spelled(crc: int) -> str:
    return b2a_base64(crc.to_bytes(4, "little"))[:HASH_CHARS].decode()
