"""Which citations a change hits: all that the work tree has done since it forked from a base."""

import os
from functools import cache, cached_property
from typing import NamedTuple

from seqthink.domain import limits
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.steps import Fingerprint, Source
from seqthink.repo.git import ask_git
from seqthink.repo.project import find_project
from seqthink.repo.sources.citations import cited_in, within
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.git_history import GitHistory
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.sketch import describe, lookup_keys
from seqthink.repo.sources.text import Text

_TOO_LARGE = f"it is larger than {limits.SOURCE_FILE_BYTES >> 20} MiB, or cannot be read"
_NO_FINGERPRINT = "its lines were not recorded when it was cited"
_NO_SUBMODULE = "its submodule lacks one of the two commits. Fetch all of that submodule"


class Hit(NamedTuple):
    doubt: str | None = None  # why the changed file could not be checked


class _Old(NamedTuple):
    """Where git has a file as it was at the fork. That may be in a submodule."""

    root: str
    commit: str
    path: str


class Touched:
    """The changes since the merge base with BASE, whether committed, staged or neither."""

    def __init__(self, locator: Locator, base: str) -> None:
        self._locator = locator
        self.tip, self.fork = _tip_and_fork(locator.git, base)
        # Each file's path at the fork, by today's path. A deleted file keeps its old one.
        self._before: dict[str, str] = {}
        self._old: dict[str, Text] = {}
        self._unread: dict[str, _Old] = {}  # the files that are missing from `_old`
        self._unread_submodules: list[str] = []  # they have changed, and git cannot say how
        self._differs = cache(self._has_other_text)
        if not self._compare(locator.git, "", self.fork):
            raise JournalError(
                "STORAGE_ERROR",
                f"git could not compare the work tree with {quoted(base)}. Try `git diff` on it.",
            )

    @cached_property
    def paths(self) -> list[str]:
        """The files whose text differs: by today's path, or if deleted by their last."""
        return sorted([*filter(self._differs, self._before), *self._unread_submodules])

    @property
    def keys(self) -> set[str]:
        """The `lookup_keys` of the citations that may have been in those files at the fork."""
        return set().union(*(text.keys for text in self._old.values()))

    def names_in(self, folder: str, *, but_added: bool = False) -> set[str]:
        """The files of a folder that were added, edited or deleted. A rename is two of them."""
        return {
            path.removeprefix(f"{folder}/")
            for now, then in self._before.items()
            for path in ([then] if but_added else [then, now])
            if within(path, folder) and (now != then or self._differs(now))
        }

    def hit(self, source: Source) -> Hit | None:
        """None if the change leaves what is cited alone, or only moves or reformats it."""
        mark, cited = source.get("fingerprint"), cited_in(source)
        if cited is None:
            return None
        place = self._locator.locate(mark) if mark else cited
        names = [place.path, *(self._locator.paths_of(mark) if mark else ())]
        if not mark or place.path.endswith("/"):
            changed = (
                name for path in self.paths for name in (path, self._before.get(path)) if name
            )
            if not any(within(path, name.rstrip("/")) for path in changed for name in names):
                return Hit(_NO_SUBMODULE) if self._is_in_unread_submodule(place.path) else None
            return Hit(self._doubt(place.path) or _NO_FINGERPRINT) if cited.lines else Hit()
        if doubt := next(filter(None, map(self._doubt, names)), None):
            # Lines that still are as they were cited need no comparison.
            return Hit(doubt) if place.is_stale else None
        return Hit() if self._changes_lines(mark) else None

    def _changes_lines(self, mark: Fingerprint) -> bool:
        place = self._locator.locate(mark)
        if place.path not in self._before and place.lines:
            return False
        mark, new = self._locator.completed(mark), self._text(place.path)
        now = follow(mark, new) if new else None
        own = [self._before.get(place.path), *self._locator.paths_of(mark)]
        keys = lookup_keys(mark)
        for path in sorted(
            self._old, key=lambda path: own.index(path) if path in own else len(own)
        ):
            old = self._old[path]
            if path not in own and keys.isdisjoint(old.keys):
                continue
            if then := follow(mark, old, is_its_file=path in own):
                before = describe(path, old, then.lines)
                again = follow(before, new) if new and now else None
                return again is None or again.edited or (now and now.lines) != again.lines
        return now is not None and place.path in self._before

    def _doubt(self, path: str) -> str | None:
        """Why a file that has changed cannot be compared line by line."""
        if self._is_in_unread_submodule(path):
            return _NO_SUBMODULE
        if path not in self._before or not self._differs(path):
            return None
        if self._locator.files.find(path) and not self._text(path):
            return _TOO_LARGE
        if not (old := self._unread.get(self._before[path])):
            return None
        is_there = ask_git(old.root, "cat-file", "-s", f"{old.commit}:{old.path}")
        return _TOO_LARGE if is_there else not_fetched(old.commit)

    def _is_in_unread_submodule(self, path: str) -> bool:
        return any(within(path, folder) for folder in self._unread_submodules)

    def _has_other_text(self, path: str) -> bool:
        """Git also lists files that were only saved again."""
        if unread := self._unread.get(self._before[path]):
            which = f":(literal){unread.path}"
            patch = ask_git(unread.root, "diff-index", "-p", unread.commit, "--", which)
            return patch is None or b"\nindex " in patch
        old, new = self._old.get(self._before[path]), self._text(path)
        return not (old and new) or old.data != new.data

    def _compare(self, git: GitHistory, prefix: str, commit: str) -> bool:
        """Note the changes in the repository at `prefix`, and in its submodules."""
        root = os.path.join(self._locator.files.project.root, prefix)
        if (changes := git.changes_since(commit)) is None:
            return False
        old_paths = [before for before, _ in changes if before]
        texts = git.texts(commit, old_paths)
        self._old |= {prefix + path: text for path, text in texts.items()}
        self._unread |= {prefix + p: _Old(root, commit, p) for p in old_paths if p not in texts}
        for before, after in changes:
            self._before[prefix + (after or before or "")] = prefix + before if before else ""
        for path, then in _submodules(root, commit).items():
            folder = self._locator.files.real_path(prefix + path)
            if folder and (inner := find_project(folder)) and inner.root == folder:
                is_known = self._compare(GitHistory(inner), f"{prefix}{path}/", then)
            else:  # it is not checked out
                is_known = _submodules(root, git.head).get(path) == then
            if not is_known:
                self._unread_submodules.append(prefix + path)
        return True

    def _text(self, path: str) -> Text | None:
        git = self._locator.git
        if path in git.left_out:
            return git.texts(git.head, [path]).get(path)
        return self._locator.files.text(path)


