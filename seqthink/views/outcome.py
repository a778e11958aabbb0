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
_PATH = r"(?<![\w:/.-])((?:[\w.-]+/)*[\w-][\w.-]*\.([A-Za-z]\w{0,9}))(?![\w(/])(?::(\d{1,9}))?"
# With no files to look at, these tell "cache.py" from "time.sleep".
_ENDINGS = """c cc cpp cs css go h html java js json jsx kt md php py rb rs sh sql swift toml ts tsx
yaml yml"""


def outcome_steps(session: Session) -> list[Step]:
    outcome = cast(dict[str, Any], session.completion or {})
    items = [(kind, text) for name, kind in _KINDS.items() for text in outcome.get(name, ())]
    if not items:
        return []
    history = session.history
    said = {step.text for step in history.steps}
    standing = sorted(history.watched.values(), key=lambda step: step.kind != "decision")
    cited = [source for step in standing for source in step.sources if "fingerprint" in source]
    author = session.author if session.shared_by is not None else None
    at = max([session.written_at, *(step.at for step in history.steps)])

    def sources(kind: Kind, text: str) -> list[Source]:
        found = _named_in(text, cited) or (cited if kind == "dead_end" else [])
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
    """The session's own citations of the files that it names, since those follow the code."""
    endings = {
        *_ENDINGS.split(),
        *(source["fingerprint"]["path"].rpartition(".")[2] for source in cited),
    }
    found: list[Source] = []
    for name, ending, line in re.findall(_PATH, text):
        path = posixpath.normpath(name)
        own = [s for s in cited if f"/{s['fingerprint']['path']}".endswith(f"/{path}")]
        on_line = [s for s in own if not line or _covers(s, int(line))]
        is_product = re.fullmatch(r"[A-Z]\w*\.js", name) and not line  # such as Node.js
        if on_line:
            found += on_line
        elif own or ((ending in endings or line) and not is_product):
            # Nothing would follow the line that it names, so it stays on the whole file.
            found.append({"uri": own[0]["fingerprint"]["path"] if own else path})
    return found


def _covers(source: Source, line: int) -> bool:
    lines = source["fingerprint"].get("lines") or [line]
    return lines[0] <= line <= lines[-1]
