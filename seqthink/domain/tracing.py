"""Which commits hold the work of a stretch of steps.

The commit at the time of writing is not enough, because a note is often written before its work is
committed, and a squash or a rebase gives that work another commit. So a trace names the commits
that the reflog shows, and keeps a sample of their lines by which to know a copy.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain, dropwhile, takewhile
from typing import Literal, NamedTuple, Protocol

from seqthink.domain.work import Changes, Stretch, line_hash, sampled

_DAY = 86400
_COMMITS_TRIED, _COMMITS_FOLLOWED, _MERGES_SKIPPED = 10, 50, 3
_SAMPLES_AT_EACH_END = 3
_AROUND_A_SUBJECT = re.compile(r'^(?:[*-] |revert(?:ed|s)?:? |reapply |")+|(?:"| \(#\d+\))+$')


class Move(NamedTuple):
    """An entry of a reflog: the commit at which a work tree stood from then on."""

    commit: str
    time: int
    action: Literal["commit", "amend", "rebase", "switch", "rename", "create", "other"]
    branch: str | None
    subject: int  # its `subject_hash`

    @property
    def made_commit(self) -> bool:
        return self.action in ("commit", "amend", "rebase")


class Patch(NamedTuple):
    """A commit, without any of its text. A merge has no changes."""

    time: int
    parent: str
    subject: int
    message: Sequence[int]  # the `subject_hash` of each line, except very short ones
    says_revert: bool
    changes: Changes
    hunks: Mapping[str, Sequence[Sequence[int]]]  # the first and last line of each, afterwards


class Tie(IntEnum):
    """How closely a commit is tied to a stretch's steps. A closer one replaces a looser one."""

    NONE = 0
    BASE = 1  # they were written at that commit, but are not about its changes
    EARLIER_COMMIT = 2  # they were written at it, and are about its changes
    LATER_COMMIT = 3  # it was made after them, and holds their work


class Trace(NamedTuple):
    """The commit that holds a stretch's work, and what is needed to recognise a copy of it."""

    tie: int = Tie.NONE
    branch: str | None = None  # on which the commit was made, by its latest name
    commits: Sequence[str] = ()  # the commit, and then what it was amended or rebased into
    samples: Sequence[Changes] = ()  # of its changes, as they were at several times
    subject: int = 0
    since: int = 0  # its time; no copy of it is older
    parent: str = ""
    edits: Sequence[Changes] = ()  # the stretch's own, while no commit is known to have them
    awaits_commit: bool = False  # its branch had none of its own, so the first will be its work
    is_lost: bool = False  # that commit may have been made, but no reflog is left to say so


class Git(Protocol):
    def is_trunk(self, branch: str | None) -> bool:
        """Whether many tasks' commits land on it, so that its next one says nothing of a step."""

    def created_at(self, stretch: Stretch, branch: str) -> int:
        """When today's branch of that name was made. 0 if that is not known."""

    def tip(self, stretch: Stretch, branch: str | None) -> str | None:
        """Of that branch, or of the stretch's detached work tree. None if it is gone."""

    def reflogs(self, stretch: Stretch) -> Iterable[Sequence[Move]]:
        """Those that may show the stretch, the best first. Each has its oldest move first."""

    def patches(self, stretch: Stretch, commits: Collection[str], /) -> Mapping[str, Patch]:
        """Without those that git no longer has."""

    def lines_at(self, commit: str, path: str) -> Collection[int]:
        """The `line_hash` of each line that the file has at that commit."""


def subject_hash(line: str) -> int:
    """The same for a subject, its line in a squashed commit, and the subject of its revert."""
    return line_hash(_AROUND_A_SUBJECT.sub("", line.strip().lower()).encode())


def trace(stretches: Sequence[Stretch], number: int, known: Trace, git: Git) -> Trace:
    """All that is `known` about one of a session's stretches, and what git adds today."""
    task = _Task(stretches, number, git)
    if task.moves_to_a_new_branch():
        return trace(stretches, number + 1, known, git)
    found = task.later_commit() or task.earlier_commit() or Trace(branch=task.branch)
    if known.commits and found.tie <= known.tie:
        # Keep what was known. Only its branch may have been renamed since.
        may_be_renamed = task.is_in_reflog and found.tie == known.tie
        found = known._replace(branch=found.branch) if may_be_renamed else known
    found = task.with_rewrites(found)
    if found.tie == Tie.LATER_COMMIT:
        return found._replace(edits=(), awaits_commit=False, is_lost=False)

    tip, edits = git.tip(task.stretch, found.branch), task.pending_edits
    if task.is_in_reflog:  # it shows no later commit, and none can come once the branch is gone
        awaits_commit, is_lost = task.is_on_new_branch and bool(tip), False
    else:
        awaits_commit = known.awaits_commit if known.commits else task.is_on_new_branch
        is_lost = bool(awaits_commit or edits) and tip != task.base
    return found._replace(edits=edits, awaits_commit=awaits_commit, is_lost=is_lost)


