"""`SESSION:STEP`, the name of a step outside its own session."""

import re

from seqthink.domain.steps import Step

_REFERENCE = re.compile(r"([a-z0-9][a-z0-9_-]{0,63}):(\S+)")


def reference(session_id: str, step_id: str) -> str:
    """An id that already names its session stays as it is."""
    return step_id if ":" in step_id else f"{session_id}:{step_id}"


def session_of(reference: str) -> str:
    """Empty for a step's plain id."""
    return reference.rpartition(":")[0]


def parse_reference(typed: str) -> tuple[str, str] | None:
    """The session's id and the step's, if the text has that form."""
    found = _REFERENCE.fullmatch(typed.strip().lower())
    return (found[1], found[2]) if found else None


def qualified(step: Step, session_id: str) -> Step:
    """A session's step as others see it: every id names its session."""
    step = step.relinked(lambda _, target: reference(session_id, target))
    return step._replace(id=reference(session_id, step.id))


def seen_from(session_id: str, step: Step) -> Step:
    """A qualified step with plain ids for the steps of that session."""
    return step.relinked(lambda _, target: target.removeprefix(f"{session_id}:"))
