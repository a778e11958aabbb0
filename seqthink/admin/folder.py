"""The store's files other than its logs and index: exports, pages and the HTTP token."""

import os
import re
import stat
from contextlib import suppress

from seqthink.domain.errors import JournalError, is_machine_fault, quoted
from seqthink.domain.references import is_session_id
from seqthink.files import save
from seqthink.repo.network_paths import is_on_another_host
from seqthink.storage.copies import copies_in
from seqthink.storage.files import write_atomically
from seqthink.storage.location import PLACEHOLDER, default_root
from seqthink.storage.store import CALLS, SESSIONS, Store

_PAGES = "pages"
_NAME_CHARS = 255
_BAD_CHARACTER = "it has a character that no path may have"


class StoreFolder:
    def __init__(self, store: Store) -> None:
        self.root, self.on_disk = store.root, store.on_file_system
        self._store = store

    def is_default(self) -> bool:
        return self.root == os.path.abspath(default_root())

    def has_had_sessions(self) -> bool:
        """Whether the folder is there says less, since a read may leave an index in it."""
        return os.path.isdir(self._store.path(SESSIONS))

    def is_named_like_a_variable(self) -> bool:
        return re.search(PLACEHOLDER, self.root) is not None

    def copies(self, session_id: str | None = None) -> dict[str, str]:
        """The copies that a sync left of any log, or of this session's, each with what to do."""
        advice = {}
        for copy in copies_in(self._store):
            if session_id in (None, copy.session_id):
                what = "Move it out of the store."
                if copy.session_id:
                    what += " `seqthink import --copy FILE` then keeps its steps as a new session."
                advice[copy.file] = (
                    f"{quoted(copy.file, 200)} is a copy of a log, as a sync conflict leaves, "
                    f"and seqthink does not use it. {what}"
                )
        return advice

    def left_by_deletion(self, session_id: str) -> list[str]:
        return [
            f"{quoted(file, 200)} in the store is a copy of this session's log, as a sync conflict "
            "leaves, and still holds its text. Remove that file too."
            for file in self.copies(session_id)
        ]

    def holds_logs(self, folder: str) -> bool:
        return folder in (os.path.realpath(self._store.path(name)) for name in (SESSIONS, CALLS))

    def export_path(self, file_path: str) -> str:
        """The real path of a file in exports/, the only folder that tools may read and write."""
        if not self.on_disk:
            raise JournalError(
                "INVALID_INPUT",
                "this server runs with --ephemeral, so it reads and writes no files. "
                "Start it without that flag to export or import.",
            )
        exports = os.path.realpath(self._store.path("exports"))
        path = os.path.join(exports, file_path)
        try:
            if not is_on_another_host(path, exports, self._store.root):
                path = os.path.realpath(path)
        except ValueError:
            raise _unusable(_BAD_CHARACTER) from None
        if path != exports and not path.startswith(exports + os.sep):
            raise JournalError(
                "PATH_OUTSIDE_EXPORTS",
                "file_path leads out of the store's exports folder. "
                'Send a relative path, such as "notes.json".',
            )
        try:
            regular = stat.S_ISREG(os.stat(path).st_mode)
        except FileNotFoundError:
            regular = path != exports
            _check_new_file(path, exports)
        except ValueError:  # on Windows, `realpath` lets a null character pass
            raise _unusable(_BAD_CHARACTER) from None
        except OSError as error:
            if is_machine_fault(error):
                raise
            raise _unusable(error.strerror) from None
        if not regular:
            raise _unusable("it names a folder, a pipe or a device")
        return path

    def save_export(self, path: str, content: bytes) -> None:
        self._store.create()
        self._store.disk.make_folder(os.path.dirname(path))
        save(path, content)

    def page_path(self, name: str) -> str:
        """Where `seqthink open` keeps a page."""
        return self.export_path(f"{_PAGES}/{name}.html")

    def remove_pages(self) -> None:
        """All of them, because a page also quotes the steps of other sessions."""
        folder = self._store.path("exports", _PAGES)
        for name in self._store.disk.names(folder):
            if name.endswith(".html") and is_session_id(name.removesuffix(".html")):
                self._store.disk.remove(os.path.join(folder, name))

    def token(self, fresh: str) -> tuple[str, str]:
        """The text of the token file, which is made from `fresh` if there is none, and its path."""
        kept = self._store.kept_file("token", fresh.encode())
        return kept.decode("utf-8-sig", errors="replace"), self._store.path("token")

    def has_stamp(self, name: str) -> bool:
        """A stamp is an empty file in cache/ which says that some slow check can be skipped."""
        return self._store.disk.stat(self._store.path("cache", name)) is not None

    def add_stamp(self, name: str) -> None:
        with suppress(OSError):
            self._store.create()
            self._store.disk.open(self._store.path("cache", name), write=True).close()

    def first_unusable(self) -> tuple[str, OSError] | None:
        """Try to write, sync and lock in each folder. A missing store is tried in its parent."""
        from tempfile import TemporaryDirectory

        nearest, disk = self.root, self._store.disk
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        folders = map(self._store.path, (SESSIONS, CALLS, "quarantine", "locks"))
        for place in [nearest, *filter(os.path.lexists, folders)]:
            try:
                with TemporaryDirectory(prefix=".seqthink-doctor-", dir=place) as scratch:
                    path = os.path.join(scratch, "probe")
                    write_atomically(disk, path, [b"probe\n"])
                    held = [release for _ in range(2) if (release := disk.try_lock(path))]
                    for release in held:
                        release()
                    if len(held) != 1:
                        raise OSError(0, "a lock does not keep a second writer out")
            except OSError as error:
                return place, error
        return None


def _unusable(cause: str | None) -> JournalError:
    return JournalError("INVALID_INPUT", f"file_path cannot be used: {cause}. Name a regular file.")


def _check_new_file(path: str, exports: str) -> None:
    """Windows reports these mistakes as a file that is merely not there."""
    if os.name == "nt" and ":" in path.removeprefix(exports):  # it names a file's hidden stream
        raise _unusable(_BAD_CHARACTER)
    if any(len(name) > _NAME_CHARS for name in path.split(os.sep)):
        raise _unusable(f"a name in it is longer than {_NAME_CHARS} characters")
    while len(path := os.path.dirname(path)) > len(exports):
        if os.path.isfile(path):
            raise _unusable("it goes through a file as if that were a folder")
