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

# Git does not record where a branch is bound. These names are for ones that stay apart.
_LONG_LIVED = re.compile(
    r"(releases?|rel|stable|maint(enance)?|lts|support)\b|v?\d+\.[\dx]|v\d+$", re.I
)


class Holding:
    def __init__(self, view: "View", tracer: Tracer, position: Position) -> None:
        self._view, self.tracer, self.position = view, tracer, position
        self._stretches, self._listing = cache(partial(stretches_of, view.query)), view.listing()
        self._of_stretch, self._committed = cache(self._apply), cache(self._steps_committed)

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
            session_id, _, name = reference.rpartition(":")
            if stretches := self._stretches(session_id):
                ordinal = int(name[1:])
                number = bisect_right(stretches, ordinal, key=lambda s: s.first_step) - 1
                is_decided = ordinal in stretches[number].decided
                verdict = self._of_stretch(session_id, number, is_decided) if number >= 0 else None
                if verdict and name not in self._committed(session_id):
                    found[reference] = verdict
        return found

    def of_session(self, session_id: str, last_step: int) -> dict[str, Applies]:
        """The same for all of a session's steps, by their plain ids."""
        found: dict[str, Applies] = {}
        starts = [*(each.first_step for each in self._stretches(session_id)), last_step + 1]
        for number, (first, end) in enumerate(pairwise(starts)):
            if first < end and (verdict := self._of_stretch(session_id, number)):
                names = set(map(step_id, range(first, end))) - self._committed(session_id)
                found |= dict.fromkeys(names, verdict)
        decided = (
            f"{session_id}:s{n}"
            for each in self._stretches(session_id)
            for n in each.decided
            if n <= last_step
        )
        return found | {id_.rpartition(":")[2]: each for id_, each in self.of(decided).items()}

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
        targets = [self] * self.is_gone(branch) + self.on_default_branch
        if stretches := self._stretches(session_id):
            last = len(stretches) - 1
            trace = self.tracer.trace(session_id, stretches, last)
            has_commit = trace.tie >= Tie.EARLIER_COMMIT and not (
                trace.edits or trace.awaits_commit
            )
            return has_commit and any(not each.of_latest_work(session_id) for each in targets)
        names = set(self._listing.names.get(session_id, ()))
        return bool(branch and names) and any(names <= each.committed_files for each in targets)

    def _apply(self, session_id: str, number: int, is_decided: bool = False) -> Applies | None:
        stretches = self._stretches(session_id)
        if not stretches[number].mark:
            return None
        trace = self.tracer.trace(session_id, stretches, number)
        return applies(stretches[number], trace, self.position, is_decided=is_decided)

    @cached_property
    def committed_files(self) -> set[str]:
        return self.tracer.shared_names(self.position.commit)

    def _steps_committed(self, session_id: str) -> set[str]:
        """The ids of its steps that a clone of this commit would be given."""
        names = [n for n in self._listing.names.get(session_id, ()) if n in self.committed_files]

        def read(_: object) -> list[str]:
            listing = self._listing._replace(names={session_id: names})
            session = self._view.reader.shared.files(session_id, listing).parse()[0]
            shared = {f"{session_id}:{s.id}": s for s in (session.steps if session else ())}
            own = self._view.query(lambda db: StoredGraph(db).steps(shared))
            # A spike's lessons are shared without their decisions, which must not hold here either.
            is_whole = all(_says_as_much(shared[step.id], step) for step in own)
            return [step.id for step in shared.values()] if is_whole else []

        if not (names and (folder := self._view.reader.shared_folder)):
            return set()
        question = ["steps", folder.place, names]
        return set(self.tracer.index.remembered(question, folder.stamp(names), read))


class MergedHolding(Holding):
    """At the tip of a base, once a change that left it at `fork` has been merged."""

    def __init__(self, view: "View", tip: Holding, fork: Holding, change: Holding) -> None:
        super().__init__(view, tip.tracer, tip.position)
        self._sides = tip, fork, change

    def of(self, references: Iterable[str]) -> dict[str, Applies]:
        ids = list(references)
        tip, fork, change = (side.of(ids) for side in self._sides)
        sides = {i: tip if holds(fork.get(i)) == holds(change.get(i)) else change for i in ids}
        return {id_: side[id_] for id_, side in sides.items() if id_ in side}


def _says_as_much(shared: Step, own: Step) -> bool:
    claims = [(step.kind, step.pinned, len(step.links())) for step in (shared, own)]
    return claims[0] == claims[1] or shared.text == WITHHELD
