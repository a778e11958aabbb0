"""The `notes` toolset: sessions of linked notes."""

from seqthink.toolkit.context import Settings
from seqthink.toolkit.tool import Tool
from seqthink.toolsets.common.transfer import EXPORT_SESSION, IMPORT_SESSION
from seqthink.toolsets.notes import finding, reading, recalling, sessions, steps


def tools(settings: Settings) -> list[Tool]:
    return [
        sessions.CREATE_SESSION,
        steps.ADD_STEP,
        steps.ADD_STEPS,
        recalling.RECALL,
        finding.LIST_SESSIONS,
        reading.READ_SESSION,
        finding.SEARCH_STEPS,
        sessions.FINALIZE_SESSION,
        sessions.DELETE_SESSION,
        EXPORT_SESSION,
        IMPORT_SESSION,
    ]
