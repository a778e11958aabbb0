"""Shortening a step's text, and putting counts, times and authors into words."""

import re
from collections.abc import Iterable
from datetime import datetime

from seqthink.domain.redaction import without_secrets
from seqthink.domain.statuses import Applies
from seqthink.domain.steps import Author

# C1 controls, and the marks that reorder text on a screen. JSON escapes only the C0 controls.
STEERING_RANGES = "\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_UNPRINTABLE = f"[\x00-\x1f{STEERING_RANGES}]"
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def flattened(text: str) -> str:
    """The whole text, without line breaks or characters that control a terminal."""
    line = " ".join(text.split())
    return line if line.isprintable() else re.sub(_UNPRINTABLE, "\ufffd", line)


def one_line(text: str, limit: int) -> str:
    """The start of a text, flattened."""
    start = text.lstrip()[: 2 * limit]
    line = flattened(start)
    cut_short = len(start) == 2 * limit and len(line) < limit
    return line + "…" if cut_short else clip(line, limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def seconds_between(start: str, end: str) -> float:
    """From one stored time to another. Never negative: clocks do get set back."""
    return max(0.0, (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())


def ago(then: str, now: str) -> str:
    seconds = seconds_between(then, now)
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"


def title_from(first_note: str) -> str:
    return one_line(first_note, 100) or "Untitled"


def span_label(ends: Iterable[object]) -> str:
    """Such as "3-9", or "3" if both ends are the same."""
    return "-".join(map(str, dict.fromkeys(ends)))


def person_label(author: Author) -> str:
    return f"{_name(author['name'])}, a person" if "name" in author else "a person"


def by_person(author: Author) -> str:
    return f"by {person_label(author)}"


def from_repository(shared_by: str, *, is_incomplete: bool = False) -> str:
    who = f", shared by {_name(shared_by)}" if shared_by else ""
    doubt = ", perhaps outdated: a file of its session cannot be read" if is_incomplete else ""
    return f"from the repository{who}{doubt}"


def branch_label(branch: str | None) -> str:
    return one_line(without_secrets(branch or "a detached work tree"), 60)


def whereabouts(applies: Applies) -> str:
    if applies["state"] == "reverted":
        return f"reverted in {(applies['commit'] or '')[:7]}"
    branch = branch_label(applies["branch"])
    if applies["state"] == "unknown":
        return f"written on {branch}" if applies["branch"] else "perhaps not of this branch"
    return f"on {branch}, not merged here"


def _name(name: str) -> str:
    return one_line(without_secrets(name), 40)
