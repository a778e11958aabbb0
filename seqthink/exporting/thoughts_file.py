"""The staged export: a `{"version": 2, "thoughts": [...]}` file for mcp-sequential-thinking 0.7.

That tool has rules that our histories need not keep: five stages, unique numbers, branches that
start on the mainline, revisions only there. A thought that breaks one is changed to fit, and what
it really said goes under `metadata`, which that tool ignores and our import puts back.
"""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple
from uuid import NAMESPACE_OID, UUID, uuid5

import orjson

from seqthink.domain import limits
from seqthink.domain.history import History
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import clip, counted
from seqthink.exporting import Export, warnings_for
from seqthink.migrations.thoughts import AS_RECORDED, BRANCH_NAMED_MAIN, VERSION
from seqthink.views.numbering import DEFAULT_STAGES, REVISES, number_of, thought_revised_by

# The limits of mcp-sequential-thinking 0.7.
_MOST_THOUGHTS = 10_000
_MOST_BYTES = 16 * 1024 * 1024
_LIST_ITEMS = 100
_ITEM_CHARS = 1000
_BRANCH_CHARS = 64
_LISTS = ("tags", "axiomsUsed", "assumptionsChallenged")

Fields = dict[str, Any]


def export_thoughts(written: Session) -> Export:
    scrubber = Scrubber()
    session = scrubber.session(written)
    fitter = _Fitter()
    thoughts, as_recorded = [], {}
    for step, thought_id in zip(session.history.steps, _uuids(session), strict=True):
        recorded = _as_recorded(step, session.history)
        fitted = fitter.fitted(step, thought_revised_by(session.history, step), recorded)
        thoughts.append({k: v for k, v in fitted.items() if v is not None} | {"id": thought_id})
        if changed := {key: value for key, value in recorded.items() if fitted[key] != value}:
            as_recorded[thought_id] = changed
    document: Fields = {"version": VERSION, "thoughts": thoughts}
    if session.written_at:
        document["lastUpdated"] = session.written_at
    warnings = warnings_for(session, 0)
    if as_recorded:
        document["metadata"] = {AS_RECORDED: as_recorded}
        warnings.append(
            f"{counted(len(as_recorded), 'thought')} had to change to fit this format. "
            "seqthink's own import puts back what was recorded."
        )
    content = orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    if len(thoughts) > _MOST_THOUGHTS or len(content) > _MOST_BYTES:
        warnings.append(
            f"mcp-sequential-thinking imports at most {_MOST_THOUGHTS:,} thoughts and "
            f"{_MOST_BYTES >> 20} MiB, so only seqthink can import this file."
        )
    return Export(content, len(thoughts), scrubber.count, warnings)


def _uuids(session: Session) -> list[str]:
    """An imported thought keeps its UUID. Any other gets the same one in every export."""
    ids: dict[str, None] = {}
    for step in session.history.steps:
        kept = None
        with suppress(ValueError):
            kept = str(UUID(step.original_id or ""))
        if kept is None or kept in ids:
            kept = str(uuid5(NAMESPACE_OID, f"{session.id} {step.id} {step.at}"))
        ids[kept] = None
    return list(ids)


def _as_recorded(step: Step, history: History) -> Fields:
    def number(step_id: str | None, unlinked: str) -> Any:
        if target := history.by_id.get(step_id or ""):
            return number_of(target)
        kept = (step.details or {}).get(unlinked)
        return kept if type(kept) is int and kept > 0 else None

    revised = thought_revised_by(history, step)
    revises = number(revised.id if revised else None, REVISES)
    origin = step.forks_from or history.branches[step.branch].origin
    return {
        "thought": step.text,
        "thoughtNumber": number_of(step),
        "totalThoughts": step.total,
        "nextThoughtNeeded": step.more,
        "stage": step.stage,
        **dict(zip(_LISTS, map(list, (step.tags, step.axioms, step.challenged)), strict=True)),
        "timestamp": step.at,
        "isRevision": True if revises else None,
        "revisesThoughtNumber": revises,
        "branchFromThought": number(origin, "branch_from_thought"),
        "branchId": {MAIN: None, BRANCH_NAMED_MAIN: MAIN}.get(step.branch, step.branch),
    }


class _Line(NamedTuple):
    """A branch as the file has it, with the number of the thought that it starts from."""

    name: str | None
    origin: int


_MAINLINE = _Line(None, 0)


class _Fitter:
    def __init__(self) -> None:
        self._stage = DEFAULT_STAGES[0]
        self._lines: dict[str, _Line] = {}
        self._names: set[str] = set()
        self._places: dict[str | None, tuple[_Line, int]] = {}  # by step id
        self._numbers: dict[_Line, set[int]] = defaultdict(set)
        self._highest: dict[_Line, int] = defaultdict(int)

    def fitted(self, step: Step, revised: Step | None, recorded: Fields) -> Fields:
        line = self._line(step, recorded["branchId"])
        number = recorded["thoughtNumber"]
        if number <= line.origin or number in self._numbers[line]:
            number = max(self._highest[line], line.origin) + 1
        revised_id = revised.id if revised and not line.name else None
        revises = self._earlier_on_mainline(revised_id, number)
        fork = None if revises else self._earlier_on_mainline(step.forks_from, number)
        self._numbers[line].add(number)
        self._highest[line] = max(self._highest[line], number)
        self._places[step.id] = (line, number)
        if step.stage in DEFAULT_STAGES:
            self._stage = step.stage
        text = clip(step.text, limits.NOTE_CHARS)
        return recorded | {
            "thought": text if text.strip() else "(blank)",
            "thoughtNumber": number,
            "totalThoughts": max(step.total or 1, number),
            "nextThoughtNeeded": step.more is not False,
            "stage": self._stage,
            **{key: [clip(s, _ITEM_CHARS) for s in recorded[key][:_LIST_ITEMS]] for key in _LISTS},
            "isRevision": True if revises else None,
            "revisesThoughtNumber": revises,
            "branchFromThought": line.origin or fork,
            "branchId": line.name,
        }

    def _earlier_on_mainline(self, step_id: str | None, before: int) -> int | None:
        line, number = self._places.get(step_id, (None, 0))
        return number if line == _MAINLINE and number < before else None

    def _line(self, step: Step, name: str | None) -> _Line:
        if name is None or not self._highest[_MAINLINE]:  # no main thought to fork from yet
            return _MAINLINE
        if step.branch not in self._lines:
            line, number = self._places.get(step.forks_from, (_MAINLINE, self._highest[_MAINLINE]))
            self._lines[step.branch] = _Line(self._free_name(name), line.origin or number)
        return self._lines[step.branch]

    def _free_name(self, wanted: str) -> str:
        name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:_BRANCH_CHARS] or "_"
        suffixes = (f"-{number}" for number in count(len(self._names)))
        while name in self._names:
            suffix = next(suffixes)
            name = stem[: _BRANCH_CHARS - len(suffix)] + suffix
        self._names.add(name)
        return name