class Overlap(NamedTuple):
    """The fractions of a sample's lines that some changes have. None if it has no such lines."""

    overall: float
    of_added: float | None
    of_removed: float | None


def overlap(sample: Changes, changes: Changes, *, undone: bool = False) -> Overlap:
    """With `undone`, it counts the opposite changes."""
    added: list[bool] = []
    removed: list[bool] = []
    for path, lines in sample.items():
        theirs = set(changes.get(path, ()))
        for hash_ in lines:
            is_there = (-hash_ if undone else hash_) in theirs
            (added if hash_ > 0 else removed).append(is_there)
    return Overlap(_fraction(added + removed) or 0, _fraction(added), _fraction(removed))


def _fraction(hits: Sequence[bool]) -> float | None:
    return sum(hits) / len(hits) if hits else None


def likeness(sample: Changes, changes: Changes) -> float:
    """From 0 to 1: how much of the sampled work those changes do.

    Any rewrite of the same lines also removes them, so removed lines alone prove little.
    """
    found = overlap(sample, changes)
    if found.of_added is None:
        is_rewrite = any(hash_ > 0 for path in sample for hash_ in changes.get(path, ()))
        return found.overall / 2 if is_rewrite else found.overall
    return found.overall if found.of_added else 0


class _Task:
    """A stretch, the later ones that go on from it, and the reflog around it."""

    def __init__(self, stretches: Sequence[Stretch], number: int, git: Git) -> None:
        self._git, self._stretches, self._number = git, stretches, number
        stretch = self.stretch = stretches[number]
        self._run = _unbroken_run(stretches[number:])
        self._before, self._after = _split_reflog(stretch, git.reflogs(stretch))
        self.is_in_reflog = bool(self._before)
        # The commit at which it was written. Released logs may lack it.
        self.base = stretch.mark.get("commit") or (self._before[-1].commit if self._before else "")

        branch_then = stretch.mark.get("branch")
        self._is_on_trunk = git.is_trunk(branch_then)
        self._own_commits = {
            move.commit for move in self._before if move.made_commit and move.branch == branch_then
        }
        self._branch_made_base = self.base in self._own_commits
        self.is_on_new_branch = not (self._is_on_trunk or self._branch_made_base)
        # The branch by its latest name, and the later moves on it.
        self.branch, self._on_branch = _follow_branch(branch_then, self._before, self._after, git)

        at_base = list(takewhile(lambda each: each.mark.get("commit") == self.base, self._run))
        edits = _both_ends([each.edits for each in at_base if each.edits], 1)
        self._edits = [_telling(sample, self.base, git) for sample in edits]
        # If the session went on without them at the same commit, they were undone or stashed.
        self.pending_edits = self._edits if at_base and at_base[-1].edits else []

    def moves_to_a_new_branch(self) -> bool:
        """Whether it replaced another session's decision, and only then made a branch for the work.

        Its steps then belong to that branch, or they would close a decision where no work arrived.
        """
        stretch, later = self.stretch, self._stretches[self._number + 1 :]
        if not (later and stretch.overturns) or stretch.edits:
            return False
        as_if_unmoved = later[0]._replace(mark={**later[0].mark, "branch": self.branch or ""})
        is_same_task = as_if_unmoved.goes_on_from(stretch)
        return is_same_task and self._is_made_since(later[0].mark.get("branch"))

    def later_commit(self) -> Trace | None:
        """The commit that would have carried a comment which was written then."""
        on_branch = [move for move in self._on_branch if move.action in ("commit", "amend")]
        # Edits may be committed on any branch. The moves before the stretch count too, since
        # the work tree may have left and come back within the second of the write.
        anywhere = [
            move
            for move in (*self._before, *self._after)
            if self._edits and move.made_commit and move.time >= self.stretch.began
        ]
        on_branch, anywhere = on_branch[:_COMMITS_TRIED], anywhere[:_COMMITS_TRIED]
        if not (anywhere or self._went_past_base() or self.is_on_new_branch):
            return None

        patches = self._git.patches(self.stretch, {move.commit for move in anywhere + on_branch})
        patches = {commit: patch for commit, patch in patches.items() if patch.changes}
        on_branch = self._without_reused_name([m for m in on_branch if m.commit in patches])
        anywhere = [move for move in anywhere if move.commit in patches]
        candidates = chain(
            self._commits_with_its_edits(anywhere, on_branch, patches),
            filter(self._is_within_task, on_branch),
        )
        if (move := next(candidates, None)) is None:
            return None
        branch = self.branch if move in self._on_branch else move.branch
        found = _trace_of(Tie.LATER_COMMIT, branch, move.commit, patches[move.commit])
        return found._replace(samples=[*self._edits, *found.samples])

    def earlier_commit(self) -> Trace | None:
        """The commit at which it was written."""
        patch = self._patch(self.base) if self.base else None
        if patch is None:
            return None
        for _ in range(0 if self._is_on_trunk else _MERGES_SKIPPED):
            # A merge has no lines of its own, so the branch's commit before it stands in.
            is_its_first = self._branch_made_base and patch.parent not in self._own_commits
            if not (patch.changes or is_its_first):
                patch = self._patch(patch.parent) or patch
        number = self._number
        began_earlier = number > 0 and self.stretch.goes_on_from(self._stretches[number - 1])
        task_made_it = self._branch_made_base and (began_earlier or not self._is_on_trunk)
        cites_its_lines = any(
            start <= last and first <= end
            for path, first, last in self.stretch.cited
            for start, end in patch.hunks.get(path, ())
        )
        tie = Tie.EARLIER_COMMIT if task_made_it or cites_its_lines else Tie.BASE
        return _trace_of(tie, self.branch, self.base, patch)

    def with_rewrites(self, found: Trace) -> Trace:
        """Add what its branch has since made of the commit, as during a review."""
        if not found.commits:
            return found
        commits, samples = list(found.commits), list(found.samples)
        moves = self._on_branch
        if found.branch != self.branch:  # the edits were taken to another branch
            moves = [m for m in (*self._before, *self._after) if m.branch == found.branch]
        if found.tie == Tie.LATER_COMMIT:
            moves = list(dropwhile(lambda move: move.commit != commits[0], moves))[1:]
        rewrites, follow_ups = self._rewrites_and_follow_ups(found, moves)
        patches = self._git.patches(self.stretch, {*rewrites, *follow_ups})
        for commit in (move.commit for move in moves if move.commit in patches):
            changes = patches[commit].changes
            if commit in rewrites:
                commits.append(commit)
                samples.append(sampled(changes))
            elif samples and (overlap(samples[-1], changes, undone=True).of_added or 0) >= 1 / 3:
                samples.append(_squashed(samples[-1], changes))
        samples = [_telling(sample, found.parent, self._git) for sample in samples]
        distinct = [each for n, each in enumerate(samples) if each and each not in samples[n + 1 :]]
        return found._replace(
            commits=[*dict.fromkeys(commits)], samples=_both_ends(distinct, _SAMPLES_AT_EACH_END)
        )

    def _commits_with_its_edits(
        self, anywhere: list[Move], on_branch: list[Move], patches: Mapping[str, Patch]
    ) -> Iterator[Move]:
        """Those with the edited lines, the closest first. Then those with just the edited files."""

        def closeness(move: Move) -> float:
            return max(likeness(edits, patches[move.commit].changes) for edits in self._edits)

        on_base = [move for move in anywhere if patches[move.commit].parent == self.base]
        later = on_base + [move for move in anywhere if move in self._after]
        yield from sorted(filter(closeness, later), key=closeness, reverse=True)

        # The lines may have been rewritten before they were committed.
        paths = {path for edits in self.pending_edits for path in edits}
        on_new_branches = [move for move in on_base if self._is_made_since(move.branch)]
        for move in sorted(on_new_branches + on_branch, key=lambda move: move.time):
            is_soon = move.time <= self._run[-1].ended + _DAY
            if is_soon and not paths.isdisjoint(patches[move.commit].changes):
                yield move

    def _is_within_task(self, move: Move) -> bool:
        """Whether a commit on its branch counts as its work, whatever that commit changes."""
        ended = self._run[-1].ended
        # A decision about edits needs a commit that has those edits.
        if self.is_on_new_branch and not self.stretch.decided:
            return move.time <= ended + 7 * _DAY
        return self._went_past_base() and move.time <= ended

    def _without_reused_name(self, moves: list[Move]) -> list[Move]:
        """Leave out the commits of a later branch that has the same name."""
        if not (moves and self.branch and self.is_on_new_branch):
            return moves
        named_at = self.stretch.began
        if "branch" not in self.stretch.mark:  # a detached work tree got the name only later
            named_at = next(move.time for move in self._on_branch if move.branch)
        created = self._git.created_at(self.stretch, self.branch)
        return [move for move in moves if created <= named_at or move.time < created]

    def _rewrites_and_follow_ups(
        self, found: Trace, moves: Sequence[Move]
    ) -> tuple[list[str], list[str]]:
        """What the commit was amended or rebased into, and its side branch's other commits."""
        rewrites: list[str] = []
        follow_ups: list[str] = []
        previous = found.commits[0]
        for move in moves:
            is_amended = move.action == "amend" and previous in (*found.commits, *rewrites)
            if is_amended or (move.action == "rebase" and move.subject == found.subject):
                rewrites.append(move.commit)
            elif move.made_commit and not self._git.is_trunk(found.branch):
                follow_ups.append(move.commit)
            previous = move.commit
        return rewrites[-_COMMITS_FOLLOWED:], follow_ups[:_COMMITS_FOLLOWED]

    def _went_past_base(self) -> bool:
        """Whether the session went on writing at another commit."""
        return self._run[-1].mark.get("commit") != self.base

    def _is_made_since(self, branch: str | None) -> bool:
        """Whether it is another side branch, on which the work tree had never been before."""
        earlier = {move.branch for move in self._before if move.time < self.stretch.began}
        return not (branch in earlier or branch == self.branch or self._git.is_trunk(branch))

    def _patch(self, commit: str) -> Patch | None:
        return self._git.patches(self.stretch, [commit]).get(commit)


