"""Finding common secrets in a text, by their shape, their place or the name that they are given.

Every hook and tool result passes through here. So nothing is compiled on import, and a search for
a plain string decides whether each pattern runs at all.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

from seqthink.domain import secret_patterns as patterns
from seqthink.domain import secret_values as values
from seqthink.domain.secret_patterns import compiled

MARK = "[REDACTED]"
_MAX_PASSES = 8
# Most strings in a log are a short name, a hash or a time, and none of those can hold a secret.
_HARMLESS = r"\w{0,15}|[0-9a-f]+|[\d:.+T-]+"
# Every token starts within a run of 16 or more letters, digits and `_.-+/~`. To find such runs
# quickly, those characters are translated to "x" and a row of x's is searched for.
_TOKEN_BYTES = bytes(
    ord("x" if chr(n).isalnum() or chr(n) in "_.-+/~" else " ") for n in range(256)
)
_SHORTEST_RUN = b"x" * 16

Span = tuple[int, int]


def redact(text: str) -> tuple[str, int]:
    """The text with each secret replaced by `MARK`, and how many there were.

    Redacting the result again changes nothing.
    """
    if compiled(_HARMLESS).fullmatch(text):
        return text, 0
    count = 0
    # Taking a secret out can uncover another, such as one that was joined to its end.
    for _ in range(_MAX_PASSES):
        if not (spans := secret_spans(text)):
            return text, count
        kept: list[str] = []
        position = 0
        for start, end in sorted(spans):
            if start >= position:  # else two patterns found the same secret
                kept.append(text[position:start])
                count += MARK not in text[start:end]
            position = max(position, end)
        text = MARK.join([*kept, text[position:]])
    return MARK, count  # only a crafted text gets here, and more passes would take quadratic time


def without_secrets(text: str) -> str:
    return redact(text)[0]


def without_cut_words(text: str) -> str:
    """A text that was shortened with "…" may hold half a secret there, which no pattern finds."""
    return re.sub(r"(?<![^\s'\"])[^\s'\"…]+…", "…", text) if "…" in text else text


def secrets_in(text: str) -> list[str]:
    return list(dict.fromkeys(text[start:end] for start, end in secret_spans(text)))


def is_secret(name: str, value: str) -> bool:
    """Whether a field of that name, with that whole value, looks like a credential."""
    found = _secret_name(name)
    return found is not None and values.fits_literal(value, found)


@lru_cache(maxsize=256)  # a log repeats the same few field names on every line
def _secret_name(name: str) -> re.Match[str] | None:
    if not _holds_any(name.lower(), patterns.NAME_KEYS):
        return None
    return compiled(f"{patterns.NAME}$").search(name)


def secret_spans(text: str) -> list[Span]:
    """Searches the text as it is, and again as it reads without its interruptions."""
    spans = _plain_secrets(text)
    coloured = "[" in text and compiled(patterns.BARE_COLOUR).search(text)
    if not (coloured or _holds_any(text, patterns.INTERRUPTION_KEYS)):
        return spans
    interruption = compiled(patterns.INTERRUPTION)
    if not interruption.search(text):
        return spans
    pieces = interruption.split(text)
    piece_ends = list(accumulate(map(len, pieces)))
    shifts = [0, *accumulate(len(found[0]) for found in interruption.finditer(text))]
    for start, end in _plain_secrets("".join(pieces)):
        first, last = bisect_right(piece_ends, start), bisect_right(piece_ends, end - 1)
        spans.append((start + shifts[first], end + shifts[last]))
    return spans


def _plain_secrets(text: str) -> list[Span]:
    spans: list[Span] = []
    lowered = text.lower()
    if words := _long_words(text):
        for key in filter(words.__contains__, patterns.TOKENS):
            spans += _matches([patterns.TOKENS[key]], text)
    for key in filter(lowered.__contains__, patterns.SHAPES):
        spans += _matches(patterns.SHAPES[key], text)
    if "@" in text and "://" in text:
        spans += _matches(patterns.URLS, text)
    if _holds_any(text, patterns.FLAG_STARTS):
        spans += _command_passwords(text, lowered)
    if _holds_any(lowered, patterns.NAME_KEYS):
        spans += _named_secrets(text, lowered)
    return spans


def _holds_any(text: str, keys: Iterable[str]) -> bool:
    return any(map(text.__contains__, keys))


def _long_words(text: str) -> str:
    runs = text.encode("ascii", "replace").translate(_TOKEN_BYTES)
    words, end = [], 0
    while (start := runs.find(_SHORTEST_RUN, end)) >= 0:
        if (end := runs.find(b" ", start)) < 0:
            end = len(runs)
        words.append(text[start:end])
    return " ".join(words)


def _matches(sources: Iterable[str], text: str) -> Iterator[Span]:
    for source in sources:
        for found in compiled(source).finditer(text):
            if not values.is_placeholder(found[1]):
                yield found.span(1)


def _command_passwords(text: str, lowered: str) -> Iterator[Span]:
    for key in filter(lowered.__contains__, patterns.COMMANDS):
        program, flag = patterns.COMMANDS[key]
        for command in compiled(patterns.COMMAND.format(program)).finditer(text):
            for found in compiled(flag).finditer(text, *command.span()):
                if values.fits_flag(found):
                    yield found.span(1)


def _named_secrets(text: str, lowered: str) -> Iterator[Span]:
    if compiled(patterns.NAME_AND_SIGN).search(lowered):
        yield from _assigned(text, 0, len(text))
    if _holds_any(lowered, patterns.PASSWORD_FLAG_KEYS):
        for found in filter(values.fits_flag, compiled(patterns.PASSWORD_FLAG).finditer(text)):
            yield found.span(1)
    if "--" in text:
        for found in compiled(patterns.NAMED_FLAG).finditer(text):
            if values.looks_random(found["value"], 6) and not values.is_code(found["value"]):
                yield found.span("value")
    for key in filter(lowered.__contains__, patterns.NAMED_VALUES):
        for source in patterns.NAMED_VALUES[key]:
            for found in compiled(source).finditer(text):
                if values.fits_literal(found["value"], found):
                    yield found.span("value")


def _assigned(text: str, start: int, end: int) -> Iterator[Span]:
    for found in compiled(patterns.ASSIGNMENT).finditer(text, start, end):
        group = "quoted" if found["quoted"] else "bare"
        value = found["quoted"] or found["bare"].rstrip(".")
        if values.fits_assignment(value, found):
            yield found.start(group), found.start(group) + len(value)
        elif found["quoted"]:
            yield from _assigned(text, *found.span(group))
