"""The `notes` toolset: sessions of linked notes."""

from seqthink.tools.common import EXPORT_SESSION, IMPORT_SESSION
from seqthink.tools.context import Settings
from seqthink.tools.notes import finding, reading, sessions, steps
from seqthink.tools.toolbox import Tool


def tools(settings: Settings) -> list[Tool]:
    return [
        sessions.CREATE_SESSION,
        steps.ADD_STEP,
        steps.ADD_STEPS,
        finding.RECALL,
        finding.LIST_SESSIONS,
        reading.READ_SESSION,
        finding.SEARCH_STEPS,
        sessions.FINALIZE_SESSION,
        sessions.DELETE_SESSION,
        EXPORT_SESSION,
        IMPORT_SESSION,
    ]
