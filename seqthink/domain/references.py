"""`SESSION:STEP`, the name of a step outside its own session."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from seqthink.domain.ids import SESSION_ID_PATTERN
from seqthink.domain.steps import Step

_REFERENCE = re.compile(rf"({SESSION_ID_PATTERN}):(\S+)")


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


class Viewpoint(NamedTuple):
    """How one session names steps. An inherited step has a plain id there, and one reference."""

    session_id: str
    inherited: Mapping[str, str] = {}  # the id of each such step, and its home

    def reference(self, step_id: str) -> str:
        return reference(self.inherited.get(step_id, self.session_id), step_id)

    def plain(self, reference: str) -> str:
        """The plain id if the session has that step, and else the reference as it is."""
        home, _, step_id = reference.rpartition(":")
        return step_id if home in (self.session_id, self.inherited.get(step_id)) else reference

    def has(self, reference: str) -> bool:
        return self.plain(reference) != reference

    def qualified(self, step: Step) -> Step:
        """One of the session's steps as others see it: every id names its home."""
        step = step.relinked(lambda _, target: self.reference(target))
        return step._replace(id=self.reference(step.id), inherited_from=None)

    def seen(self, step: Step) -> Step:
        """Another session's qualified step, with plain ids for the steps that this one has."""
        if step.continues and self.session_id in step.continues:
            homes = {"" if s == self.session_id else s: n for s, n in step.continues.items()}
            step = step._replace(continues=homes)
        return step.relinked(lambda _, target: self.plain(target))


NOWHERE = Viewpoint("")  # for a view that is about no one session
