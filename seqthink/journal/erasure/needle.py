"""Finding one text in all the spellings that a log may give it."""

import json
import re
from itertools import takewhile
from operator import eq

ERASED = "[erased]"

# A shorter piece of a text could stand anywhere by chance.
TELLING_CHARS = 8

# What follows a text that was cut short: in a title or a message, in an audit line's arguments,
# and in a file's raw bytes, where the cut may also fall inside a character.
AT_AN_ELLIPSIS = re.compile("…")
AT_THE_END = re.compile(r"\Z")
AT_ANY_BREAK = re.compile('[…"\0\udc80-\udcff]|\\Z')


class Needle:
    def __init__(self, text: str, *, alone: bool = False) -> None:
        """With `alone` it counts only as a whole value, so that "ok" is not found in "token"."""
        unix = text.replace("\r\n", "\n")
        spellings = {text, unix, unix.replace("\n", "\r\n"), " ".join(text.split())}
        spellings.add(repr(text)[1:-1])  # as an error message quotes it
        for _ in range(2):  # long arguments are stored as JSON inside JSON
            spellings |= {
                json.dumps(spelling, ensure_ascii=only_ascii)[1:-1]
                for spelling in spellings
                for only_ascii in (False, True)
            }
        self._spellings = sorted(sorted(filter(None, spellings)), key=len, reverse=True)
        self._alone = alone
        # Every spelling has these bytes, even when it is cut short.
        self._anchor = max(re.findall(rb"[\w.-]*", text[:TELLING_CHARS].encode()), key=len)

    def may_be_in(self, data: bytes) -> bool:
        """A quick test, which is never wrong when it says no."""
        return self._anchor in data

    def removed_from(self, text: str, cut: re.Pattern[str] | None = None) -> str:
        """`cut` also removes the needle's start, wherever that pattern follows it."""
        for spelling in self._spellings:
            if self._alone:
                whole = rf'(?<![^"]){re.escape(spelling)}(?=\\*"|\Z)'
                text = re.sub(whole, ERASED, text)
            else:
                text = text.replace(spelling, ERASED)
        if cut and not self._alone:
            for spelling in self._spellings:
                text = _without_cut_copies(text, spelling, cut)
        return text


def _without_cut_copies(text: str, spelling: str, cut: re.Pattern[str]) -> str:
    start = 0
    while (start := text.find(spelling[:TELLING_CHARS], start)) >= 0:
        end = start + sum(takewhile(bool, map(eq, spelling, text[start : start + len(spelling)])))
        if cut.match(text, end):
            text = text[:start] + ERASED + text[end:]
        start += 1
    return text
