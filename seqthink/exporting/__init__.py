"""A session as the bytes of a file, in any format."""

import os
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import NamedTuple

from seqthink.api import Journal
from seqthink.domain.codec import decode
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.events import Entry, Record
from seqthink.domain.scrubbing import Scrubber
from seqthink.domain.session import Session, replay
from seqthink.domain.text import counted
from seqthink.read.view import View


class Format(NamedTuple):
    module: str  # in this package, with a function `render(session, redactions) -> str`
    suffixes: tuple[str, ...]
    for_people: bool = True  # else it is for import, and keeps the paths of this machine


FORMATS = {
    "md": Format("markdown", (".md", ".markdown")),
    "html": Format("html", (".html", ".htm")),
    "mermaid": Format("mermaid", (".mmd", ".mermaid")),
    "summary": Format("summary", ()),
    "json": Format("archive", (".json",), for_people=False),
    "jsonl": Format("", (".jsonl",), for_people=False),  # the log itself, which is only copied
}


class Export(NamedTuple):
    content: bytes
    step_count: int
    redactions: int
    warnings: list[str]


def format_of(path: str) -> str | None:
    suffix = os.path.splitext(path)[1].lower()
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)


def summary_format(otherwise: str | None) -> str:
    """The format of a summary. It is refused if a file's suffix or a flag asks for another."""
    if otherwise not in (None, "md", "summary"):
        raise JournalError(
            "INVALID_INPUT", f"a summary is Markdown, not {otherwise}. Write it to a .md file."
        )
    return "summary"


def export(
    journal: Journal, session_id: str, format: str, *, redact: bool = True, step_id: str = ""
) -> Export:
    """A page opens at `step_id`."""
    if format not in FORMATS:
        raise JournalError(
            "INVALID_INPUT",
            f"format {quoted(format)} is unknown. Use one of: {', '.join(FORMATS)}.",
        )
    if format == "jsonl":
        return _verbatim(journal, session_id, refuses_secrets=redact)

    session = journal.load(session_id)
    module, _, for_people = FORMATS[format]
    folders = _local_folders(journal, session) if for_people else []
    scrubber = Scrubber(folders)
    clean = scrubber.session(session)
    if not redact:
        redactions, exposed = 0, scrubber.count
        clean = Scrubber(folders, secrets=False).session(session) if folders else session
    else:
        redactions, exposed = scrubber.count, 0
    render = import_module(f"{__name__}.{module}").render
    if format == "html":
        titles = _other_titles(journal.reader.view(whole=not redact), session, folders)
        render = partial(render, titles=titles, step_id=step_id)
    content = render(clean, redactions).encode()
    return Export(content, len(session.history.steps), redactions, warnings_for(session, exposed))


def _other_titles(view: View, session: Session, folders: list[str]) -> dict[str, str]:
    titles = view.sessions.titles(step.home for step in session.history.others)
    scrubber = Scrubber(folders, secrets=False)
    return {id_: scrubber.text(title) for id_, title in titles.items()}


def _verbatim(journal: Journal, session_id: str, *, refuses_secrets: bool) -> Export:
    """The log's verified lines, without a torn tail or anything from damage on."""
    scrubber = Scrubber()

    def searched(records: Iterator[Record]) -> Iterator[Entry]:
        for record in records:
            yield decode(record)
            scrubber.value(record)  # the arguments of reads and refusals are exported too

    log = journal.reader.view().log(session_id)
    content, session = log.copy(lambda records: replay(searched(records)))
    if session is None or session.deletion:
        raise unknown_session(session_id)
    if refuses_secrets and scrubber.count:
        raise JournalError(
            "INVALID_INPUT",
            f"the log holds {counted(scrubber.count, 'likely secret')}, and redaction would break "
            "its hashes. Export .json instead. A person can also run `seqthink erase --text` "
            "first, or `seqthink export --no-redact`.",
        )
    return Export(content, len(session.history.steps), 0, warnings_for(session, scrubber.count))


def _local_folders(journal: Journal, session: Session) -> list[str]:
    here = journal.project
    work_tree = [here.root] if here and journal.reader.view().includes(session.projects) else []
    return [*session.project_paths, *work_tree]


def warnings_for(session: Session, exposed: int) -> list[str]:
    warnings = []
    if session.damage:
        warnings.append(f"The export stops before the damage: {session.damage.message}")
    return warnings + unredacted_warnings(exposed)


def unredacted_warnings(exposed: int) -> list[str]:
    secrets = counted(exposed, "likely secret")
    warning = f"The export is not redacted and holds {secrets}. Check it before you share it."
    return [warning] if exposed else []
