"""Importing one file: a log, a JSON archive, or an export of mcp-sequential-thinking.

The format is told by content. Nothing is written until all of the file has been checked.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema

from seqthink.admin.install import CheckedLog, Installer, checked_records
from seqthink.api import Journal
from seqthink.domain import shared_files
from seqthink.domain.card import StatusFields
from seqthink.domain.checks import check_step
from seqthink.domain.errors import JournalError, bad_file, quoted
from seqthink.domain.events import Analysis, Completion, Record
from seqthink.domain.projects import ProjectMark
from seqthink.domain.references import LEGACY_SESSION, short_id
from seqthink.domain.snapshot import Snapshot
from seqthink.domain.steps import Step
from seqthink.domain.text import counted
from seqthink.exporting import archive
from seqthink.exporting.archive import VERSION
from seqthink.files import opening, text_lines
from seqthink.migrations import foreign, thoughts
from seqthink.migrations.records import Count, check_version, checked, utc_time
from seqthink.migrations.worklog_database import is_database
from seqthink.write.calls import Call
from seqthink.write.validation import for_pydantic

_TOOL = "import"  # named by the events that are made up for a file that is no log
# Matches the start or the end of a log's line, so that a log is recognised even after an edit.
_LOG_LINE = re.compile(rb'^\{\s*"seq"\s*:|"hash": ?"[0-9a-f]{64}"\}\s*$')

_FIRST_LINE = re.compile(r'\{"seq":1,.*,"prev":"0{64}","hash":"[0-9a-f]{64}"\}')


class Imported(NamedTuple):
    session_id: str
    title: str
    step_count: int
    version: int
    replaced: int  # how many steps a thoughts file took the place of
    warnings: list[str]
    grew: bool = False  # the store had an earlier state of the session

    def summary(self) -> str:
        if self.grew:
            return f"Added {counted(self.step_count, 'new step')} to session {self.session_id}."
        line = f"Imported {counted(self.step_count, 'step')} as session {self.session_id}"
        if self.replaced:
            return f"{line}, in place of {self.replaced:,}, which its log still holds."
        return f"{line}."


def is_log_file(path: str) -> bool:
    """Whether the file is a log, with a hash chain to verify. Refuses a reformatted one."""
    start = opening(path)
    looks_like_log = any(map(_LOG_LINE.search, start.lstrip().split(b"\n", 2)[:2]))
    refuse_if_reformatted(start, looks_like_log=looks_like_log)
    return looks_like_log


def records_of_file(path: str) -> Iterator[Record]:
    """The checked records of any file that can be imported. A log is streamed."""
    if is_log_file(path):
        return checked_records(text_lines(path, bounded=False))
    return checked_records(CheckedLog.of_snapshot(_snapshot(path), _TOOL).lines)


def import_file(
    journal: Journal,
    path: str,
    call: Call,
    *,
    session_id: str | None = None,
    copy: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Imported:
    """A whole session keeps its id, and `session_id`, if given, must be that.

    A thoughts file has no id: it replaces the history of `session_id`, by default the staged
    tools' session. With `copy`, either becomes a session with a new id.
    """
    new_id = short_id(os.urandom(32)) if copy else None
    origin: dict[str, Any] = {"file": os.path.basename(path)}
    warnings: list[str] = []
    if is_log_file(path):
        with closing(text_lines(path)) as lines:
            log = CheckedLog.of_lines(lines, new_id, progress)
    else:
        state = _snapshot(path)
        log = CheckedLog.of_snapshot(replace(state, id=new_id or state.id), _TOOL, progress)
        origin, warnings = state.metadata | origin, state.warnings
        if isinstance(state, thoughts.Thoughts) and not copy:
            session_id, drafts = session_id or LEGACY_SESSION, state.drafts
            replaced, now = journal.writer.replace_history(call, session_id, drafts, origin)
            return Imported(now.id, now.title, len(drafts), now.version, replaced, warnings)

    session = log.session
    if session_id not in (None, session.id):
        raise bad_file(
            f"the file holds session {quoted(session.id)}. Send that session_id, or leave it out."
        )
    mark = journal.project.mark() if journal.project else None
    added = Installer(journal.writer.logs).install(call, log, origin, mark, or_grow=True)
    count = len(session.history.steps) if added is None else added
    return Imported(
        session.id, session.title, count, session.version, 0, warnings, added is not None
    )


def _snapshot(path: str) -> Snapshot:
    start = opening(path)
    if is_database(start):
        raise bad_file("the file is a database of many sessions. Use `seqthink migrate` on it.")
    if start.startswith(b"PK\x03\x04"):
        raise bad_file("the file is a ZIP archive. If it is a backup, use `seqthink restore`.")
    if start.startswith((b"# ", b"<!", b"flowchart")):
        raise bad_file("the file is a page for people, not JSON. Import a .json or .jsonl export.")
    if thoughts.is_thought_log(start):
        with closing(text_lines(path)) as lines:
            return thoughts.read_log(lines, salvage=False)
    document = foreign.read_document(path)
    if document.get("format") == shared_files.FORMAT:
        raise bad_file(
            "the file is a shared session, which needs no import: seqthink reads it in a work "
            "tree's .seqthink/shared/. There, name the session by its id."
        )
    if document.get("format") == archive.FORMAT:
        return from_archive(document)
    content = foreign.content_of(document)
    if content is None:
        raise bad_file(
            "the file is no export: it has no `thoughts`, and no `format` that is known. "
            "Use a .json or .jsonl export of seqthink or of mcp-sequential-thinking."
        )
    return content


def refuse_if_reformatted(opening: bytes, *, looks_like_log: bool) -> None:
    """Such a file is valid JSON and no damaged log, so the usual advice to repair would mislead."""
    text = opening.decode(errors="replace").lstrip()
    try:
        event, end = json.JSONDecoder().raw_decode(text.removeprefix("[").lstrip())
    except (ValueError, RecursionError):
        return
    if not isinstance(event, dict) or event.get("seq") != 1 or "hash" not in event:
        return
    if event.get("prev") == "0" * 64 and not _FIRST_LINE.fullmatch(text[:end]):
        raise JournalError(
            "SESSION_CORRUPT" if looks_like_log else "INVALID_INPUT",
            "the file is a seqthink log that was reformatted: its keys were reordered, or its "
            "spacing or lines changed. Its hashes cover the exact bytes, so it cannot be verified. "
            "Use the file as it was exported, or a .json export, which may be reformatted.",
            line=1,
        )


_TYPED = GetPydanticSchema(lambda hint, handler: handler.generate_schema(for_pydantic(hint)))


class _Archive(BaseModel):
    model_config = ConfigDict(strict=True)

    session_id: str
    title: str
    session_version: Count
    created_at: str
    written_at: str | None = None
    opened_by: str | None = None
    last_step: Count = 0
    project: Annotated[ProjectMark | None, _TYPED] = None
    project_paths: list[str] = Field(default_factory=list)
    completion: Annotated[Completion | None, _TYPED] = None
    reopened: bool = False
    steps: list[dict[str, Any]]
    analyses: Annotated[list[Analysis], _TYPED] = Field(default_factory=list)


def from_archive(document: dict[str, Any]) -> Snapshot:
    """Statuses and the head hash are not read, because replay derives them again."""
    check_version(document.get("version"), [VERSION], "UNSUPPORTED_SCHEMA")
    archive = checked(_Archive, document, "the archive")
    analyses: dict[str, list[Analysis]] = {}
    for analysis in archive.analyses:
        analyses.setdefault(analysis["step"], []).append(analysis)
    return Snapshot(
        id=archive.session_id,
        title=archive.title,
        created_at=_time(archive.created_at),
        version=archive.session_version,
        steps=[_step(record, place) for place, record in enumerate(archive.steps, 1)],
        completion=archive.completion,
        reopened=archive.reopened,
        written_at=archive.written_at and _time(archive.written_at),
        opened_by=archive.opened_by,
        last_step=archive.last_step,
        analyses=analyses,
        project=archive.project,
        project_paths=archive.project_paths,
    )


def _time(written: str) -> str:
    """Another program may spell times differently. A value that is no time is refused later."""
    return utc_time(written) or written


def _step(record: dict[str, Any], place: int) -> Step:
    fields = {
        key: value for key, value in record.items() if key not in StatusFields.__annotations__
    }
    try:
        if unknown := sorted(fields.keys() - Step._fields):
            raise ValueError(f"a step has no {quoted(unknown[0])}")
        if "text" not in fields:
            raise ValueError("it has no text")
        step = Step(**fields)
        step = step._replace(at=_time(step.at))
        check_step(step)
    except ValueError as error:
        raise bad_file(f"step {place} of the archive is malformed: {error}. Mend it.") from None
    return step
