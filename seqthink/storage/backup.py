"""Backing a store up to one ZIP file, and restoring it.

It holds what cannot be derived: the logs, traces/, quarantine/ and the salt, without which a
retried request would get another session. `manifest.json` lists each file's SHA-256.

Each log is copied as it stood at one moment, and no writer waits for the copy. A damaged log is
copied as it is and marked in the manifest, so that it can still be repaired after a restore.
"""

import errno
import os
import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import sha256
from itertools import chain
from typing import IO, NamedTuple

import orjson

from seqthink.domain.codec import loads
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.references import is_session_id
from seqthink.storage.files import read_file, split_lines, write_atomically
from seqthink.storage.lines import SEAL, Scan
from seqthink.storage.store import CALLS, SESSIONS, TRACES, Store

_FORMAT = 1
_MANIFEST = "manifest.json"
_MANIFEST_BYTES_PER_FILE = 1024  # several times what an entry takes
# zipfile can limit how much it unpacks at a time only for these methods.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_PIECE = 256 * 1024
_LOG = re.compile(rf"(?P<folder>{SESSIONS}|{CALLS})/(?P<owner>.+)\.jsonl")
_TRACES = re.compile(rf"{TRACES}/(?P<owner>.+)\.json")
_QUARANTINED = re.compile(r"quarantine/(?P<owner>.+)\.[0-9a-f]{12}\.(?:torn|damaged)")
# What zipfile raises for a file that is cut, garbled, encrypted or in an unknown format.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OverflowError,
    RuntimeError,
    ValueError,
)

# Wraps the list of file names while they are copied, so that a caller can show progress.
Tracker = Callable[[list[str]], Iterable[str]]


class Manifest(NamedTuple):
    files: dict[str, str]  # each name, with its SHA-256
    damaged: list[str]  # the logs that did not verify when they were copied

    @property
    def session_count(self) -> int:
        return sum(name.startswith(f"{SESSIONS}/") for name in self.files)


def back_up(store: Store, path: str, track: Tracker = iter) -> Manifest:
    """Write the backup, all or nothing. It may replace an earlier backup, but no other file."""
    if not store.disk.stat(store.path(SESSIONS)):
        raise JournalError("NOT_FOUND", "there is no store to back up. Check --store.")
    folder = os.path.dirname(os.path.abspath(path))
    if not os.path.isdir(folder):
        raise JournalError("NOT_FOUND", f"there is no folder {quoted(folder, 200)}. Create it.")
    if os.path.lexists(path) and not _may_replace(path):
        raise JournalError(
            "CONFLICT", f"{quoted(path, 200)} exists and is not a backup. Give a new file's name."
        )
    manifest = Manifest({}, [])
    with tempfile.TemporaryFile(dir=folder) as draft:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in _names(store, track):
                _copy_out(store, name, archive, manifest)
            listing = {"seqthink_backup": _FORMAT, **manifest._asdict()}
            archive.writestr(_MANIFEST, orjson.dumps(listing, option=orjson.OPT_INDENT_2))
        draft.seek(0)
        write_atomically(store.disk, path, _pieces(draft))
    return manifest


def restore(path: str, folder: str, track: Tracker = iter) -> Manifest:
    """Make a store in a new or empty folder. Nothing is left there unless all of it verifies."""
    target = Store(folder)
    existed = os.path.lexists(target.root)
    if existed and (not os.path.isdir(target.root) or os.listdir(target.root)):
        raise JournalError(
            "CONFLICT", f"{quoted(folder, 200)} is in use. Restore into a new or empty folder."
        )
    if not os.path.isfile(path):
        raise JournalError("NOT_FOUND", f"there is no file {quoted(path, 200)}. Check its path.")
    with ExitStack() as stack:
        with _reading_zip():
            archive = stack.enter_context(zipfile.ZipFile(path))
            manifest = _manifest_of(archive)
            # A folder that exists may be a mount point, which no rename can replace.
            beside = target.root if existed else os.path.dirname(target.root)
            os.makedirs(beside, exist_ok=True)
            _check_room(archive, beside)
            draft = Store(tempfile.mkdtemp(prefix=".seqthink-restore-", dir=beside))
            stack.callback(shutil.rmtree, draft.root, ignore_errors=True)
            draft.create()
            for name in track(list(manifest.files)):
                _copy_in(archive, name, manifest, draft)
        if existed:
            _move_contents(draft, target)
        else:
            os.rename(draft.root, target.root)
    target.disk.sync_folder(beside)
    return manifest


@contextmanager
def _reading_zip() -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, OSError) as error:
        # A damaged offset makes zipfile seek to an impossible place, which gives EINVAL.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise _unusable("it is damaged, cut short, encrypted, or not a backup") from error


def _check_room(archive: zipfile.ZipFile, folder: str) -> None:
    """A small ZIP file can unpack to more than the disk holds."""
    needed = sum(member.file_size for member in archive.infolist())
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise JournalError(
            "STORAGE_ERROR",
            f"the backup unpacks to {needed:,} bytes, and the disk has {free:,} free. "
            "Free some space, or restore to another disk.",
        )


