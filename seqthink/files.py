"""A person's own files: reading one however an editor or shell saved it, and saving one."""

import codecs
import json
import os
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO

import orjson

from seqthink.domain import limits
from seqthink.domain.codec import loads
from seqthink.domain.errors import JournalError, advice_for, bad_file
from seqthink.domain.text import LONE_SURROGATE
from seqthink.storage.disk import OsDisk
from seqthink.storage.files import split_lines, write_atomically

_PIECE = 256 * 1024


def save(path: str, content: bytes, scratch_folder: str = "") -> None:
    """After a crash the path holds the old file or the whole new one."""
    # A short scratch name, because the file's own may be as long as a name can be.
    scratch = os.path.join(scratch_folder or os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    write_atomically(OsDisk(), path, [content], scratch)


def text_pieces(path: str, *, bounded: bool = True) -> Iterator[bytes]:
    """The file as UTF-8 without a byte order mark. `bounded` applies the limit on imports."""
    with _opened(path) as file:
        if bounded and os.fstat(file.fileno()).st_size > limits.IMPORT_BYTES:
            raise bad_file(
                f"an imported file holds at most {limits.IMPORT_BYTES >> 20} MiB. "
                "Move a larger session with `seqthink backup`."
            )
        first = file.read(_PIECE)
        encoding = json.detect_encoding(first)
        pieces = chain([first], iter(lambda: file.read(_PIECE), b""))
        if encoding.startswith("utf-8"):
            yield next(pieces).removeprefix(codecs.BOM_UTF8)
            yield from pieces
            return
        try:
            yield from (text.encode() for text in codecs.iterdecode(pieces, encoding))
        except UnicodeError:
            raise bad_file(
                f"the file begins as {encoding.upper()} text and does not stay so. "
                "Use a whole copy, saved as UTF-8."
            ) from None


def text_lines(path: str, *, bounded: bool = True) -> Generator[bytes, None, None]:
    """Lines without their endings, and without the blank ones that end the file."""
    blank = 0
    for line in split_lines(text_pieces(path, bounded=bounded)):
        if line := line.rstrip():
            yield from (b"" for _ in range(blank))
            yield line
        blank = 0 if line else blank + 1


def opening(path: str) -> bytes:
    """Enough of a file's start to tell its format."""
    return next(text_pieces(path, bounded=False), b"")


def parse_json_file(content: bytes) -> Any:
    """For a file that was written as UTF-8. An editor may have added a byte order mark since."""
    return parse_json(content.removeprefix(codecs.BOM_UTF8))


def parse_json(data: bytes) -> Any:
    try:
        return loads(data)
    except orjson.JSONDecodeError:
        pass  # Python wrote most of these files, and its own parser takes more
    try:
        text = json.dumps(json.loads(data.decode()), ensure_ascii=False, allow_nan=False)
        return loads(LONE_SURROGATE.sub("\ufffd", text))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise bad_file(f"line {line} of the file is not UTF-8 text. Save it as UTF-8.") from None
    except orjson.JSONDecodeError as error:
        raise bad_file(f"the file cannot be read as JSON ({error.msg}). Mend it.") from None
    except json.JSONDecodeError as error:
        raise bad_file(
            f"the file is not JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it there, or export it again."
        ) from None
    except RecursionError:
        raise bad_file(f"the file nests deeper than {limits.NESTING} levels. Mend it.") from None
    except ValueError:
        raise bad_file("the file has NaN, Infinity or a number too large. Mend it.") from None


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    """Its errors leave the path out, because the file may be in the store."""
    # Opening a named pipe would wait for a writer, and the path may become one at any time.
    careful = getattr(os, "O_NONBLOCK", 0)
    try:
        _require_regular(os.stat(path))
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as file:
            _require_regular(os.fstat(file.fileno()))
            yield file
    except (FileNotFoundError, NotADirectoryError):
        raise JournalError("NOT_FOUND", "there is no such file. Check its path.") from None
    except OSError as error:
        advice = advice_for(error, "Check its rights.")
        raise JournalError(
            "STORAGE_ERROR", f"the file cannot be read ({error.strerror}). {advice}"
        ) from None


def _require_regular(found: os.stat_result) -> None:
    if not stat.S_ISREG(found.st_mode):
        raise bad_file("the path is a folder, a pipe or a device. Name a regular file.")
