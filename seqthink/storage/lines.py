"""The line format: one JSON object, sealed with the SHA-256 of its own stored bytes.

{"seq":2,"at":"…","type":"…",…,"prev":"<hash of line 1>","hash":"<64 hex digits>"}

The hash covers every byte before `,"hash":`. Because `prev` is among them, the lines form a
hash chain. Each line can still be checked alone, so a repair can keep the lines after a gap.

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

import orjson

from seqthink.domain.codec import loads
from seqthink.domain.errors import JournalError, damaged_line, newer_format, unstorable
from seqthink.domain.events import FORMAT, Record
from seqthink.storage.files import split_lines

GENESIS = "0" * 64
SEAL_BYTES = len(',"hash":""}') + 64
_FIRST_KEYS: Record = {"seq": 0, "at": "", "type": "", "tool": ""}  # in the order of a line
_SEAL_FORM = b',"hash":"%s"}'
SEAL = re.compile(rb',"hash":"[0-9a-f]{64}"\}')

_SECTOR = 512
_LONG_LINE = 1024 * 1024
_ENDING = re.compile(rb',"prev":"([0-9a-f]{64})","hash":"[0-9a-f]{64}"\}')
_ENDING_BYTES = len(',"prev":""') + 64 + SEAL_BYTES


def seal_of(digest: str) -> bytes:
    return _SEAL_FORM % digest.encode()


def is_sealed(line: bytes) -> bool:
    return line.endswith(_SEAL_FORM % sha256(line[:-SEAL_BYTES]).hexdigest().encode())


def intact_event(line: bytes) -> Record | None:
    """The event on a line that matches its own hash, wherever in a chain it belongs."""
    try:
        event: Record | None = loads(line) if is_sealed(line) else None
    except orjson.JSONDecodeError:
        return None
    return event if event and type(event.get("seq")) is int else None


class HashChain:
    """The end of a hash chain. It can check the next line, or make it."""

    def __init__(self, seq: int = 0, head: str = GENESIS) -> None:
        self.seq = seq
        self.head = head

    def check(self, line: bytes) -> Record:
        """The event on the next line, given without its newline. The chain does not move."""
        number = self.seq + 1
        event = intact_event(line)
        if event is None:
            if number == 1:
                check_newer_format(line)
            changed = SEAL.fullmatch(line[-SEAL_BYTES:]) and not is_sealed(line)
            raise damaged_line(number, "does not match its hash" if changed else "is not an event")
        if "format" in event:
            check_known_format(event)
        if event["seq"] != number:
            raise damaged_line(number, f"holds event {event['seq']}: a line is missing or moved")
        if event.get("prev") != self.head:
            raise damaged_line(number, "does not follow the line before it")
        return event

    def advance(self, event: Record) -> None:
        self.seq, self.head = event["seq"], event["hash"]

    def seal(self, event: Record) -> tuple[bytes, Record]:
        """The next line, and its event as replay will read it. The chain does not move."""
        line = self.next_line(event)
        return line, loads(line)

    def next_line(self, event: Record) -> bytes:
        fields = (_FIRST_KEYS if self.seq else _FIRST_KEYS | {"format": FORMAT}) | event
        if "prev" in fields or "hash" in fields:  # the event was on another line before
            fields = {key: fields[key] for key in fields if key not in ("prev", "hash")}
        fields["seq"], fields["prev"] = self.seq + 1, self.head
        try:
            body = orjson.dumps(fields)[:-1]
        except orjson.JSONEncodeError as error:
            raise unstorable(error) from None
        return body + seal_of(sha256(body).hexdigest()) + b"\n"

    def seal_all(self, events: Iterable[Record]) -> Iterator[bytes]:
        for event in events:
            line, stored = self.seal(event)
            self.advance(stored)
            yield line


def check_known_format(event: Record) -> None:
    if event.get("format", FORMAT) != FORMAT:
        raise newer_format(event["seq"], f"format {event['format']!r:.20}")


def check_newer_format(first_line: bytes) -> None:
    """Tell a newer format from damage, though it may compute its hash differently."""
    try:
        found = loads(first_line)["format"]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return
    if type(found) is int and found > FORMAT:
        as_ours = first_line.replace(b'"format":%d' % found, b'"format":%d' % FORMAT, 1)
        if not is_sealed(as_ours):  # else it is our format, with one damaged digit
            raise newer_format(1, f"format {found}")


class Scan:
    """A position in a log. It moves past an event once the consumer has taken it in."""

    def __init__(self, chain: HashChain | None = None, offset: int = 0) -> None:
        self.chain = chain or HashChain()
        self.offset = offset
        self.torn = b""
        self.lacks_newline = False

    def events(self, pieces: Iterable[bytes]) -> Iterator[Record]:
        """The events in the bytes from `offset` on. Raises at damage."""
        self.torn = b""
        lines = split_lines(pieces)
        for line in lines:
            if not line.endswith(b"\n"):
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
