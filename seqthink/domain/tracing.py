"""Which commits hold the work of a stretch of steps.

The commit at the time of writing is not enough, because a note is often written before its work is
committed, and a squash or a rebase gives that work another commit. So a trace names the commits
that the reflog shows, and keeps a sample of their lines by which to know a copy.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import chain, dropwhile, takewhile
from typing import Literal, NamedTuple, Protocol

from seqthink.domain.work import Changes, Stretch, line_hash, sampled

_DAY = 86400
_COMMITS_TRIED, _COMMITS_FOLLOWED, _SAMPLES_KEPT = 10, 50, 6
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
    message: Sequence[int]  # the `subject_hash` of each line that is long enough to be telling
    says_revert: bool
    changes: Changes
    hunks: Mapping[str, Sequence[Sequence[int]]]  # the first and last line of each, afterwards


class Tie(IntEnum):
    """What a stretch's commit is to its steps. The reflog only ever shows a closer one later."""

    NONE = 0
    BASE = 1  # they changed no code, and were merely written at it
    EARLIER_COMMIT = 2  # it is their work
    LATER_COMMIT = 3


class Trace(NamedTuple):
    tie: int = Tie.NONE
    branch: str | None = None  # on which the commit was made, by its latest name
    commits: Sequence[str] = ()  # the commit, and then what it was amended or rebased into
    samples: Sequence[Changes] = ()  # of its changes, as they were at several times
    subject: int = 0
    since: int = 0  # no copy of it is older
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


def subject_hash(line: str) -> int:
    """The same for a subject, its line in a squashed commit, and the subject of its revert."""
    return line_hash(_AROUND_A_SUBJECT.sub("", line.strip().lower()).encode())


def trace(stretches: Sequence[Stretch], number: int, known: Trace, git: Git) -> Trace:
    """All that is `known` about one of a session's stretches, and what git adds today."""
    task = _Task(stretches, number, git)
    if task.goes_on_in_a_new_branch:
        return trace(stretches, number + 1, known, git)
    found = task.later_commit() or task.earlier_commit() or Trace(branch=task.branch)
    if known.commits and found.tie <= known.tie:
        is_renamed = task.is_in_reflog and found.tie == known.tie
        found = known._replace(branch=found.branch) if is_renamed else known
    found = task.followed(found)
    if found.tie == Tie.LATER_COMMIT:
        return found._replace(edits=(), awaits_commit=False, is_lost=False)
    tip, awaits = git.tip(task.stretch, found.branch), task.is_new_branch
    if task.is_in_reflog:  # it shows no commit, and none can come once the branch is gone
        return found._replace(edits=task.edits, awaits_commit=awaits and bool(tip), is_lost=False)
    awaits = known.awaits_commit if known.commits else awaits
    is_lost = bool(awaits or task.edits) and tip != task.base
    return found._replace(edits=task.edits, awaits_commit=awaits, is_lost=is_lost)


class Shares(NamedTuple):
    """Of a sample's lines, the shares that some changes have. A share of no lines is None."""

    overall: float
    of_added: float | None
    of_removed: float | None


def shares(sample: Changes, changes: Changes, *, undone: bool = False) -> Shares:
    """With `undone`, it counts the opposite changes."""
    added: list[bool] = []
    removed: list[bool] = []
    for path, lines in sample.items():
        theirs = set(changes.get(path, ()))
        for hash_ in lines:
            (added if hash_ > 0 else removed).append((-hash_ if undone else hash_) in theirs)
    overall, *sides = (sum(h) / len(h) if h else None for h in (added + removed, added, removed))
    return Shares(overall or 0, *sides)


def share_in(sample: Changes, changes: Changes) -> float:
    """Any other change of the same lines removes them too, so that alone is no proof."""
    found = shares(sample, changes)
    if found.of_added is None:
        is_rewrite = any(hash_ > 0 for path in sample for hash_ in changes.get(path, ()))
        return found.overall / 2 if is_rewrite else found.overall
    return found.overall if found.of_added else 0


