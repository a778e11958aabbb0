"""Numbered thoughts, as mcp-sequential-thinking has stored and exported them since 0.5."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from seqthink.clock import now
from seqthink.domain.errors import JournalError, bad_file
from seqthink.domain.references import LEGACY_SESSION, LEGACY_TITLE
from seqthink.domain.snapshot import Snapshot, linked_steps
from seqthink.domain.steps import MAIN, Step
from seqthink.domain.text import counted
from seqthink.files import parse_json
from seqthink.migrations.records import (
    Count,
    ForeignRecord,
    check_version,
    checked,
    step_time,
    time_warnings,
    utc_time,
)
from seqthink.views.numbering import DEFAULT_STAGES, REVISES, Numbering, NumberLinks

VERSION = 2
# That tool allows a side branch named "main". It allows no space in a name, so this cannot clash.
BRANCH_NAMED_MAIN = "main (branch)"
# The key under `metadata` where seqthink's exports keep values that this format does not allow.
AS_RECORDED = "seqthinkAsRecorded"

_RECORD_START = re.compile(rb'\{\s*"type"\s*:\s*"(?:header|thought)"')
_STAGES = {stage.casefold(): stage for stage in DEFAULT_STAGES}
_LINES_NAMED = 10


class Thought(ForeignRecord):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    thought: str
    thought_number: Count | None = None
    total_thoughts: Count | None = None
    next_thought_needed: bool | None = None
    stage: str | None = None
    tags: list[str] | None = None
    axioms_used: list[str] | None = None
    assumptions_challenged: list[str] | None = None
    is_revision: bool | None = None
    revises_thought_number: Count | None = None
    branch_from_thought: Count | None = None
    branch_id: str | None = None
    timestamp: Any = None
    id: str | None = None


class _Metadata(ForeignRecord):
    as_recorded: dict[str, dict[str, Any]] = Field(default_factory=dict, alias=AS_RECORDED)


class _Export(ForeignRecord):
    version: Any = 1
    thoughts: list[Any]
    metadata: _Metadata | None = None


@dataclass
class Thoughts(Snapshot):
    """A file's thoughts, as the whole of the staged tools' session."""

    drafts: Sequence[Step] = ()  # the same steps linked by `@n`, to write into another session


def is_thought_log(opening: bytes) -> bool:
    """A 0.6 `current_session.jsonl`, even if its header is damaged."""
    for line in opening.lstrip().split(b"\n", 2)[:2]:
        if _RECORD_START.match(line):
            return True
        with suppress(JournalError):  # another program may have sorted the keys
            record = parse_json(line)
            if isinstance(record, dict) and record.get("type") in ("header", "thought"):
                return True
    return False


def read_export(document: Any) -> Thoughts:
    """A 0.5 `current_session.json`, an unversioned export or a version 2 export."""
    export = checked(_Export, document, "the file")
    check_version(export.version, (1, VERSION))
    metadata = dict(export.model_extra or {})
    if export.metadata and export.metadata.model_extra:
        metadata["metadata"] = export.metadata.model_extra
    as_recorded = export.metadata.as_recorded if export.metadata else {}
    thoughts = []
    for place, record in enumerate(export.thoughts, 1):
        if as_recorded and isinstance(record, dict):
            record = record | as_recorded.get(str(record.get("id")), {})
        thoughts.append(checked(Thought, record, f"thought {place} of the file"))
    drafts = drafts_of(thoughts, utc_time(metadata.get("lastUpdated")) or now())
    return replace(_session_of(drafts), metadata=metadata)


def read_log(lines: Iterable[bytes], *, salvage: bool) -> Thoughts:
    """A 0.6 store. Unless `salvage` is set, only its last line may be unreadable."""
    thoughts: list[Thought] = []
    created_at = None
    unreadable: list[int] = []
    number = 0
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        records, whole = _records_on(line)
        for record in records:
            if isinstance(record, Thought):
                thoughts.append(record)
            else:
                check_version(record.get("version", VERSION), [VERSION])
                created_at = utc_time(record.get("createdAt"))
        if not whole:
            unreadable.append(number)
    if unreadable and not thoughts and not created_at:
        raise bad_file("no line of the file is a header or a thought. Use a whole copy.")
    if unreadable and unreadable != [number] and not salvage:
        raise bad_file(
            f"line {unreadable[0]} of the file is not a whole thought. Mend it there, or keep "
            "every other line with `seqthink migrate`."
        )
    session = _session_of(drafts_of(thoughts, created_at or now()), created_at)
    return replace(session, warnings=_left_out(unreadable) + session.warnings)


def _session_of(drafts: list[Step], created_at: str | None = None) -> Thoughts:
    created_at = created_at or (drafts[0].at if drafts else now())
    version, warnings = len(drafts), time_warnings(drafts)
    steps = linked_steps(drafts, version)
    return Thoughts(
        LEGACY_SESSION, LEGACY_TITLE, created_at, version, steps, warnings=warnings, drafts=drafts
    )


def drafts_of(thoughts: Sequence[Thought], fallback_time: str) -> list[Step]:
    """The steps that `process_thought` would make of these thoughts."""
    drafter = _Drafter(fallback_time)
    return [drafter.draft(thought, place) for place, thought in enumerate(thoughts, 1)]


class _Drafter:
    def __init__(self, at: str) -> None:
        self._at = at
        self._numbering = Numbering()
        self._numbers: dict[str | None, int] = {}  # by draft id
        self._positions: dict[str, set[int]] = defaultdict(set)
        self._last_position: dict[str, int] = defaultdict(int)

    def draft(self, thought: Thought, place: int) -> Step:
        details = dict(thought.model_extra or {})
        details.pop("type", None)
        branch = BRANCH_NAMED_MAIN if thought.branch_id == MAIN else thought.branch_id or MAIN
        number = thought.thought_number or self._numbering.highest_on.get(branch, 0) + 1
        self._at = step_time(thought.timestamp, self._at, details)
        links = self._links(thought, branch, details)
        draft = Step(
            text=thought.thought,
            branch=branch,
            stage=thought.stage and _STAGES.get(thought.stage.strip().casefold(), thought.stage),
            tags=thought.tags or (),
            axioms=thought.axioms_used or (),
            challenged=thought.assumptions_challenged or (),
            supersedes=links.supersedes,
            forks_from=links.forks_from,
            number=number,
            total=thought.total_thoughts,
            more=thought.next_thought_needed,
            details=details or None,
            id=f"@{place}",
            original_id=thought.id,
            position=self._position(branch, number),
            at=self._at,
        )
        self._numbering.add(draft)
        self._numbers[draft.id] = number
        return draft

    def _links(self, thought: Thought, branch: str, details: dict[str, Any]) -> NumberLinks:
        """A number that the links do not show is kept in `details`."""
        revises, fork = thought.revises_thought_number, thought.branch_from_thought
        links = self._numbering.link(
            branch, None if thought.is_revision is False else revises, fork
        )
        if revises and not (links.supersedes and self._numbering.links_directly(branch, revises)):
            details[REVISES] = revises
        if fork and self._numbers.get(links.forks_from) != fork:
            details["branch_from_thought"] = fork
        return links

    def _position(self, branch: str, number: int) -> int:
        """The thought's number, or the next free position if the branch already has that one."""
        last = self._last_position[branch]
        position = last + 1 if number in self._positions[branch] else number
        self._positions[branch].add(position)
        self._last_position[branch] = max(last, position)
        return position


def _records_on(line: bytes) -> tuple[list[Thought | dict[str, Any]], bool]:
    """The readable records on a line, and whether the whole line was readable.

    0.6 does not cut a torn tail off, so its next record may follow on the same line.
    """
    if whole := _record(line):
        return [whole], True
    starts = sorted({0, *(found.start() for found in _RECORD_START.finditer(line))})
    parts = [_record(line[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
    return [part for part in parts if part], all(parts)


def _record(text: bytes) -> Thought | dict[str, Any] | None:
    try:
        record = parse_json(text)
        if isinstance(record, dict) and record.get("type") == "header":
            return record
        return checked(Thought, record, "a thought")
    except JournalError:
        return None


def _left_out(numbers: list[int]) -> list[str]:
    if not numbers:
        return []
    named = ", ".join(map(str, numbers[:_LINES_NAMED])) + ", …" * (len(numbers) > _LINES_NAMED)
    return [f"Left out {counted(len(numbers), 'torn or damaged record')}, at line {named}."]
