"""Steps that a session and its continuation, or two continuations, judged differently.

Each side wrote without the other's step, so neither verdict overrules the other. The more severe
one sets the status, and the step is flagged until someone who sees both judges it again.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from seqthink.domain.statuses import LIVE, Statuses
from seqthink.domain.steps import Step

_HOLDS = ("confirms", "resolves")
DISPUTABLE_LINKS = (*_HOLDS, "supersedes", "refutes", "retracts")


class Verdict(NamedTuple):
    link: str
    by: Step


Dispute = tuple[Verdict, Verdict]


def find_disputes(steps: Iterable[Step], statuses: Statuses) -> dict[str, Dispute]:
    standing: dict[str, list[Verdict]] = {}  # for each step, the last word of each side
    for step in steps:
        if not step.judges or statuses.closed.get(step.id, LIVE).status in ("refuted", "retracted"):
            continue
        for link, target_id in step.links():
            if link in DISPUTABLE_LINKS and (target := statuses.as_watched.get(target_id)):
                earlier = [] if step.settles else standing.get(target_id, [])
                if step.follows(target):  # a session that only links to the step takes no side
                    unseen = (verdict for verdict in earlier if not step.follows(verdict.by))
                    earlier = [*unseen, Verdict(link, step)]
                standing[target_id] = earlier
    return {
        target_id: (one, other)
        for target_id, verdicts in standing.items()
        for one, other in combinations(verdicts, 2)
        if (one.link in _HOLDS) != (other.link in _HOLDS)
    }
