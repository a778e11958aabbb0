"""Deleting a session.

The log is first replaced by a tombstone, and that one rename is the deletion. If the process
then dies, the next writer to that id removes the remaining files. On a disk too full for a
tombstone, removing the log is the deletion.
"""

from seqthink.domain import decide, events
from seqthink.domain.codec import encode
from seqthink.domain.errors import is_disk_full
from seqthink.domain.events import Request
from seqthink.journal.cache import ReplayedLog
from seqthink.journal.calls import Call
from seqthink.journal.session_logs import SessionLogs
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS


def delete(
    logs: SessionLogs, call: Call, session_id: str, version: int | None, request: Request | None
) -> int:
    """Returns how many steps the session had."""
    if logs.store.has_log(session_id):
        with logs.locked(session_id) as replayed:
            # The id may be in use again, and a retry must not delete the session that has it now.
            exists = replayed.session or replayed.log.damage
            if exists and _earlier_deletion(logs, session_id, request) is None:
                return _replace_by_tombstone(logs, call, replayed, version, request)
    earlier = _earlier_deletion(logs, session_id, request)
    if earlier is None:
        raise logs.not_in_store(session_id)
    with logs.store.lock(SESSIONS, session_id):
        logs.store.disk.sync_folder(logs.store.path(SESSIONS))
    logs.calls.append(call.entry(events.Retried(), session_id=session_id))
    return earlier.step_count


def _earlier_deletion(
    logs: SessionLogs, session_id: str, request: Request | None
) -> events.SessionDeleted | None:
    for entry in logs.calls.tombstones(session_id) if request else ():
        if request and entry.request and entry.request["id"] == request["id"]:
            decide.check_same_input(request, entry.request["digest"])
            assert isinstance(entry.event, events.SessionDeleted)
            return entry.event
    return None


def _replace_by_tombstone(
    logs: SessionLogs,
    call: Call,
    replayed: ReplayedLog,
    version: int | None,
    request: Request | None,
) -> int:
    log, session = replayed.log, replayed.session
    if log.damage and log.damage.code != "SESSION_CORRUPT":
        raise log.damage.with_traceback(None)
    if session:
        decide.check_version(session, version)
    event = events.SessionDeleted(len(session.history.steps) if session else 0)
    header = {"id": log.name, "title": ""}
    tombstone = call.entry(event, session=header, session_id=log.name, request=request)
    logs.store.mark_changed(log.name)
    try:
        log.replace(HashChain().seal_all([encode(tombstone)]))
    except OSError as error:
        if not is_disk_full(error):
            raise
        logs.remove(replayed, tombstone)
    else:
        replayed.catch_up()
        logs.finish_deletion(replayed)
    return event.step_count
