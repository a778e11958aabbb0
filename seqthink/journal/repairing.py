"""Making a damaged log writable again, and keeping the original."""

from seqthink.domain.codec import decode, encode
from seqthink.domain.errors import JournalError
from seqthink.domain.events import LogRepaired, Record, Recovery, SessionCreated, TailRecovered
from seqthink.domain.session import Session, evolve, replay
from seqthink.journal.cache import ReplayedLog
from seqthink.journal.calls import Call
from seqthink.storage.files import read_file
from seqthink.storage.lines import HashChain, check_known_format
from seqthink.storage.log import Log
from seqthink.storage.salvage import salvage
from seqthink.storage.store import SESSIONS, Store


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
    store.mark_changed(log.name)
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
