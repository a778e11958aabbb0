"""Labels shared by the Markdown, HTML and Mermaid exports."""

from seqthink.domain.steps import Step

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


def labelled_lists(step: Step) -> dict[str, list[str]]:
    lists = {"Tags": step.tags, "Axioms": step.axioms, "Challenges": step.challenged}
    return {label: list(items) for label, items in lists.items() if items}
