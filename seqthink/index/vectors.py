"""The vector cache: cache/vectors/<session_id>.<space>, a file for each session and model.

A file is a run of equal records: a text's digest, its vector as 32-bit floats, and a CRC-32 of
both. A vector is found by its text, so none can be stale, and a damaged one is only missing.
"""

import math
import struct
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing, suppress
from hashlib import blake2b
from zlib import crc32

from seqthink.domain.errors import JournalError
from seqthink.domain.limits import EMBEDDED_STEPS
from seqthink.origins.origin import Origin
from seqthink.storage.disk import File
from seqthink.storage.files import append_all, pieces
from seqthink.storage.store import SESSIONS, Store

_DIGEST_BYTES, _CHECK_BYTES = 16, 4
_LOCK_SECONDS = 0.25
_RECORDS_PER_FILE = EMBEDDED_STEPS * 3 // 2


Vector = tuple[float, ...]  # of length 1


def similarity(one: Vector, other: Vector) -> float:
    """The cosine of two unit vectors. `dist` runs in C on every Python, unlike a dot product."""
    return 1 - math.dist(one, other) ** 2 / 2


def purge_vectors(store: Store, session_ids: Collection[str], shared_too: bool) -> None:
    for name in store.disk.names(store.path("cache", "vectors")):
        session_id = name.partition(".")[0]
        if session_id in session_ids or (shared_too and not store.has_log(session_id)):
            store.disk.remove(store.path("cache", "vectors", name))


class VectorCache:
    def __init__(
        self, store: Store, origin_of: Callable[[str], Origin], model: str, dimensions: int
    ) -> None:
        """`model` is whatever tells one model's vectors from another's."""
        self._store, self._origin_of = store, origin_of
        self._space = _digest(f"{model} {dimensions}").hex()
        self._floats = struct.Struct(f"<{dimensions}f")
        self._record_bytes = _DIGEST_BYTES + self._floats.size + _CHECK_BYTES

    def similarities(
        self, session_id: str, texts: Iterable[str], query: Vector
    ) -> dict[str, float]:
        """For those of the texts that have a vector."""
        try:
            with closing(self._store.disk.open(self._path(session_id))) as file:
                records = self._sound_records(file)
        except OSError:
            return {}
        return {
            text: similarity(query, self._floats.unpack_from(record, _DIGEST_BYTES))
            for text in texts
            if (record := records.get(_digest(text)))
        }

    def add(self, session_id: str, vectors: Mapping[str, Vector]) -> None:
        """This holds the session's lock, or it could write vectors just after a deletion.

        A vector that cannot be stored is simply embedded again when it is next needed.
        """
        disk = self._store.disk
        origin = self._origin_of(session_id)
        with (
            suppress(JournalError, OSError),
            self._store.lock(SESSIONS, session_id, _LOCK_SECONDS),
            origin.reading(session_id) as session,
        ):
            current = {step.text for step in session.history.steps[-EMBEDDED_STEPS:]}
            records = [self._record(text, vectors[text]) for text in vectors if text in current]
            disk.make_folder(self._store.path("cache"))
            disk.make_folder(self._store.path("cache", "vectors"))
            with closing(disk.open(self._path(session_id), write=True)) as file:
                whole = file.stat().size // self._record_bytes
                if whole + len(records) > _RECORDS_PER_FILE:
                    old = self._sound_records(file)
                    records += filter(None, (old.get(_digest(text)) for text in current))
                    whole = 0
                file.truncate(whole * self._record_bytes)
                append_all(file, b"".join(records))

    def _path(self, session_id: str) -> str:
        return self._store.path("cache", "vectors", f"{session_id}.{self._space}")

    def _record(self, text: str, vector: Vector) -> bytes:
        content = _digest(text) + self._floats.pack(*vector)
        return content + _check(content)

    def _sound_records(self, file: File) -> dict[bytes, bytes]:
        size = self._record_bytes
        data = b"".join(pieces(file, 0, _RECORDS_PER_FILE * size))
        records = (data[start : start + size] for start in range(0, len(data) - size + 1, size))
        return {
            record[:_DIGEST_BYTES]: record
            for record in records
            if record.endswith(_check(record[:-_CHECK_BYTES]))
        }


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest()


def _check(content: bytes) -> bytes:
    return crc32(content).to_bytes(_CHECK_BYTES, "little")
