"""Which project a folder belongs to. Reads git's own files: running git costs more than a write."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from seqthink.domain.events import ProjectMark

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LARGE_FILE_BYTES = 32 * 1024 * 1024
_REMOTE = re.compile(r'^\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*(\S+)', re.MULTILINE)


@dataclass(frozen=True)
class Project:
    path: str  # its identity, the same from every work tree and subfolder
    root: str  # the work tree in use
    folder: str  # where the agent works, at or below the root
    git_dir: str | None = None
    common_dir: str | None = None
    remote: str | None = None

    def mark(self) -> ProjectMark:
        mark: ProjectMark = {"path": self.key}
        head = self._head()
        if head.startswith("ref: refs/heads/"):
            mark["branch"] = head.removeprefix("ref: refs/heads/")
        if self.remote:
            mark["remote"] = self.remote
        return mark

    @cached_property
    def key(self) -> str:
        """The path as logs hold it."""
        return os.fsencode(self.path).decode(errors="backslashreplace")

    def commit(self) -> str | None:
        found = self._head()
        if self.common_dir and found.startswith("ref: "):
            ref = found.removeprefix("ref: ")
            packed = _read(self.common_dir, "packed-refs", _LARGE_FILE_BYTES).split("\n")
            found = _read(self.common_dir, ref) or next(
                (line.split()[0] for line in packed if line.endswith(f" {ref}")), ""
            )
        return found if _COMMIT.fullmatch(found) else None

    def _head(self) -> str:
        return _read(self.git_dir, "HEAD") if self.git_dir else ""


def find_project(folder: str | os.PathLike[str] | None = None) -> Project | None:
    """The project of a folder, by default the agent's. The root and the home folder are none."""
    try:
        start = os.path.realpath(
            os.path.expanduser(folder or os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
        )
    except FileNotFoundError:  # the working folder was deleted
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    root = start
    while root not in (home, os.path.dirname(root)):
        if git_dir := _git_dir(root):
            common = os.path.realpath(os.path.join(git_dir, _read(git_dir, "commondir")))
            path = os.path.dirname(common) if os.path.basename(common) == ".git" else common
            return Project(path, root, start, git_dir, common, _remote(common))
        root = os.path.dirname(root)
    return None if root == start else Project(start, start, start)


def _git_dir(folder: str) -> str | None:
    git_dir = os.path.join(folder, ".git")
    if os.path.isfile(git_dir):  # a linked work tree or a submodule
        git_dir = os.path.join(folder, _read(folder, ".git").removeprefix("gitdir: "))
    return git_dir if os.path.isfile(os.path.join(git_dir, "HEAD")) else None


def _remote(common_dir: str) -> str | None:
    """The origin, or else the first remote, without any credentials."""
    urls: dict[str, str] = dict(_REMOTE.findall(_read(common_dir, "config", _LARGE_FILE_BYTES)))
    url = (urls.get("origin") or next(iter(urls.values()), "")).strip('"')
    if "://" not in url:
        scp_like = re.fullmatch(r"(?:.*@)?([\w.-]{2,}):(.+)", url)
        return f"ssh://{scp_like[1]}/{scp_like[2].lstrip('/')}" if scp_like else None
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(f"{scheme}://{rest.rpartition('@')[2]}")
    except ValueError:
        return None
    return f"{parts.scheme}://{parts.netloc}{parts.path}" if parts.netloc else None


def _read(folder: str, name: str, size: int = 4096) -> str:
    try:
        descriptor = os.open(f"{folder}{os.sep}{name}", os.O_RDONLY)  # half the cost of `open`
        try:
            return os.read(descriptor, size).decode(errors="replace").strip()
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return ""
