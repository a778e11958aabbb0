"""What this work tree changes against another branch, and which citations that hits."""

from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.citations import Lines
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.text import Text


class Touched:
    """The changes since the merge base with BASE, whether committed, staged or neither."""

    def __init__(self, locator: Locator, base: str) -> None:
        self._locator = locator
        self.commit = _merge_base(locator, base)
        changes = locator.renames.changes_since(self.commit)
        if changes is None:
            raise JournalError(
                "STORAGE_ERROR",
                f"git could not compare the work tree with {quoted(base)}. Try `git diff` on it.",
            )
        # Each file's path at the merge base, by today's path. A deleted file keeps its old one.
        self._before = {after or before or "": before for before, after in changes}
        self._texts: dict[str, Text | None] = {}

    @property
    def paths(self) -> list[str]:
        """The files whose text differs: by today's path, or if deleted by their last."""
        self._load([before for before in self._before.values() if before])
        return sorted(path for path in self._before if _differ(*self._versions(path), None, None))

    def hits(self, mark: Fingerprint) -> bool:
        """Whether the cited lines differ between the merge base and now. Moving them is no hit."""
        place = self._locator.locate(mark)
        path = place.path
        if path not in self._before and place.state == "missing":  # renamed, and then deleted here
            later = self._locator.renames.known.get(path, ())
            path = next((name for name in later if name in self._before), path)
        if path not in self._before:
            return False
        old, new = self._versions(path)
        if old is None:  # git sees no rename in a file that was also much edited
            old = self._at_the_base(mark["path"])
        mark = self._locator.sketched(mark)
        then, now = (follow(mark, text) if text else None for text in (old, new))
        if then is None or now is None:
            return then != now
        return _differ(old, new, then.lines, now.lines)

    def _versions(self, path: str) -> tuple[Text | None, Text | None]:
        before = self._before[path]
        return self._at_the_base(before) if before else None, self._locator.files.text(path)

    def _at_the_base(self, path: str) -> Text | None:
        self._load([path])
        return self._texts[path]

    def _load(self, paths: list[str]) -> None:
        wanted = [(self.commit, path) for path in paths if path not in self._texts]
        texts = self._locator.files.git.texts(wanted)
        self._texts |= {path: texts.get((commit, path)) for commit, path in wanted}


def _differ(old: Text | None, new: Text | None, then: Lines | None, now: Lines | None) -> bool:
    return (old.part(then) if old else None) != (new.part(now) if new else None)


def _merge_base(locator: Locator, base: str) -> str:
    git = locator.files.git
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
