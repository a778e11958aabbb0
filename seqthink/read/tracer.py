"""Gathers the facts by which `domain/tracing.py` and `domain/applies.py` place a step's work.

Each answer of git's is remembered with a stamp that a look at a few files can check. So git runs
only after a commit, a checkout or a pull, and is asked only about what is new.
"""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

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


class Tracer:
    """One repository during one call. It is the `Git` of `domain/tracing.py`."""

    def __init__(self, store: Store, checkout: Checkout, index: CommitIndex) -> None:
        self._store, self.checkout, self.index = store, checkout, index
        self._changes: dict[tuple[str, str], Patch] = {}  # by commit and path
        self.default_branch = cache(checkout.default_branch)
        self.history, self.lines_in = cache(self._history), cache(self._lines_in)
        self._tree, self._reflog = cache(self._find_tree), cache(self._read_reflog)
        self._tip = cache(Checkout.tip)

    def trace(self, session_id: str, stretches: Sequence[Stretch], number: int) -> Trace:
        stretch = stretches[number]
        name = f"{stretch.first_step} {stretch.began} {stretch.mark.get('commit', '')[:12]}"

        def learn(_: object) -> Trace:
            known = Trace()
            with suppress(KeyError, TypeError):
                known = Trace(**read_traces(self._store, session_id)[name])
            found = tracing.trace(stretches, number, known, self)
            if found.commits and _essence(found) != _essence(known):
                keep_trace(self._store, session_id, name, _essence(found))
            return found

        branch, tree = stretch.mark.get("branch"), self.tree_of(stretch)
        is_recent = time.time() - stretch.ended < _SETTLED_SECONDS
        stamp = (
            (stretch._replace(ended=0), len(stretches), stretches[-1].mark),
            is_recent and (tree.reflog_stamp() if tree else self.tip(stretch, branch)),
            self.is_trunk(branch) or self.tip(stretch, branch),
        )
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
        moves = (
            self._reflog(self.tree_of(stretch) or self.checkout, branch)
            if self.tip(stretch, branch)
            else []
        )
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
        if (branch := stretch.mark.get("branch")) and self.tip(stretch, branch):
            yield self._reflog(tree or self.checkout, branch)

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

    def effects(self, trace: Trace) -> tuple[list[tuple[int, str, Effect]], bool]:
        """What commits on any branch did with a work, and whether git could show them all."""
        latest = self.index.latest_number()

        def search(old: Any) -> Any:
            after, found, _ = old or (0, [], True)
            patches = self._patches_like(trace, after)
            if patches is None:
                return after, found, False
            effects = (
                (*commit, applies.effect_of(patch, trace)) for commit, patch in patches.items()
            )
            return latest, found + [each for each in effects if each[2] and each[0] <= latest], True

        question = ["effects", trace.samples, trace.subject, trace.since]
        _, found, is_whole = self.index.remembered(question, latest, search)
        return found, is_whole

    def _patches_like(self, trace: Trace, after: int) -> dict[tuple[int, str], Patch] | None:
        """By number and id, the later commits that add or remove one of a work's sampled lines.

        Each has only its changes to the files in which it does that.
        """
        root, since = self.checkout.root, trace.since - _CLOCK_SKEW_SECONDS
        while new := self.index.without_paths(since, _COMMITS_AT_ONCE):
            if (changed := commits.paths_changed(root, new)) is None:
                return None
            self.index.add_paths(changed)
        names = self.index.later_names({path for sample in trace.samples for path in sample})
        paths = sorted({name for _, name in names})
        rows = self.index.changing(paths, after, since)
        unread = [*{commit: None for _, commit, p in rows if (commit, p) not in self._changes}]
        for start in range(0, len(unread), _COMMITS_AT_ONCE):
            patches = commits.patches(root, unread[start : start + _COMMITS_AT_ONCE], paths)
            if patches is None:
                return None
            self._changes |= {(commit, path): p for commit, p in patches.items() for path in paths}
        sampled = {h for sample in trace.samples for lines in sample.values() for h in lines}
        sampled |= {-hash_ for hash_ in sampled}
        found: dict[tuple[int, str], Patch] = {}
        for number, commit, path in rows:
            patch = self._changes.get((commit, path))  # None if git has pruned it
            if patch and not sampled.isdisjoint(lines := patch.changes.get(path, ())):
                changes = {**found[number, commit].changes} if (number, commit) in found else {}
                for sampled_as in (first for first, name in names if name == path):
                    both = {*changes.get(sampled_as, ()), *lines}  # in a rename, they cancel out
                    changes[sampled_as] = [hash_ for hash_ in both if -hash_ not in both]
                found[number, commit] = patch._replace(changes=changes)
        return found

    def _history(self, head: str) -> int | None:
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
        for number, commit, effect in self._tracer.effects(trace)[0] if trace.samples else ():
            if number > start and self._history >> number & 1:
                found.setdefault(number, (commit, effect))
        return [found[number] for number in sorted(found)]

    def may_hide(self, trace: Trace) -> bool:
        tracer = self._tracer
        if not self._history or (trace.samples and not tracer.effects(trace)[1]):
            return True
        is_cut = tracer.checkout.shallow_ends() and not self.has_commit([trace.parent])
        return bool(is_cut) and tracer.index.earliest_time() >= trace.since

    def has_left_before(self, trace: Trace) -> bool:
        default = self._tracer.default_branch()
        tip = self._tracer.checkout.tip(default) if default else None
        return tip is not None and Position(self._tracer, tip, default, None).has_commit(
            trace.commits
        )

    def is_on(self, stretch: Stretch, branch: str | None) -> bool:
        return branch == self.branch and (branch is not None or self.is_work_tree_of(stretch))

    def is_work_tree_of(self, stretch: Stretch) -> bool:
        return self.root is not None and stretch.mark.get("tree", self.root) == self.root

    def lines_in(self, path: str) -> Collection[int]:
        return self._tracer.lines_in(self.root, path) if self.root else ()

    def still_edits(self, stretch: Stretch) -> bool:
        def committed(path: str) -> set[int]:
            def read(_: object) -> list[int]:
                return [
                    *map(line_hash, commits.lines_at(self._tracer.checkout.root, self.commit, path))
                ]

            return set(self._tracer.index.remembered(["lines", self.commit, path], "", read))

        blank = {line_hash(b"")}  # a missing file has no lines, and an empty one has this
        is_at_base = self.root is not None and self.commit == stretch.mark.get("commit")
        return is_at_base and any(
            {*self.lines_in(p)} | blank != committed(p) | blank for p in stretch.edits
        )

    def is_under_way(self, stretch: Stretch, trace: Trace) -> bool:
        tracer, tree = self._tracer, self._tracer.tree_of(stretch)
        is_at_base = tracer.tip(stretch, trace.branch) == stretch.mark.get("commit")
        if not tracer.is_trunk(trace.branch):
            return is_at_base or trace.tie < tracing.Tie.EARLIER_COMMIT
        if not (is_at_base and tree):
            return False
        files = {path: tracer.lines_in(tree.root, path) for edits in trace.edits for path in edits}
        return any(applies.stands_in(edits, files) for edits in trace.edits)

    def _numbers(self, ids: Collection[str]) -> dict[str, int]:
        history = self._history  # first, since that numbers the commits
        return {id_: n for id_, n in self._tracer.index.numbers(ids).items() if history >> n & 1}


def _essence(trace: Trace) -> dict[str, Any]:
    """What the log cannot give again."""
    fields = trace._replace(edits=(), is_lost=False)._asdict()
    return {name: value for name, value in fields.items() if value}
