"""Keeping a note's text from steering whoever reads it: a terminal, or a model."""

import json
import re
from collections.abc import Callable
from typing import Any
from unicodedata import category

from seqthink.domain.scrubbing import Scrubber

_BEYOND_ASCII = re.compile(r"[^ -~]")
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # ordinary spelling in Persian, in Indic scripts and in emoji
# These show as nothing, so a reviewer of a shared file would miss what they spell to a model.
_BLANK = r"\u115f\u1160\u200b\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0\U0001d173-\U0001d17a"
# One or two of these are ordinary spelling: soft hyphens, joiners and variation selectors.
_SPELLING = r"\xad\u034f\u061c\u180b-\u180f\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_TAG_LETTERS = r"\U000e0000-\U000e007f"  # up to seven after a black flag name its region
_INVISIBLE = (
    f"[{_BLANK}{_SPELLING}]{{3,}}|[{_BLANK}]+"
    rf"|(?<![\U0001f3f4{_TAG_LETTERS}])[{_TAG_LETTERS}]+|[{_TAG_LETTERS}]{{8,}}"
)

# Clients wrap their own words, and a tool's result, in tags with such names.
_ROLE = "(?:system|assistant|human|developer|user|instructions)"
_FRAME = (
    r"(?:(?:antml:|system-|command-)[\w-]{1,40}|[\w-]{0,40}[_-]"
    "(?:reminder|context|instructions|prompt|query|calls?|results?|response|output|snapshot))"
)
_CLIENT_TAG = (
    r"(?i)<(?=\|\w+\|>"
    rf"|\s*/\s*(?:{_FRAME}|{_ROLE}|function|tool|hook|command|environment|state)(?![^\W_])"
    # An opening tag must look like one: `n < user_limit`, `Vec<User>` and `<user>@host` stay.
    rf"|(?!(?-i:(?<=\w<)[A-Z][a-z]+>))(?:{_FRAME}|{_ROLE})(?:\s*>(?![@/])|\s+[\w-]+=))"
)


def inert(text: str) -> str:
    r"""The text on one line, with an escape character as `\x1b` and a bidi mark as `\u202e`."""
    return _spelled(text, lambda char: ascii(char)[1:-1])


def inert_json(encoded: str) -> str:
    """Escapes those characters in JSON text, where an encoder escapes only the C0 controls."""
    return _spelled(encoded, lambda char: char if char == "\n" else json.dumps(char)[1:-1])


class _ForModel(Scrubber):
    def text(self, text: str) -> str:
        text = super().text(text)
        if not text.isascii():
            text = re.sub(_INVISIBLE, "\ufffd", text)
        return re.sub(_CLIENT_TAG, "\u2039", text) if "<" in text else text


def for_model(value: Any) -> Any:
    """Any JSON value as a model may read it: no secrets, no hidden text, no tags of its client.

    Every tool result and hook reply leaves through here.
    """
    return _ForModel().value(value)


def _spelled(text: str, spell: Callable[[str], str]) -> str:
    if text.isprintable():
        return text

    def replacement(found: re.Match[str]) -> str:
        char = found[0]
        unsafe = category(char) in _UNSAFE_CATEGORIES and char not in _JOINERS
        return spell(char) if unsafe else char

    return _BEYOND_ASCII.sub(replacement, text)
