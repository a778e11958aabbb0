"""Gathers the facts by which `domain/tracing.py` and `domain/applies.py` place a step's work.

Each answer of git's is remembered with a stamp that a look at a few files can check. So git runs
only after a commit, a checkout or a pull, and is asked only about what is new.
"""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from seqthink.domain import applies, tracing
from seqthink.domain.applies import Effect
from seqthink.domain.errors import JournalError
from seqthink.domain.tracing import Move, Patch, Trace
from seqthink.domain.work import Stretch, line_hash
from seqthink.index.commits import CommitIndex
from seqthink.repo import commits
from seqthink.repo.checkout import TRUNKS, Checkout
from seqthink.repo.network_paths import is_on_another_host
from seqthink.storage.store import Store
from seqthink.storage.traces import keep_trace, read_traces

# After this long, only its own branch can still add to what is known of a stretch.
_SETTLED_SECONDS = 14 * 86400
_CLOCK_SKEW_SECONDS = 3600
_COMMITS_AT_ONCE, _LATEST_STRETCHES = 2000, 10


class Effects(NamedTuple):
    commits: list[tuple[int, str, Effect]]  # each one's number in the index, its id and its effect
    is_complete: bool  # git could show them all


class Tracer:
    """One repository during one call. It is the `Git` of `domain/tracing.py`."""

    def __init__(self, store: Store, checkout: Checkout, index: CommitIndex) -> None:
        self._store, self.checkout, self.index = store, checkout, index
        self._patches_read: dict[tuple[str, str], Patch] = {}  # by commit and path
        # Within one call, each of these is looked up once.
        self.default_branch = cache(checkout.default_branch)
        self.history, self.lines_in = cache(self._history), cache(self._lines_in)
        self._tree, self._reflog = cache(self._find_tree), cache(self._read_reflog)
        self._tip, self.lines_at = cache(Checkout.tip), cache(self._lines_at)

    def trace(self, session_id: str, stretches: Sequence[Stretch], number: int) -> Trace:
        stretch = stretches[number]
        name = f"{stretch.first_step} {stretch.began} {stretch.mark.get('commit', '')[:12]}"

        def learn(_: object) -> Trace:
            known = Trace()
            with suppress(KeyError, TypeError):
                known = Trace(**read_traces(self._store, session_id)[name])
            found = tracing.trace(stretches, number, known, self)
            if found.commits and _to_keep(found) != _to_keep(known):
                keep_trace(self._store, session_id, name, _to_keep(found))
            return found

        branch, tree = stretch.mark.get("branch"), self.tree_of(stretch)
        is_recent = time.time() - stretch.ended < _SETTLED_SECONDS
        # It is traced again if the session has gone on, or its work tree or side branch has moved.
        written = stretch._replace(ended=0), len(stretches), stretches[-1].mark
        tree_state = is_recent and (tree.reflog_stamp() if tree else self.tip(stretch, branch))
        branch_state = self.is_trunk(branch) or self.tip(stretch, branch)
        stamp = written, tree_state, branch_state
        return Trace(*self.index.remembered(["trace", session_id, name], stamp, learn))

    def keep_up(self, session_id: str, stretches: Sequence[Stretch]) -> None:
        """Trace a session's latest work now, because its work tree and reflog may soon be gone."""
        with suppress(JournalError):  # nobody asked, and the next reader tries again
            for number in range(len(stretches))[-_LATEST_STRETCHES:]:
                if stretches[number].mark:
                    self.trace(session_id, stretches, number)

    def is_trunk(self, branch: str | None) -> bool:
        return branch is not None and branch in (self.default_branch(), *TRUNKS)

    def created_at(self, stretch: Stretch, branch: str) -> int:
        moves = self._branch_reflog(stretch, branch)
        return moves[0].time if moves and moves[0].action == "create" else 0

    def tree_of(self, stretch: Stretch) -> Checkout | None:
        """The work tree in which it was written, if that is still there."""
        return self._tree(stretch.mark.get("tree", self.checkout.root))

    def tip(self, stretch: Stretch, branch: str | None) -> str | None:
        tree = self.tree_of(stretch)
        if branch is None:
            return tree.commit() if tree and not tree.branch() else None
        return self._tip(tree or self.checkout, branch)

    def reflogs(self, stretch: Stretch) -> Iterator[Sequence[Move]]:
        if tree := self.tree_of(stretch):
            yield self._reflog(tree, None)
        if branch := stretch.mark.get("branch"):
            yield self._branch_reflog(stretch, branch)

    def patches(self, stretch: Stretch, ids: Collection[str]) -> Mapping[str, Patch]:
        folder = (self.tree_of(stretch) or self.checkout).root
        found = self.index.remembered_each(
            "patch", ids, lambda new: commits.patches(folder, new) or {}
        )
        return {commit: Patch(*fields) for commit, fields in found.items()}

    def shared_names(self, commit: str) -> set[str]:
        """The shared files that a commit has."""
        # The lists are long, so commits share 256 slots.
        question, root = ["shared files", commit[:2]], self.checkout.root
        return set(
            self.index.remembered(question, commit, lambda _: commits.shared_names(root, commit))
        )

    def _lines_at(self, commit: str, path: str) -> set[int]:
        def read(_: object) -> list[int]:
            return [*map(line_hash, commits.lines_at(self.checkout.root, commit, path))]

        return set(self.index.remembered(["lines", commit, path], "", read))

    def effects(self, trace: Trace) -> Effects:
        """What commits on any branch did with a work. Each commit is searched only once."""
        latest = self.index.latest_number()

        def search(old: Any) -> Any:
            searched_to: int = old[0] if old else 0
            found: list[tuple[int, str, Effect]] = old[1] if old else []
            patches = self._patches_like(trace, searched_to)
            if patches is None:
                return searched_to, found, False
            for (number, commit), patch in patches.items():
                if number <= latest and (effect := applies.effect_of(patch, trace)):
                    found.append((number, commit, effect))
            return latest, found, True

        question = ["effects", trace.samples, trace.subject, trace.since]
        _, found, is_complete = self.index.remembered(question, latest, search)
        return Effects(found, is_complete)

    def _patches_like(self, trace: Trace, after: int) -> dict[tuple[int, str], Patch] | None:
        """By number and id, the later commits that add or remove one of a work's sampled lines.

        Each has only its changes to the files in which it does that, under their sampled names.
        None if git cannot show them.
        """
        since = trace.since - _CLOCK_SKEW_SECONDS
        if not self._index_paths(since):
            return None
        names = self.index.later_names({path for sample in trace.samples for path in sample})
        paths = sorted({name for _, name in names})
        rows = self.index.changing(paths, after, since)
        unread = [commit for _, commit, path in rows if (commit, path) not in self._patches_read]
        if not self._read_patches([*dict.fromkeys(unread)], paths):
            return None

        sampled = {abs(h) for sample in trace.samples for lines in sample.values() for h in lines}
        found: dict[tuple[int, str], Patch] = {}
        for number, commit, path in rows:
            patch = self._patches_read.get((commit, path))  # None if git has pruned it
            lines = patch.changes.get(path, ()) if patch else ()
            if patch is None or sampled.isdisjoint(map(abs, lines)):
                continue
            changes = {**found[number, commit].changes} if (number, commit) in found else {}
            for sampled_as in (first for first, name in names if name == path):
                both = {*changes.get(sampled_as, ()), *lines}  # in a rename, they cancel out
                changes[sampled_as] = [hash_ for hash_ in both if -hash_ not in both]
            found[number, commit] = patch._replace(changes=changes)
        return found

    def _index_paths(self, since: int) -> bool:
        """Note which paths each commit since then has changed. False if git cannot say."""
        while new := self.index.without_paths(since, _COMMITS_AT_ONCE):
            if (changed := commits.paths_changed(self.checkout.root, new)) is None:
                return False
            self.index.add_paths(changed)
        return True

    def _read_patches(self, ids: Sequence[str], paths: Sequence[str]) -> bool:
        """False if git cannot show them."""
        for start in range(0, len(ids), _COMMITS_AT_ONCE):
            batch = ids[start : start + _COMMITS_AT_ONCE]
            if (patches := commits.patches(self.checkout.root, batch, paths)) is None:
                return False
            for commit, patch in patches.items():
                self._patches_read |= {(commit, path): patch for path in paths}
        return True

    def _branch_reflog(self, stretch: Stretch, branch: str) -> list[Move]:
        tree = self.tree_of(stretch) or self.checkout
        return self._reflog(tree, branch) if self.tip(stretch, branch) else []

    def _history(self, head: str) -> int | None:
        """A bit for the number of each commit that `head` has. None if git cannot list them."""
        if (known := self.index.history(head)) is not None:
            return known
        for old in dict.fromkeys([self.index.latest_head(), None]):  # git may have pruned the first
            start = self.index.history(old) if old else 0
            difference = commits.history_difference(self.checkout.root, old, head)
            if start is not None and difference is not None:
                return self.index.add_history(head, start, difference)
        return None

    def _find_tree(self, root: str) -> Checkout | None:
        if root == self.checkout.root:
            return self.checkout
        is_safe = os.path.isabs(root) and not is_on_another_host(root, self.checkout.root)
        return Checkout.at(root) if is_safe else None

    def _read_reflog(self, tree: Checkout, branch: str | None) -> list[Move]:
        ref, now_on = (f"refs/heads/{branch}", branch) if branch else ("HEAD", tree.branch())
        stamp = branch and self._tip(tree, branch), tree.reflog_stamp()
        moves = self.index.remembered(
            ["reflog", tree.root, ref],
            stamp,
            lambda _: commits.reflog(tree.root, ref, now_on),
        )
        return list(map(Move._make, moves))

    def _lines_in(self, root: str, path: str) -> set[int]:
        return set(map(line_hash, commits.lines_of(root, path)))


