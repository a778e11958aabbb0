"""What the numbered toolsets share: a thought is never lost over its counters or references."""

from typing import NamedTuple

from seqthink.domain.steps import MAIN, Step
from seqthink.toolkit.tool import Context


class Counters(NamedTuple):
    number: int
    total: int
    more: bool


def branch_named(branch_id: str | None) -> str:
    return MAIN if branch_id is None or branch_id.strip().lower() == MAIN else branch_id


def inferred_counters(
    context: Context,
    sent: dict[str, int | None],
    next_number: int,
    previous: Step | None,
    *,
    number_is_optional: bool = False,
) -> Counters:
    """`sent` holds the number, the total and whether more will come, under the tool's names."""
    number, total, more = sent.values()
    number = number or next_number
    total = max(total or (previous and previous.total) or 1, number)
    counters = Counters(number, total, True if more is None else bool(more))
    guessed = [
        f"{name}={str(value).lower()}"
        for place, ((name, given), value) in enumerate(zip(sent.items(), counters, strict=True))
        if given is None and (place or not number_is_optional)
    ]
    if guessed:
        context.warn(f"Recorded with inferred counters: {', '.join(guessed)}.")
    return counters


def revised_number(context: Context, is_revision: bool | None, number: int | None) -> int | None:
    """An explicit "not a revision" wins over a number, which is then only a placeholder."""
    if is_revision and number is None:
        context.warn("The revision names no thought, so it was recorded as a plain one.")
    return None if is_revision is False else number


def linked(context: Context, target: Step | None, argument: str, number: int) -> str | None:
    if target is None:
        context.warn(f"{argument}={number} names no earlier thought, so it was kept unlinked.")
    return target.id if target else None
