"""What an agent is told, unasked, about the steps that people have added meanwhile."""

from collections.abc import Sequence

from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.views.brief_lines import few
from seqthink.views.redaction import without_secrets
from seqthink.views.text import counted, one_line

_STEPS, _TEXT_CHARS = 3, 300


def news_lines(steps: Sequence[Step], rechecks: Sequence[str]) -> list[str]:
    """`steps` has the oldest first. Only the latest few are quoted."""
    lines = list(map(_line, steps[-_STEPS:]))
    if earlier := [step.id for step in steps[:-_STEPS]]:
        count = counted(len(earlier), "step")
        lines.insert(0, f"People also added {count}. read_session gives {few(earlier)}.")
    if rechecks:
        lines.append(f"Because of that, recheck {few(rechecks, 10)}.")
    return lines


def _line(step: Step) -> str:
    name = one_line(step.author.get("name", ""), 40) if step.author else ""
    kind = ("pinned " if step.pinned else "") + step.kind.replace("_", " ")
    links = few([f"{link.replace('_', ' ')} {target}" for link, target in step.links()])
    what = f"{step.id} ({kind}{'; ' if links else ''}{links})"
    who = f"{name}, a person," if name else "A person"
    return f"{who} added {what}: {one_line(without_secrets(step.text), _TEXT_CHARS)}"


def state_line(session: Session) -> str:
    """For a session that a person has closed or reopened."""
    if session.is_open:
        return f"A person reopened session {session.id}. Resume it if it is your work."
    outcome = one_line(without_secrets((session.completion or {}).get("outcome", "")), _TEXT_CHARS)
    return f"A person closed session {session.id}" + (f": {outcome}" if outcome else ".")
