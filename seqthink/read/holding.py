"""Which of a project's steps hold at one commit, and which sessions' branches have been merged."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from seqthink.domain.applies import applies
from seqthink.domain.statuses import Applies, holds
from seqthink.domain.steps import WITHHELD, Step, step_id
from seqthink.domain.tracing import Tie
from seqthink.index.graph import StoredGraph
from seqthink.index.stretches import stretches_of
from seqthink.read.tracer import Position, Tracer

if TYPE_CHECKING:
    from seqthink.read.view import View

# Git does not record whether a branch will be merged back. Branches with such names are not.
_LONG_LIVED = re.compile(
    r"(releases?|rel|stable|maint(enance)?|lts|support)\b|v?\d+\.[\dx]|v\d+$", re.I
)


class Holding:
    """Steps are judged by the stretch, so that git is asked once for many of them."""

    def __init__(self, view: "View", tracer: Tracer, position: Position) -> None:
        self._view, self.tracer, self.position = view, tracer, position
        self._listing = view.listing()
        # Within one call, each of these is worked out once.
        self._stretches = cache(partial(stretches_of, view.query))
        self._of_stretch = cache(self._judge_stretch)
        self._committed_steps = cache(self._find_committed_steps)

    def at(self, commit: str, branch: str | None) -> "Holding":
        return Holding(self._view, self.tracer, Position(self.tracer, commit, branch, None))

    @cached_property
    def on_default_branch(self) -> list["Holding"]:
        """At its tip here, and at the origin's, since either may be behind."""
        checkout, name = self.tracer.checkout, self.tracer.default_branch()
        tips = [checkout.tip(name), checkout.tip_at_origin(name)] if name else []
        return [self.at(tip, name) for tip in dict.fromkeys(tips) if tip]

    def merge_targets(self) -> list["Holding"]:
        """The default branch, if the work that is done here will be merged into it."""
        branch = self.position.branch
        is_apart = branch and (branch == self.tracer.default_branch() or _LONG_LIVED.match(branch))
        return [] if is_apart else self.on_default_branch

    def keep_up(self, session_id: str) -> None:
        self.tracer.keep_up(session_id, self._stretches(session_id))

    def of(self, references: Iterable[str]) -> dict[str, Applies]:
        """Those of the steps that do not simply hold."""
        found = {}
        for reference in references:
            session_id, _, step = reference.rpartition(":")
            if verdict := self._of_step(session_id, int(step[1:])):
                found[reference] = verdict
        return found

    def of_session(self, session_id: str, last_step: int) -> dict[str, Applies]:
        """The same for all of a session's steps, by their plain ids."""
        found: dict[str, Applies] = {}
        stretches = self._stretches(session_id)
        starts = [*(each.first_step for each in stretches), last_step + 1]
        for number, (first, end) in enumerate(pairwise(starts)):
            if first < end and (verdict := self._of_stretch(session_id, number)):
                ids = set(map(step_id, range(first, end))) - self._committed_steps(session_id)
                found |= dict.fromkeys(ids, verdict)
        # A decision about edits may have gone with them, while the rest of its stretch holds.
        for ordinal in (n for each in stretches for n in each.decided if n <= last_step):
            if verdict := self._of_step(session_id, ordinal):
                found[step_id(ordinal)] = verdict
        return found

    def of_latest_work(self, session_id: str) -> Applies | None:
        last = len(self._stretches(session_id)) - 1
        return self._of_stretch(session_id, last) if last >= 0 else None

    def is_gone(self, branch: str | None) -> bool:
        checkout = self.tracer.checkout
        return bool(branch and not (checkout.tip(branch) or checkout.tip_at_origin(branch)))

    def is_merged(self, session_id: str, branch: str | None) -> bool:
        """Whether that git branch, with the session's latest work, has gone into another."""
        if self.tracer.is_trunk(branch):
            return False
        targets = self.on_default_branch
        if self.is_gone(branch):  # then it may also have gone into this one
            targets = [self, *targets]
        stretches = self._stretches(session_id)
        if not stretches:  # it is known only from its shared files
            names = set(self._listing.names.get(session_id, ()))
            return bool(branch and names) and any(names <= t.committed_files for t in targets)
        trace = self.tracer.trace(session_id, stretches, len(stretches) - 1)
        if trace.tie < Tie.EARLIER_COMMIT or trace.edits or trace.awaits_commit:
            return False  # its work is in no commit yet
        return any(target.of_latest_work(session_id) is None for target in targets)

    @cached_property
    def committed_files(self) -> set[str]:
        """The names of the shared files that this commit has."""
        return self.tracer.shared_names(self.position.commit)

    def _of_step(self, session_id: str, ordinal: int) -> Applies | None:
        stretches = self._stretches(session_id)
        number = bisect_right(stretches, ordinal, key=lambda each: each.first_step) - 1
        if number < 0:
            return None
        verdict = self._of_stretch(session_id, number, ordinal in stretches[number].decided)
        return (
            None if verdict and step_id(ordinal) in self._committed_steps(session_id) else verdict
        )

    def _judge_stretch(
        self, session_id: str, number: int, is_about_edits: bool = False
    ) -> Applies | None:
        stretches = self._stretches(session_id)
        if not stretches[number].mark:
            return None
        trace = self.tracer.trace(session_id, stretches, number)
        return applies(stretches[number], trace, self.position, is_about_edits=is_about_edits)

    def _find_committed_steps(self, session_id: str) -> set[str]:
        """The ids of its steps that a clone of this commit would be given. They hold here too."""
        names = [n for n in self._listing.names.get(session_id, ()) if n in self.committed_files]
        folder = self._view.reader.shared_folder
        if not (names and folder):
            return set()

        def read(_: object) -> list[str]:
            from seqthink.views.outcome import shared_items

            listing = self._listing._replace(names={session_id: names})
            session, _problems = self._view.reader.shared.files(session_id, listing).parse()
            if session is None:
                return []
            shared = {f"{session_id}:{step.id}": step for step in session.steps}
            listed = {f"{session_id}:{id_}": text for id_, text in shared_items(session).items()}
            own = self._view.query(lambda db: StoredGraph(db).steps([*shared, *listed]))
            # A spike's lessons are shared without their decisions, which must not hold here either.
            if not all(_says_as_much(shared[s.id], s) for s in own if s.id in shared):
                return []
            items = (step.id for step in own if listed.get(step.id) == step.text)
            return [reference.rpartition(":")[2] for reference in (*shared, *items)]

        # Reopening a session gives the numbers of its outcome's items to new steps.
        summary = self._view.sessions.named(session_id)
        stamp = [folder.stamp(names), summary and summary.version]
        return set(self.tracer.index.remembered(["steps", folder.place, names], stamp, read))


class MergedHolding(Holding):
    """At the tip of a base, once a change that left it at `fork` has been merged."""

    def __init__(self, view: "View", tip: Holding, fork: Holding, change: Holding) -> None:
        super().__init__(view, tip.tracer, tip.position)
        self._sides = tip, fork, change

    def of(self, references: Iterable[str]) -> dict[str, Applies]:
        ids = list(references)
        tip, fork, change = (side.of(ids) for side in self._sides)
        found = {}
        for id_ in ids:  # as in git's merge, the change wins only where it differs from the fork
            side = tip if holds(fork.get(id_)) == holds(change.get(id_)) else change
            if id_ in side:
                found[id_] = side[id_]
        return found


def _says_as_much(shared: Step, own: Step) -> bool:
    claims = [(step.kind, step.pinned, len(step.links())) for step in (shared, own)]
    return claims[0] == claims[1] or shared.text == WITHHELD
