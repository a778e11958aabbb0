"""The tools that several toolsets offer: `resume`, `export_session` and `import_session`."""

from typing import Annotated

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.admin.folder import StoreFolder
from seqthink.domain import events, routing
from seqthink.domain.errors import JournalError
from seqthink.domain.references import LEGACY_TITLE, is_legacy
from seqthink.domain.session import Session
from seqthink.domain.text import counted, one_line
from seqthink.read import resume as briefs
from seqthink.tools.arguments import Arguments, Id, Mark
from seqthink.tools.context import Context
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.brief import DEFAULT_CHARS, MIN_CHARS, pinned_in

_PATH_LENGTH = Field(min_length=1, max_length=1024)


class Resume(Arguments):
    session_id: Id | None = None
    query: Annotated[str | None, Mark.FREE_TEXT, Field(max_length=500)] = None
    max_chars: Annotated[int, Field(ge=MIN_CHARS, le=1_000_000)] = DEFAULT_CHARS


class OtherSession(TypedDict):
    session_id: str
    title: str


class Resumed(Result):
    session_id: str | None
    version: int | None
    brief: str
    other_sessions: NotRequired[list[OtherSession]]


def resume(context: Context, given: Resume) -> Resumed:
    view, call = context.view(), context.call
    brief = briefs.resume(view, call.caller, given.session_id, given.query, given.max_chars)
    context.journal.writer.log_resume(call, brief)
    if brief is None:
        text = briefs.without_a_session(view, given.query, given.max_chars)
        _note_pinned(context, text)
        return {"session_id": None, "version": None, "brief": text}
    _note_pinned(context, brief.text)
    if place := brief.place:
        context.connection.change(lambda caller: caller.using(place, borrowed=brief.borrowed))
    result: Resumed = {
        "session_id": brief.session_id,
        "version": brief.version,
        "brief": brief.text,
    }
    if brief.other_sessions:
        result["other_sessions"] = [
            {"session_id": other.id, "title": one_line(other.title, 80)}
            for other in brief.other_sessions
        ]
    return result


def _note_pinned(context: Context, text: str) -> None:
    """So that `related` does not repeat them."""
    context.connection.change(lambda caller: caller.told_of(pinned_in(text)))


RESUME = Tool(
    "resume",
    "Call when you start or have lost context. Briefs you on your session, or this git branch's "
    "latest (or the one that query finds): decisions, open work, dead ends.",
    Resume,
    Resumed,
    resume,
    effect="reads",
    always_loaded=True,
)


class Export(Arguments):
    file_path: Annotated[str | None, Mark.FREE_TEXT, _PATH_LENGTH] = None
    session_id: Id | None = None
    summary: bool = False
    share: bool = False


class Import(Arguments):
    file_path: Annotated[str, Mark.FREE_TEXT, _PATH_LENGTH]
    session_id: Id | None = None


class Imported(Result):
    session_id: str
    status: str
    message: str
    record_count: int


class Exported(Imported):
    file_path: str
    summary: NotRequired[str]


def export_session(context: Context, given: Export) -> Exported:
    from seqthink import exporting
    from seqthink.exporting import thoughts_file

    journal, caller = context.journal, context.connection.caller
    if given.share:
        return _share(context, given)
    if not (given.file_path or given.summary):
        raise JournalError(
            "INVALID_INPUT",
            'file_path is required, such as "report.md". For text alone, send summary=true.',
        )
    by_suffix = exporting.format_of(given.file_path or "")
    format = exporting.summary_format(by_suffix) if given.summary else by_suffix or "json"
    session_id = context.id_of(routing.session_to_export(given.session_id, caller, format))
    context.session_id = session_id
    folder = StoreFolder(journal.store)
    path = given.file_path and folder.export_path(given.file_path)
    if format == "json" and is_legacy(session_id):
        empty = Session({"id": session_id, "title": LEGACY_TITLE})
        written = thoughts_file.export_thoughts(
            empty if context.is_unwritten_default(session_id) else journal.load(session_id)
        )
        if given.session_id is None and (current := caller.current) not in (None, session_id):
            context.warn(f"This is process_thought's history. For {current}, send its session_id.")
    else:
        written = exporting.export(journal, session_id, format)
    if path:
        folder.save_export(path, written.content)

    context.warnings += written.warnings
    journal.writer.log_read(context.call, session_id, events.Exported(written.step_count))
    steps = counted(written.step_count, "step")
    done = f"Wrote {steps} to the store's exports" if path else f"Summarized {steps}"
    if written.redactions:
        done += f", with {counted(written.redactions, 'secret')} redacted"
    result: Exported = {
        "session_id": session_id,
        "status": "success",
        "message": f"{done}.",
        "record_count": written.step_count,
        "file_path": given.file_path or "",
    }
    if given.summary:
        result["summary"] = written.content.decode()
    return result


def _share(context: Context, given: Export) -> Exported:
    journal, caller = context.journal, context.connection.caller
    if given.file_path or given.summary:
        raise JournalError(
            "INVALID_INPUT", "share names its own file. Send it with session_id only."
        )
    if not caller.alone:  # a client over HTTP must not write into the server's work tree
        raise JournalError("INVALID_INPUT", "share works only over stdio. Run `seqthink share`.")
    session_id = given.session_id or caller.current
    if session_id is None:
        raise JournalError("INVALID_INPUT", "you have no current session. Send its session_id.")
    context.session_id = session_id
    shared = journal.share(session_id, call=context.call)
    context.warnings += shared.warnings
    return {
        "session_id": session_id,
        "status": "success",
        "message": shared.summary(),
        "record_count": shared.step_count,
        "file_path": shared.path or "",
    }


def import_session(context: Context, given: Import) -> Imported:
    from seqthink.importing.one_file import import_file

    path = StoreFolder(context.journal.store).export_path(given.file_path)
    named = None if given.session_id and is_legacy(given.session_id) else given.session_id
    imported = import_file(context.journal, path, context.call, session_id=named)
    context.warnings += imported.warnings
    return {
        "session_id": imported.session_id,
        "status": "success",
        "message": imported.summary(),
        "record_count": imported.step_count,
    }


EXPORT_SESSION = Tool(
    "export_session",
    "Write a session to the store's exports folder: .md, .html, .mmd, .json or .jsonl. "
    "summary returns text for a PR. share writes it into the repository.",
    Export,
    Exported,
    export_session,
    effect="destroys",  # it may overwrite an earlier export
    example='{"file_path": "report.md", "session_id": "…"}',
)
IMPORT_SESSION = Tool(
    "import_session",
    "Load a .json or .jsonl file from the exports folder. A thoughts file replaces the history.",
    Import,
    Imported,
    import_session,
    effect="destroys",
    example='{"file_path": "session.jsonl"}',
)