class _Task:
    """A stretch, with those that go on from it and the moves of its work tree around it."""

    def __init__(self, stretches: Sequence[Stretch], number: int, git: Git) -> None:
        self._git, self.stretch = git, stretches[number]
        self._previous = stretches[number - 1] if number else None
        self._run = [self.stretch]
        for later in stretches[number + 1 :]:
            if not later.goes_on_from(self._run[-1]):
                break
            self._run.append(later)
        self._before, self._after = self._split(git.reflogs(self.stretch))
        self.is_in_reflog = bool(self._before)
        self.branch = self.stretch.mark.get("branch")
        self.base = self.stretch.mark.get("commit") or (self._before and self._before[-1].commit)
        self._is_on_trunk = git.is_trunk(self.branch)
        self._made_before = [m for m in self._before if m.made_commit and m.branch == self.branch]
        self._made_base = any(move.commit == self.base for move in self._made_before)
        self.is_new_branch = not (self._is_on_trunk or self._made_base)
        self._on_branch = self._moves_on_branch()
        self._old_branches = {m.branch for m in self._before if m.time < self.stretch.began}
        # An agent decides, and only then branches off. Without the work, that must close nothing.
        self.goes_on_in_a_new_branch = any(
            self.stretch.overturns
            and not self.stretch.edits
            and self._is_made_since(later.mark.get("branch"))
            and later._replace(mark={**later.mark, "branch": self.branch or ""}).goes_on_from(
                self.stretch
            )
            for later in stretches[number + 1 : number + 2]
        )
        at_base = list(takewhile(lambda each: each.mark.get("commit") == self.base, self._run))
        edited = [each.edits for each in at_base if each.edits]
        self._all_edits = edited[:1] + edited[1:][-1:]
        # If the session went on without them at the same commit, they were undone or stashed.
        self.edits = self._all_edits if at_base and at_base[-1].edits else []

    def later_commit(self) -> Trace | None:
        """The commit that would have carried a comment which was written then."""
        own = [m for m in self._on_branch if m.action in ("commit", "amend")][:_COMMITS_TRIED]
        # The work tree may have left the branch and come back within the second of the write.
        since = (m for m in (*self._before, *self._after) if m.time >= self.stretch.began)
        anywhere = [m for m in since if m.made_commit and self._all_edits][:_COMMITS_TRIED]
        has_gone_on = self._run[-1].mark.get("commit") != self.base
        if not (anywhere or has_gone_on or self.is_new_branch):
            return None
        patches = self._git.patches(self.stretch, {move.commit for move in anywhere + own})
        changes = {commit: patch.changes for commit, patch in patches.items() if patch.changes}
        on_base = [
            m for m in anywhere if m.commit in changes and patches[m.commit].parent == self.base
        ]
        later = on_base + [m for m in anywhere if m.commit in changes and m in self._after]
        carried = [move for move in on_base if self._is_made_since(move.branch)]
        own, ended = [move for move in own if move.commit in changes], self._run[-1].ended
        takes_any = self.is_new_branch and not self.stretch.decided  # else it must have the edits
        if own and self.branch and self.is_new_branch:  # its name may be in use again
            created = self._git.created_at(self.stretch, self.branch)
            own = [move for move in own if created <= self.stretch.began or move.time < created]
        paths = {path for edits in self.edits for path in edits}

        def likeness(move: Move) -> float:
            return max(share_in(edits, changes[move.commit]) for edits in self._all_edits)

        def has_its_files(move: Move) -> bool:
            return move.time <= ended + _DAY and not paths.isdisjoint(changes[move.commit])

        candidates = chain(
            sorted(filter(likeness, later), key=likeness, reverse=True),
            filter(has_its_files, carried + own),  # its lines were rewritten before the commit
            (move for move in own if has_gone_on and move.time <= ended),
            (move for move in own if takes_any and move.time <= ended + 7 * _DAY),
        )
        if (move := next(candidates, None)) is None:
            return None
        branch = self.branch if move in self._on_branch else move.branch
        found = _trace_of(Tie.LATER_COMMIT, branch, move.commit, patches[move.commit])
        return found._replace(samples=[*self._all_edits, *found.samples])

    def earlier_commit(self) -> Trace | None:
        if not self.base:
            return None
        patch = self._git.patches(self.stretch, [self.base]).get(self.base)
        if patch is None:
            return None
        for _ in range(0 if self._is_on_trunk else 3):
            # A merge has no lines of its own, so the branch's commit before it stands in.
            if not patch.changes:
                patch = self._git.patches(self.stretch, [patch.parent]).get(patch.parent, patch)
        is_in_task = self._previous is not None and self.stretch.goes_on_from(self._previous)
        is_own = (self._made_base and (is_in_task or not self._is_on_trunk)) or any(
            start <= last and first <= end
            for path, first, last in self.stretch.cited
            for start, end in patch.hunks.get(path, ())
        )
        return _trace_of(Tie.EARLIER_COMMIT if is_own else Tie.BASE, self.branch, self.base, patch)

    def followed(self, found: Trace) -> Trace:
        """With what its branch has since made of the commit, as in a review."""
        if not found.commits:
            return found
        commits, samples = list(found.commits), list(found.samples)
        moves = self._on_branch
        if found.branch != self.branch:  # the edits were taken to another branch
            moves = [m for m in (*self._before, *self._after) if m.branch == found.branch]
        previous = commits[0]
        if found.tie == Tie.LATER_COMMIT:
            moves = list(dropwhile(lambda move: move.commit != commits[0], moves))[1:]
        rewrites: list[str] = []
        additions: list[str] = []
        for move in moves:
            is_amended = move.action == "amend" and previous in (*commits, *rewrites)
            if is_amended or (move.action == "rebase" and move.subject == found.subject):
                rewrites.append(move.commit)
            elif move.made_commit and not self._git.is_trunk(found.branch):
                additions.append(move.commit)
            previous = move.commit
        rewrites, additions = rewrites[-_COMMITS_FOLLOWED:], additions[:_COMMITS_FOLLOWED]
        patches = self._git.patches(self.stretch, {*rewrites, *additions})
        for commit in (move.commit for move in moves if move.commit in patches):
            changes = patches[commit].changes
            if commit in rewrites:
                commits.append(commit)
                samples.append(sampled(changes))
            elif samples and (shares(samples[-1], changes, undone=True).of_added or 0) >= 1 / 3:
                samples.append(_after_rewriting(samples[-1], changes))
        distinct = [each for n, each in enumerate(samples) if each and each not in samples[n + 1 :]]
        kept = (
            distinct[: _SAMPLES_KEPT // 2] + distinct[_SAMPLES_KEPT // 2 :][-_SAMPLES_KEPT // 2 :]
        )
        return found._replace(commits=[*dict.fromkeys(commits)], samples=kept)

    def _is_made_since(self, branch: str | None) -> bool:
        return not (
            branch in self._old_branches or branch == self.branch or self._git.is_trunk(branch)
        )

    def _split(self, reflogs: Iterable[Sequence[Move]]) -> tuple[Sequence[Move], Sequence[Move]]:
        """The moves before the stretch and after it. Git's clock only counts whole seconds."""
        mark, began = self.stretch.mark, self.stretch.began
        later: list[Move] = []  # all that is left if the earlier entries have expired
        for reflog in reflogs:
            for place, move in reversed([*enumerate(reflog)]):
                is_at_commit = mark.get("commit") in (None, move.commit)
                if is_at_commit and move.branch == mark.get("branch") and move.time <= began:
                    return reflog[: place + 1], reflog[place + 1 :]
            later = later or [move for move in reflog if move.time >= began]
        return (), later

    def _moves_on_branch(self) -> list[Move]:
        """The later moves on the stretch's branch, which `branch` follows to its latest name."""
        found, previous = [], self._before[-1] if self._before else None
        for move in self._after:
            if previous and previous.branch == self.branch:
                is_named = previous.branch is None and move.commit == previous.commit
                if move.action == "rename" or (is_named and not self._git.is_trunk(move.branch)):
                    self.branch = move.branch
                elif move.action == "switch" and self.branch is None:
                    break  # nobody comes back to a detached line of work
            if move.branch == self.branch:
                found.append(move)
            previous = move
        return found


def _trace_of(tie: Tie, branch: str | None, commit: str, patch: Patch) -> Trace:
    samples = [sampled(patch.changes)] if patch.changes else []
    return Trace(tie, branch, [commit], samples, patch.subject, patch.time, patch.parent)


def _after_rewriting(sample: Changes, later: Changes) -> Changes:
    """What a squash of the two would show in the sample's files."""
    combined = {}
    for path, lines in sample.items():
        theirs = later.get(path, ())
        undone = {-hash_ for hash_ in theirs}
        added = [hash_ for hash_ in theirs if hash_ > 0 and -hash_ not in lines]
        combined[path] = [hash_ for hash_ in lines if hash_ not in undone] + added
    return sampled(combined)
