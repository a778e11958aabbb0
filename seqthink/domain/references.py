"""Session ids, and `SESSION:STEP`, the name of a step outside its own session."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from seqthink.domain.steps import Step

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u to misread
_SHORT_LENGTH = 10
# Lower case only, because two ids must not share a file where names ignore case.
SESSION_ID_PATTERN = r"[a-z0-9][a-z0-9_-]{0,63}"
_SESSION_ID = re.compile(SESSION_ID_PATTERN)

_REFERENCE = rf"({SESSION_ID_PATTERN}):(\S+)"
_SHARED_FILE = rf"({SESSION_ID_PATTERN})\.v[0-9]{{1,16}}\.[0-9a-f]{{20}}\.json"

# The staged tools call their default session this, in every project. The log with this id is the
# default of one project, and the ids of the other projects' start with the prefix.
LEGACY_SESSION, LEGACY_PREFIX = "legacy", "legacy_"
LEGACY_TITLE = "Legacy working notes"


def is_legacy(session_id: str) -> bool:
    """Whether it is some project's default session for the staged tools."""
    return session_id == LEGACY_SESSION or session_id.startswith(LEGACY_PREFIX)


def is_session_id(text: str) -> bool:
    return _SESSION_ID.fullmatch(text) is not None


def session_in_name(name: str) -> str | None:
    """The session that a shared file of that name holds."""
    found = re.fullmatch(_SHARED_FILE, name)
    return found[1] if found else None


def is_short_id(text: str) -> bool:
    """Whether it has the form of the ids that seqthink gives out itself."""
    return len(text) == _SHORT_LENGTH and all(char in _ALPHABET for char in text)


def short_id(seed: bytes) -> str:
    # It begins with a letter, so that no client takes it for a number.
    rest = (_ALPHABET[byte % 32] for byte in seed[1:_SHORT_LENGTH])
    return _ALPHABET[10 + seed[0] % 22] + "".join(rest)


def reference(session_id: str, step_id: str) -> str:
    """An id that already names its session stays as it is."""
    return step_id if ":" in step_id else f"{session_id}:{step_id}"


def session_of(reference: str) -> str:
    """Empty for a step's plain id."""
    return reference.rpartition(":")[0]


def parse_reference(typed: str) -> tuple[str, str] | None:
    """The session's id and the step's, if the text has that form."""
    found = re.fullmatch(_REFERENCE, typed.strip().lower())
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
