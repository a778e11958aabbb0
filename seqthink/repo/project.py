"""The project that a folder belongs to, and the mark that its writes carry."""

import os
from typing import NamedTuple

from seqthink.domain.projects import Identity, ProjectMark, identity_of
from seqthink.repo.checkout import Checkout
from seqthink.repo.git import ask_git
from seqthink.repo.repository import Cache, Repository


class Look(NamedTuple):
    mark: ProjectMark  # without the branch
    identities: tuple[Identity, ...]


class Project:
    """A git repository, or else a plain folder. Making one runs no git: that waits until needed."""

    def __init__(self, folder: str, checkout: Checkout | None, cache: Cache | None = None) -> None:
        self.folder = folder  # where the agent works, at or below the root
        self.cache = cache
        self._look: Look | None = None
        self._sources: dict[str, Project] = {}
        self._settle(checkout)

    def _settle(self, checkout: Checkout | None) -> None:
        self.root = checkout.root if checkout else self.folder  # the work tree in use
        self.path = checkout.path if checkout else self.folder  # the same from every work tree
        self.key = storable(self.path)  # the path as logs hold it
        self._repository = Repository(checkout, self.cache) if checkout else None

    @property
    def checkout(self) -> Checkout | None:
        return self._repository.checkout if self._repository else None

    def line_of_work(self) -> str | None:
        """Its git branch, or else its detached work tree."""
        return _line_of_work(self.checkout) if self.checkout else None

    def branch(self) -> str | None:
        return self._repository.checkout.branch() if self._repository else None

    def commit(self) -> str | None:
        return self._repository.checkout.commit() if self._repository else None

    def work_trees(self) -> list[Checkout]:
        return self._repository.checkout.work_trees() if self._repository else []

    def lines_elsewhere(self) -> set[str]:
        """The lines of work of the repository's other work trees."""
        lines = {_line_of_work(tree) for tree in self.work_trees() if tree.root != self.root}
        return lines - {self.line_of_work()} if lines else lines

    @property
    def remote(self) -> str | None:
        """The URL of the origin, or else of the first remote, without any credentials."""
        return (self._look or self.look_again()).mark.get("remote")

    def mark(self) -> ProjectMark:
        mark = self.look_again().mark.copy()
        if branch := self.branch():
            mark["branch"] = branch
        elif self.checkout:
            mark["detached"] = storable(self.root)
        return mark

    def identities(self) -> tuple[Identity, ...]:
        """This clone, and then the clones on this machine that it was made from."""
        return self.look_again().identities

    def look_again(self, clones: tuple[str, ...] = ()) -> Look:
        """Examine the repository as it is now. `clones` are those whose remotes led here."""
        if self._repository is None and (checkout := Checkout.at(self.folder)):
            self._settle(checkout)  # `git init` was run in the meantime
        mark: ProjectMark = {"path": self.key}
        sources: tuple[Identity, ...] = ()
        if self._repository:
            facts = self._repository.facts()
            remote, local_remote = facts.origin.url, storable(facts.origin.folder)
            first_commit = facts.first_commit
            if source := self._source(facts.origin.folder):
                # A clone of a work tree is whatever that is. Two may name each other as remotes.
                local_remote = ""
                if source.path not in (*clones, self.path):
                    theirs, sources = source.look_again((*clones, self.path))
                    remote, local_remote = theirs.get("remote", ""), theirs.get("local_remote", "")
                    first_commit = theirs.get("first_commit", first_commit)
            if remote:
                mark["remote"] = remote
            if local_remote:
                mark["local_remote"] = local_remote
            if first_commit:
                mark["first_commit"] = first_commit
            if facts.created:
                mark["created"], mark["inode"] = facts.created, facts.inode
        look = self._look = Look(mark, (identity_of(mark), *sources))
        return look

    def _source(self, folder: str) -> "Project | None":
        """The work tree that a local remote names. A bare repository is a remote like any other."""
        if os.path.basename(folder) == ".git":
            folder = os.path.dirname(folder)
        if folder and folder not in self._sources and (checkout := Checkout.at(folder)):
            self._sources[folder] = Project(folder, checkout, self.cache)
        return self._sources.get(folder)


def find_project(
    folder: str | os.PathLike[str] | None = None, cache: Cache | None = None
) -> Project | None:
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
        if checkout := Checkout.at(root):
            return Project(start, checkout, cache)
        root = os.path.dirname(root)
    return None if root == start else Project(start, None, cache)


def person_name(project: Project | None) -> str:
    """Empty if neither the environment nor git has one."""
    name = os.fsencode(os.environ.get("SEQTHINK_AUTHOR", "")).strip()
    name = name or ask_git(project.root if project else os.sep, "config", "user.name") or b""
    return name.decode(errors="replace").strip()[:100]


def _line_of_work(checkout: Checkout) -> str:
    return checkout.branch() or storable(checkout.root)


def storable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
