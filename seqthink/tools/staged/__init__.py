"""The `staged` toolset: numbered thoughts in stages, in the session `legacy` by default."""

from seqthink.domain.references import LEGACY_SESSION
from seqthink.tools.arguments import Arguments, Id
from seqthink.tools.common import EXPORT_SESSION, IMPORT_SESSION
from seqthink.tools.context import Context, Settings
from seqthink.tools.staged.summary import GENERATE_SUMMARY
from seqthink.tools.staged.thought import process_thought_tool
from seqthink.tools.toolbox import Result, Tool


class ClearHistory(Arguments):
    session_id: Id = LEGACY_SESSION


class Cleared(Result):
    status: str
    message: str
    cleared_count: int


def clear_history(context: Context, given: ClearHistory) -> Cleared:
    count, _ = context.journal.writer.replace_history(context.call, given.session_id)
    return {"status": "success", "message": f"Cleared {count} thoughts.", "cleared_count": count}


CLEAR_HISTORY = Tool(
    "clear_history",
    "Start process_thought's history over. Earlier thoughts stay in the audit log.",
    ClearHistory,
    Cleared,
    clear_history,
    effect="destroys",
)


def tools(settings: Settings) -> list[Tool]:
    return [
        process_thought_tool(settings),
        GENERATE_SUMMARY,
        CLEAR_HISTORY,
        EXPORT_SESSION,
        IMPORT_SESSION,
    ]
