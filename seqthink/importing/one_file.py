"""Importing one file: a log, a JSON archive, or an export of mcp-sequential-thinking.

The format is told by content. Nothing is written until all of the file has been checked.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from seqthink.domain import shared_files
from seqthink.domain.errors import bad_file, quoted
from seqthink.domain.events import Record
from seqthink.domain.session import LEGACY_SESSION
from seqthink.domain.snapshot import Snapshot
from seqthink.exporting.formats import archive
from seqthink.files import opening, text_lines
from seqthink.importing.archive import from_archive
from seqthink.importing.reformatted import refuse_if_reformatted
from seqthink.journal import Call, CheckedLog, Journal, checked_records
from seqthink.migrations import foreign, thoughts
from seqthink.migrations.worklog_database import is_database
from seqthink.views.text import counted

_TOOL = "import"  # named by the events that are made up for a file that is no log
# Matches the start or the end of a log's line, so that a log is recognised even after an edit.
_LOG_LINE = re.compile(rb'^\{\s*"seq"\s*:|"hash": ?"[0-9a-f]{64}"\}\s*$')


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
    new_id = journal.lookup.new_id() if copy else None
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
            replaced, title, version = journal.writer.replace_history(
                call, session_id, drafts, origin
            )
            return Imported(session_id, title, len(drafts), version, replaced, warnings)

    session = log.session
    if session_id not in (None, session.id):
        raise bad_file(
            f"the file holds session {quoted(session.id)}. Send that session_id, or leave it out."
        )
    mark = journal.project.fresh_mark() if journal.project else None
    added = journal.installer.install(call, log, origin, mark, or_grow=True)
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
