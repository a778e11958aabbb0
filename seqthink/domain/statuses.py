"""What the links between steps make of each step and branch. Adding a step scans no others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple, get_args

from seqthink.domain.recheck import Rechecks
from seqthink.domain.references import session_of
from seqthink.domain.steps import KINDS, MAIN, SELF_STANDING_KINDS, Kind, Step
from seqthink.domain.typed import TypedDict

# A later link can change a step's status only to one that is further along this list.
Status = Literal["live", "resolved", "superseded", "abandoned", "refuted", "retracted"]
BranchStatus = Literal["open", "merged", "abandoned"]

_SEVERITY = {status: place for place, status in enumerate(get_args(Status))}
RULED_OUT: tuple[Status, ...] = ("abandoned", "refuted")
FALLEN: tuple[Status, ...] = ("superseded", *RULED_OUT, "retracted")
# These say what is so, whichever alternative was being tried when they were found.
_OUTLIVE_THEIR_BRANCH = SELF_STANDING_KINDS | {"constraint", "risk", "dead_end"}


class Applies(TypedDict):
    """Why a step does not simply hold in a checkout. One that is `unknown` is taken to hold."""

    state: Literal["unmerged", "reverted", "unknown"]
    branch: str | None  # the git branch of its work; None for a detached work tree
    commit: str | None  # the one that reverted its work, or else the one that has it


class StepStatus(NamedTuple):
    status: Status
    by: str | None


LIVE = StepStatus("live", None)


def is_ruled_out(step: Step, status: Status) -> bool:
    """A dead end says so itself. Refuting one says that the attempt works after all."""
    return status == "live" if step.kind == "dead_end" else status in RULED_OUT


def holds(applies: Applies | None) -> bool:
    return applies is None or applies["state"] == "unknown"


class Branch:
    def __init__(self, name: str, origin: str | None = None) -> None:
        self.name, self.origin = name, origin
        self.status: BranchStatus = "open"
        self.closed_by: str | None = None
        self.last_position = 0
        self.steps: list[Step] = []
        self.live: dict[str, Step] = {}
        # These are apart from `live`, so that an agent's rewind or abandoning does not close them.
        self.live_by_people: dict[str, Step] = {}

    def holding(self, step: Step) -> dict[str, Step]:
        return self.live_by_people if step.person else self.live


class Statuses:
    """Any step can be asked about by its id. The collections list only the session's own."""

    def __init__(
        self,
        steps: Sequence[Step] = (),
        applies: Mapping[str, Applies] | None = None,
        *,
        as_written: bool = False,
    ) -> None:
        """With `as_written`, the links of the session's own steps count wherever their work is."""
        self.branches: dict[str, Branch] = {MAIN: Branch(MAIN)}
        self.live: dict[Kind, dict[str, Step]] = {kind: {} for kind in KINDS}
        self.closed: dict[str, StepStatus] = {}
        self.watched: dict[str, Step] = {}  # live steps that cite a fingerprinted file
        self.ruled_out: list[Step] = []
        self.retired: Counter[tuple[Status, Kind]] = Counter()
        self.superseded_by: dict[str, str] = {}
        self.rechecks = Rechecks()
        self.flagged: dict[str, Step] = {}  # as of the last `update_rechecks`
        self.as_watched: dict[str, Step] = {}  # every step, with its latest fingerprints
        self.judged: list[str] = []  # a step's id for each time that a link changed its standing
        self._foreign_branches: dict[str, dict[str, Branch]] = {}  # by session
        self.applies = dict(applies or {})  # without the steps that were confirmed here
        self._revisions: dict[str, list[Step]] = {}  # by the step that they supersede
        # These close only each other, so that a spike's dead ends stay dead ends.
        self._absent = {id_ for id_ in self.applies if not holds(self.applies[id_])}
        self._as_written = as_written
        # Go newest first, because a retraction that was itself retracted does not count.
        retracted: set[str] = set()
        for step in reversed(steps):
            if (step.retracts or step.confirms) and step.id not in retracted:
                retracted.update(id_ for id_ in step.retracts if self._reaches(step, id_))
                for confirmed in () if step.id in self._absent else step.confirms:
                    self._absent.discard(confirmed)
                    self.applies.pop(confirmed, None)
        for step in steps:
            self.add(step, links_count=step.id not in retracted)
        self.ruled_out = [step for step in self.ruled_out if step.id not in retracted]

    def add(self, step: Step, *, links_count: bool = True) -> None:
        """A step that retracts others changes the past, so it needs a new `Statuses` instead."""
        if step.is_foreign:
            branches = self._foreign_branches.setdefault(session_of(step.id), {})
        else:
            branches, self.live[step.kind][step.id] = self.branches, step
            if step.sources and any("fingerprint" in source for source in step.sources):
                self.watched[step.id] = step
            if step.kind == "dead_end":
                self.ruled_out.append(step)
        branch = branches.get(step.branch)
        if branch is None:
            branch = branches[step.branch] = Branch(step.branch, step.forks_from)
        elif branch.status != "open":
            branch.status, branch.closed_by = "open", None
        if links_count:
            self._apply_links(step)
        self.as_watched[step.id] = branch.holding(step)[step.id] = step
        branch.steps.append(step)
        if step.inherited_from:  # its home may go on, and close the branch there
            self._branch_at_home(step).live[step.id] = step
        branch.last_position = max(branch.last_position, step.position)

    def update_rechecks(self) -> list[str]:
        """Returns the live steps that have a new reason for a recheck since the last update."""
        flagged = []
        for step_id, gained in self.rechecks.update():
            if step_id not in self.rechecks:
                self.flagged.pop(step_id, None)
            elif gained and step_id not in self.closed:
                flagged.append(step_id)
                if not (step := self.as_watched[step_id]).is_foreign:
                    self.flagged[step_id] = step
        return flagged

    def rivals(self, step: Step) -> list[Step]:
        """Other sessions' live steps that supersede the same one as this live step does."""
        standing = [
            s for s in self._revisions.get(step.supersedes or "", ()) if s.id not in self.closed
        ]
        is_among = any(each.id == step.id for each in standing)
        return [each for each in standing if is_among and each.home != step.home]

    def in_conflict(self) -> list[Step]:
        contested = (steps for steps in self._revisions.values() if len(steps) > 1)
        return [step for steps in contested for step in steps if self.rivals(step)]

    def live_after(self, step: Step) -> list[Step]:
        """The live steps that follow this one on its branch, oldest first."""
        newest_first = reversed(self._branches_of(step)[step.branch].live.values())
        return list(takewhile(lambda later: later.ordinal > step.ordinal, newest_first))[::-1]

    def _counts_here(self, step: Step) -> bool:
        return step.id not in self._absent or (self._as_written and not step.is_foreign)

    def _reaches(self, by: Step, target_id: str) -> bool:
        return target_id in self._absent or self._counts_here(by)

    def _targets(self, by: Step, ids: Iterable[str]) -> list[Step]:
        # A link may name a step that a repair lost, or one of a session that is not in view.
        known = (id_ for id_ in ids if id_ in self.as_watched and self._reaches(by, id_))
        return [self.as_watched[step_id] for step_id in known]

    def _branches_of(self, step: Step) -> dict[str, Branch]:
        return self._foreign_branches[session_of(step.id)] if step.is_foreign else self.branches

    def _branch_at_home(self, step: Step) -> Branch:
        branches = self._foreign_branches.setdefault(step.home, {})
        return branches.setdefault(step.branch, Branch(step.branch))

    def _live_on(self, name: str, by: Step) -> list[Step]:
        """The live steps that the session of `by` has on that branch, inherited ones included."""
        own = self._branches_of(by).get(name)
        found = dict(own.live) if own else {}
        for home, last in (by.continues or {}).items():
            branches = self._foreign_branches.get(home, {}) if home else self.branches
            if theirs := branches.get(name):
                found |= {id_: step for id_, step in theirs.live.items() if step.ordinal <= last}
        return self._targets(by, found)

    def _apply_links(self, step: Step) -> None:
        for target in self._targets(step, step.resolves):
            self._retire(target, "resolved", step)
        if step.merges:
            self._close(step.merges, "merged", step)
        corrected = self._correct(step) if step.judges else ()
        if step.based_on:
            self.rechecks.add_grounds(step, self.as_watched, corrected)

    def _correct(self, step: Step) -> list[str]:
        """Apply what the step says about earlier ones. Returns those that it made fall."""
        for target in self._targets(step, step.confirms):
            self._confirm(target, step)
        refuted = self._targets(step, step.refutes)
        for wrong in refuted:
            for target in self._targets(wrong, wrong.confirms):
                self.judged.append(target.id)
                self.rechecks.withdraw_confirmation(target.id, wrong.id)

        corrected: list[str] = []
        falls: list[tuple[Status, list[Step]]] = [("refuted", refuted)]
        if step.supersedes:
            falls.append(("superseded", self._replaced_by(step, step.supersedes)))
        if step.abandons:
            falls.append(("abandoned", self._abandoned_by(step, step.abandons)))
        if step.retracts:
            falls.append(("retracted", self._targets(step, step.retracts)))
        for status, targets in falls:
            for target in targets:
                self._retire(target, status, step)
                corrected.append(target.id)
        if not self._counts_here(step):
            return []
        self.rechecks.add_fallen(corrected)
        return corrected

    def _confirm(self, target: Step, by: Step) -> None:
        self.judged.append(target.id)
        self.rechecks.confirm(target.id, by.id)
        if target.sources and by.sources:
            # A source that the confirming step cites too is compared with that newer fingerprint.
            seen = {(source["uri"], source.get("locator")): source for source in by.sources}
            sources = [seen.get((old["uri"], old.get("locator")), old) for old in target.sources]
            self.as_watched[target.id] = renewed = target._replace(sources=sources)
            if target.id in self.watched:
                self.watched[target.id] = renewed

    def _replaced_by(self, step: Step, target_id: str) -> list[Step]:
        if step.id not in self._absent:
            self._revisions.setdefault(target_id, []).append(step)
        replaced = self._targets(step, [target_id])
        if replaced and step.rewinds:
            replaced += self._targets(step, (s.id for s in self._rewound(replaced[0], step)))
        for target in replaced:
            self.superseded_by.setdefault(target.id, step.id)
        return replaced

    def _rewound(self, target: Step, by: Step) -> list[Step]:
        if not (by.is_foreign or target.is_foreign):
            return self.live_after(target)
        reached = self._live_on(target.branch, by) if by.follows(target) else []
        return [step for step in reached if step.ordinal > target.ordinal]

    def _abandoned_by(self, step: Step, name: str) -> list[Step]:
        """The branch's live steps, except facts and what the abandoning step rests on."""
        fallen, kept = [], []
        self._close(name, "abandoned", step)
        for target in self._live_on(name, step):
            # An option is the very thing that is being abandoned, even if it is named as a ground.
            is_ground = target.id in step.based_on and target.kind != "option"
            if is_ground or target.kind in _OUTLIVE_THEIR_BRANCH:
                kept.append(target)
            else:
                fallen.append(target)
        for target in kept:
            if target.id in step.based_on:
                self.judged.append(target.id)
                self.rechecks.excuse(target.id, [each.id for each in fallen])
        return fallen

    def _close(self, name: str, status: BranchStatus, by: Step) -> None:
        if branch := self._branches_of(by).get(name):
            branch.status, branch.closed_by = status, by.id

    def _retire(self, target: Step, status: Status, by: Step) -> None:
        before = self.closed.get(target.id, LIVE).status
        if _SEVERITY[status] <= _SEVERITY[before]:
            return
        self.closed[target.id] = StepStatus(status, by.id)
        self.judged.append(target.id)
        self._branches_of(target)[target.branch].holding(target).pop(target.id, None)
        if target.is_foreign:
            return
        if target.inherited_from:
            self._branch_at_home(target).live.pop(target.id, None)
        self.retired[status, target.kind] += 1
        if before == "live":
            del self.live[target.kind][target.id]
            self.flagged.pop(target.id, None)
            self.watched.pop(target.id, None)
        else:
            self.retired[before, target.kind] -= 1
        if target.kind == "dead_end":  # a new list tells those who follow this one to start over
            self.ruled_out = [step for step in self.ruled_out if step.id != target.id]
        elif status in RULED_OUT and before not in RULED_OUT:
            self.ruled_out.append(target)
