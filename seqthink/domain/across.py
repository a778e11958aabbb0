"""What sessions do to each other's steps.

A project's statuses are those of one history that holds all its steps in order of time. That
would be slow to build, so a view takes only the steps that can affect the ones that it shows, and
applies the same rules to them.
"""

import heapq
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from seqthink.domain.history import History
from seqthink.domain.references import NOWHERE, Viewpoint, session_of
from seqthink.domain.statuses import Applies
from seqthink.domain.steps import SELF_STANDING_KINDS, Step

if TYPE_CHECKING:
    from seqthink.domain.session import Session


# A step that abandons or rewinds a branch closes steps without naming them. The graph has it as
# a link to the branch.
CLOSES_BRANCH = "closes_branch"
# The links that change a status or a recheck.
VERDICTS = ("resolves", "supersedes", "refutes", "confirms", "retracts", CLOSES_BRANCH)

# How far to follow links: to what decides a session's statuses, or also to what rests on its steps.
Reach = Literal["statuses", "dependents"]


class Graph(Protocol):
    """A store's steps and links. Every id in it names its session."""

    def steps(self, ids: Collection[str]) -> list[Step]: ...

    def pointing_at(self, targets: Collection[str], links: Sequence[str]) -> set[str]:
        """The ids of the steps that have one of these links to one of the targets."""

    def pointing_into(self, session_id: str, links: Sequence[str]) -> set[str]:
        """The ids of other sessions' steps that have one of these links into the session."""

    def shared_through(self, session_ids: Iterable[str]) -> dict[str, int]:
        """For those of the sessions that are in the store: the last step that was shared."""


class Others(NamedTuple):
    """What a session's log alone does not tell."""

    steps: Collection[Step] = ()  # of other sessions, which bear on its own
    applies: Mapping[str, Applies] = {}  # of those, and perhaps of its own, by their plain ids


class Edges(NamedTuple):
    """Where a session touches others. It is a copy, so it stays good while the session grows."""

    view: Viewpoint
    outward: Mapping[str, bool]  # see `History.outward`
    inherited: Collection[str]  # those steps and their branches, as their homes name them
    last_step: int

    @classmethod
    def of(cls, session: "Session") -> "Edges":
        history, view = session.history, Viewpoint(session.id, session.history.inherited)
        evidence = (session.completion or {}).get("evidence_step_ids", ())
        outward = {id_: session.shared_by is not None for id_ in evidence if ":" in id_}
        steps = [history.by_id[step_id] for step_id in history.inherited]
        branches = {branch_id(step.home, step.branch) for step in steps}
        inherited = [*map(view.reference, view.inherited), *branches]
        return cls(view, outward | history.outward, inherited, session.last_ordinal)

    def also_to(self, steps: Iterable[Step]) -> "Edges":
        return self._replace(outward={**self.outward, **{step.id: False for step in steps}})


def branch_id(session_id: str, name: str) -> str:
    return f"{session_id}:#{name}"


def links_in_graph(step: Step) -> list[tuple[str, str]]:
    """For a qualified step. Closing a branch also closes the part of it that was inherited."""
    branches = filter(None, [step.abandons, step.branch if step.rewinds else None])
    homes = [step.home, *(step.continues or ())]
    return step.links() + [(CLOSES_BRANCH, branch_id(home, b)) for b in branches for home in homes]


def was_shared(reference: str, shared_through: Mapping[str, int]) -> bool:
    """`shared_through` has a number for each session of this store. Any other was shared whole."""
    home, _, step_id = reference.rpartition(":")
    number = step_id.removeprefix("s")
    return home not in shared_through or (
        number.isdecimal() and int(number) <= shared_through[home]
    )


def confined(step: Step, shared_through: Mapping[str, int]) -> Step:
    """A qualified step from the repository, without its links to steps that were never shared."""
    limits = {home: last for home, last in shared_through.items() if home != step.home}
    step = step.relinked(lambda _, target: target if was_shared(target, limits) else None)
    homes = {
        home: min(last, limits.get(home, last)) for home, last in (step.continues or {}).items()
    }
    return step._replace(continues=homes or None)


def around(graph: Graph, edges: Edges, reach: Reach, depth: int) -> list[Step]:
    """The steps that a session links to, and those that judge its own.

    With a `depth`, also the steps that so many further links lead to.
    """
    view, outward = edges.view, edges.outward

    def pointing_in(links: Sequence[str]) -> set[str]:
        inherited = graph.pointing_at(edges.inherited, links) if edges.inherited else ()
        return graph.pointing_into(view.session_id, links).union(inherited)

    # A step from the repository cannot lead to one that was never shared.
    limited = {session_of(target) for target, from_repository in outward.items() if from_repository}
    last_shared = graph.shared_through(limited) if limited else {}
    ids = pointing_in(VERDICTS) | {
        to for to in outward if not outward[to] or was_shared(to, last_shared)
    }
    if reach == "dependents":
        ids |= affected_by(graph, ids | pointing_in(["based_on", "forks_from"]), but=view)
    return with_context(graph, grounds_of(graph, ids, depth, but=view), but=view)


