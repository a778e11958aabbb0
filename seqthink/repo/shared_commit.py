"""The shared files as a commit has them, read from git."""

import os
from collections.abc import Collection
from zlib import crc32

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, bad_file
from seqthink.repo.checkout import Checkout
from seqthink.repo.git import ask_git
from seqthink.repo.shared_folder import FOLDER, Listing, SharedFolder, listing_of


class CommittedFolder(SharedFolder):
    def __init__(self, checkout: Checkout, commit: str, edited: Collection[str] = ()) -> None:
        """The `edited` names are as the work tree has them, or left out if it has none."""
        super().__init__(checkout.root)
        self.place, self._commit = checkout.git_dir, commit
        self._blobs: dict[str, str] = {}  # by name
        for entry in self._ask("ls-tree", "-z", commit, f"{FOLDER}/").split(b"\0")[:-1]:
            about, _, path = os.fsdecode(entry).partition("\t")
            name = path.removeprefix(f"{FOLDER}/")
            if about.startswith("100") and name not in edited:  # a regular file
                self._blobs[name] = about.split()[2]
        on_disk = (name for names in super().listing().names.values() for name in names)
        self._listing = listing_of([*self._blobs, *(name for name in on_disk if name in edited)])
        # Git is asked now, because the index holds its lock while it reads the files.
        self.missing = self._not_fetched()
        self._contents = self._read_blobs()

    def _not_fetched(self) -> set[str]:
        """The names of the files that a partial clone has not fetched."""
        if not self._blobs:
            return set()
        listed = self._ask("rev-list", "--objects", "--missing=print", f"{self._commit}:{FOLDER}")
        absent = {line[1:].decode() for line in listed.split(b"\n") if line.startswith(b"?")}
        return {name for name, blob in self._blobs.items() if blob in absent}

    def listing(self) -> Listing:
        return self._listing

    def stamp(self, names: list[str]) -> str:
        blobs = [(name, self._blobs.get(name), name in self.missing) for name in names]
        on_disk = super().stamp([name for name in names if name not in self._blobs])
        return f"{crc32(repr(blobs).encode())} {on_disk}"

    def read(self, name: str) -> bytes:
        if name not in self._blobs:
            return super().read(name)
        if name in self.missing:
            raise bad_file("this partial clone does not have it")
        if len(self._contents[name]) > limits.SHARED_FILE_BYTES:
            raise bad_file(f"it is larger than {limits.SHARED_FILE_BYTES >> 20} MiB")
        return self._contents[name]

    def _read_blobs(self) -> dict[str, bytes]:
        """All at once, since a fresh clone needs them all and starting git costs the most."""
        names = [name for name in self._blobs if name not in self.missing]
        ids = "".join(f"{self._blobs[name]}\n" for name in names)
        printed = self._ask("cat-file", "--batch=%(objectsize)", input=ids.encode())
        found, end = {}, -1
        for name in names:
            start = printed.index(b"\n", end + 1) + 1
            end = start + int(printed[end + 1 : start])
            found[name] = printed[start:end]
        return found

    def _ask(self, *arguments: str, input: bytes | None = None) -> bytes:
        if (printed := ask_git(self.root, *arguments, input=input)) is None:
            raise JournalError(
                "STORAGE_ERROR",
                f"git could not read {FOLDER} at {self._commit[:10]}. "
                f"Try `git diff --stat {self._commit[:10]}`, which fetches what a clone lacks.",
            )
        return printed
