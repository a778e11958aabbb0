"""Whether the work of a stretch of steps has reached a checkout. docs/git.md has the rule."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, Protocol

from seqthink.domain.statuses import Applies
from seqthink.domain.tracing import Patch, Tie, Trace, likeness, overlap
from seqthink.domain.work import Changes, Stretch

Effect = Literal["brings", "may_bring", "undoes"]
State = Literal["holds", "unmerged", "reverted", "unknown"]
_Verdict = tuple[State, str | None]  # with the commit to name, as in `Applies`


class Here(Protocol):
    """The code in front of a reader, and the history that led to it."""

    def effects(self, trace: Trace) -> Iterable[tuple[str, Effect]]:
        """The commits in its history that do something with that work, the oldest first."""

    def has_commit(self, commits: Collection[str], /) -> bool: ...

    def lacks_history_for(self, trace: Trace) -> bool:
        """Whether the part of its history that could hold that work is missing."""

    def is_on_default_branch(self, trace: Trace) -> bool:
        """Whether the default branch has the trace's own commit, and not just a copy."""

    def is_on(self, stretch: Stretch, branch: str | None) -> bool:
        """Whether it is on that branch or, without one, in the stretch's detached work tree."""

    def is_work_tree_of(self, stretch: Stretch) -> bool: ...

    def lines_in(self, path: str) -> Collection[int]:
        """The `line_hash` of each of that file's lines."""

    def still_edits(self, stretch: Stretch) -> bool:
        """Whether it is at the stretch's commit, with changes to the files that it had edited."""

    def is_under_way(self, stretch: Stretch, trace: Trace) -> bool:
        """Whether the stretch's edits may still be waiting for their commit."""


def applies(
    stretch: Stretch, trace: Trace, here: Here, *, is_about_edits: bool = False
) -> Applies | None:
    """None where the stretch's steps simply hold.

    A finding stays true if the stretch's edits are thrown away. A decision that `is_about_edits`
    goes with them.
    """
    by_edits = _by_edits(stretch, trace, here, is_about_edits) if trace.edits else None
    state, commit = by_edits or _by_commit(stretch, trace, here)
    return None if state == "holds" else {"state": state, "branch": trace.branch, "commit": commit}


def effect_of(patch: Patch, trace: Trace) -> Effect | None:
    """What a commit other than the trace's own does with its work."""
    brought = max(likeness(sample, patch.changes) for sample in trace.samples)
    if brought > 1 / 2:
        return "brings"
    names_it = trace.subject in patch.message
    if any(_undoes(patch, sample, names_it) for sample in trace.samples):
        return "undoes"
    if names_it and any(overlap(sample, patch.changes).overall for sample in trace.samples):
        return "brings"  # under its own subject, but changed in a review
    return "may_bring" if brought >= 1 / 3 else None


def is_in_files(sample: Changes, files: Mapping[str, Collection[int]]) -> bool:
    """Whether those files have most of the lines that it added, and lack those that it removed."""
    made = {
        path: [hash_ for hash_ in lines if (abs(hash_) in files[path]) == (hash_ > 0)]
        for path, lines in sample.items()
    }
    return likeness(sample, made) > 2 / 3


def _undoes(patch: Patch, sample: Changes, names_it: bool) -> bool:
    undone = overlap(sample, patch.changes, undone=True)
    if patch.says_revert and undone.overall and (undone.overall >= 1 / 2 or names_it):
        return True
    # Added lines also go when code is moved or rewritten. Only a revert restores the old ones.
    restores_old_lines = (undone.of_removed or 0) > 1 / 2
    return restores_old_lines and (undone.of_added is None or undone.of_added > 1 / 2)


def _by_edits(stretch: Stretch, trace: Trace, here: Here, is_about_edits: bool) -> _Verdict | None:
    """For edits that no commit is known to have. None if they were given up, and do not matter."""
    base = stretch.mark.get("commit", "")
    edits = Trace(Tie.LATER_COMMIT, samples=trace.edits, since=stretch.began, parent=base)
    state, commit = _arrival(stretch, edits, here)
    needs_the_edits = is_about_edits and state == "unmerged" and not trace.is_lost
    is_on_its_branch = here.is_on(stretch, trace.branch) and state != "reverted"
    if is_on_its_branch and (not needs_the_edits or here.still_edits(stretch)):
        return "holds", None
    if state != "unmerged" or needs_the_edits or here.is_under_way(stretch, trace):
        return state, commit
    return None


def _by_commit(stretch: Stretch, trace: Trace, here: Here) -> _Verdict:
    is_on_its_branch = here.is_on(stretch, trace.branch)
    if not trace.commits:
        base = stretch.mark.get("commit")
        return "holds" if is_on_its_branch or here.has_commit([base or ""]) else "unknown", base
    state, commit = _arrival(stretch, trace, here)
    if state == "unknown" and is_on_its_branch:
        return "holds", None
    if state == "holds" and trace.is_lost and not is_on_its_branch:
        return "unknown", commit
    return state, commit


def _arrival(stretch: Stretch, trace: Trace, here: Here) -> _Verdict:
    """Whether the traced work is here: as its own commit, as a copy, or in the files."""
    own_commit = trace.commits[-1] if trace.commits else None
    if trace.tie == Tie.BASE and here.has_commit(trace.commits):
        return "holds", own_commit
    if trace.tie == Tie.BASE and here.is_on_default_branch(trace):  # so no copy stands for it
        return "unknown" if here.lacks_history_for(trace) else "unmerged", own_commit

    state, revert = _after_effects(trace, here)
    if state == "holds":
        return state, own_commit
    # A commit that changed only spacing has no lines by which to know a copy.
    is_blank = trace.tie == Tie.EARLIER_COMMIT and not trace.samples
    cannot_tell = state != "reverted" and (is_blank or here.lacks_history_for(trace))
    # Lines may stand in the files without a commit, as after a soft reset or a new branch.
    if (cannot_tell or here.is_work_tree_of(stretch)) and _added_lines_are_here(trace, here):
        return "holds", own_commit
    if state == "reverted":
        return state, revert
    return "unknown" if cannot_tell else state, own_commit


def _after_effects(trace: Trace, here: Here) -> _Verdict:
    """Go through the commits that bring or undo the work. Names the last one that undid it."""
    state: State = "unmerged"
    revert = None
    for commit, effect in here.effects(trace):
        if effect == "brings":
            state = "holds"
        elif effect == "may_bring" and state == "unmerged":
            state = "unknown"
        elif effect == "undoes" and state in ("holds", "unknown") and trace.tie != Tie.BASE:
            state, revert = "reverted", commit
    return state, revert


def _added_lines_are_here(trace: Trace, here: Here) -> bool:
    return any(
        is_in_files(sample, {path: here.lines_in(path) for path in sample})
        for sample in trace.samples
        if any(hash_ > 0 for lines in sample.values() for hash_ in lines)
    )
