"""The JSON archive: a session's whole state. docs/formats.md describes its layout."""

from typing import Any

import orjson

from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.session import Session

FORMAT, VERSION = "seqthink-session", 1


def render(session: Session, redactions: int) -> str:
    return orjson.dumps(to_archive(session), option=orjson.OPT_INDENT_2).decode() + "\n"


def to_archive(session: Session) -> dict[str, Any]:
    history = session.history
    return {
        "format": FORMAT,
        "version": VERSION,
        "session_id": session.id,
        "title": session.title,
        "status": session.status,
        "session_version": session.version,
        "created_at": session.created_at,
        "written_at": session.written_at,
        "opened_by": session.opened_by,
        "head": session.head,
        "last_step": session.last_ordinal,
        "project": session.project,
        "project_paths": list(session.project_paths),
        "completion": session.completion,
        **({"reopened": True} if session.reopened else {}),
        "steps": [
            {**step.record(), **card_of(history, step.id).status_fields()} for step in history.steps
        ],
        "analyses": [each for analyses in session.analyses.values() for each in analyses],
    }
