"""What hooks leave under cache/, for the server and for their own next run.

Each hook is a new process. What it leaves holds ids, hashes and counts, never a step's text.
"""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from hashlib import sha256
from typing import Any, TypeVar

from seqthink.index.database import Database, begin_writing
from seqthink.storage.files import append_all, read_file
from seqthink.storage.store import Store

T = TypeVar("T")
Kept = dict[str, Any]

_REPORTS_KEPT = 200
_REPORT_SECONDS = 600  # a call that the person refuses leaves its report behind
_STEPS_RECALLED = 500
_CHANGES = 5000  # a conversation is forgotten once others have made this many
_SCHEMA = "CREATE TABLE IF NOT EXISTS states (name TEXT PRIMARY KEY, kept TEXT)"


class CallReports:
    def __init__(self, store: Store) -> None:
        self._store, self._disk = store, store.disk

    def leave(self, call_key: str, caller_id: str, working_in: str) -> None:
        """Say who is about to make a call and where, for a client that tells only its hooks."""
        folder = self._store.path("cache", "callers")
        if not self._disk.stat(folder):
            self._store.create()
            self._disk.make_folder(folder)
        paths = [os.path.join(folder, name) for name in self._disk.names(folder)]
        if len(paths) > _REPORTS_KEPT:
            paths.sort(key=lambda path: ((stat := self._disk.stat(path)) and stat.modified) or 0)
            for old in paths[: _REPORTS_KEPT // 2]:
                self._disk.remove(old)
        with closing(self._disk.open(os.path.join(folder, _name(call_key)), write=True)) as file:
            file.truncate(0)
            append_all(file, f"{caller_id}\0{working_in}".encode(errors="replace"))

    def are_waiting(self) -> bool:
        """False if there is no report, which saves the server working out a key."""
        with suppress(OSError, MemoryError):
            return bool(self._disk.names(self._store.path("cache", "callers")))
        return False

    def take(self, call_key: str) -> tuple[str, str] | None:
        path = self._store.path("cache", "callers", _name(call_key))
        with suppress(OSError):
            if stat := self._disk.stat(path):
                caller_id, _, folder = (
                    read_file(self._disk, path).decode(errors="replace").partition("\0")
                )
                self._disk.remove(path)
                if time.time_ns() - stat.modified < _REPORT_SECONDS * 10**9:
                    return (caller_id, folder) if caller_id else None
        return None


class HookStates:
    """What the earlier hooks of each conversation kept for its next one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = Database(store, "hooks-3", _SCHEMA, synced=False)

    def close(self) -> None:
        self._database.close()

    def recalled(self, caller_id: str | None) -> list[str]:
        """The steps that the server's `recall` gave a caller, which its hooks need not repeat."""
        return list(self.read(f"recalled {caller_id}").get("steps", ()))

    def note_recalled(self, caller_id: str | None, step_ids: Sequence[str]) -> None:
        def change(kept: Kept) -> None:
            kept["steps"] = [*dict.fromkeys([*kept.get("steps", ()), *step_ids])][-_STEPS_RECALLED:]

        self.revise(f"recalled {caller_id}", change)

    def forget_recalled(self, caller_id: str | None) -> None:
        self.revise(f"recalled {caller_id}", dict.clear)

    def has_store(self) -> bool:
        return self._store.disk.stat(self._store.path()) is not None

    def read(self, conversation: str) -> Kept:
        has_file = self._store.disk.stat(self._store.path("cache")) is not None
        return self._database.run(lambda db: _kept(db, _name(conversation)), use_file=has_file)

    def revise(self, conversation: str, change: Callable[[Kept], T]) -> T:
        """Run `change` on what was kept, and save what it leaves.

        It runs under the lock of every conversation, so it must be quick. It may run twice.
        """

        def work(db: sqlite3.Connection) -> T:
            begin_writing(db)  # the hooks of parallel tool calls take turns
            kept = _kept(db, name)
            before, result = json.dumps(kept), change(kept)
            if (after := json.dumps(kept)) != before:
                # A replaced row gets the highest rowid, so the idlest conversations go first.
                saved = db.execute("REPLACE INTO states VALUES (?, ?)", (name, after))
                db.execute("DELETE FROM states WHERE rowid <= ? - ?", (saved.lastrowid, _CHANGES))
            return result

        name = _name(conversation)
        if not self.has_store():
            kept: Kept = {}
            result = change(kept)
            if not kept:  # a hook with nothing to keep makes no store
                return result
            with suppress(OSError):
                self._store.create()
        return self._database.run(work)


def _kept(db: sqlite3.Connection, name: str) -> Kept:
    row = db.execute("SELECT kept FROM states WHERE name = ?", (name,)).fetchone()
    try:
        return dict(json.loads(row[0])) if row else {}
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a conversation's row is damaged") from error


def _name(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:32]
