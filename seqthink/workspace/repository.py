"""What identifies a repository. Git is asked once, and again only when the answer may differ."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from seqthink.workspace.checkout import Checkout
from seqthink.workspace.git import ask_git
from seqthink.workspace.origin import Origin, ask_origin, read_origin, settings_files

_REMEMBERED_COMMITS = 16  # enough for the work trees of one repository
# Reproducible images give all files one early time, which tells no clone from another.
_EARLIEST_CLONE_NS = 1_100_000_000 * 10**9


class Cache(Protocol):
    """Keeps git's answers for later processes. It may forget them at any time."""

    def get(self, key: str) -> bytes: ...

    def put(self, key: str, value: bytes) -> bool:
        """Whether the value could be kept."""


class Facts(NamedTuple):
    origin: Origin
    first_commit: str
    created: str
    inode: str


class _Answers(NamedTuple):
    clone: list[str]  # the clone that they are about
    stamps: dict[str, str]  # of the settings files, as they were when git was asked
    origin: Origin
    first_commits: dict[str, str]  # by the commit that was checked out, the latest last


class Repository:
    def __init__(self, checkout: Checkout, cache: Cache | None) -> None:
        self.checkout = checkout
        self._cache = cache
        self._answers: _Answers | None = None
        self._saved: _Answers | None = None
        self._git_answers = True

    def facts(self) -> Facts:
        """As they are now. If nothing has changed, this only looks at a few files."""
        created, inode = clone = self._clone()
        answers = self._answers or self._load()
        if answers is None or answers.clone != clone:
            answers = self._with_origin(_Answers(clone, {}, Origin(), {}))
        elif answers.stamps != _stamps([*settings_files(self.checkout), *answers.stamps]):
            answers = self._with_origin(answers)
        first_commit = ""
        # The oldest commit of a shallow clone is only where it was cut.
        is_shallow = os.path.exists(os.path.join(self.checkout.common_dir, "shallow"))
        if self._git_answers and not is_shallow and (commit := self.checkout.commit()):
            if commit not in answers.first_commits:
                answers = self._with_first_commit(answers, commit)
            first_commit = answers.first_commits[commit]
        self._answers = answers
        if self._git_answers and answers != self._saved:
            self._save(answers)
        return Facts(answers.origin, first_commit, created, inode)

    def _clone(self) -> list[str]:
        """Git writes `description` when it makes a repository, and never again."""
        try:
            found = os.stat(os.path.join(self.checkout.common_dir, "description"))
        except OSError:
            return ["", ""]
        if found.st_mtime_ns < _EARLIEST_CLONE_NS:
            return ["", ""]
        return [str(found.st_mtime_ns), str(found.st_ino)]

    def _with_origin(self, answers: _Answers) -> _Answers:
        # Stamped first, so that a change while git runs is noticed the next time.
        stamps = _stamps(settings_files(self.checkout))
        asked = ask_origin(self.checkout)
        self._git_answers = asked is not None
        origin, files = asked or (read_origin(self.checkout), [])
        return answers._replace(stamps=_stamps(files) | stamps, origin=origin)

    def _with_first_commit(self, answers: _Answers, commit: str) -> _Answers:
        earlier = list(answers.first_commits.items())[1 - _REMEMBERED_COMMITS :]
        found = self._first_commit(commit, *earlier[-1:])
        return answers._replace(first_commits=dict([*earlier, (commit, found)]))

    def _first_commit(self, commit: str, earlier: tuple[str, str] | None = None) -> str:
        """A long history takes seconds to walk, so only what is new since `earlier` is walked.

        Only first parents count: a library that was merged in brings a first commit of its own.
        """
        walk = (self.checkout.root, "rev-list", "--first-parent", "--max-parents=0", commit)
        if earlier and (found := ask_git(*walk, f"^{earlier[0]}", "--")) is not None:
            return found.decode().strip() or earlier[1]
        return (ask_git(*walk, "--") or b"").decode().strip()

    def _load(self) -> _Answers | None:
        if self._cache is None:
            return None
        try:
            clone, stamps, origin, commits = json.loads(self._cache.get(self.checkout.common_dir))
            first_commits = {commit: str(first) for commit, first in commits.items()}
            self._saved = _Answers(clone, {**stamps}, Origin(*map(str, origin)), first_commits)
        except (ValueError, TypeError, AttributeError):
            return None
        return self._saved

    def _save(self, answers: _Answers) -> None:
        # Unlike orjson, json can hold a path that is not UTF-8.
        if self._cache and self._cache.put(self.checkout.common_dir, json.dumps(answers).encode()):
            self._saved = answers


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    return {path: _stamp(path) for path in dict.fromkeys(map(os.path.normpath, paths))}


def _stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns} {found.st_size} {found.st_ino}"
