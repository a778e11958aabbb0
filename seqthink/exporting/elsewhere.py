"""Which steps of other sessions an export shows."""

from collections.abc import Iterable

from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.views.status import named_causes


def steps_elsewhere(session: Session) -> list[Step]:
    """Those that it links to or cites in its outcome, and those that explain a status in it."""
    return linked_with(session.history, (session.completion or {}).get("evidence_step_ids", ()))


def linked_with(history: History, cited: Iterable[str] = ()) -> list[Step]:
    if not history.others:
        return []
    linked = {*history.outward, *cited}
    for step in history.others:
        if any(":" not in target for _, target in step.links()):
            linked.add(step.id)
    shown = {*linked, *(step.id for step in history.steps)} & history.by_id.keys()
    causes = {
        cause for id_ in filter(history.is_flagged, shown) for cause in named_causes(history, id_)
    }
    closers = {history.status(id_).by for id_ in shown | causes}
    wanted = linked | causes | closers
    return [step for step in history.others if step.id in wanted]
