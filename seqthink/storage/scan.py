"""Reading a log's lines, and telling a torn tail from damage.

| What follows the last good line                            | Verdict                    |
|------------------------------------------------------------|----------------------------|
| Nothing                                                    | Whole                      |
| A good line without its newline, then perhaps zero bytes   | Kept; it needs the newline |
| Part of a line, or zero bytes                              | Torn                       |
| One last line in which a whole disk sector reads as zeros  | Torn                       |
| Anything else                                              | Damage, with its line      |

"Torn" means cut short by a crash. Such a write was never acknowledged: replies wait for the fsync.
"""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import pairwise
from typing import IO

from seqthink.domain.errors import JournalError, damaged_line
from seqthink.domain.events import Record
from seqthink.storage.files import split_lines
from seqthink.storage.lines import (
    SEAL_BYTES,
    HashChain,
    check_newer_format,
    is_sealed,
    seal_of,
)

_NEWLINE, _BACKSLASH = b"\n\\"
_SECTOR = 512
_LONG_LINE = 1024 * 1024
_ENDING = re.compile(rb',"prev":"([0-9a-f]{64})","hash":"[0-9a-f]{64}"\}')
_ENDING_BYTES = len(',"prev":""') + 64 + SEAL_BYTES


class Scan:
    """A position in a log. It moves past an event once the consumer has taken it in."""

    def __init__(self, chain: HashChain | None = None, offset: int = 0) -> None:
        self.chain = chain or HashChain()
        self.offset = offset
        self.torn = b""
        self.lacks_newline = False
        self.is_ascii = False  # of the line that was last read or appended

    def events(self, pieces: Iterable[bytes]) -> Iterator[Record]:
        """The events in the bytes from `offset` on. Raises at damage."""
        self.torn = b""
        lines = split_lines(pieces)
        for line in lines:
            # An escape may be any character. The search for one byte is far quicker than for two.
            self.is_ascii = line.isascii() and not (_BACKSLASH in line and b"\\u" in line)
            if line[-1] != _NEWLINE:
                yield from self._unterminated(line)
                return
            try:
                event = self.chain.check(line[:-1])
            except JournalError:
                rest = next(lines, b"")
                is_last = not rest.strip(b"\0") and not self._ends_a_later_line(line[:-1])
                if not is_last or not _has_zeroed_sector(line, self.offset):
                    raise
                self.torn = line + rest
                return
            yield event
            self.chain.advance(event)
            self.offset += len(line)

    def short_lines(self, file: IO[bytes]) -> Iterator[bytes]:
        """Lines for `events`, when only the hash chain matters and memory must stay bounded.

        A long line is not passed on. It is checked here, piece by piece, and never parsed.
        """
        while line := file.readline(_LONG_LINE):
            if len(line) < _LONG_LINE or line.endswith(b"\n"):
                yield line
            else:
                self._pass_long_line(line, file)

    def _pass_long_line(self, start: bytes, file: IO[bytes]) -> None:
        number, digest = self.chain.seq + 1, sha256()
        rest, has_zeros = start, b"\0" in start
        while not rest.endswith(b"\n") and (piece := file.readline(_LONG_LINE)):
            digest.update(rest[:-_ENDING_BYTES])
            rest, has_zeros = rest[-_ENDING_BYTES:] + piece, has_zeros or b"\0" in piece
        last_part = rest.removesuffix(b"\n")
        digest.update(last_part[:-SEAL_BYTES])
        ending = b',"prev":"%s"' % self.chain.head.encode() + seal_of(digest.hexdigest())
        if start.startswith(b'{"seq":%d,' % number) and last_part.endswith(ending):
            self.chain = HashChain(number, digest.hexdigest())
            self.offset = file.tell()
        elif not has_zeros or file.read(1):  # a last line with zeros in it may be a torn write
            raise damaged_line(number, "does not match its hash")

    def _unterminated(self, tail: bytes) -> Iterator[Record]:
        line = tail.rstrip(b"\0")
        if _has_zeroed_sector(line, self.offset):
            if self._ends_a_later_line(line):
                raise damaged_line(self.chain.seq + 1, "runs into the lines after it")
            self.torn = tail
            return
        # Find the line's end by the expected `prev` hash: logged arguments can hold other hashes.
        end = line.find(b',"prev":"%s","hash":"' % self.chain.head.encode()) + _ENDING_BYTES
        has_ending = _ENDING_BYTES <= end <= len(line)
        if has_ending and end < len(line) and is_sealed(line[:end]):
            # No torn write leaves this, and cutting it would drop an acknowledged event.
            raise damaged_line(self.chain.seq + 1, "has other bytes in place of its newline")
        if (has_ending and end == len(line)) or is_sealed(line):
            event = self.chain.check(line)
            yield event
            self.chain.advance(event)
            self.offset += len(line)
            self.lacks_newline = True
            self.torn = tail[len(line) :]
            return
        if self.chain.seq == 0:
            check_newer_format(line)
        self.torn = tail

    def _ends_a_later_line(self, line: bytes) -> bool:
        """Whether zeros over a newline have joined several lines. That is damage, not a tear."""
        ending = _ENDING.fullmatch(line[-_ENDING_BYTES:])
        return ending is not None and ending[1].decode() != self.chain.head


def _has_zeroed_sector(line: bytes, offset: int) -> bool:
    """A disk may write a line's sectors in any order, and a missed one reads as zeros."""
    edges = [0, *range(_SECTOR - offset % _SECTOR, len(line), _SECTOR), len(line)]
    return b"\0" in line and any(
        not line[start:stop].strip(b"\0") for start, stop in pairwise(edges)
    )
