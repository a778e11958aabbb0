"""A session as the bytes of a file, in any format. No lock is held while it is rendered."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Event
from seqthink.domain.session import Session, replay
from seqthink.exporting.scrubbing import Scrubber
from seqthink.journal import Journal
from seqthink.storage.scan import Scan
from seqthink.storage.store import SESSIONS
from seqthink.views.text import counted

_FORMAT_BY_SUFFIX = {
    ".md": "md",
    ".markdown": "md",
    ".html": "html",
    ".htm": "html",
    ".mmd": "mermaid",
    ".mermaid": "mermaid",
    ".json": "json",
    ".jsonl": "jsonl",
}
FORMATS = tuple(dict.fromkeys(_FORMAT_BY_SUFFIX.values()))


class Export(NamedTuple):
    content: bytes
    step_count: int
    redactions: int
    warnings: list[str]


def format_of(path: str) -> str | None:
    return _FORMAT_BY_SUFFIX.get(os.path.splitext(path)[1].lower())


def export(journal: Journal, session_id: str, format: str, *, redact: bool | None = None) -> Export:
    """By default the formats for people are redacted, and those for import are not."""
    if format not in FORMATS:
        raise JournalError(
            "INVALID_INPUT",
            f"format {quoted(format)} is unknown. Use one of: {', '.join(FORMATS)}.",
        )
    if format == "jsonl":
        if redact:
            raise JournalError(
                "INVALID_INPUT",
                "a .jsonl export is the verbatim log, and redaction would break its hashes. "
                "Export .json with --redact instead.",
            )
        return _verbatim(journal, session_id)

    session = journal.load(session_id)
    folders = [] if format == "json" else _local_folders(journal, session)
    scrubber = Scrubber(folders)
    clean = scrubber.session(session)
    if redact is False or (redact is None and format == "json"):
        redactions, exposed = 0, scrubber.count
        clean = Scrubber(folders, secrets=False).session(session) if folders else session
    else:
        redactions, exposed = scrubber.count, 0
    content = _render(clean, format, redactions)
    return Export(content, len(session.history.steps), redactions, warnings_for(session, exposed))


def _render(session: Session, format: str, redactions: int) -> bytes:
    if format == "json":
        from seqthink.exporting.formats.archive import to_archive

        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        return orjson.dumps(to_archive(session), option=options)
    if format == "html":
        from seqthink.exporting.formats.html import to_html

        return to_html(session, redactions).encode()
    if format == "mermaid":
        from seqthink.exporting.formats.mermaid import to_mermaid

        return to_mermaid(session.history).encode()
    from seqthink.exporting.formats.markdown import to_markdown

    return to_markdown(session, redactions).encode()


def _verbatim(journal: Journal, session_id: str) -> Export:
    """The log's verified lines, without a torn tail or anything from damage on."""
    if not journal.store.has_log(session_id):
        raise unknown_session(session_id)
    log = b"".join(journal.store.read_log(SESSIONS, session_id))
    scan, scrubber = Scan(), Scrubber()

    def searched() -> Iterator[Event]:
        for event in scan.events([log]):
            yield event
            scrubber.value(event)  # the arguments of reads and refusals leave with the log

    session = replay(searched())
    if session is None or session.deletion:
        raise unknown_session(session_id)
    content = log[: scan.offset] + (b"\n" if scan.lacks_newline else b"")
    return Export(content, len(session.history.steps), 0, warnings_for(session, scrubber.count))


def _local_folders(journal: Journal, session: Session) -> list[str]:
    here = journal.project
    work_tree = [here.root] if here and here.key in session.project_paths else []
    return [*session.project_paths, *work_tree]


def warnings_for(session: Session, exposed: int) -> list[str]:
    warnings = []
    if session.damage:
        warnings.append(f"The export stops before the damage: {session.damage.message}")
    if exposed:
        warnings.append(
            f"The export is not redacted and holds {counted(exposed, 'likely secret')}. "
            "Check it before you share it."
        )
    return warnings
