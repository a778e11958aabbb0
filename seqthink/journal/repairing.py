"""Making a damaged log writable again, and keeping the original."""

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event, Header, Recovery
from seqthink.domain.session import Session, evolve, replay
from seqthink.journal.calls import Call
from seqthink.storage.files import read_file
from seqthink.storage.lines import HashChain, check_known_format
from seqthink.storage.log import Log
from seqthink.storage.salvage import salvage
from seqthink.storage.store import SESSIONS, Store


def rewrite_from_intact_lines(store: Store, folder: str, log: Log, call: Call) -> Recovery:
    """HashChain the intact lines anew, and record the gap. The caller holds the log's lock."""
    original = read_file(store.disk, log.path)
    events, recovery = salvage(original)
    for event in events:
        check_known_format(event)
    if folder == SESSIONS:
        events = _replayable(log.name, events, call, recovery)
    recovery["file"] = log.set_aside(original, "damaged")
    recovery["bytes"] = len(original)
    events.append(call.stamp({"type": "log_repaired", "recovery": recovery}))
    log.replace(HashChain().seal_all(events))
    return recovery


def _replayable(
    session_id: str, events: list[Event], call: Call, recovery: Recovery
) -> list[Event]:
    """The events that make a session, behind a new first line if the old one was lost."""
    if not events or not _evolved(None, events[0]):
        header: Header = {"id": session_id, "title": "Repaired session"}
        first = call.stamp({"type": "session_created", "session": header, "version": 0})
        if events and isinstance(events[0].get("at"), str):
            first["at"] = events[0]["at"]
        events.insert(0, {**first, "seq": 1, "hash": ""})
    events[0]["session"]["id"] = session_id
    session: Session | None = None
    kept: list[Event] = []
    for event in events:
        if session := _evolved(session, event):
            kept.append(event)
        else:
            recovery["missing"].append([event["seq"], event["seq"]])
            session = replay(kept)  # it may have taken in half of that event
    return kept


def _evolved(session: Session | None, event: Event) -> Session | None:
    try:
        return evolve(session, event)[0]
    except JournalError as error:
        if error.code != "SESSION_CORRUPT":
            raise
        return None
