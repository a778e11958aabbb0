"""What the numbered toolsets share. A bad counter or link gets a warning, never a refusal."""

from seqthink.domain.steps import MAIN, Step
from seqthink.views.numbering import Numbering, NumberLinks
from seqthink.write.writer import Warn


def branch_named(branch_id: str | None) -> str:
    return MAIN if branch_id is None or branch_id.strip().lower() == MAIN else branch_id


def inferred_counters(
    warn: Warn, sent: dict[str, int | None], next_number: int, previous: Step | None
) -> tuple[int, int, bool]:
    """`sent` holds the number, the total and whether more will come, under the tool's names."""
    number, total, more = sent.values()
    number = number or next_number
    total = max(total or (previous and previous.total) or 1, number)
    counters = number, total, more is None or bool(more)
    if None in sent.values():
        guessed = [
            f"{name}={str(value).lower()}"
            for name, value in zip(sent, counters, strict=True)
            if sent[name] is None
        ]
        warn(f"Recorded with inferred counters: {', '.join(guessed)}.")
    return counters


def revised_number(warn: Warn, is_revision: bool | None, number: int | None) -> int | None:
    """An explicit "not a revision" wins over a number, which is then only a placeholder."""
    if is_revision and number is None:
        warn("The revision names no thought, so it was recorded as a plain one.")
    return None if is_revision is False else number


def links(
    warn: Warn, numbering: Numbering, branch: str, sent: dict[str, int | None]
) -> NumberLinks:
    """`sent` holds the numbers to revise and to fork from, under the tool's names."""
    found = numbering.link(branch, *sent.values())
    for (argument, number), target in zip(sent.items(), found, strict=True):
        if number and target is None:
            warn(f"{argument}={number} names no earlier thought, so it was kept unlinked.")
    return found
