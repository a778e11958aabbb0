"""The folder .seqthink/shared/ of a work tree. Strangers fill it, so no link in it is followed."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, bad_file, is_machine_fault
from seqthink.domain.references import is_legacy, session_in_name
from seqthink.domain.text import one_line
from seqthink.repo.checkout import Checkout
from seqthink.repo.git import ask_git
from seqthink.repo.settling import UntilChanged

FOLDER = ".seqthink/shared"
_NO_FOLDER = "it is a link or a file, and not a folder"


class Listing(NamedTuple):
    names: Mapping[str, list[str]] = {}  # of each session's files
    problems: Mapping[str, str] = {}  # by path


class SharedFolder:
    def __init__(self, root: str) -> None:
        self.root = root
        self.place = root  # the folder under which the index remembers what it saw
        self.path = os.path.join(root, *FOLDER.split("/"))
        self._listed = UntilChanged[Listing]()

    def listing(self) -> Listing:
        try:
            outer, inner = os.lstat(os.path.dirname(self.path)), os.lstat(self.path)
        except OSError:
            return Listing()
        if not (stat.S_ISDIR(outer.st_mode) and stat.S_ISDIR(inner.st_mode)):
            return Listing(problems={FOLDER: _NO_FOLDER})
        return self._listed.get(inner, self._list)

    def stamp(self, names: list[str]) -> str:
        """A text that changes when one of these files does."""
        facts = []
        for name in names:
            with suppress(OSError):
                found = os.lstat(self.path + os.sep + name)
                facts.append(f"{name} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}")
        return f"{len(facts)} {crc32(' '.join(facts).encode())}"

    def read(self, name: str) -> bytes:
        path = os.path.join(self.path, name)
        # The file may become a link or a pipe after it was looked at.
        careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
        try:
            _check_file(os.lstat(path))
            with open(path, "rb", opener=lambda at, flags: os.open(at, flags | careful)) as file:
                _check_file(found := os.fstat(file.fileno()))
                return file.read(found.st_size)
        except OSError as error:
            if is_machine_fault(error):
                raise
            raise bad_file(f"it cannot be read ({error.strerror})") from None

    def prepare(self) -> None:
        """Make the folder, for a file to be added."""
        for folder in (os.path.dirname(self.path), self.path):
            with suppress(FileExistsError):
                os.mkdir(folder)
            if not stat.S_ISDIR(os.lstat(folder).st_mode):
                name = os.path.relpath(folder, self.root)
                raise JournalError(
                    "INVALID_INPUT", f"nothing is shared into {name}: {_NO_FOLDER}. Remove it."
                )

    def is_left_out(self) -> bool:
        """Whether git has the folder, and a sparse checkout keeps it off the disk."""
        checkout = None if os.path.exists(self.path) else Checkout.at(self.root)
        if not checkout or not os.path.exists(f"{checkout.git_dir}/info/sparse-checkout"):
            return False
        return (ask_git(self.root, "ls-files", "-t", "--", FOLDER) or b"").startswith(b"S ")

    def untracked(self, names: Collection[str]) -> list[str]:
        """Those of its files that git does not know yet. None of them, if git cannot say."""
        paths = [f"{FOLDER}/{name}" for name in names]
        listed = ask_git(self.root, "ls-files", "-z", "--others", "--", *paths) if paths else None
        return [path.rpartition("/")[2] for path in (listed or b"").decode().split("\0")[:-1]]

    def is_ignored(self, name: str) -> bool:
        return ask_git(self.root, "check-ignore", "--", f"{FOLDER}/{name}") is not None

    def _list(self) -> Listing:
        try:
            return listing_of(os.listdir(self.path))
        except OSError as error:
            if is_machine_fault(error):
                raise
            return Listing(problems={FOLDER: f"it cannot be read ({error.strerror})"})


def listing_of(found: Iterable[str]) -> Listing:
    names: dict[str, list[str]] = {}
    problems: dict[str, str] = {}
    for name in sorted(found):
        if (session_id := session_in_name(name)) and not is_legacy(session_id):
            names.setdefault(session_id, []).append(name)
        elif name.endswith(".json"):
            problems[f"{FOLDER}/{name}"] = "it does not have the name that `share` gave it"
    return Listing(names, problems)


def _check_file(found: os.stat_result) -> None:
    if not stat.S_ISREG(found.st_mode):
        raise bad_file("it is a link, or not a regular file")
    if found.st_size > limits.SHARED_FILE_BYTES:
        raise bad_file(f"it is larger than {limits.SHARED_FILE_BYTES >> 20} MiB")


def problem_line(path: str, problem: str) -> str:
    return f"{one_line(path, 160)}: {one_line(problem, 200).rstrip('.')}."
