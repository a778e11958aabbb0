"""Whole-file work on a `Disk`: reading in pieces, and writing all or nothing."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from io import BytesIO

from seqthink.storage.disk import Disk, File

_PIECE = 256 * 1024


def pieces(file: File, start: int, stop: int) -> Iterator[bytes]:
    while start < stop and (piece := file.read(start, min(_PIECE, stop - start))):
        start += len(piece)
        yield piece


def split_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Lines with their newline, split on that byte alone. The last may lack it."""
    unfinished: list[bytes] = []
    for piece in pieces:
        lines = BytesIO(piece).readlines()
        rest = lines.pop() if piece and not piece.endswith(b"\n") else b""
        if lines:
            lines[0] = b"".join([*unfinished, lines[0]])
            unfinished.clear()
            yield from lines
        if rest:
            unfinished.append(rest)
    if unfinished:
        yield b"".join(unfinished)


def last_line_start(file: File, size: int) -> int:
    """The offset of the last complete line. Recovery never truncates a log before that point."""
    wanted, step = 2, 4096  # two newlines: that line's own, and the one before it
    while size:
        start = max(0, size - step)
        piece = file.read(start, size - start)
        place = len(piece)
        while (place := piece.rfind(b"\n", 0, place)) >= 0:
            wanted -= 1
            if not wanted:
                return start + place + 1
        size, step = start, _PIECE
    return 0


def read_file(disk: Disk, path: str) -> bytes:
    with closing(disk.open(path)) as file:
        return b"".join(pieces(file, 0, file.stat().size))


def append_all(file: File, data: bytes) -> None:
    while data:
        data = data[file.append(data) :]


def write_atomically(disk: Disk, path: str, content: Iterable[bytes], scratch: str = "") -> None:
    """After a crash the path holds the old file or the whole new one.

    A caller that holds a lock can pass a fixed `scratch` name, so that crashes leave at most one.
    """
    scratch = scratch or f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with closing(disk.open(scratch, write=True)) as file:
            file.truncate(0)
            for piece in content:
                append_all(file, piece)
            file.sync()
        disk.rename(scratch, path)
    except Exception:
        with suppress(OSError):
            disk.remove(scratch)
        raise
    disk.sync_folder(os.path.dirname(path) or ".")