def _unbroken_run(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The first stretch, and each next one for as long as it goes on from the one before."""
    run = [stretches[0]]
    for later in stretches[1:]:
        if not later.goes_on_from(run[-1]):
            break
        run.append(later)
    return run


def _split_reflog(
    stretch: Stretch, reflogs: Iterable[Sequence[Move]]
) -> tuple[Sequence[Move], Sequence[Move]]:
    """The moves before the stretch and after it. Git's clock only counts whole seconds."""
    mark, began = stretch.mark, stretch.began
    later: list[Move] = []  # all that is left if the earlier entries have expired
    for reflog in reflogs:
        for place, move in reversed([*enumerate(reflog)]):
            is_at_commit = mark.get("commit") in (None, move.commit)
            if is_at_commit and move.branch == mark.get("branch") and move.time <= began:
                return reflog[: place + 1], reflog[place + 1 :]
        later = later or [move for move in reflog if move.time >= began]
    return (), later


def _follow_branch(
    branch: str | None, before: Sequence[Move], after: Sequence[Move], git: Git
) -> tuple[str | None, list[Move]]:
    """Its latest name, and the later moves on it. None stands for a detached work tree."""
    moves, previous = [], before[-1] if before else None
    for move in after:
        if previous and previous.branch == branch:
            gets_a_name = branch is None and move.commit == previous.commit
            if move.action == "rename" or (gets_a_name and not git.is_trunk(move.branch)):
                branch = move.branch
            elif move.action == "switch" and branch is None:
                break  # nobody comes back to a detached line of work
        if move.branch == branch:
            moves.append(move)
        previous = move
    return branch, moves


def _both_ends(samples: list[Changes], count: int) -> list[Changes]:
    """The first few and the last few."""
    return samples[:count] + samples[count:][-count:]


def _trace_of(tie: Tie, branch: str | None, commit: str, patch: Patch) -> Trace:
    samples = [sampled(patch.changes)] if patch.changes else []
    return Trace(tie, branch, [commit], samples, patch.subject, patch.time, patch.parent)


def _telling(sample: Changes, before: str, git: Git) -> Changes:
    """Without the added lines that their file had `before`, unless it added no others.

    A new test repeats the set-up of its neighbours, and so does the next one that anybody writes.
    """
    telling = dict(sample)
    for path, lines in sample.items():
        added = {hash_ for hash_ in lines if hash_ > 0}
        if len(added) > 1 and (own := added.difference(git.lines_at(before, path))):
            telling[path] = [hash_ for hash_ in lines if hash_ < 0 or hash_ in own]
    return telling


def _squashed(sample: Changes, later: Changes) -> Changes:
    """What a squash of the two would show in the sample's files."""
    combined = {}
    for path, lines in sample.items():
        theirs = later.get(path, ())
        undone = {-hash_ for hash_ in theirs}
        added = [hash_ for hash_ in theirs if hash_ > 0 and -hash_ not in lines]
        combined[path] = [hash_ for hash_ in lines if hash_ not in undone] + added
    return sampled(combined)
