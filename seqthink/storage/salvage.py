"""Rebuilding a damaged log from the lines that still match their own hashes."""

import re
from typing import NamedTuple

from seqthink.domain.events import Event, Recovery
from seqthink.storage.lines import SEAL, intact_event

_LINE_START = b'{"seq":'
_STEP_ID = re.compile(rb'\{"id":"s(\d{1,9})"')


class Salvage(NamedTuple):
    events: list[Event]  # in their first order, each once
    recovery: Recovery


def salvage(damaged: bytes) -> Salvage:
    by_seq: dict[int, Event] = {}
    bad_lines = []
    last_step = 0
    lines = damaged.removesuffix(b"\n").split(b"\n")
    for number, line in enumerate(lines, 1):
        whole = intact_event(line)
        if whole is None:
            bad_lines.append(number)
            # The caller may remember these ids, so they must never name another step.
            last_step = max([last_step, *map(int, _STEP_ID.findall(line))])
        for event in [whole] if whole else _events_within(line):
            by_seq.setdefault(event["seq"], event)

    kept = sorted(by_seq)
    missing = [[a + 1, b - 1] for a, b in zip([0, *kept], kept, strict=False) if b - a > 1]
    recovery: Recovery = {"bad_lines": bad_lines, "missing": missing, "last_step": last_step}
    return Salvage([by_seq[seq] for seq in kept], recovery)


def _events_within(line: bytes) -> list[Event]:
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
