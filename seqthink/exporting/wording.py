"""Labels shared by the Markdown, HTML and Mermaid exports."""

from seqthink.domain.session import Session
from seqthink.domain.steps import Step
from seqthink.views.text import by_person, from_repository

ELSEWHERE = "From other sessions"
RETRACTED = "Retracted"
RETRACTED_MEANS = "These were recorded by mistake. Their links do not count."

COMPLETION_LISTS = {
    "assumptions": "Assumptions",
    "rejected_options": "Rejected options",
    "risks": "Risks",
    "open_questions": "Open questions",
    "next_actions": "Next actions",
}


def kind_of(step: Step) -> str:
    if step.kind == "note" and step.number:
        return f"thought {step.number}"
    return step.kind.replace("_", " ")


def marks_of(step: Step) -> list[str]:
    """What a reader should know of a step wherever it is shown."""
    marks = ["pinned" if step.pinned else None, step.person and by_person(step.person)]
    return list(filter(None, [*marks, shared_mark(step)]))


def shared_mark(step: Step) -> str | None:
    """Only another session's step is marked. `origin_of` says it once for the session's own."""
    if step.is_foreign and step.shared_by is not None:
        return from_repository(step.shared_by)
    return None


def origin_of(session: Session) -> list[str]:
    """Where the session came from, unless it began in this store."""
    facts = [] if session.shared_by is None else [from_repository(session.shared_by)]
    if session.continues:
        parent, last = max(session.continues.items(), key=lambda each: each[1])
        facts.append(f"continues {parent} from s{last}")
    return facts


def labelled_lists(step: Step) -> dict[str, list[str]]:
    lists = {"Tags": step.tags, "Axioms": step.axioms, "Challenges": step.challenged}
    return {label: list(items) for label, items in lists.items() if items}
