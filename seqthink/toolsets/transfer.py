"""`export_session` and `import_session`, confined to the store's exports/ folder."""

from typing import Annotated

from pydantic import Field

from seqthink.toolsets.arguments import Arguments, Id, Mark
from seqthink.toolsets.tool import Context, Result, Tool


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
    raise NotImplementedError


def import_session(context: Context, given: Transfer) -> Imported:
    raise NotImplementedError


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
