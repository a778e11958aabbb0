"""Reading a log's lines, and telling a torn tail from damage.

| What follows the last good line                            | Verdict                    |
|------------------------------------------------------------|----------------------------|
| Nothing                                                    | Whole                      |
| A good line without its newline, then perhaps zero bytes   | Kept; it needs the newline |
| Part of a line, or zero bytes                              | Torn                       |
| One last line in which a whole disk sector reads as zeros  | Torn                       |
| Anything else                                              | Damage, with its line      |

A torn write was never acknowledged, because the reply waits for the fsync.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from seqthink.domain.errors import JournalError, damaged_line
from seqthink.domain.events import Event
from seqthink.storage.lines import SEAL, SEAL_BYTES, Chain, is_sealed, split_lines

_SECTOR = 512


class Scan:
    """A position in a log. It moves past an event once the consumer has taken it in."""

    def __init__(self, chain: Chain | None = None, offset: int = 0) -> None:
        self.chain = chain or Chain()
        self.offset = offset
        self.torn = b""
        self.lacks_newline = False

    def events(self, pieces: Iterable[bytes]) -> Iterator[Event]:
        """The events in the bytes from `offset` on. Raises at damage."""
        self.torn = b""
        lines = split_lines(pieces)
        for line in lines:
            if line[-1] != 10:
                yield from self._unterminated(line)
                return
            try:
                event = self.chain.check(line[:-1])
            except JournalError:
                rest = next(lines, b"")
                if rest.strip(b"\0") or not _has_zeroed_sector(line, self.offset):
                    raise
                self.torn = line + rest
                return
            yield event
            self.chain.advance(event)
            self.offset += len(line)

    def _unterminated(self, tail: bytes) -> Iterator[Event]:
        line = tail.rstrip(b"\0")
        if SEAL.fullmatch(line[-SEAL_BYTES:]) and not _has_zeroed_sector(line, self.offset):
            event = self.chain.check(line)
            yield event
            self.chain.advance(event)
            self.offset += len(line)
            self.lacks_newline = True
            self.torn = tail[len(line) :]
        elif (seal := SEAL.search(line)) and is_sealed(line[: seal.end()]):
            # No torn write leaves this, and cutting it would drop an acknowledged event.
            raise damaged_line(self.chain.seq + 1, "has other bytes in place of its newline")
        else:
            self.torn = tail


def _has_zeroed_sector(line: bytes, offset: int) -> bool:
    """A disk may write a line's sectors in any order, and a missed one reads as zeros."""
    edges = [0, *range(_SECTOR - offset % _SECTOR, len(line), _SECTOR), len(line)]
    return b"\0" in line and any(
        not line[start:stop].strip(b"\0") for start, stop in pairwise(edges)
    )