def _is_expected(name: str) -> bool:
    found = _LOG.fullmatch(name) or _TRACES.fullmatch(name) or _QUARANTINED.fullmatch(name)
    return is_session_id(found["owner"]) if found else name == "salt"


def _names(store: Store, track: Tracker) -> Iterator[str]:
    """Other files are listed after the sessions are copied, so none that a log names is missed."""
    yield from track([f"{SESSIONS}/{name}.jsonl" for name in store.log_names(SESSIONS)])
    yield from (f"{CALLS}/{month}.jsonl" for month in store.log_names(CALLS))
    for folder in (TRACES, "quarantine"):
        kept = sorted(store.disk.names(store.path(folder)))
        yield from filter(_is_expected, (f"{folder}/{name}" for name in kept))
    yield "salt"


def _copy_out(store: Store, name: str, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    path, log = store.path(*name.split("/")), _LOG.fullmatch(name)
    try:
        if log:
            content = _whole_lines(store.read_log(log["folder"], log["owner"]))
        else:
            content = iter([read_file(store.disk, path)])
        first = next(content, b"")
    except (JournalError, FileNotFoundError):
        if store.disk.stat(path):
            raise
        return  # deleted since it was listed
    if not first:
        return  # only a torn first line: the session never existed
    digest = sha256()
    with archive.open(name, "w", force_zip64=True) as member:

        def copied() -> Iterator[bytes]:
            for piece in chain([first], content):
                member.write(piece)
                digest.update(piece)
                yield piece

        copying = copied()
        if log and _damage_in(Scan(), copying):
            manifest.damaged.append(name)
        deque(copying, maxlen=0)
    manifest.files[name] = digest.hexdigest()


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Leaves out a half-written last line, but keeps one that lacks only its newline."""
    return (line for line in split_lines(pieces) if line.endswith(b"\n") or SEAL.search(line))


def _damage_in(scan: Scan, pieces: Iterable[bytes]) -> JournalError | None:
    try:
        deque(scan.events(pieces), maxlen=0)
    except JournalError as error:
        if error.line is None:  # the disk's fault, not the log's
            raise
        return error
    return None


def _may_replace(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with _reading_zip(), zipfile.ZipFile(path) as archive:
            _manifest_of(archive)
    except JournalError:
        return os.path.getsize(path) == 0
    return True


def _manifest_of(archive: zipfile.ZipFile) -> Manifest:
    if any(member.compress_type not in _METHODS for member in archive.infolist()):
        raise _unusable("it is compressed by a method other than Deflate")
    names = archive.namelist()
    listing = None
    if _MANIFEST in names:
        names.remove(_MANIFEST)
        with archive.open(_MANIFEST) as member:
            listing = loads(member.read(_PIECE + _MANIFEST_BYTES_PER_FILE * len(names)))
    if not isinstance(listing, dict) or "seqthink_backup" not in listing:
        raise _unusable("it is not a backup")
    if listing["seqthink_backup"] != _FORMAT:
        raise JournalError(
            "UNSUPPORTED_SCHEMA", "a newer seqthink wrote this backup. Upgrade seqthink."
        )
    files, damaged = listing.get("files"), listing.get("damaged")
    if not isinstance(files, dict) or not isinstance(damaged, list):
        raise _unusable("its manifest is malformed")
    for name in names:
        if not _is_expected(name):
            raise _unusable(f"it holds {quoted(name)}, which is no part of a store")
    if sorted(names) != sorted(files):
        raise _unusable("it does not hold the files that its manifest lists")
    return Manifest(files, [name for name in names if name in damaged])


def _copy_in(archive: zipfile.ZipFile, name: str, manifest: Manifest, draft: Store) -> None:
    path = draft.path(*name.split("/"))
    with archive.open(name) as member:
        write_atomically(draft.disk, path, _pieces(member))
    digest = sha256()
    with open(path, "rb") as written:
        for piece in _pieces(written):
            digest.update(piece)
        if digest.hexdigest() != manifest.files[name]:
            raise _unusable(f"{name} has changed since the backup was made")
        written.seek(0)
        must_verify = _LOG.fullmatch(name) and name not in manifest.damaged
        scan = Scan()
        if must_verify and (damage := _damage_in(scan, scan.short_lines(written))):
            raise _unusable(f"{name} does not verify at line {damage.line}")


def _move_contents(draft: Store, target: Store) -> None:
    """The sessions go last and in one rename, so that a crash never leaves only some."""
    with ExitStack() as undo:
        for name in sorted(os.listdir(draft.root), key=lambda name: name == SESSIONS):
            os.rename(draft.path(name), target.path(name))
            undo.callback(os.rename, target.path(name), draft.path(name))
        undo.pop_all()


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE), b"")


def _unusable(cause: str) -> JournalError:
    return JournalError(
        "INVALID_INPUT",
        f"the file cannot be restored: {cause}. Give one that `seqthink backup` wrote.",
    )
