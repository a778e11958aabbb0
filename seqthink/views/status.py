"""A step's status today, in the form that every view shares."""

from itertools import islice

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.history import History
from seqthink.domain.statuses import Status

_NAMED_CAUSES = 3


class StatusView(TypedDict):
    status: Status
    closed_by: NotRequired[str]
    confirmed_by: NotRequired[str]
    recheck: NotRequired[list[str]]


def status_view(history: History, step_id: str) -> StatusView:
    status, by = history.status(step_id)
    view: StatusView = {"status": status}
    if by is not None:
        view["closed_by"] = by
        if step_id in history.disputes:
            view["recheck"] = recheck_reasons(history, step_id)
    elif history.is_flagged(step_id):
        view["recheck"] = recheck_reasons(history, step_id)
    elif checker := history.rechecks.confirmed_by(step_id):
        view["confirmed_by"] = checker
    return view


def has_recheck(history: History, step_id: str) -> bool:
    """Whether its grounds fell, or two sides judged it differently."""
    return history.is_flagged(step_id) or step_id in history.disputes


def recheck_reasons(history: History, step_id: str) -> list[str]:
    """Such as "rests on s4, refuted by s11", for the latest few causes."""
    if dispute := history.disputes.get(step_id):
        one, other = (f"{by.id} {link} it" for link, by in dispute)
        return [f"judged differently: {one}, but {other}"]
    reasons = []
    for cause in named_causes(history, step_id):
        status, by = history.status(cause)
        reasons.append(f"rests on {cause}, {status} by {by}")
    return reasons


def named_causes(history: History, step_id: str) -> list[str]:
    return list(islice(history.rechecks.causes(step_id), _NAMED_CAUSES))
