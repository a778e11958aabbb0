"""Labels shared by the Markdown, HTML and Mermaid exports."""

from seqthink.domain.steps import Step
from seqthink.views.brief_lines import by_person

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
    return ["pinned"] * step.pinned + ([by_person(step.person)] if step.person else [])


def labelled_lists(step: Step) -> dict[str, list[str]]:
    lists = {"Tags": step.tags, "Axioms": step.axioms, "Challenges": step.challenged}
    return {label: list(items) for label, items in lists.items() if items}
