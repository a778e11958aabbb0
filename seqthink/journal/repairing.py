"""Making a damaged log writable again, and keeping the original."""

from collections.abc import Iterator

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Event, Header, Recovery
from seqthink.domain.session import Session, evolve
from seqthink.journal.calls import Call
from seqthink.storage.files import read_file
from seqthink.storage.lines import Chain
from seqthink.storage.log import Log
from seqthink.storage.salvage import salvage
from seqthink.storage.store import SESSIONS, Store


def rewrite_from_intact_lines(store: Store, folder: str, log: Log, call: Call) -> Recovery:
    """Chain the intact lines anew, and record the gap. The caller holds the log's lock."""
    original = read_file(store.disk, log.path)
    events, recovery = salvage(original)
    if folder == SESSIONS:
        events = list(_replayable(log.name, events, call, recovery))
    recovery["file"] = log.set_aside(original, "damaged")
    recovery["bytes"] = len(original)
    events.append(call.stamp({"type": "log_repaired", "recovery": recovery}))
    store.replace_log(folder, log.name, Chain().seal_all(events))
    log.forget()
    return recovery


def _replayable(
    session_id: str, events: list[Event], call: Call, recovery: Recovery
) -> Iterator[Event]:
    """The events that make a session, behind a new first line if the old one was lost."""
    if not events or "session" not in events[0]:
        header: Header = {"id": session_id, "title": "Repaired session"}
        first = call.stamp({"type": "session_created", "session": header, "version": 0})
        first["at"] = events[0].get("at", first["at"]) if events else first["at"]
        events.insert(0, {**first, "seq": 1, "hash": ""})
    session: Session | None = None
    for event in events:
        try:
            if session is None:
                event["session"]["id"] = session_id
            session, _ = evolve(session, event)
        except JournalError as error:
            if error.code != "SESSION_CORRUPT":
                raise
            recovery["missing"].append([event["seq"], event["seq"]])
        else:
            yield event
