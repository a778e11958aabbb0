"""Reading logs and shared files into the catalog. A hook imports this only if one has changed."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping

from seqthink.domain.errors import JournalError, as_storage_errors
from seqthink.domain.session import replay
from seqthink.domain.shared_sessions import entries_of
from seqthink.index import rows, schema
from seqthink.index.database import batched_transactions
from seqthink.index.keys import files_key, log_key, stamp_of
from seqthink.origins.logs import LocalLogs
from seqthink.origins.shared import SharedFiles
from seqthink.repo.shared_folder import Listing
from seqthink.storage.store import SESSIONS
from seqthink.storage.write_order import WriteClock

_BUSY_SESSION_SECONDS = 0.25  # the write lock is held meanwhile, so a busy session is replayed anew
_UNUSED_FILES_SECONDS = 30 * 86400


class Indexer:
    def __init__(self, logs: LocalLogs, shared: SharedFiles, clock: WriteClock) -> None:
        self._logs, self._shared, self._clock = logs, shared, clock
        self._store = logs.store

    def index_logs(self, db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
        # Each log is read under the write lock, or an older reading could overwrite a newer one.
        for session_id in batched_transactions(db, sorted(session_ids)):
            try:
                self._index_log(db, session_id)
            except JournalError as error:
                if error.is_shortage:  # else "too many open files" would read as "nothing found"
                    raise

    def index_shared(
        self,
        db: sqlite3.Connection,
        tree: bytes,
        changed: Mapping[str, str],
        listing: Listing,
        logs: Collection[str],
    ) -> dict[str, int]:
        """The keys of the sessions whose files have these new stamps. Content is indexed once."""
        keys, session_ids = {}, sorted(changed)
        for session_id in batched_transactions(db, session_ids):
            seen = tree, session_id, changed[session_id]
            row = db.execute(f"{schema.SEEN_FILES} AND session_id = ? AND s.stamp = ?", seen)
            if found := row.fetchone():  # another process has done it meanwhile
                keys[session_id] = found[2]
                continue
            keys[session_id] = self._index_files(db, session_id, listing, session_id in logs)
            db.execute("REPLACE INTO seen_files VALUES (?, ?, ?, ?)", (*seen, keys[session_id]))
            if session_id == session_ids[-1]:
                _remove_unused_files(db)
        return keys

    def remove(self, db: sqlite3.Connection, keys: Iterable[int]) -> None:
        for key in keys:
            rows.remove(db, key)

    def _index_log(self, db: sqlite3.Connection, session_id: str) -> None:
        key = log_key(session_id)
        with as_storage_errors():
            stat = self._store.disk.stat(self._store.log_path(SESSIONS, session_id))
        indexed = db.execute("SELECT stamp FROM sessions WHERE key = ?", [key]).fetchone()
        if stat and indexed == (stamp_of(stat),):  # another process has done it meanwhile
            return
        with self._logs.replayed(session_id, _BUSY_SESSION_SECONDS) as replayed:
            session, log = replayed.session, replayed.log
            if log.stat and session and not session.deletion:
                rows.store(db, key, session, stamp_of(log.stat))
                self._clock.witness(session.ordered_at)
            elif log.stat and log.damage:
                rows.store_unreadable(db, key, session_id, stamp_of(log.stat))
            else:
                rows.remove(db, key)

    def _index_files(
        self, db: sqlite3.Connection, session_id: str, listing: Listing, has_log: bool
    ) -> int:
        """If the store has the log, only the files' problems count. They may hold erased text."""
        files = self._shared.files(session_id, listing)
        key = files_key(files.digest) - has_log
        if not db.execute("SELECT 1 FROM sessions WHERE key = ?", [key]).fetchone():
            shared, problems = files.parse()
            if shared and not has_log and (session := replay(entries_of(shared, {}, {"path": ""}))):
                rows.store(db, key, session, problems=problems)
            else:
                rows.store_unreadable(db, key, session_id, None, problems)
        return key


def _remove_unused_files(db: sqlite3.Connection) -> None:
    """Old versions are kept for a while, since a checkout may bring their files back."""
    for (tree,) in db.execute("SELECT DISTINCT tree FROM seen_files").fetchall():
        if not os.path.isdir(tree):
            db.execute("DELETE FROM seen_files WHERE tree = ?", [tree])
    unused = """SELECT key FROM sessions WHERE key < 0 AND indexed_at < ?
        AND key NOT IN (SELECT key FROM seen_files)"""
    for (key,) in db.execute(unused, [time.time() - _UNUSED_FILES_SECONDS]).fetchall():
        rows.remove(db, key)
