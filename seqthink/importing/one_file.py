"""Importing one file: a log, a JSON archive, or an export of the replaced tool.

The format is told by content. Nothing is written until all of the file has been checked.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from seqthink.domain import decide
from seqthink.domain.errors import JournalError, quoted
from seqthink.domain.events import Event
from seqthink.domain.session import SHARED_SESSION, Session
from seqthink.domain.snapshot import Snapshot
from seqthink.exporting.formats import archive
from seqthink.files import bad_file, opening, text_lines
from seqthink.journal import Journal
from seqthink.journal.calls import Call
from seqthink.journal.installing import CheckedLog, Line, Progress, audited, sealed
from seqthink.journal.validation import evolve_checked
from seqthink.migrations import foreign, thoughts
from seqthink.migrations.thoughts import Thoughts
from seqthink.migrations.worklog_database import is_database
from seqthink.storage.lines import HashChain
from seqthink.views.text import counted

_TOOL = "import"  # of the events that are rebuilt from a file that has none
# Either end of a line gives it away, so a log is known even if its first line was edited.
_LOG_LINE = re.compile(rb'^\{\s*"seq"\s*:|"hash": ?"[0-9a-f]{64}"\}\s*$')


class Imported(NamedTuple):
    session_id: str
    title: str
    step_count: int
    version: int
    replaced: int  # how many steps a thoughts file took the place of
    warnings: list[str]

    def summary(self) -> str:
        line = f"Imported {counted(self.step_count, 'step')} as session {self.session_id}"
        if self.replaced:
            return f"{line}, in place of {self.replaced:,}, which its log still holds."
        return f"{line}."


def is_log_file(path: str) -> bool:
    """Whether the file is one of our logs, and so has a chain to verify."""
    return any(map(_LOG_LINE.search, opening(path).lstrip().split(b"\n", 2)[:2]))


def events_of_file(path: str) -> Iterator[Event]:
    """The sealed and checked events of any file that can be imported. A log is streamed."""
    if is_log_file(path):
        session: Session | None = None
        for _, event in _log_lines(path, bounded=False):
            session = evolve_checked(session, event)
            yield event
        return
    content = _content(path)
    log = CheckedLog.of(content if isinstance(content, Snapshot) else content.state(), _TOOL)
    yield from (event for _, event in _verified(line[:-1] for line in log.lines))


def import_file(
    journal: Journal,
    path: str,
    call: Call,
    *,
    session_id: str | None = None,
    copy: bool = False,
    progress: Progress | None = None,
) -> Imported:
    """A whole session keeps its id, and `session_id`, if given, must be that.

    A thoughts file has no id: it replaces the history of `session_id`, by default the staged
    tools' session. With `copy`, either becomes a session with a new id.
    """
    new_id = journal.logbook.new_id() if copy else None
    origin: dict[str, Any] = {"file": os.path.basename(path)}
    warnings: list[str] = []
    if is_log_file(path):
        lines = _log_lines(path, bounded=True)
        log = CheckedLog(sealed(_renamed(lines, new_id)) if new_id else lines, progress)
    else:
        content = _content(path)
        state = content if isinstance(content, Snapshot) else content.state()
        log = CheckedLog.of(replace(state, id=new_id or state.id), _TOOL, progress)
        origin, warnings = state.metadata | origin, state.warnings
        if isinstance(content, Thoughts) and not copy:
            return _replace_history(journal, session_id or SHARED_SESSION, content, call, origin)

    session = log.session
    if session_id not in (None, session.id):
        raise bad_file(
            f"the file holds session {quoted(session.id)}. Send that session_id, or leave it out."
        )
    log.install(journal, call, origin, journal.project.mark() if journal.project else None)
    count = len(session.history.steps)
    return Imported(session.id, session.title, count, session.version, 0, warnings)


def _content(path: str) -> Snapshot | Thoughts:
    start = opening(path)
    if is_database(start):
        raise bad_file("the file is a database of many sessions. Use `seqthink migrate` on it.")
    if start.startswith(b"PK\x03\x04"):
        raise bad_file("the file is a ZIP archive. If it is a backup, use `seqthink restore`.")
    if start.startswith((b"# ", b"<!", b"flowchart")):
        raise bad_file("the file is a page for people, not JSON. Import a .json or .jsonl export.")
    if thoughts.is_thought_log(start):
        return thoughts.read_log(text_lines(path), salvage=False)
    document = foreign.read_document(path)
    if document.get("format") == archive.FORMAT:
        return archive.from_archive(document)
    content = foreign.content_of(document)
    if content is None:
        raise bad_file(
            "the file is no export: it has no `thoughts`, and no `format` that is known. "
            "Use a .json or .jsonl export of seqthink or of mcp-sequential-thinking."
        )
    return content


def _log_lines(path: str, *, bounded: bool) -> Iterator[Line]:
    try:
        yield from _verified(text_lines(path, bounded=bounded))
    except JournalError as error:
        if error.code != "SESSION_CORRUPT":
            raise
        advice = "Run it in the store that the file came from, or export the session again."
        raise JournalError(
            "SESSION_CORRUPT", f"{error.message} {advice}", line=error.line
        ) from None


def _verified(lines: Iterable[bytes]) -> Iterator[Line]:
    """An export is written whole, so a torn last line is damage here like any other."""
    chain = HashChain()
    for line in lines:
        event = chain.check(line)
        chain.advance(event)
        yield line + b"\n", event


def _renamed(lines: Iterable[Line], session_id: str) -> Iterator[Event]:
    for _, event in lines:
        if isinstance(event.get("session"), dict):
            event["session"]["id"] = session_id
        event.pop("request", None)  # a retry belongs to the original
        yield event


def _replace_history(
    journal: Journal, session_id: str, content: Thoughts, call: Call, origin: dict[str, Any]
) -> Imported:
    with journal.logbook.writing(session_id, call) as transaction:
        replaced = len(transaction.session.history.steps)
        event = decide.replace_history(transaction.session, content.drafts)
        if replaced or content.drafts:
            transaction.commit({**event, "arguments": audited(call, origin)})
        title, version = transaction.session.title, transaction.session.version
    if not replaced and not content.drafts:
        journal.logbook.audit_read(call, {"type": "imported", "step_count": 0})
    return Imported(session_id, title, len(content.drafts), version, replaced, content.warnings)
