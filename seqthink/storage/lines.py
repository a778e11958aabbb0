"""The line format: one JSON object, sealed with the SHA-256 of its own stored bytes.

    {"seq":2,"at":"…","type":"…",…,"prev":"<hash of line 1>","hash":"<64 hex digits>"}

The hash covers every byte before `,"hash":`. Because `prev` is among them, the lines form a
hash chain. Each line can still be checked alone, so a repair can keep the lines after a gap.
"""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

import orjson

from seqthink.domain.errors import damaged_line, newer_format, unstorable
from seqthink.domain.events import FORMAT, Record
from seqthink.domain.json_text import loads

GENESIS = "0" * 64
SEAL_BYTES = len(',"hash":""}') + 64
_FIRST_KEYS: Record = {"seq": 0, "at": "", "type": "", "tool": ""}  # in the order of a line
_SEAL_FORM = b',"hash":"%s"}'
SEAL = re.compile(rb',"hash":"[0-9a-f]{64}"\}')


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