def not_fetched(commit: str) -> str:
    short = commit[:10]
    return f"this partial clone lacks it as it was at {short}. `git diff --stat {short}` fetches it"


def _submodules(root: str, commit: str) -> dict[str, str]:
    """The commit of each, by its path."""
    listed = os.fsdecode(ask_git(root, "ls-tree", "-r", "-d", "-z", commit) or b"")
    entries = (entry.partition("\t") for entry in listed.split("\0"))
    return {path: about.split()[2] for about, _, path in entries if about.startswith("160000")}


def _tip_and_fork(git: GitHistory, base: str) -> tuple[str, str]:
    if git.commit_named("HEAD") is None:
        raise JournalError(
            "INVALID_INPUT",
            "comparing with a branch needs git on the PATH and a repository with a commit. "
            "Run it in one, or name a file instead.",
        )
    tip = git.commit_named(base)
    if tip is None:
        raise JournalError(
            "NOT_FOUND",
            f"git knows no branch, tag or commit {quoted(base)}. "
            "Check the name with `git branch --all`, or fetch it.",
        )
    if fork := git.merge_base(tip):
        return tip, fork
    raise JournalError(
        "NOT_FOUND",
        f"{quoted(base)} and HEAD have no commit in common here. "
        "In a shallow clone, run `git fetch --unshallow`.",
    )
