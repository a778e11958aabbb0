"""JSON with comments and trailing commas, changed in place so that its layout stays.

The standard library does the parsing, on a copy in which comments and trailing commas are spaces.
That copy has the same offsets as the text, so they also say where to cut and insert.
"""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | None  # None in an array
    value: Any
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    plain = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    if not plain.strip():
        return {}
    return json.loads(plain, object_pairs_hook=_without_repeats, parse_constant=_refuse)


def rewrites(text: str, wanted: dict[str, Any]) -> list[str]:
    """The one text that means `wanted` and keeps the most of `text`."""
    if not _blanked(_COMMENT, text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    while parse(text) != wanted:
        text = _Editor(text).one_step_towards(wanted)
    return [text]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"it repeats a key, {json.dumps(key)}")
        fields[key] = value
    return fields


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON value")


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._uncommented = _blanked(_COMMENT, text)
        self._plain = _blanked(_TRAILING_COMMA, self._uncommented)
        indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._indent = indent[0] if indent else "  "

    def one_step_towards(self, wanted: Any) -> str:
        return self._step(self._plain.index("{"), wanted)

    def _step(self, opening: int, wanted: Any) -> str:
        """Mend the first difference inside the object or array that opens here."""
        members, closing = self._members(opening)
        is_object = isinstance(wanted, dict)
        for place, member in enumerate(members):
            key = member.key if is_object else place
            is_wanted = key in wanted if is_object else place < len(wanted)
            if is_wanted and member.value == wanted[key]:
                continue
            if not is_wanted or (not is_object and len(members) > len(wanted)):
                return self._removed(members, place)
            if isinstance(member.value, dict | list) and type(member.value) is type(wanted[key]):
                return self._step(member.value_start, wanted[key])
            written = self._written(wanted[key], self._margin(member.start))
            return self._text[: member.value_start] + written + self._text[member.end :]
        if not is_object:
            return self._appended(opening, members, closing, "", wanted[len(members)])
        present = {member.key for member in members}
        key = next(key for key in wanted if key not in present)
        return self._appended(opening, members, closing, f"{json.dumps(key)}: ", wanted[key])

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Also gives the place of the closing bracket."""
        members, start = [], self._past_gap(opening + 1)
        while self._plain[start] not in "]}":
            key, value_start = None, start
            if self._plain[opening] == "{":
                key, key_end = _decode_at(self._plain, start)
                value_start = self._past_gap(key_end)
            value, end = _decode_at(self._plain, value_start)
            members.append(_Member(key, value, start, value_start, end))
            start = self._past_gap(end)
        return members, start

    def _appended(
        self, opening: int, members: list[_Member], closing: int, label: str, value: Any
    ) -> str:
        text = self._text
        head = text[:closing].rstrip()  # so a comment stays on the line that it belongs to
        tail, comma = text[len(head) :], ""
        if not members:
            margin = self._margin(opening) + self._indent
            tail = f"\n{self._margin(opening)}{text[closing:]}"
            return f"{head}\n{margin}{label}{self._written(value, margin)}{tail}"
        last = members[-1]
        if self._comma_after(last) is None:
            head = f"{head[: last.end]},{head[last.end :]}"
        else:
            comma = ","
        if "\n" not in text[opening:closing]:
            return f"{head} {label}{json.dumps(value, ensure_ascii=False)}{comma}{tail}"
        margin = self._margin(last.start)
        return f"{head}\n{margin}{label}{self._written(value, margin)}{comma}{tail}"

    def _removed(self, members: list[_Member], place: int) -> str:
        member = members[place]
        head, tail = self._text[: member.start], self._text[member.end :]
        if (comma := self._comma_after(member)) is not None:
            tail = self._text[member.end : comma] + self._text[comma + 1 :]
        elif place and (comma := self._comma_after(members[place - 1])) is not None:
            head = head[:comma] + head[comma + 1 :]
        if len(members) == 1 and self._plain[len(head.rstrip()) - 1] in "[{":
            return head.rstrip() + tail.lstrip()
        if tail.lstrip(" \t").startswith("\n"):
            return head.rstrip() + tail.lstrip(" \t")
        return (head.rstrip(" \t") + tail) if tail[0] in "]}" else (head + tail.lstrip(" \t"))

    def _comma_after(self, member: _Member) -> int | None:
        place = self._uncommented.find(",", member.end, self._past_gap(member.end))
        return place if place >= 0 else None

    def _past_gap(self, place: int) -> int:
        gap = _GAP.match(self._plain, place)
        return gap.end() if gap else place

    def _margin(self, place: int) -> str:
        line = self._text[self._text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _written(self, value: Any, margin: str) -> str:
        written = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return written.replace("\n", f"\n{margin}")
