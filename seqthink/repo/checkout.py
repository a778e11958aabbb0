"""A work tree's branch and commit. Every write needs them, and running git costs more than a write.

So they are read from git's files where the layout is the classic one, and asked of git otherwise.
"""

import os

from seqthink.repo.git import ask_git, is_commit_id
from seqthink.repo.settling import UntilChanged

_SMALL_FILE_BYTES, _LARGE_FILE_BYTES = 4096, 32 * 1024 * 1024
_BRANCH, _AT_ORIGIN = "refs/heads/", "refs/remotes/origin/"
# While git rebases or bisects, HEAD is detached and one of these files names the branch.
_SET_ASIDE = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
TRUNKS = ("main", "master", "trunk", "develop")
_REFTABLE_HEAD = "ref: refs/heads/.invalid"  # all that the file HEAD holds in that layout


class Checkout:
    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        # What all work trees of the repository share.
        self.common_dir = os.path.realpath(os.path.join(git_dir, read(git_dir, "commondir")))
        self._packed = UntilChanged[dict[str, str]]()
        self._answers: dict[tuple[str, ...], tuple[str, str]] = {}

    @classmethod
    def at(cls, folder: str) -> "Checkout | None":
        """The checkout whose top is this folder."""
        git_dir = os.path.join(folder, ".git")
        if os.path.isfile(git_dir):  # a linked work tree or a submodule
            git_dir = os.path.join(folder, read(folder, ".git").removeprefix("gitdir: "))
        return cls(folder, git_dir) if os.path.isfile(os.path.join(git_dir, "HEAD")) else None

    @property
    def path(self) -> str:
        """The repository's path, which is the same from each of its work trees."""
        folder, name = os.path.split(self.common_dir)
        return folder if name == ".git" else self.common_dir

    def work_trees(self) -> list["Checkout"]:
        """All of the repository's, this one too. Those whose folder is gone are skipped."""
        linked = os.path.join(self.common_dir, "worktrees")
        names = os.listdir(linked) if os.path.isdir(linked) else []
        git_dirs = [os.path.join(linked, name) for name in sorted(names)]
        links = (os.path.join(each, read(each, "gitdir")) for each in git_dirs)
        roots = {self.root, self.path, *(os.path.dirname(os.path.normpath(link)) for link in links)}
        found = (self if root == self.root else Checkout.at(root) for root in sorted(roots))
        return [tree for tree in found if tree and tree.common_dir == self.common_dir]

    def branch(self) -> str | None:
        """A rebase or a bisect stays on the branch on which it began."""
        if ref := self._target_of(self.git_dir, "HEAD"):
            return ref.removeprefix(_BRANCH) if ref.startswith(_BRANCH) else None
        set_aside = (read(self.git_dir, file).removeprefix(_BRANCH) for file in _SET_ASIDE)
        return next((name for name in set_aside if name and self.tip(name)), None)

    def default_branch(self) -> str | None:
        """The origin's, or else the first that exists of the usual ones."""
        origins = self._target_of(self.common_dir, f"{_AT_ORIGIN}HEAD").removeprefix(_AT_ORIGIN)
        names = filter(None, (origins, *TRUNKS))  # the origin's may have been renamed since
        return next((name for name in names if self.tip(name) or self.tip_at_origin(name)), None)

    def is_merging(self) -> bool:
        return bool(read(self.git_dir, "MERGE_HEAD"))

    def commit(self) -> str | None:
        return self._resolve(self.git_dir, "HEAD")

    def tip(self, branch: str) -> str | None:
        return self._resolve(self.common_dir, _BRANCH + branch)

    def tip_at_origin(self, branch: str) -> str | None:
        return self._resolve(self.common_dir, _AT_ORIGIN + branch)

    def reflog_stamp(self) -> str:
        """A text that changes whenever HEAD has moved, even if it came back."""
        try:
            found = os.stat(os.path.join(self.git_dir, "logs", "HEAD"))
        except OSError:
            return self._tables(self.git_dir)
        return f"{found.st_size} {found.st_mtime_ns}"

    def shallow_ends(self) -> str:
        """The commits at which the history was cut off. Empty if it is whole."""
        return read(self.common_dir, "shallow", _LARGE_FILE_BYTES)

    def _has_reftable(self) -> bool:
        return read(self.git_dir, "HEAD") == _REFTABLE_HEAD

    def _target_of(self, folder: str, ref: str) -> str:
        """Empty unless the ref is another name for a ref."""
        if self._has_reftable():
            return self._ask("symbolic-ref", "--quiet", ref)
        found = read(folder, ref)
        return found.removeprefix("ref: ") if found.startswith("ref: ") else ""

    def _resolve(self, folder: str, ref: str) -> str | None:
        if ".." in ref:  # git allows no such name, and it may come from a shared file
            return None
        if self._has_reftable():
            found = self._ask("rev-parse", "--quiet", "--verify", ref)
        else:
            found = read(folder, ref) or self._packed_refs().get(ref, "")
        for _ in range(5):  # a branch may be another name for a branch, and git follows five
            if found.startswith("ref: "):
                ref = found.removeprefix("ref: ")
                found = read(self.common_dir, ref) or self._packed_refs().get(ref, "")
        return found if is_commit_id(found) else None

    def _packed_refs(self) -> dict[str, str]:
        def parse() -> dict[str, str]:
            lines = read(self.common_dir, "packed-refs", _LARGE_FILE_BYTES).split("\n")
            return {ref: commit for commit, _, ref in (line.partition(" ") for line in lines)}

        try:
            return self._packed.get(os.stat(os.path.join(self.common_dir, "packed-refs")), parse)
        except OSError:
            return {}

    @staticmethod
    def _tables(folder: str) -> str:
        """The names of the reftable files. Git changes this list whenever it changes a ref."""
        return read(folder, os.path.join("reftable", "tables.list"), 65536)

    def _ask(self, *arguments: str) -> str:
        """Git's answer, which holds for as long as the tables stay the same."""
        tables = self._tables(self.git_dir) + self._tables(self.common_dir)
        known = self._answers.get(arguments)
        if known is None or known[0] != tables:
            answer = ask_git(self.root, *arguments) or b""
            known = self._answers[arguments] = (tables, answer.decode(errors="replace").strip())
        return known[1]


def read(folder: str, name: str, size: int = _SMALL_FILE_BYTES) -> str:
    """One of git's small files, or nothing if it cannot be read."""
    try:
        return _text_of(f"{folder}{os.sep}{name}", size)
    except (OSError, ValueError):
        return ""


def _text_of(path: str, size: int) -> str:
    descriptor = os.open(path, os.O_RDONLY)  # half the cost of `open`
    try:
        return os.read(descriptor, size).decode(errors="replace").strip()
    finally:
        os.close(descriptor)
