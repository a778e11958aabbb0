"""The rejected options, risks and assumptions of an outcome, as steps of the project.

They are numbered on from the session's last step, so that they can be recalled, and closed, like
any other. The session itself does not list them, and they go if it is reopened.
"""

import posixpath
import re
from typing import Any, cast

from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.steps import Kind, Source, Step, step_id

_KINDS: dict[str, Kind] = {
    "rejected_options": "dead_end",
    "risks": "risk",
    "assumptions": "assumption",
}
_SOURCES = 5
_PATH = r"(?<![\w:/.-])[\w./-]+\.[A-Za-z]\w*"


def outcome_steps(session: Session) -> list[Step]:
    outcome = cast(dict[str, Any], session.completion or {})
    items = [(kind, text) for name, kind in _KINDS.items() for text in outcome.get(name, ())]
    if not items:
        return []
    history = session.history
    said = {step.text for step in history.steps}
    standing = sorted(history.watched.values(), key=lambda step: step.kind != "decision")
    cited = [source for step in standing for source in step.sources if "fingerprint" in source]
    named = dict(
        zip(outcome.get("rejected_options", ()), session.option_sources or (), strict=False)
    )
    author = session.author if session.shared_by is not None else None
    at = max([session.written_at, *(step.at for step in history.steps)])

    def sources(kind: Kind, text: str) -> list[Source]:
        found = named.get(text) or _named_in(text, cited) or (cited if kind == "dead_end" else [])
        return list({repr(source): source for source in found}.values())[:_SOURCES]

    return [
        Step(text, kind, sources=sources(kind, text), id=step_id(n), at=at, author=author)
        for n, (kind, text) in enumerate(items, session.last_ordinal + 1)
        if text.strip() and text not in said
    ]


def with_outcome_steps(session: Session) -> Session:
    """A copy that has them among its own, for finding one by its id."""
    if not (more := outcome_steps(session)):
        return session
    other = session.copy()
    other.history = History([*session.history.steps, *more], session.history.renewals)
    other.last_ordinal = more[-1].ordinal
    return other


def _named_in(text: str, cited: list[Source]) -> list[Source]:
    """With no files to look at, only those that the session cites are surely files."""
    names = tuple(f"/{posixpath.normpath(name)}" for name in re.findall(_PATH, text))
    return [source for source in cited if f"/{source['fingerprint']['path']}".endswith(names)]
