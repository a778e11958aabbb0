"""What a log's records are after an erasure, in whichever spelling they hold the text. Pure."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple

from seqthink.domain import limits
from seqthink.domain.events import Record
from seqthink.domain.redaction import secrets_in
from seqthink.domain.steps import LINKS
from seqthink.domain.text import clip, title_from

ERASED = "[erased]"

# A shorter piece of a text could stand anywhere by chance.
TELLING_CHARS = 8

# What follows a text that was cut short: in a title or a message, in an audit line's arguments,
# and in a file's raw bytes, where the cut may also fall inside a character.
AT_AN_ELLIPSIS = re.compile("…")
AT_THE_END = re.compile(r"\Z")
AT_ANY_BREAK = re.compile('[…"\0\udc80-\udcff]|\\Z')

# Ids, links, times, hashes and fixed words. A log could not be replayed if they changed. Any
# field that is not named here is content, so a field that is added later is erased too.
_STRUCTURE = frozenset(
    {
        *("at", "ordered_at", "type", "tool", "prev", "hash", "visit", "role", "code", "kind"),
        *("id", "step", "session_id", "recheck", "evidence_step_ids", "recovery", *LINKS),
        *("digest", "sha256", "hashes", "names", "sample", "syntax"),
        *("commit", "first_commit", "created", "inode"),
        *("inherited_from", "former_head", "former_hashes", "erased_steps"),
    }
)
# By parent and name: the fields for which the name alone gives the wrong answer.
_EXCEPTIONS = {("author", "id"), ("request", "id"), ("analysis", "stage")}
# A caller chose all that is in these, with its keys and numbers.
_FREE_FORM = ("arguments", "details")
_BRANCH_NAMES = ("branch", "merges", "abandons")
_AUDIT_FIELDS = ("arguments", "error", "warnings")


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


class Target(NamedTuple):
    """What one erasure removes: the needles from all content, or a step's text and its copies."""

    needles: Sequence[Needle]
    session_id: str | None = None
    step_id: str | None = None

    @classmethod
    def of_step(cls, session_id: str, step_id: str, text: str) -> "Target":
        """The step's text, and the copies that audit lines have of it or of a secret in it."""
        texts = [] if text == ERASED else [text.strip(), *secrets_in(text)]
        needles = [Needle(each, alone=len(each) < TELLING_CHARS) for each in texts if each]
        return cls(needles, session_id, step_id)

    def may_be_in(self, data: bytes) -> bool:
        return any(needle.may_be_in(data) for needle in self.needles)

    def removed_from(self, text: str, cut: re.Pattern[str] | None = None) -> str:
        for needle in self.needles:
            text = needle.removed_from(text, cut)
        return text

    def removed_from_file(self, data: bytes) -> bytes:
        """For bytes that need not be JSON, or even UTF-8."""
        text = self.removed_from(data.decode(errors="surrogateescape"), AT_ANY_BREAK)
        return text.encode(errors="surrogateescape")

    def is_in(self, data: bytes) -> bool:
        text = data.decode(errors="replace")
        return self.removed_from(text) != text


def erased(records: Sequence[Record], target: Target, log_name: str) -> list[Record]:
    """Copies of one log's records, without the target."""
    walker = _Walker(target, records)
    if target.step_id is None:
        after = [walker.fields(record, "") for record in records]
    else:
        after = [r | walker.fields({n: r[n] for n in _AUDIT_FIELDS if n in r}, "") for r in records]
        if log_name == target.session_id:
            after = [_without_step(record, target.step_id) for record in after]
    if records and "session" in records[0]:
        header = after[0]["session"]
        title = header["title"]
        # Such a title is the start of the first step, and may end in the middle of the text.
        old, new = _first_text(records), _first_text(after)
        if old != new and records[0]["session"]["title"] == title_from(old):
            title = title_from(new)
        after[0] = after[0] | {"session": header | {"title": clip(title, limits.TITLE_CHARS)}}
    return after


def changed_steps(before: Sequence[Record], after: Sequence[Record]) -> list[str]:
    return [
        old["id"]
        for record, changed in zip(before, after, strict=True)
        for old, new in zip(record.get("steps", ()), changed.get("steps", ()), strict=True)
        if old != new
    ]


def _without_step(record: Record, step_id: str) -> Record:
    if "steps" in record:
        steps = [s | {"text": ERASED} if s["id"] == step_id else s for s in record["steps"]]
        return record | {"steps": steps}
    if record.get("analysis", {}).get("step") == step_id:  # a model retells what it analyses
        return record | {"analysis": record["analysis"] | {"text": ERASED}}
    return record


def _first_text(records: Sequence[Record]) -> str:
    return next((str(step["text"]) for r in records for step in r.get("steps", ())), "")


class _Walker:
    """Removes the target from every value of one log that is content."""

    def __init__(self, target: Target, records: Sequence[Record]) -> None:
        self._target = target
        steps = (step for record in records for step in record.get("steps", ()))
        names = dict.fromkeys(str(s[field]) for s in steps for field in _BRANCH_NAMES if field in s)
        self._branches = self._renamed(names)

    def fields(self, fields: dict[str, Any], parent: str) -> dict[str, Any]:
        return {name: self._field(parent, name, value) for name, value in fields.items()}

    def _field(self, parent: str, name: str, value: Any) -> Any:
        if (name in _STRUCTURE) != ((parent, name) in _EXCEPTIONS):
            return value
        if name == "arguments" and isinstance(value, str):  # the start of long ones
            return self._target.removed_from(value, AT_THE_END)
        if name in _FREE_FORM:
            return self._free_form(value)
        if isinstance(value, dict):
            return self.fields(value, name)
        if isinstance(value, list):
            return [self._field(parent, name, item) for item in value]
        if not isinstance(value, str):
            return value
        if parent == "steps" and name in _BRANCH_NAMES:
            return self._branches.get(value, value)
        may_be_cut = name in ("title", "message", "warnings")
        return self._target.removed_from(value, AT_AN_ELLIPSIS if may_be_cut else None)

    def _free_form(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {new: self._free_form(value[key]) for key, new in self._renamed(value).items()}
        if isinstance(value, list):
            return list(map(self._free_form, value))
        if type(value) in (str, int, float):
            text = self._target.removed_from(str(value))
            return value if text == str(value) else text
        return value

    def _renamed(self, names: Collection[str]) -> dict[str, str]:
        """Names that differ only in what is erased must stay apart, or two would become one."""
        renamed, taken = {}, set(names)
        for name in names:
            new = self._target.removed_from(name)
            while new != name and new in taken:
                new += "'"
            renamed[name] = new
            taken.add(new)
        return renamed