def with_context(graph: Graph, ids: Iterable[str], but: Viewpoint = NOWHERE) -> list[Step]:
    """These steps, and all that decide their statuses and rechecks, except those that `but` has."""

    def grounds(steps: list[Step]) -> set[str]:
        resting = (step for step in steps if step.kind not in SELF_STANDING_KINDS)
        return {ground for step in resting for ground in step.based_on}

    def verdicts(steps: list[Step]) -> set[str]:
        branches = {branch_id(session_of(step.id), step.branch) for step in steps}
        rewound_to = {step.supersedes for step in steps if step.rewinds and step.supersedes}
        revised = {step.supersedes for step in steps if step.supersedes}
        rivals = graph.pointing_at(revised, ["supersedes"]) if revised else set()
        return (
            rewound_to
            | rivals
            | graph.pointing_at([*(step.id for step in steps), *branches], VERDICTS)
        )

    return _reach(graph, _reach(graph, _load(graph, ids, but), grounds, but), verdicts, but)


def grounds_of(
    graph: Graph, ids: Collection[str], depth: int, but: Viewpoint = NOWHERE
) -> set[str]:
    """These steps, and those that up to `depth` links lead to, for showing why they are there."""
    found, latest = set(ids), set(ids)
    for _ in range(depth):
        latest = {to for step in _load(graph, latest, but) for _, to in step.links()} - found
        found |= latest
    return found


def affected_by(graph: Graph, ids: Iterable[str], but: Viewpoint = NOWHERE) -> set[str]:
    """The steps whose recheck may change if these fall or are retracted, with these."""

    def judged(steps: list[Step]) -> set[str]:
        return {target for step in steps for name, target in step.links() if name in VERDICTS}

    def dependents(steps: list[Step]) -> set[str]:
        return graph.pointing_at([step.id for step in steps], ["based_on"])

    changed = _reach(graph, _load(graph, ids, but), judged, but)
    return {step.id for step in _reach(graph, changed, dependents, but)}


def history_of(steps: Iterable[Step], applies: Mapping[str, Applies]) -> History:
    """For steps of several sessions, none of which is the one in view."""
    return History(_after_their_targets(sorted(steps, key=_order)), applies=applies)


def laid_over(
    history: History, session_id: str, others: Others, *, as_written: bool = True
) -> History:
    """A new history with the session's own steps, and those of `others` that bear on them."""
    view = Viewpoint(session_id, history.inherited)
    foreign = [
        view.seen(step) for step in sorted(others.steps, key=_order) if not view.has(step.id)
    ]
    if not (foreign or others.applies):
        return history
    # `merge` keeps the order of a session's own steps, even where its clock was set back.
    steps = heapq.merge(history.steps, foreign, key=lambda step: (step.at, step.home or session_id))
    return History(
        _after_their_targets([*steps]), history.renewals, others.applies, as_written=as_written
    )


def time_after(others: Sequence[Step], now: str) -> str:
    """A time for a new step, if the clock would put it before steps that it has seen.

    A link counts only if it comes after its target. That keeps links free of cycles, and away
    from a new session that has taken a deleted one's id.
    """
    latest = max((step.at for step in others), default="")
    if now > latest:
        return ""
    after = datetime.fromisoformat(latest) + timedelta(microseconds=1)
    return after.isoformat(timespec="microseconds")


def _order(step: Step) -> tuple[str, str, int]:
    return step.at, session_of(step.id), step.ordinal


def _after_their_targets(steps: list[Step]) -> list[Step]:
    """A step from the repository waits for those that it links to, and its session waits with it.

    Otherwise a file could undo a link by giving its step an earlier date.
    """
    places = {step.id: place for place, step in enumerate(steps)}
    shared = (step for step in steps if step.shared_by is not None)
    if all(places.get(to, -1) < places[step.id] for step in shared for _, to in step.links()):
        return steps
    queues: dict[str, deque[int]] = {}
    ahead: dict[str, deque[int]] = {}  # for each step that is still to come, its session's queue
    for place, step in enumerate(steps):
        ahead[step.id] = queues.setdefault(step.home if step.is_foreign else "", deque())
        ahead[step.id].append(place)
    ready, ordered = [queue[0] for queue in queues.values()], []
    waiting: dict[int, str] = {}  # by its place: the step that it waits for
    while ready or waiting:
        is_circle = not ready
        place = min(waiting) if is_circle else heapq.heappop(ready)
        step = steps[place]
        queue = ahead[step.id]
        targets = () if is_circle or step.shared_by is None else step.links()
        if target := next((to for _, to in targets if ahead.get(to, queue) is not queue), None):
            waiting[place] = target
            continue
        ordered.append(step)
        waiting.pop(queue.popleft(), None)
        del ahead[step.id]
        for freed in [each for each, awaited in waiting.items() if awaited == step.id]:
            del waiting[freed]
            heapq.heappush(ready, freed)
        if queue:
            heapq.heappush(ready, queue[0])
    return ordered


def _load(graph: Graph, ids: Iterable[str], but: Viewpoint) -> list[Step]:
    return graph.steps({id_ for id_ in ids if not but.has(id_)})


def _reach(
    graph: Graph, start: list[Step], onward: Callable[[list[Step]], set[str]], but: Viewpoint
) -> list[Step]:
    found, latest = {step.id: step for step in start}, start
    while latest:
        latest = _load(graph, [id_ for id_ in onward(latest) if id_ not in found], but)
        found.update((step.id, step) for step in latest)
    return list(found.values())
