"""What hooks leave under cache/, for the server and for their own next run.

Each hook is a new process, so it keeps small files. They hold ids and counts, never a step's text.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from typing import Any

import orjson

from seqthink.storage.files import append_all, read_file
from seqthink.storage.store import Store

_KEPT = 200  # files in each folder
_REPORT_SECONDS = 600  # a call that the person refuses leaves its report behind
_LOCK_SECONDS = 2


class CallReports:
    def __init__(self, store: Store) -> None:
        self._store, self._disk = store, store.disk

    def leave(self, call_key: str, caller_id: str) -> None:
        """Say who is about to make a call, for a client that tells only its hooks."""
        self._write("callers", _name(call_key), caller_id.encode())

    def are_waiting(self) -> bool:
        """False where no hook has ever reported, which saves the server working out a key."""
        try:
            return bool(self._disk.stat(self._store.path("cache", "callers")))
        except OSError:
            return False

    def take(self, call_key: str) -> str | None:
        path = self._store.path("cache", "callers", _name(call_key))
        with suppress(OSError):
            if stat := self._disk.stat(path):
                caller_id = read_file(self._disk, path).decode(errors="replace")
                self._disk.remove(path)
                if time.time_ns() - stat.modified < _REPORT_SECONDS * 10**9:
                    return caller_id or None
        return None

    @contextmanager
    def kept_for(self, caller_key: str) -> Iterator[dict[str, Any]]:
        """What a caller's earlier hooks kept, saved again if the block changes it.

        A client runs the hooks of parallel calls at once, so they take turns. Lock files are
        never removed, so all callers share sixteen.
        """
        name = _name(caller_key)
        with self._store.lock("hooks", name[0], _LOCK_SECONDS, reading=True):
            kept: Any = None
            with suppress(OSError, orjson.JSONDecodeError):
                kept = orjson.loads(read_file(self._disk, self._store.path("cache", "hooks", name)))
            kept = kept if isinstance(kept, dict) else {}
            before = orjson.dumps(kept)
            yield kept
            if (after := orjson.dumps(kept)) != before:
                with suppress(OSError):  # on a full disk, the model is still told
                    self._write("hooks", name, after)

    def _write(self, folder: str, name: str, content: bytes) -> None:
        place = self._store.path("cache", folder)
        self._disk.make_folder(place)
        paths = [self._store.path("cache", folder, other) for other in self._disk.names(place)]
        if len(paths) > _KEPT:
            paths.sort(key=lambda path: ((stat := self._disk.stat(path)) and stat.modified) or 0)
            for old in paths[: _KEPT // 2]:
                self._disk.remove(old)
        with closing(self._disk.open(self._store.path("cache", folder, name), write=True)) as file:
            file.truncate(0)
            append_all(file, content)


def _name(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:32]
