"""Reading a citation: which parts of its text may be paths, and which lines it gives.

Nothing here looks at a file. The files that exist decide which reading is right.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from seqthink.domain.card import Place
from seqthink.domain.steps import Source

Lines = tuple[int, int]  # the first and the last, counted from 1

_READ_CHARS = 2000
_LONGEST_PATH_CHARS = 300
_BREAKS_IN_A_PATH = 12  # spaces and punctuation, as in `app/(shop)/[id]/my page.tsx`

# Patterns stay strings until their first use, because compiling them slows every start.
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}://"
_STORED_LINES = r"(?:lines? ?|L)?\d{1,9}(?: ?[-\u2013] ?L?\d{1,9}|:\d{1,9})?"
_WEB_ADDRESS = rf"(?<![\w+.-])(?!file:|\w+://file/){_SCHEME}[^\s<>`\"]*"
_MARKDOWN_LINK = r"\[([^\[\]]*)\]\(<?((?:[^()<>]|\([^()]*\))+)>?\)"
# What may stand directly before or after a path: most punctuation, and a sentence's last period.
_BREAK = (
    r"[\s`'\"()\[\]{}<>,;:#|*=@?!\u2013\u2014\u2018-\u201d\u2192\u3001\u3002\u300c-\u300f"
    r"\uff08\uff09\uff0c\uff1a\uff1b]|\.+(?=\s|$)"
)
_PATH_LIKE = r"[^\s:]*(?:[/\\][^\s:]*|\.[A-Za-z]\w{0,9})"
_ODD_FOLDER = r"(?<=/)(?:\[+[\w.-]+\]+|\([\w.-]+\)|@)"  # `[id]`, `(shop)`, `@types`
_FILE_NAME = r"(?s).*(?:[./\\].+|[A-Z]\w*file|[A-Z]{4})"  # also Makefile and LICENSE

_NUMBER = r"(?:L|~ ?)?\d{1,9}(?!\d)(?:[:C]\d{1,9}(?!\d))?"  # perhaps with a column
_DASH = r" ?(?:[-\u2010-\u2015~]{1,2}|\.{2,3}|\bto\b|\bthrough\b|\bthru\b) ?"
_RANGE = rf"{_NUMBER}(?:{_DASH}{_NUMBER})?"
# After a space, a number that is followed by a word counts something: "a.py: 3 tests fail".
_ALONE = r"(?![\w%/]|[-.:]\d| ?(?!and\b|of\b|in\b)[^\W\d])"
_RANGES = rf"{_RANGE}(?:,{_RANGE}|(?:,? and |[,;] | ?& ?){_RANGE}{_ALONE})*"
_LINE_WORD = r"(?<![\w-])(?:(?:lines?|line\(s\)|lineno|ln|ll?\.)[ :=#-]{0,3}|(?-i:(?=L\d)))"
_NAMED_LINES = rf"{_LINE_WORD}({_RANGES})"
_QUOTES = r"[`'\"*>\u2019\u201d]*"
# What may directly follow a path. The first form that fits is taken.
_FORMS_AFTER_A_PATH = (
    r"#lines-(\d{1,9}):(\d{1,9})",  # Bitbucket
    r"\[(\d{1,9}):(\d{1,9})\]",  # a slice
    r"\((\d{1,9}), ?\d+\)",  # the line and column of tsc and MSBuild
    r"\|(\d{1,9})[ |]",  # Vim's quickfix list
    rf"{_QUOTES}[:#@\uff1a]({_RANGES})(?![a-z]*\d)",
    rf"::?[A-Za-z_][\w.:\[\]-]*?:({_RANGES})",  # a symbol, then its lines
    rf"{_QUOTES}[:,]? ?[ :@(\[\uff08]({_RANGES}){_ALONE}",
)
_FORMS_BEFORE_A_PATH = (
    rf"{_NAMED_LINES},? (?:of|in|from) (?:the )?(?:file )?[`'\"*]*$",
    r"sed -n ['\"]?(\d{1,9}),(\d{1,9})p['\"]? $",
)


class Mention(NamedTuple):
    """A part of a citation that may be a path."""

    start: int
    end: int
    name: str


def parse_source(text: str) -> Source:
    """The stored form: `src/a.py:10-20` and `src/a.py#L10-L20` are split, the rest kept whole."""
    text = text.strip()
    found = re.fullmatch(f"(.+?)[:#]({_STORED_LINES})", text, re.DOTALL)
    if found is None or (re.match(_SCHEME, text) and not text.startswith("file://")):
        return {"uri": text}
    return {"uri": found[1], "locator": found[2]}


def plain_text(uri: str) -> str:
    """The citation with each Markdown link spelled out, and without web addresses."""
    text = re.sub(_MARKDOWN_LINK, _spelled_out, uri.strip()[:_READ_CHARS])
    return re.sub(_WEB_ADDRESS, " ", text).strip()


def mentions(text: str) -> Iterator[Mention]:
    """Every part that could be a path, from the left, and the longest first."""
    breaks = list(re.finditer(_BREAK, text))
    starts = [0, *(found.end() for found in breaks)]
    ends = [*(found.start() for found in breaks), len(text)]
    for index, start in enumerate(starts):
        if _is_inside_a_path(text, start):
            continue
        for end in reversed(ends[index : index + _BREAKS_IN_A_PATH]):
            mention = Mention(start, end, text[start:end])
            if 0 < end - start <= _LONGEST_PATH_CHARS and _could_be_a_path(text, mention):
                yield mention


def is_surely_a_path(text: str, mention: Mention, locator: str) -> bool:
    """Whether it is meant as a path even if there is no such file. "Node.js docs" is not."""
    before, after = text[: mention.start], text[mention.end :]
    if re.search(_BREAK, re.sub(_ODD_FOLDER, "", mention.name)) or before.endswith("@"):
        return False
    alone = not re.search(r"\w", before + after)
    if not re.fullmatch(_PATH_LIKE, mention.name):
        return alone and lines_in_locator(locator) is not None
    opens_a_remark = not before and "/" in mention.name and "." in mention.name
    has_lines = lines_after(after) or lines_before(before) or lines_in_locator(locator)
    return bool(alone or opens_a_remark or has_lines or after.startswith("::"))


def lines_after(text: str) -> Lines | None:
    """The lines given by the text that follows a path."""
    forms = (re.match(form, text, re.IGNORECASE) for form in _FORMS_AFTER_A_PATH)
    return _span(next(filter(None, forms), None) or re.search(_NAMED_LINES, text, re.IGNORECASE))


def lines_before(text: str) -> Lines | None:
    """The lines given by the text that leads up to a path, as in "lines 3-4 of"."""
    forms = (re.search(form, text[-100:], re.IGNORECASE) for form in _FORMS_BEFORE_A_PATH)
    return _span(next(filter(None, forms), None))


def lines_in_locator(locator: str) -> Lines | None:
    locator = locator.strip()[:_READ_CHARS]
    if not locator or re.match(r"\d+(?:\.\d| (?!(?:to|and|through|thru|in) )[^\W\d])", locator):
        return None  # "3.2 Parsing" and "3 callers" are not line 3
    listed = re.fullmatch(rf"[\[(]?({_RANGES})[\])]?", locator, re.IGNORECASE)
    in_brackets = re.search(rf" \(({_RANGE})\)$", locator)  # after a symbol's name
    joined = locator if locator[0] in ":#" else f":{locator}"
    return _span(listed) or lines_after(joined) or _span(in_brackets)


def _span(found: re.Match[str] | None) -> Lines | None:
    """From the lowest line that is named to the highest."""
    if found is None:
        return None
    without_columns = re.sub(r"(?<=\d)[:Cc]\d+", "", " ".join(found.groups()))
    numbers = [max(1, int(number)) for number in re.findall(r"\d+", without_columns)]
    return min(numbers), max(numbers)


def _spelled_out(link: re.Match[str]) -> str:
    label, target = link.groups()
    if re.match(_WEB_ADDRESS, target):
        return label
    in_label = re.search(rf"[:#]({_RANGES})", label) or re.search(_NAMED_LINES, label, re.I)
    lines = _span(in_label)
    return f" {target} lines {lines[0]}-{lines[1]}" if lines else f" {target}"


def _is_inside_a_path(text: str, start: int) -> bool:
    """In `gone/(shop)/a.py`, neither `shop` nor `/a.py` begins a path."""
    return re.search(r"[/\\]\S$|[)\]}]$", text[max(0, start - 2) : start]) is not None


def _could_be_a_path(text: str, mention: Mention) -> bool:
    """A plain word needs a sign: "the build failed" does not cite a script named `build`."""
    name, after = mention.name, text[mention.end : mention.end + 20]
    if name != name.strip():
        return False
    if name == text or re.fullmatch(_FILE_NAME, name):
        return True
    signs = r"[`\"]|[:#]L?\d|::|,? \(?(?:lines? |L)\d"
    return bool(re.match(signs, after) or (mention.start == 0 and after.startswith(" (")))


def cited_in(source: Source) -> Place | None:
    """The file and lines as they were cited. None for a web address."""
    if mark := source.get("fingerprint"):
        lines = mark.get("lines", [])
        return Place(mark["path"], (lines[0], lines[1]) if len(lines) > 1 else None, "same")
    if "://" in source["uri"]:
        return None
    path = posixpath.normpath(source["uri"]) + "/" * source["uri"].endswith("/")
    return Place(path, lines_in_locator(source.get("locator", "")), "same")


def within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")
