"""Where a file went: by git's history, and by content where git cannot know."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property

from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.files import Files
from seqthink.repo.sources.following import Found, follow
from seqthink.repo.sources.git_history import Change
from seqthink.repo.sources.sketch import sample_of

_COMPARED_FILES = 200
_COMPARED_BYTES = 8 * 1024 * 1024
_SIMILAR = 0.5  # the share of its lines that a renamed file keeps, as in git
_RELATED = 0.25  # enough for a file that is new, or has the same name, and holds the cited lines


class Renames:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._git = files.git
        self._likenesses: dict[tuple[str, str, str], list[tuple[float, str]]] = {}

    @cached_property
    def known(self) -> dict[str, list[str]]:
        """Today's paths by former path. A path that was used twice may have become two files."""
        head = self._git.head
        uncommitted = (head and self.changes_since(head)) or ()
        former: dict[str, list[str]] = {}
        for before, after in (*self._git.committed_renames(), *uncommitted):
            if before and after and before != after:
                former[after] = [*former.pop(before, []), before]
        today: dict[str, list[str]] = {}
        for path, names in former.items():
            for name in set(names) - {path}:
                today.setdefault(name, []).insert(0, path)
        return today

    def changes_since(self, commit: str) -> list[Change] | None:
        """Git's changes, with a file that was moved without `git mv` as one rename."""
        changes = self._git.changes_since(commit)
        if not changes or not self._git.untracked:
            return changes
        deleted = [(commit, before) for before, after in changes if before and not after]
        moved: dict[str, str] = {}
        for (_, path), text in self._git.texts(deleted[:_COMPARED_FILES]).items():
            unclaimed = (new for new in self._git.untracked if new not in moved.values())
            for share, new in self._ranked(path, text.sample, unclaimed)[:1]:
                if share >= _SIMILAR:
                    moved[path] = new
        targets = set(moved.values())
        return [
            Change(before, after or moved.get(before or ""))
            for before, after in changes
            if before or after not in targets
        ]

    def by_content(self, mark: Fingerprint) -> tuple[str, Found | None] | None:
        """The file that a vanished one has become, and the cited lines in it."""
        path, sample = mark["path"], sample_of(mark)
        changes = self._git.changes_since(mark.get("commit", ""))
        paths = self._files.paths if changes is None else _new_paths(changes)
        if not sample:
            return self._by_digest(mark, paths)
        key = (path, mark.get("commit", ""), "".join(sample))
        if key not in self._likenesses:
            self._likenesses[key] = self._ranked(path, sample, paths)
        likenesses = self._likenesses[key][:3]
        for share, new in likenesses:
            text = self._files.text(new)
            hinted = changes is not None or posixpath.basename(new) == posixpath.basename(path)
            enough = _RELATED if hinted and "lines" in mark else _SIMILAR
            if text and share >= enough and (found := follow(mark, text)):
                return new, found
        return next(((new, None) for share, new in likenesses if share >= _SIMILAR), None)

    def _by_digest(self, mark: Fingerprint, paths: Iterable[str]) -> tuple[str, Found] | None:
        """Without a sample, only the one file that holds the cited lines unedited will do."""
        holders = []
        for new in self._candidates(mark["path"], paths):
            text = self._files.text(new)
            if text and (found := follow(mark, text)) and not found.edited:
                same_name = posixpath.basename(new) == posixpath.basename(mark["path"])
                # A line or two, such as `import os`, may stand in any file.
                if same_name or len(text.part(found.lines).split()) >= 8:
                    holders.append((new, found))
        return holders[0] if len(holders) == 1 else None

    def _ranked(
        self, path: str, sample: Sequence[str], paths: Iterable[str]
    ) -> list[tuple[float, str]]:
        """Files with the share of a sample that each holds, the most alike first."""
        texts = ((new, self._files.text(new)) for new in self._candidates(path, paths))
        shares = [(text.share_of(sample), new) for new, text in texts if text]
        return sorted(shares, key=lambda found: -found[0])

    def _candidates(self, path: str, paths: Iterable[str]) -> Iterable[str]:
        """As many files as can be afforded, those with the most similar path first."""
        budget = _COMPARED_BYTES
        kin = (new for new in paths if new != path and could_be_renamed(path, new))
        for new in sorted(kin, key=lambda new: _distance(path, new))[:_COMPARED_FILES]:
            if (file := self._files.find(new)) and file.size <= budget:
                budget -= file.size
                yield new


def could_be_renamed(before: str, after: str) -> bool:
    """A rename that only content shows keeps the file's suffix, or the name before it."""
    old, new = (posixpath.splitext(posixpath.basename(path)) for path in (before, after))
    return old[0] == new[0] or old[1] == new[1]


def _new_paths(changes: Iterable[Change]) -> list[str]:
    return [after for before, after in changes if after and after != before]


def _distance(path: str, other: str) -> tuple[bool, int]:
    another_name = posixpath.basename(path) != posixpath.basename(other)
    return another_name, -len(posixpath.commonprefix([path, other]))
