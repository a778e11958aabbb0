"""Starting a local session that goes on from one whose log is in another store."""

from typing import NamedTuple

from seqthink.domain.events import Header, StepsAdded
from seqthink.domain.history import renewed
from seqthink.domain.session import Session
from seqthink.domain.steps import Step


class Inheritance(NamedTuple):
    """The first line of the new session's log. It copies the steps, so the log replays alone."""

    header: Header
    event: StepsAdded


def inherit(parent: Session, session_id: str) -> Inheritance:
    history, last = parent.history, parent.last_ordinal
    # The parent may lack steps that it once inherited. The new session gives those numbers out.
    continues = {home: min(had, last) for home, had in parent.continues.items()} | {parent.id: last}
    header: Header = {"id": session_id, "title": parent.title, "continues": continues}
    steps = [inherited(renewed(step, history.renewals), parent.id) for step in history.steps]
    return Inheritance(header, StepsAdded(parent.version, steps))


def inherited(step: Step, parent_id: str) -> Step:
    return step._replace(inherited_from=step.inherited_from or parent_id)
