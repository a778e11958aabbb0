"""A session as one HTML file. Its parts are in page/session/."""

from collections.abc import Mapping
from typing import Any

from seqthink.domain.card import card_of
from seqthink.domain.references import session_of
from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.domain.text import flattened, one_line
from seqthink.exporting.frames import record_frames
from seqthink.exporting.pages import assemble, step_data
from seqthink.exporting.wording import (
    COMPLETION_LISTS,
    ELSEWHERE,
    RETRACTED,
    RETRACTED_MEANS,
    origin_of,
    steps_elsewhere,
)
from seqthink.views import resume
from seqthink.views.differences import small_edits
from seqthink.views.numbering import concludes
from seqthink.views.structures import revision_chains

_SCRIPTS = (
    *("moment", "address", "hits", "step", "graph"),
    *("detail", "resume", "views", "keys", "main"),
)


def render(
    session: Session, redactions: int = 0, titles: Mapping[str, str] = {}, step_id: str = ""
) -> str:
    """`titles` are those of other sessions. The page opens at `step_id`."""
    history, elsewhere = session.history, steps_elsewhere(session)
    title, quoted = flattened(session.title), {session_of(step.id) for step in elsewhere}
    shown = {step.id for step in (*history.steps, *elsewhere)}
    own = [_step(session, step) for step in history.steps]
    # If all of its work is in one other place, that is said once.
    whereabouts = {step.get("applies") for step in own}
    is_uniform = len(whereabouts) == 1 and None not in whereabouts
    for step in own if is_uniform else ():
        del step["applies"]
    data = {
        "title": title,
        "start": step_id,
        "steps": own,
        "others": [_step(session, step) for step in elsewhere],
        "titles": {id_: flattened(titles[id_]) for id_ in sorted(quoted & titles.keys())},
        **record_frames(
            history.all_steps, elsewhere, history.statuses.applies, finalized=not session.is_open
        ),
        # A revision chain only grows, so the page gets an earlier state by hiding later steps.
        "revisionChains": [
            [step["id"] for step in chain["steps"] if step["id"] in shown]
            for chain in revision_chains(history)
        ],
        "sections": list(resume.KINDS_BY_SECTION),
        "ruledOut": resume.RULED_OUT,
        "recheck": resume.RECHECK,
        "notes": resume.NOTES,
        "elsewhere": ELSEWHERE,
        "retracted": RETRACTED,
        "retractedMeans": RETRACTED_MEANS,
        "completion": session.completion,
        "completionLists": COMPLETION_LISTS,
        "version": session.version,
        "writtenAt": session.written_at,
    }
    return assemble(
        "session",
        _SCRIPTS,
        data,
        session=session,
        title=title,
        git_branch="" if is_uniform else one_line(session.git_branch or "", 80),
        origin=[*origin_of(session), *(whereabouts if is_uniform else ())],
        redactions=redactions,
    )


def _step(session: Session, step: Step) -> dict[str, Any]:
    revised = session.history.by_id.get(step.supersedes or "")
    return step_data(
        card_of(session.history, step.id),
        session.project,
        version=step.version,
        number=step.number,
        concludes=concludes(step) or None,
        details=step.details,
        analyses=session.analyses.get(step.id),
        changes=revised and [list(edit) for edit in small_edits(revised.text, step.text)],
    )