class Position:
    """A commit on a branch, perhaps with a work tree. It is the `Here` of `domain/applies.py`."""

    def __init__(self, tracer: Tracer, commit: str, branch: str | None, root: str | None) -> None:
        self._tracer, self.commit, self.branch, self.root = tracer, commit, branch, root

    @cached_property
    def _history(self) -> int:
        return self._tracer.history(self.commit) or 0

    def has_commit(self, ids: Collection[str]) -> bool:
        return bool(self._numbers(ids))

    def effects(self, trace: Trace) -> list[tuple[str, Effect]]:
        own = self._numbers(trace.commits)
        found: dict[int, tuple[str, Effect]] = {n: (commit, "brings") for commit, n in own.items()}
        # What came before the work cannot be a copy of it, however much it looks like one.
        start = self._numbers([trace.parent]).get(trace.parent, 0)
        for number, commit, effect in self._tracer.effects(trace).commits if trace.samples else ():
            if number > start and self._history >> number & 1:
                found.setdefault(number, (commit, effect))
        return [found[number] for number in sorted(found)]

    def lacks_history_for(self, trace: Trace) -> bool:
        tracer = self._tracer
        if not self._history:
            return True
        if trace.samples and not tracer.effects(trace).is_complete:
            return True
        is_cut = tracer.checkout.shallow_ends() and not self.has_commit([trace.parent])
        return bool(is_cut) and tracer.index.earliest_time() >= trace.since

    def is_on_default_branch(self, trace: Trace) -> bool:
        default = self._tracer.default_branch()
        tip = self._tracer.checkout.tip(default) if default else None
        if tip is None:
            return False
        return Position(self._tracer, tip, default, None).has_commit(trace.commits)

    def is_on(self, stretch: Stretch, branch: str | None) -> bool:
        return branch == self.branch and (branch is not None or self.is_work_tree_of(stretch))

    def is_work_tree_of(self, stretch: Stretch) -> bool:
        return self.root is not None and stretch.mark.get("tree", self.root) == self.root

    def lines_in(self, path: str) -> Collection[int]:
        return self._tracer.lines_in(self.root, path) if self.root else ()

    def still_edits(self, stretch: Stretch) -> bool:
        if self.root is None or self.commit != stretch.mark.get("commit"):
            return False
        blank = {line_hash(b"")}  # a missing file has no lines, and an empty one has this
        return any(
            {*self.lines_in(path)} | blank != self._tracer.lines_at(self.commit, path) | blank
            for path in stretch.edits
        )

    def is_under_way(self, stretch: Stretch, trace: Trace) -> bool:
        tracer, tree = self._tracer, self._tracer.tree_of(stretch)
        is_at_base = tracer.tip(stretch, trace.branch) == stretch.mark.get("commit")
        if not tracer.is_trunk(trace.branch):
            return is_at_base or trace.tie < tracing.Tie.EARLIER_COMMIT
        # A trunk moves on with other work, so there only the files can tell.
        if not (is_at_base and tree):
            return False
        files = {path: tracer.lines_in(tree.root, path) for edits in trace.edits for path in edits}
        return any(applies.is_in_files(edits, files) for edits in trace.edits)

    def _numbers(self, ids: Collection[str]) -> dict[str, int]:
        """The numbers of those commits that are in its history."""
        history = self._history  # first, since that numbers the commits
        return {id_: n for id_, n in self._tracer.index.numbers(ids).items() if history >> n & 1}


def _to_keep(trace: Trace) -> dict[str, Any]:
    """The fields that cannot be worked out again once git has forgotten its reflog."""
    fields = trace._replace(edits=(), is_lost=False)._asdict()
    return {name: value for name, value in fields.items() if value}
