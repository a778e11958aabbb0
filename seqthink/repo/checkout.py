"""A work tree's branch and commit. Every write needs them, and running git costs more than a write.

So they are read from git's files where the layout is the classic one, and asked of git otherwise.
"""

import os

from seqthink.repo.git import ask_git, is_commit_id
from seqthink.repo.settling import UntilChanged

_SMALL_FILE_BYTES, _LARGE_FILE_BYTES = 4096, 32 * 1024 * 1024
_BRANCH = "ref: refs/heads/"
_REFTABLE_HEAD = "ref: refs/heads/.invalid"  # all that the file HEAD holds in that layout


class Checkout:
    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        # What all work trees of the repository share.
        self.common_dir = os.path.realpath(os.path.join(git_dir, read(git_dir, "commondir")))
        self._head_path = os.path.join(git_dir, "HEAD")
        self._head = UntilChanged[str]()
        self._answers: dict[str, tuple[str, str]] = {}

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
        try:
            head = self._head.get(os.stat(self._head_path), self._read_head)
        except (OSError, ValueError):
            return None
        if head != _REFTABLE_HEAD:
            return head.removeprefix(_BRANCH) if head.startswith(_BRANCH) else None
        ref = self._ask(self._tables(self.git_dir), "symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    def commit(self) -> str | None:
        found = read(self.git_dir, "HEAD")
        if found == _REFTABLE_HEAD:
            tables = self._tables(self.git_dir) + self._tables(self.common_dir)
            found = self._ask(tables, "rev-parse", "--quiet", "--verify", "HEAD")
        for _ in range(5):  # a branch may be another name for a branch, and git follows five
            if found.startswith("ref: "):
                found = self._read_ref(found.removeprefix("ref: "))
        return found if is_commit_id(found) else None

    def _read_head(self) -> str:
        return _text_of(self._head_path, _SMALL_FILE_BYTES)

    def _read_ref(self, ref: str) -> str:
        if loose := read(self.common_dir, ref):
            return loose
        packed = read(self.common_dir, "packed-refs", _LARGE_FILE_BYTES).split("\n")
        return next((line.split()[0] for line in packed if line.endswith(f" {ref}")), "")

    @staticmethod
    def _tables(folder: str) -> str:
        """The names of the reftable files. Git changes this list whenever it changes a ref."""
        return read(folder, os.path.join("reftable", "tables.list"), 65536)

    def _ask(self, tables: str, command: str, *arguments: str) -> str:
        """Git's answer, which holds for as long as the tables stay the same."""
        known = self._answers.get(command)
        if known is None or known[0] != tables:
            answer = ask_git(self.root, command, *arguments) or b""
            known = self._answers[command] = (tables, answer.decode(errors="replace").strip())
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
