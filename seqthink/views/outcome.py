"""The rejected options, risks and assumptions of an outcome, as steps of the project.

They are numbered on from the session's last step, so that they can be recalled, and closed, like
any other. The session itself does not list them, and they go if it is reopened.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any, cast

from seqthink.domain.history import History
from seqthink.domain.session import Session
from seqthink.domain.shared_sessions import SharedSession
from seqthink.domain.steps import REJECTED_OPTION, Kind, Source, Step, step_id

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
    if not (items := _items(outcome)):
        return []
    history = session.history
    recorded = {(step.kind, step.text) for step in history.steps}
    recorded |= {("dead_end", step.text) for step in history.ruled_out}
    rejected, their_files = outcome.get("rejected_options", ()), session.option_sources or ()
    files_named_by = dict(zip(rejected, their_files, strict=False))
    cited = _files_cited_by(history.watched.values())
    decided = _files_cited_by(step for step in history.watched.values() if step.kind == "decision")
    author = session.author if session.shared_by is not None else None
    at = max([session.written_at, *(step.at for step in history.steps)])

    steps = []
    for number, (kind, text) in enumerate(items, session.last_ordinal + 1):
        if not text.strip() or (kind, text) in recorded:
            continue
        tags = [REJECTED_OPTION] if kind == "dead_end" else []
        step = Step(text, kind, id=step_id(number), at=at, author=author, tags=tags)
        sources = files_named_by.get(text) or _named_in(text, cited)
        if kind == "dead_end" and not sources:
            step, sources = step._replace(label=BORROWS_SOURCES), decided or cited
        distinct = {repr(source): source for source in sources}
        steps.append(step._replace(sources=[*distinct.values()][:_SOURCES]))
    return steps


def with_outcome_steps(session: Session) -> Session:
    """A copy that has them among its own, for finding one by its id."""
    if not (more := outcome_steps(session)):
        return session
    other = session.copy()
    other.history = History([*session.history.steps, *more], session.history.renewals)
    other.last_ordinal = more[-1].ordinal
    return other


def shared_items(session: SharedSession) -> dict[str, str]:
    """The texts that a shared outcome lists, by the ids that they have as steps."""
    items = _items(session.outcomes[-1]) if session.outcomes else []
    reserved = (file.last_step or 0 for file in session.files.values())
    last = max([*reserved, *(step.ordinal for step in session.steps)])
    return {step_id(number): text for number, (_, text) in enumerate(items, last + 1)}


def _items(outcome: Mapping[str, Any]) -> list[tuple[Kind, str]]:
    return [(kind, text) for name, kind in _KINDS.items() for text in outcome.get(name, ())]


def _files_cited_by(steps: Iterable[Step]) -> list[Source]:
    return [source for step in steps for source in step.sources if "fingerprint" in source]


def _named_in(text: str, cited: list[Source]) -> list[Source]:
    """Those of the cited files that the text names. Released logs have no `option_sources`."""
    names = tuple(f"/{posixpath.normpath(name)}" for name in re.findall(_PATH, text))
    return [source for source in cited if f"/{source['fingerprint']['path']}".endswith(names)]
