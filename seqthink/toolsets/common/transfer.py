"""`export_session` and `import_session`, confined to the store's exports/ folder."""

import os
import stat
from typing import Annotated
from uuid import uuid4

from pydantic import Field

from seqthink.domain.errors import JournalError
from seqthink.domain.session import SHARED_SESSION
from seqthink.storage.files import write_atomically
from seqthink.toolkit.arguments import Arguments, Id, Mark
from seqthink.toolkit.tool import Context, Result, Tool
from seqthink.views.text import counted


class Transfer(Arguments):
    file_path: Annotated[str, Mark.FREE_TEXT, Field(min_length=1, max_length=1024)]
    session_id: Id | None = None


class Imported(Result):
    session_id: str
    status: str
    message: str
    record_count: int


class Exported(Imported):
    file_path: str


def export_session(context: Context, given: Transfer) -> Exported:
    from seqthink import exporting
    from seqthink.exporting import thoughts_file

    journal, call = context.journal, context.call
    format = exporting.format_of(given.file_path) or "json"
    implied = None if format == "json" else context.connection.current
    session_id = call.session_id = given.session_id or implied or SHARED_SESSION
    path = _inside_exports(context, given.file_path)
    if format == "json" and session_id == SHARED_SESSION:
        written = thoughts_file.export_thoughts(journal)
        current = context.connection.current
        if given.session_id is None and current not in (None, session_id):
            context.warn(f"This is process_thought's history. For {current}, send its session_id.")
    else:
        written = exporting.export(journal, session_id, format)
    _write(context, path, written.content)

    call.warnings += written.warnings
    journal.logbook.audit_read(call, {"type": "exported", "step_count": written.step_count})
    redacted = f", with {counted(written.redactions, 'secret')} redacted" * bool(written.redactions)
    return {
        "session_id": session_id,
        "status": "success",
        "message": f"Wrote {counted(written.step_count, 'step')} to the store's exports{redacted}.",
        "record_count": written.step_count,
        "file_path": given.file_path,
    }


def import_session(context: Context, given: Transfer) -> Imported:
    from seqthink.importing.one_file import import_file

    path = _inside_exports(context, given.file_path)
    named = None if given.session_id == SHARED_SESSION else given.session_id
    imported = import_file(context.journal, path, context.call, session_id=named)
    context.call.warnings += imported.warnings
    return {
        "session_id": imported.session_id,
        "status": "success",
        "message": imported.summary(),
        "record_count": imported.step_count,
    }


def _inside_exports(context: Context, file_path: str) -> str:
    """The file's real path."""
    store = context.journal.store
    if not store.on_file_system:
        raise JournalError(
            "INVALID_INPUT",
            "this server runs with --ephemeral, so it reads and writes no files. "
            "Start it without that flag to export or import.",
        )
    exports = os.path.realpath(store.path("exports"))
    try:
        path = os.path.realpath(os.path.join(exports, file_path))
    except ValueError:
        raise _unusable("it has a character that no path may have") from None
    if path != exports and not path.startswith(exports + os.sep):
        raise JournalError(
            "PATH_OUTSIDE_EXPORTS",
            "file_path leads out of the store's exports folder. "
            'Send a relative path, such as "notes.json".',
        )
    try:
        regular = stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        regular = path != exports
    except OSError as error:
        raise _unusable(error.strerror) from None
    if not regular:
        raise _unusable("it names a folder, a pipe or a device")
    return path


def _unusable(cause: str | None) -> JournalError:
    return JournalError("INVALID_INPUT", f"file_path cannot be used: {cause}. Name a regular file.")


def _write(context: Context, path: str, content: bytes) -> None:
    store, folder = context.journal.store, os.path.dirname(path)
    store.create()
    store.disk.make_folder(folder)
    # A short name of its own, because the file's may be as long as a name can be.
    write_atomically(store.disk, path, [content], os.path.join(folder, f".{uuid4().hex}.tmp"))


EXPORT_SESSION = Tool(
    "export_session",
    "Write a session to the store's exports folder: .md, .html, .mmd, .json or .jsonl.",
    Transfer,
    Exported,
    export_session,
    effect="destroys",  # it may overwrite an earlier export
    example='{"file_path": "report.md", "session_id": "…"}',
)
IMPORT_SESSION = Tool(
    "import_session",
    "Load a .json or .jsonl file from the exports folder. A thoughts file replaces the history.",
    Transfer,
    Imported,
    import_session,
    effect="destroys",
    example='{"file_path": "session.jsonl"}',
)
