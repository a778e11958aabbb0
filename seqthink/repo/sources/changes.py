"""How cited lines have changed, and what git knows about any lines. None of it is for a hook."""

from bisect import bisect_left
from typing import NamedTuple

from seqthink.domain.card import Commit, SourceChange
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.git_history import GitHistory
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.resolving import Spot
from seqthink.repo.sources.sketch import describe, lookup_keys
from seqthink.repo.sources.text import Text


class LineHistory(NamedTuple):
    last: Commit | None
    reverts: list[Commit]  # the newest first


def change_of(locator: Locator, mark: Fingerprint) -> SourceChange:
    """The cited lines then and now, and the commit that changed them."""
    place, git = locator.locate(mark), locator.git
    text = locator.files.text(place.path) if place.lines or "lines" not in mark else None
    now = text.part(place.lines).decode(errors="replace") if text else None
    mark = locator.completed(mark)
    if not (cited := locator.as_cited(mark)):
        return SourceChange(None, None, now)
    start, old, found = cited
    then = old.part(found.lines).decode(errors="replace")
    paths = [*locator.paths_of(mark), place.path]

    def is_changed(commit: list[str]) -> bool:
        found = (follow(mark, text) for text in git.texts(commit[0], paths).values())
        return all(each is None or each.edited for each in found)

    culprit, tip = None, "HEAD"
    # A bisection along the first parents, and then along those of each merged branch.
    while (commits := git.commits_on(paths, start, tip)) and is_changed(commits[-1]):
        # After a squash, the first of them may be older than the cited lines.
        intact = next((n for n, commit in enumerate(commits[:20]) if not is_changed(commit)), 0)
        commit, *parents = commits[bisect_left(commits, True, intact, key=is_changed)]
        if not parents or is_changed(parents):
            break
        culprit, start, tip = commit, parents[0], parents[-1]
    return SourceChange(git.commit(culprit) if culprit else None, then, now)


def history_of(locator: Locator, spot: Spot) -> LineHistory:
    """The last commit on a path or on some of its lines, and the reverts that touched them."""
    git, lines, text = locator.git, spot.lines, locator.files.text(spot.path)
    if lines and text:
        # Git counts the lines of the committed file, which the work tree may have shifted.
        committed = git.texts(git.head, [spot.path]).get(spot.path)
        if not committed or lines[0] > len(text):
            return LineHistory(None, [])
        found = follow(describe(spot.path, text, (lines[0], min(lines[1], len(text)))), committed)
        if found is None:
            return LineHistory(None, [])
        lines = found.lines
    is_folder = spot.path == "." or locator.files.has_folder(spot.path)
    commits = git.log(spot.path, lines, is_folder=is_folder)
    return LineHistory(next(iter(commits), None), [each for each in commits if each.is_revert])


class Touched:
    """The changes since the merge base with BASE, whether committed, staged or neither."""

    def __init__(self, locator: Locator, base: str) -> None:
        self._locator = locator
        self.commit = _merge_base(locator.git, base)
        changes = locator.git.changes_since(self.commit)
        if changes is None:
            raise JournalError(
                "STORAGE_ERROR",
                f"git could not compare the work tree with {quoted(base)}. Try `git diff` on it.",
            )
        # Each file's path at the merge base, by today's path. A deleted file keeps its old one.
        self._before = {after or before or "": before or "" for before, after in changes}
        self._old = locator.git.texts(self.commit, self._before.values())

    @property
    def paths(self) -> list[str]:
        """The files whose text differs: by today's path, or if deleted by their last."""

        def differs(path: str) -> bool:
            old, new = self._old.get(self._before[path]), self._text(path)
            return (old and old.data) != (new and new.data)

        return sorted(filter(differs, self._before))

    @property
    def keys(self) -> set[str]:
        """The `lookup_keys` of the citations that may have been in those files at the base."""
        return set().union(*(text.keys for text in self._old.values()))

    def hits(self, mark: Fingerprint) -> bool:
        """Whether the cited lines differ between the merge base and now.

        Moving or reformatting them is no hit. A folder is hit by a change to any file in it.
        """
        place = self._locator.locate(mark)
        if place.path.endswith("/"):
            return any(path.startswith((place.path, mark["path"])) for path in self.paths)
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

    def _text(self, path: str) -> Text | None:
        git = self._locator.git
        if path in git.left_out:
            return git.texts(git.head, [path]).get(path)
        return self._locator.files.text(path)


def _merge_base(git: GitHistory, base: str) -> str:
    if git.commit_named("HEAD") is None:
        raise JournalError(
            "INVALID_INPUT",
            "comparing with a branch needs git on the PATH and a repository with a commit. "
            "Run it in one, or name a file instead.",
        )
    commit = git.commit_named(base)
    if commit is None:
        raise JournalError(
            "NOT_FOUND",
            f"git knows no branch, tag or commit {quoted(base)}. "
            "Check the name with `git branch --all`, or fetch it.",
        )
    if shared := git.merge_base(commit):
        return shared
    raise JournalError(
        "NOT_FOUND",
        f"{quoted(base)} and HEAD have no commit in common here. "
        "In a shallow clone, run `git fetch --unshallow`.",
    )
