"""The only way to a project's files. Only regular files inside the project are ever opened."""

import os
import stat
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.repo.network_paths import is_on_another_host
from seqthink.repo.project import Project, find_project
from seqthink.repo.sources.git_history import GitHistory
from seqthink.repo.sources.text import Text

_HELD_BYTES = 16 * 1024 * 1024
_WALKED_FILES = 5000
_NOT_WALKED = ("node_modules", "__pycache__", "venv", "target", "build", "dist")


class File(NamedTuple):
    real_path: str
    size: int
    modified_ns: int
    version: tuple[int, ...]  # with the size and the time, these differ once the content does


class Files:
    """A project's files during one call, in which each is looked for and read once."""

    def __init__(self, project: Project, seconds: float | None = None) -> None:
        self.project = project
        self.git = GitHistory(project, seconds)
        self._found: dict[str, File | None] = {}
        self._texts: dict[str, Text | None] = {}
        self._held_bytes = 0

    def real_path(self, path: str) -> str | None:
        """Where a path leads after resolving links, if that is inside the project."""
        try:
            real = os.path.realpath(self._joined(path))
        except (OSError, ValueError):
            return None
        inside = os.path.normcase(real).startswith(os.path.normcase(self.project.root + os.sep))
        return real if inside else None

    def find(self, path: str) -> File | None:
        if path not in self._found:
            self._found[path] = self._find(path)
        return self._found[path]

    def has_folder(self, path: str) -> bool:
        return os.path.isdir(self.real_path(path) or "")

    def read(self, file: File) -> Text | None:
        """None if the file is unreadable or too large."""
        if file.real_path not in self._texts:
            if self._held_bytes > _HELD_BYTES:
                self._texts, self._held_bytes = {}, 0
            data = _read_bytes(file.real_path)
            self._texts[file.real_path] = None if data is None else Text(data, file.real_path)
            self._held_bytes += len(data or b"")
        return self._texts[file.real_path]

    def text(self, path: str) -> Text | None:
        file = self.find(path)
        return self.read(file) if file else None

    def work_tree_of(self, real_path: str) -> Project:
        """The work tree of this repository that holds a file: one nested here, or this one."""
        folder = os.path.dirname(real_path)
        while len(folder) > len(self.project.root):
            if os.path.isfile(os.path.join(folder, ".git")):
                nested = find_project(folder)
                if nested and (nested.root, nested.path) == (folder, self.project.path):
                    return nested
            folder = os.path.dirname(folder)
        return self.project

    @cached_property
    def paths(self) -> list[str]:
        """The project's files as git lists them, or without git the first few thousand."""
        listed = self.git.listed_files()
        return list(islice(self._walk(), _WALKED_FILES)) if listed is None else listed

    def _find(self, path: str) -> File | None:
        try:
            found = os.stat(self._joined(path))
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(found.st_mode) or (real := self.real_path(path)) is None:
            return None
        return File(real, found.st_size, found.st_mtime_ns, (found.st_ino, found.st_ctime_ns))

    def _joined(self, path: str) -> str:
        joined = os.path.join(self.project.root, path)
        if is_on_another_host(joined, self.project.root):
            raise ValueError("the path is on another machine")
        return joined

    def _walk(self) -> Iterator[str]:
        for folder, folders, names in os.walk(self.project.root):
            folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_WALKED)
            for name in sorted(names):
                yield relative(os.path.join(folder, name), self.project.root)


def relative(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def _read_bytes(path: str) -> bytes | None:
    # The path may have become a link or a pipe since it was looked at.
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode) or found.st_size > limits.SOURCE_FILE_BYTES:
                return None
            return file.read(found.st_size)
    except OSError:
        return None
