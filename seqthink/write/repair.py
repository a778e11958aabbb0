"""Making a damaged log writable again: salvaging its intact lines, and keeping the original."""

import re
from typing import NamedTuple

from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError
from seqthink.domain.events import LogRepaired, Record, Recovery, SessionCreated, TailRecovered
from seqthink.domain.session import Session, evolve, replay
from seqthink.origins.logs import ReplayedLog
from seqthink.storage.files import read_file
from seqthink.storage.lines import SEAL, HashChain, check_known_format, intact_event
from seqthink.storage.log import Log
from seqthink.storage.store import SESSIONS, Store
from seqthink.write.calls import Call

_LINE_START = b'{"seq":'
_STEP_ID = re.compile(rb'\{"id":"s(\d{1,9})","text":')
_STEP_PARTS = (b'{"id":"s', b'","text":"')


def repair_session(store: Store, replayed: ReplayedLog, call: Call) -> Recovery | None:
    """Returns what was set aside, or None if the log was sound. The caller holds its lock."""
    log = replayed.log
    if log.damage is None:
        recovery = log.mend_tail()
        if recovery and replayed.session:
            replayed.append(call.entry(TailRecovered(recovery)))
        elif replayed.session:
            log.sync()  # an earlier repair may have died just after its rename
        return recovery
    if log.damage.code != "SESSION_CORRUPT":
        raise log.damage.with_traceback(None)
    return rewrite_from_intact_lines(store, SESSIONS, log, call)


def rewrite_from_intact_lines(store: Store, folder: str, log: Log, call: Call) -> Recovery:
    """Hash the intact lines anew, and record the gap. The caller holds the log's lock."""
    original = read_file(store.disk, log.path)
    records, recovery = salvage(original)
    for record in records:
        check_known_format(record)
    if folder == SESSIONS:
        records = _replayable(log.name, records, call, recovery)
    recovery["file"] = log.set_aside(original, "damaged")
    recovery["bytes"] = len(original)
    records.append(encode(call.entry(LogRepaired(recovery))))
    log.replace(HashChain().seal_all(records))
    return recovery


def _replayable(
    session_id: str, records: list[Record], call: Call, recovery: Recovery
) -> list[Record]:
    """The records that replay, with a new first line if the old one was lost."""
    if not records or not _evolved(None, records[0]):
        header = {"id": session_id, "title": "Repaired session"}
        first = encode(call.entry(SessionCreated(0), session=header))
        if records and isinstance(records[0].get("at"), str):
            first["at"] = records[0]["at"]
        records.insert(0, {**first, "seq": 1, "hash": ""})
    records[0]["session"]["id"] = session_id
    session: Session | None = None
    kept: list[Record] = []
    for record in records:
        if session := _evolved(session, record):
            kept.append(record)
        else:
            recovery["missing"].append([record["seq"], record["seq"]])
            session = replay(map(decode, kept))  # half of the bad line may have been applied
    return kept


def _evolved(session: Session | None, record: Record) -> Session | None:
    try:
        return evolve(session, decode(record))
    except JournalError as error:
        if error.code != "SESSION_CORRUPT":
            raise
        return None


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
