"""How a step stands today, in the form that every view shares."""

from itertools import islice

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.history import History, Status

_NAMED_CAUSES = 3


class Standing(TypedDict):
    status: Status
    closed_by: NotRequired[str]
    confirmed_by: NotRequired[str]
    recheck: NotRequired[list[str]]


def standing(history: History, step_id: str) -> Standing:
    status, by = history.fate(step_id)
    view: Standing = {"status": status}
    if by is not None:
        view["closed_by"] = by
    elif step_id in history.needs_recheck:
        view["recheck"] = recheck_reasons(history, step_id)
    elif checker := history.doubts.confirmed_by(step_id):
        view["confirmed_by"] = checker
    return view


def recheck_reasons(history: History, step_id: str) -> list[str]:
    """Such as "rests on s4, refuted by s11", for the latest few causes."""
    reasons = []
    for cause in islice(history.doubts.causes(step_id), _NAMED_CAUSES):
        status, by = history.fate(cause)
        reasons.append(f"rests on {cause}, {status} by {by}")
    return reasons
