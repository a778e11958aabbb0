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
BORROWS_SOURCES = "on its session's files"  # the label of a rejected option that names none
_SOURCES = 5
_PATH = r"(?<![\w:/.-])[\w./-]+\.[A-Za-z]\w*"


def outcome_steps(session: Session) -> list[Step]:
    outcome = cast(dict[str, Any], session.completion or {})
    items = [(kind, text) for name, kind in _KINDS.items() for text in outcome.get(name, ())]
    if not items:
        return []
    history = session.history
    said = {step.text for step in history.steps}
    marked = [
        (s.kind, each)
        for s in history.watched.values()
        for each in s.sources
        if "fingerprint" in each
    ]
    cited, decided = (
        [each for _, each in marked],
        [each for kind, each in marked if kind == "decision"],
    )
    named = dict(
        zip(outcome.get("rejected_options", ()), session.option_sources or (), strict=False)
    )
    author = session.author if session.shared_by is not None else None
    at = max([session.written_at, *(step.at for step in history.steps)])

    def step(number: int, kind: Kind, text: str) -> Step:
        own = named.get(text) or _named_in(text, cited)
        is_borrowed = kind == "dead_end" and not own
        distinct = {repr(source): source for source in (decided or cited if is_borrowed else own)}
        sources, label = [*distinct.values()][:_SOURCES], BORROWS_SOURCES if is_borrowed else None
        return Step(
            text, kind, sources=sources, label=label, id=step_id(number), at=at, author=author
        )

    numbered = enumerate(items, session.last_ordinal + 1)
    return [
        step(n, kind, text) for n, (kind, text) in numbered if text.strip() and text not in said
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
