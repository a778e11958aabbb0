"""How cited lines have changed, and what git knows about any lines. None of it is for a hook."""

from bisect import bisect_left
from typing import NamedTuple

from seqthink.domain.card import Commit, SourceChange
from seqthink.domain.steps import Fingerprint
from seqthink.repo.sources.following import follow
from seqthink.repo.sources.locator import Locator
from seqthink.repo.sources.resolving import Spot
from seqthink.repo.sources.sketch import describe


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
