"""A step's text as Markdown that displays it and does nothing else.

Backslashes escape Markdown syntax. But GitHub and GitLab still turn mentions, issue references
and addresses into links unless they are in code spans, so those are written as code.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from seqthink.domain.text import flattened, one_line

_FENCED = re.compile(r"^ *```[^`\n]*\n((?:(?!```).)*)\n *``` *$", re.MULTILINE | re.DOTALL)
_PIECE = re.compile(r"`([^`]+)`(?!`)|`+|[^\s`]+| ")
_AUTOLINKED = re.compile(
    r"@[\w\"]|[#!%&]\d|://|www\.|mailto:|xmpp:|\bGH-\d|\B:[\w+-]+:", re.IGNORECASE
)
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")
# A list, a rule, a heading's underline, a table's rule, or one of GitLab's /commands.
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=:/]))")


def inline(text: str, limit: int | None = None) -> str:
    """The text on one line, for any place but the inside of a table."""
    pieces = []
    for found in _PIECE.finditer(one_line(text, limit) if limit else flattened(text)):
        word = found[0]
        if found[1] and not found[1].isspace():
            pieces.append((True, found[1]))
        elif _AUTOLINKED.search(word):
            start = len(word) - len(word.lstrip("(\"'"))
            end = len(word.rstrip(".,;?)\"'"))
            pieces += [(False, word[:start]), (True, word[start:end]), (False, word[end:])]
        else:
            pieces.append((False, word))
    line = ""
    for is_code, run in groupby((piece for piece in pieces if piece[1]), lambda piece: piece[0]):
        joined = "".join(text for _, text in run)
        line += f"`{joined}`" if is_code else _SYNTAX.sub(r"\\\g<0>", joined)
    return _BLOCK_START.sub(r"\g<0>\\", line)


def code(text: str, limit: int = 200) -> str:
    # Longer fences would hold any backticks, but parsers cap their length.
    return "\\`".join(f"`{part}`" if part else "" for part in one_line(text, limit).split("`"))


def blocks(text: str, lead: str = "") -> str:
    """The whole text with its lines, paragraphs and fenced code. `lead` opens the first line."""
    parts = []
    for place, part in enumerate(_FENCED.split(text.replace("\r\n", "\n"))):
        if place % 2:
            parts.append("\n".join(["```", *map(_spaced, part.split("\n")), "```"]))
            continue
        lines = [inline(line) for line in part.split("\n")]
        paragraphs = ["  \n".join(run) for filled, run in groupby(lines, bool) if filled]
        if place == 0 and lead:
            paragraphs[:1] = [" ".join([lead, *paragraphs[:1]])]
        parts += paragraphs
    return "\n\n".join(parts)


def bullets(items: Iterable[str]) -> str:
    """A list of items that are Markdown already."""
    return "\n".join(
        "- " + item.replace("\n", "\n  ").replace("\n  \n", "\n\n") for item in items if item
    )


def _spaced(line: str) -> str:
    return " ".join(map(flattened, line.expandtabs(4).split(" ")))
