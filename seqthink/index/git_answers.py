"""Keeps what git said about each repository, so that a new process need not ask again."""

from contextlib import closing, suppress
from hashlib import sha256
from os import fsencode

from seqthink.storage.files import append_all, read_file
from seqthink.storage.store import Store


class GitAnswers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, key: str) -> bytes:
        with suppress(OSError):
            return read_file(self._store.disk, self._path(key))
        return b""

    def put(self, key: str, value: bytes) -> bool:
        """It fails while there is no store. A torn file is not valid JSON, so it needs no lock."""
        with suppress(OSError), closing(self._store.disk.open(self._path(key), write=True)) as file:
            file.truncate(0)
            append_all(file, value)
            return True
        return False

    def _path(self, key: str) -> str:
        return self._store.path("cache", f"git-1-{sha256(fsencode(key)).hexdigest()[:16]}.json")
