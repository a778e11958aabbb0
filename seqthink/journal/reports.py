"""How a hook tells the server which caller is about to make a tool call.

Some clients show their hooks who is calling, and send the server only an id for the call. The
hook leaves a small file named after that id, and the server takes it when the call arrives.
"""

from contextlib import closing, suppress
from hashlib import sha256

from seqthink.storage.files import append_all, read_file
from seqthink.storage.store import Store

_KEPT = 200  # a call that the person refuses leaves its file behind


class CallReports:
    def __init__(self, store: Store) -> None:
        self._store, self._disk = store, store.disk

    def leave(self, call_id: str, caller_id: str) -> None:
        folder = self._store.path("cache", "callers")
        self._disk.make_folder(folder)
        paths = [self._store.path("cache", "callers", name) for name in self._disk.names(folder)]
        if len(paths) > _KEPT:
            paths.sort(key=lambda path: ((stat := self._disk.stat(path)) and stat.modified) or 0)
            for old in paths[: _KEPT // 2]:
                self._disk.remove(old)
        with closing(self._disk.open(self._path(call_id), write=True)) as file:
            file.truncate(0)
            append_all(file, caller_id.encode())

    def take(self, call_id: str) -> str | None:
        path, caller_id = self._path(call_id), None
        with suppress(OSError):
            caller_id = read_file(self._disk, path).decode(errors="replace")
            self._disk.remove(path)
        return caller_id or None

    def _path(self, call_id: str) -> str:
        name = sha256(call_id.encode(errors="replace")).hexdigest()[:32]
        return self._store.path("cache", "callers", name)
