"""A session as one HTML file that needs no network. The page's parts are in page/."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

import orjson
from jinja2 import Environment

from seqthink.domain.card import (
    card_of,
)
from seqthink.domain.session import Session
from seqthink.domain.steps import LINKS, Step
from seqthink.domain.text import STEERING_RANGES, by_person, flattened, one_line
from seqthink.exporting.frames import record_frames
from seqthink.exporting.wording import (
    COMPLETION_LISTS,
    ELSEWHERE,
    RETRACTED,
    RETRACTED_MEANS,
    cite,
    labelled_lists,
    origin_of,
    steps_elsewhere,
)
from seqthink.views import resume
from seqthink.views.differences import small_edits
from seqthink.views.numbering import concludes
from seqthink.views.structures import revision_chains

_SCRIPTS = (
    *("dom.js", "moment.js", "address.js", "search.js"),
    *("step.js", "graph.js", "detail.js", "resume.js", "views.js"),
    *("keys.js", "main.js"),
)
# `<` could end the script element. The others could steer a terminal that shows the file.
_UNSAFE_IN_PAGE = re.compile(f"[<{STEERING_RANGES}]")


def render(session: Session, redactions: int = 0) -> str:
    script = "\n".join(['"use strict";', *map(_part, _SCRIPTS)])
    style = _part("page.css") + _part("devices.css")
    data = orjson.dumps(_data(session)).decode()
    jinja = Environment(autoescape=True, keep_trailing_newline=True)
    return jinja.from_string(_part("page.html")).render(
        session=session,
        title=flattened(session.title),
        git_branch=one_line(session.git_branch or "", 80),
        origin=origin_of(session),
        redactions=redactions,
        data=_UNSAFE_IN_PAGE.sub(lambda found: f"\\u{ord(found[0]):04x}", data),
        script=script,
        script_hash=_digest(script),
        style=style,
        style_hash=_digest(style),
    )


def _part(name: str) -> str:
    return (files("seqthink.exporting") / "page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()


def _data(session: Session) -> dict[str, Any]:
    history, elsewhere = session.history, steps_elsewhere(session)
    return {
        "steps": [_step(session, step) for step in history.steps],
        "others": [_step(session, step) for step in elsewhere],
        **record_frames(history.all_steps, elsewhere, finalized=not session.is_open),
        # A revision chain only grows, so the page gets an earlier state by hiding later steps.
        "revisionChains": [[step["id"] for step in c["steps"]] for c in revision_chains(history)],
        "sections": list(resume.KINDS_BY_SECTION),
        "ruledOut": resume.RULED_OUT,
        "recheck": resume.RECHECK,
        "notes": resume.NOTES,
        "elsewhere": ELSEWHERE,
        "retracted": RETRACTED,
        "retractedMeans": RETRACTED_MEANS,
        "completion": session.completion,
        "completionLists": COMPLETION_LISTS,
        "verbs": {name: link.verbs for name, link in LINKS.items()},
        "version": session.version,
        "writtenAt": session.written_at,
    }


def _step(session: Session, step: Step) -> dict[str, Any]:
    card = card_of(session.history, step.id)
    revised = session.history.by_id.get(step.supersedes or "")
    optional = {
        "stage": step.stage,
        "number": step.number,
        "concludes": concludes(step) or None,
        "pinned": step.pinned or None,
        "person": step.person and by_person(step.person),
        "shared": card.origin if step.is_foreign else None,
        "links": step.links(),
        "merges": step.merges,
        "abandons": step.abandons,
        "sources": [cite(source, session.project)._asdict() for source in step.sources],
        "lists": labelled_lists(step),
        "confidence": step.confidence,
        "details": step.details,
        "analyses": session.analyses.get(step.id),
        "changes": revised and [list(edit) for edit in small_edits(revised.text, step.text)],
    }
    return {
        "id": step.id,
        "kind": card.kind,
        "text": step.text,
        "branch": step.branch,
        "at": step.at,
        "version": step.version,
        **{name: value for name, value in optional.items() if value or value == 0},
    }
