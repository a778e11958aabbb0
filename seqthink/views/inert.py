"""Spelling out the characters that would steer a terminal, reorder a line, or hide in one."""

import json
import re
from collections.abc import Callable
from unicodedata import category

_BEYOND_ASCII = re.compile(r"[^ -~]")
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # ordinary spelling in Persian, in Indic scripts and in emoji


def inert(text: str) -> str:
    r"""The text on one line, with an escape character as `\x1b` and a bidi mark as `\u202e`."""
    return _spelled(text, lambda char: ascii(char)[1:-1])


def inert_json(encoded: str) -> str:
    """Escapes those characters in JSON text, where an encoder escapes only the C0 controls."""
    return _spelled(encoded, lambda char: char if char == "\n" else json.dumps(char)[1:-1])


def _spelled(text: str, spell: Callable[[str], str]) -> str:
    if text.isprintable():
        return text

    def replacement(found: re.Match[str]) -> str:
        char = found[0]
        unsafe = category(char) in _UNSAFE_CATEGORIES and char not in _JOINERS
        return spell(char) if unsafe else char

    return _BEYOND_ASCII.sub(replacement, text)
