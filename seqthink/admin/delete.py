"""Deleting a session.

The log is first replaced by a tombstone, and that one rename is the deletion. If the process
then dies, the next writer to that id removes the remaining files. On a disk too full for a
tombstone, removing the log is the deletion.
"""

from collections.abc import Collection

from seqthink.admin.folder import StoreFolder
from seqthink.domain import decide, events
from seqthink.domain.codec import encode
from seqthink.domain.errors import JournalError, as_storage_errors, is_disk_full, storage_error
from seqthink.domain.events import Request
from seqthink.domain.references import is_session_id
from seqthink.index.vectors import purge_vectors
from seqthink.origins.logs import ReplayedLog
from seqthink.read.view import Reader
from seqthink.repo.shared_folder import FOLDER
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS
from seqthink.write.calls import Call, CallResult
from seqthink.write.transaction import LockedLogs


def delete(
    logs: LockedLogs, call: Call, session_id: str, version: int | None, request: Request | None
) -> int:
    """Returns how many steps the session had."""
    try:
        count = _delete_log(logs, call, session_id, version, request)
    except JournalError as error:
        if error.code == "UNKNOWN_SESSION" and is_session_id(session_id):
            purge_copies(logs.reader, [session_id])  # an earlier try may have stopped before this
        raise
    call.report(CallResult())
    purge_copies(logs.reader, [session_id])
    with as_storage_errors():
        left = StoreFolder(logs.store).left_by_deletion(session_id)
    if logs.reader.shared.has(session_id):
        left.append(
            f"Session {session_id} was shared, and is still read from its files in {FOLDER}/."
        )
    call.report(CallResult(left))
    return count


def purge_copies(reader: Reader, session_ids: Collection[str], *, shared_too: bool = False) -> None:
    """Remove what seqthink itself made of logs that are deleted or rewritten: index rows and pages.

    `shared_too` also drops what came from any work tree's shared files.
    """
    try:
        StoreFolder(reader.store).remove_pages()
        purge_vectors(reader.store, session_ids, shared_too)
        reader.catalog.purge(session_ids, shared_too)
        reader.words.purge(session_ids, shared_too)
    except (OSError, MemoryError) as error:
        raise JournalError(
            "STORAGE_ERROR",
            "the text has left the log, but stays in the index until this call is repeated: "
            + storage_error(error).message,
        ) from error


def _delete_log(
    logs: LockedLogs, call: Call, session_id: str, version: int | None, request: Request | None
) -> int:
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
    logs: LockedLogs, session_id: str, request: Request | None
) -> events.SessionDeleted | None:
    for entry in logs.calls.tombstones(session_id) if request else ():
        if request and entry.request and entry.request["id"] == request["id"]:
            decide.check_same_input(request, entry.request["digest"])
            assert isinstance(entry.event, events.SessionDeleted)
            return entry.event
    return None


def _replace_by_tombstone(
    logs: LockedLogs,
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
