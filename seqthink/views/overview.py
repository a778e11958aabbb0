"""What `status` says about a step, a session and a project."""

from collections.abc import Iterable

from seqthink.domain.card import (
    Card,
    card_of,
    cards_of,
)
from seqthink.domain.session import Session
from seqthink.domain.statuses import Applies
from seqthink.domain.steps import Author, Kind
from seqthink.domain.typed import NotRequired, TypedDict

SESSIONS_SHOWN = 10


class StepItem(TypedDict):
    id: str | None  # None for an item of an outcome, which is no step
    kind: Kind
    text: str
    author: NotRequired[Author]  # if that is a person
    recheck: NotRequired[list[str]]
    origin: NotRequired[str]  # if it came from the repository
    applies: NotRequired[Applies]  # unless it simply holds in this checkout


class SessionWork(TypedDict):
    session_id: str
    title: str
    branch: str | None
    author: Author | None  # who began it
    client: str | None
    created_at: str
    written_at: str
    step_count: int
    completed: bool  # it is a chain of thoughts that has reached its end
    next_actions: list[StepItem]
    questions: list[StepItem]
    rechecks: list[StepItem]
    problem: NotRequired[str]  # why its log could not be read to its end


class ProjectStatus(TypedDict):
    project: str | None
    branch: str | None
    pinned: list[StepItem]
    open: list[SessionWork]
    open_count: int
    merged: list[SessionWork]  # open too, though their git branches were merged
    not_shared: list[dict[str, str]]  # the `session_id` and `title` of each
    left_open: list[SessionWork]
    more_left_open: bool


def step_item(card: Card) -> StepItem:
    item: StepItem = {"id": card.id, "kind": card.step.kind, "text": card.step.text}
    if card.step.person:
        item["author"] = card.step.person
    if card.recheck:
        item["recheck"] = card.recheck
    if card.origin:
        item["origin"] = card.origin
    if card.applies:
        item["applies"] = card.applies
    return item


def session_work(session: Session) -> SessionWork:
    history, completion = session.history, session.completion or {}

    # An outcome's work is where the session's last step's is.
    applies = card_of(history, history.steps[-1].id).applies if history.steps else None

    def items(kind: Kind, of_outcome: Iterable[str]) -> list[StepItem]:
        found = list(map(step_item, cards_of(history, history.live[kind])))
        said = {item["text"] for item in found}
        for text in of_outcome:
            if text not in said:
                found.append({"id": None, "kind": kind, "text": text})
                if applies:
                    found[-1]["applies"] = applies
        return found

    flagged = sorted(history.needs_recheck.values(), key=lambda step: step.ordinal)
    work: SessionWork = {
        "session_id": session.id,
        "title": session.title,
        "branch": session.git_branch,
        "author": session.author,
        "client": session.client,
        "created_at": session.created_at,
        "written_at": session.written_at,
        "step_count": len(history.steps),
        "completed": session.is_completed_chain,
        "next_actions": items("next_action", completion.get("next_actions", ())),
        "questions": items("question", completion.get("open_questions", ())),
        "rechecks": [step_item(card_of(history, step.id)) for step in flagged],
    }
    if session.damage:
        work["problem"] = str(session.damage)
    return work
