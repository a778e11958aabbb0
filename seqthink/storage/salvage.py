"""Rebuilding a damaged log from the lines that still match their own hashes."""

import re
from typing import NamedTuple

from seqthink.domain.events import Record, Recovery
from seqthink.storage.lines import SEAL, intact_event

_LINE_START = b'{"seq":'
_STEP_ID = re.compile(rb'\{"id":"s(\d{1,9})","text":')
_STEP_PARTS = (b'{"id":"s', b'","text":"')


class Salvage(NamedTuple):
    events: list[Record]  # in their original order, without duplicates
    recovery: Recovery


def salvage(damaged: bytes) -> Salvage:
    by_seq: dict[int, Record] = {}
    bad_lines = []
    lines = damaged.removesuffix(b"\n").split(b"\n")
    for number, line in enumerate(lines, 1):
        whole = intact_event(line)
        for event in [whole] if whole else _events_within(line):
            by_seq.setdefault(event["seq"], event)
        # If two different lines have the same `seq`, the first one is kept.
        if whole is None or by_seq[whole["seq"]]["hash"] != whole["hash"]:
            bad_lines.append(number)

    kept = sorted(by_seq)
    missing = [[a + 1, b - 1] for a, b in zip([0, *kept], kept, strict=False) if b - a > 1]
    recovery: Recovery = {"bad_lines": bad_lines, "missing": missing}
    recovery["last_step"] = _last_step(lines, set(bad_lines))
    return Salvage([by_seq[seq] for seq in kept], recovery)


def _last_step(lines: list[bytes], bad_lines: set[int]) -> int:
    """The highest step number given out, also on damaged lines, so that no id is used again."""
    last = 0
    for number, line in enumerate(lines, 1):
        ids = [int(found) for found in _STEP_ID.findall(line)]
        if number in bad_lines:  # the damage may be in an id, so count the steps too
            ids.append(last + max(map(line.count, _STEP_PARTS)))
        last = max([last, *ids])
    return last


def _events_within(line: bytes) -> list[Record]:
    """Intact lines that lost the newline between them, or gained a stray byte at an end."""
    events = []
    start = 0
    for seal in SEAL.finditer(line):
        begin = line.find(_LINE_START, start, seal.start())
        last = line.rfind(_LINE_START, start, seal.start())
        for candidate in {begin, last} - {-1}:
            if event := intact_event(line[candidate : seal.end()]):
                events.append(event)
        start = seal.end()
    return events
