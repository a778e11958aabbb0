"""What a search looks through in a session: its title, its steps and its outcome."""

from typing import NamedTuple

from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.views.resume import source_label
from seqthink.views.text import title_from

TITLE, OUTCOME = "title", "outcome"  # they stand in place of a step's id and kind


class Searched(NamedTuple):
    text: str = ""
    paths: tuple[str, ...] = ()  # of the files that it cites


def entry_ids(session: Session, start: int) -> list[tuple[str, str]]:
    """The id and kind of each entry from that place on. A write only adds to their end."""
    title = [] if start else [(TITLE, TITLE)]
    steps = [(step.id, step.kind) for step in session.history.steps[max(start - 1, 0) :]]
    has_outcome = not session.is_open and start <= len(session.history.steps) + 1
    outcome = [(OUTCOME, OUTCOME)] if has_outcome else []
    return title + steps + outcome


def ending(session: Session, count: int) -> str | None:
    """A stamp that changes if the first `count` entries do. None if there are fewer."""
    last = _last_entry(session, count)
    return f"{last} {session.erasures}" if last and session.erasures else last


def _last_entry(session: Session, count: int) -> str | None:
    steps = session.history.steps
    if count <= 1:
        return session.created_at
    if count <= len(steps) + 1:
        return f"{steps[count - 2].id} {steps[count - 2].at}"
    is_outcome = count == len(steps) + 2 and not session.is_open
    return f"{OUTCOME} {session.written_at}" if is_outcome else None


def searched(session: Session, entry_id: str) -> Searched | None:
    if entry_id in session.history.inherited:  # it is found in its home
        return Searched()
    if step := session.history.by_id.get(entry_id):
        if not (step.tags or step.sources):
            return Searched(step.text)
        text = " ".join(map(str, [step.text, *step.tags, *map(source_label, step.sources)]))
        paths = (s["fingerprint"]["path"] if "fingerprint" in s else s["uri"] for s in step.sources)
        return Searched(text, tuple(paths))
    if entry_id == TITLE:
        first = session.history.steps[:1]
        is_only_a_quote = first and session.title == title_from(first[0].text)
        return Searched("" if is_only_a_quote else session.title)
    return Searched(outcome_text(session)) if entry_id == OUTCOME and not session.is_open else None


def outcome_text(session: Session) -> str:
    completion = session.completion or {}
    return " ".join(filter(None, [completion.get("outcome"), completion.get("rationale")]))


def leading_step(session: Session) -> Step | None:
    """The step that stands for a session which was found by its title or its outcome."""
    history = session.history
    if decisions := history.live.get("decision"):
        return max(decisions.values(), key=lambda step: step.ordinal)
    live = (step for step in reversed(history.steps) if history.is_live(step.id))
    return next(live, history.steps[-1] if history.steps else None)
