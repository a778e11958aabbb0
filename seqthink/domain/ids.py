"""The forms of a session's id."""

import re

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # no i, l, o or u to misread
_SHORT_LENGTH = 10
# Lower case only, because two ids must not share a file where names ignore case.
SESSION_ID_PATTERN = r"[a-z0-9][a-z0-9_-]{0,63}"
_SESSION_ID = re.compile(SESSION_ID_PATTERN)


def is_session_id(text: str) -> bool:
    return _SESSION_ID.fullmatch(text) is not None


def is_short_id(text: str) -> bool:
    """Whether it has the form of the ids that seqthink gives out itself."""
    return len(text) == _SHORT_LENGTH and all(char in _ALPHABET for char in text)


def short_id(seed: bytes) -> str:
    # It begins with a letter, so that no client takes it for a number.
    rest = (_ALPHABET[byte % 32] for byte in seed[1:_SHORT_LENGTH])
    return _ALPHABET[10 + seed[0] % 22] + "".join(rest)
