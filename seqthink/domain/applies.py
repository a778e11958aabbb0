"""Whether the work of a stretch of steps has reached a checkout. docs/branches.md has the rule."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, Protocol

from seqthink.domain.statuses import Applies
from seqthink.domain.tracing import Patch, Tie, Trace, share_in, shares
from seqthink.domain.work import Changes, Stretch

Effect = Literal["brings", "may_bring", "undoes"]
State = Literal["holds", "unmerged", "reverted", "unknown"]


class Here(Protocol):
    """The code in front of a reader, and the history that led to it."""

    def effects(self, trace: Trace) -> Iterable[tuple[str, Effect]]:
        """The commits in its history that do something with that work, the oldest first."""

    def has_commit(self, commits: Collection[str], /) -> bool: ...

    def may_hide(self, trace: Trace) -> bool:
        """Whether the part of its history that could hold that work is missing."""

    def has_left_before(self, trace: Trace) -> bool:
        """Whether that commit is still the default branch's own, so that no copy stands for it."""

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
    stretch: Stretch, trace: Trace, here: Here, *, is_decided: bool = False
) -> Applies | None:
    """None where its steps simply hold.

    What was found out stays true if the edits are thrown away. What `is_decided` about them goes.
    """
    state, commit = _state(stretch, trace, here, is_decided)
    return None if state == "holds" else {"state": state, "branch": trace.branch, "commit": commit}


def effect_of(patch: Patch, trace: Trace) -> Effect | None:
    """What a commit other than the trace's own does with its work."""
    samples, changes = trace.samples, patch.changes
    brought = max(share_in(sample, changes) for sample in samples)
    if brought > 1 / 2:
        return "brings"
    is_named = trace.subject in patch.message
    for overall, taken_out, restored in (
        shares(sample, changes, undone=True) for sample in samples
    ):
        if patch.says_revert and overall and (overall >= 1 / 2 or is_named):
            return "undoes"
        # Added lines also go when code is moved or rewritten. Only a revert restores the old ones.
        if restored and restored > 1 / 2 and (taken_out is None or taken_out > 1 / 2):
            return "undoes"
    if is_named and any(shares(sample, changes).overall for sample in samples):
        return "brings"  # under its own subject, but changed in a review
    return "may_bring" if brought >= 1 / 3 else None


def _state(
    stretch: Stretch, trace: Trace, here: Here, is_decided: bool
) -> tuple[State, str | None]:
    is_on_its_branch = here.is_on(stretch, trace.branch)
    if trace.edits:
        edits = Trace(
            Tie.LATER_COMMIT,
            samples=trace.edits,
            since=stretch.began,
            parent=stretch.mark.get("commit", ""),
        )
        state, commit = _arrival(stretch, edits, here)
        is_dropped = is_decided and state == "unmerged" and not trace.is_lost
        if (
            is_on_its_branch
            and state != "reverted"
            and (not is_dropped or here.still_edits(stretch))
        ):
            return "holds", None
        if state != "unmerged" or is_dropped or here.is_under_way(stretch, trace):
            return state, commit
    if not trace.commits:
        is_known = is_on_its_branch or here.has_commit([stretch.mark.get("commit", "")])
        return "holds" if is_known else "unknown", stretch.mark.get("commit")
    state, commit = _arrival(stretch, trace, here)
    if is_on_its_branch and state == "unknown":
        return "holds", None
    if state == "holds" and trace.is_lost and not is_on_its_branch:
        return "unknown", commit
    return state, commit


def _arrival(stretch: Stretch, trace: Trace, here: Here) -> tuple[State, str | None]:
    own_commit = trace.commits[-1] if trace.commits else None
    if trace.tie == Tie.BASE and here.has_commit(trace.commits):
        return "holds", own_commit
    if trace.tie == Tie.BASE and here.has_left_before(trace):
        return "unknown" if here.may_hide(trace) else "unmerged", own_commit
    state: State = "unmerged"
    revert = None
    for commit, effect in here.effects(trace):
        if effect == "brings":
            state = "holds"
        elif effect == "may_bring" and state == "unmerged":
            state = "unknown"
        elif effect == "undoes" and state in ("holds", "unknown") and trace.tie != Tie.BASE:
            state, revert = "reverted", commit
    if state == "holds":
        return state, own_commit
    may_be_hidden = state != "reverted" and here.may_hide(trace)
    # Lines may stand in the files without a commit, as after a soft reset or a new branch.
    if (may_be_hidden or here.is_work_tree_of(stretch)) and _stands_in(here, trace.samples):
        return "holds", own_commit
    return "unknown" if may_be_hidden else state, revert if state == "reverted" else own_commit


def _stands_in(here: Here, samples: Sequence[Changes]) -> bool:
    adding = (s for s in samples if any(hash_ > 0 for lines in s.values() for hash_ in lines))
    return any(stands_in(sample, {p: here.lines_in(p) for p in sample}) for sample in adding)


def stands_in(sample: Changes, files: Mapping[str, Collection[int]]) -> bool:
    """Whether those files have most of the lines that it added, and lack those that it removed."""
    made = {
        path: [hash_ for hash_ in lines if (abs(hash_) in files[path]) == (hash_ > 0)]
        for path, lines in sample.items()
    }
    return share_in(sample, made) > 2 / 3
