"""One step, as `read_session` shows it."""

from typing import Any, cast

from typing_extensions import NotRequired, TypedDict

from seqthink.domain.history import History
from seqthink.domain.session import LEGACY_SESSION, Session
from seqthink.domain.steps import MAIN, Author, Source, Step
from seqthink.views.numbering import number_of, thought_revised_by
from seqthink.views.status import StatusView, status_view

_RESUME_CHARS = 500


class CitedView(TypedDict):
    uri: str
    locator: str
    excerpt: str
    provenance: str
    commit: NotRequired[str]


class StepView(StatusView, total=False):
    id: str
    branch_id: str
    position: int
    kind: str
    content: str
    supersedes_id: str | None
    created_at: str
    # In the steps view.
    sequence: int
    session_id: str
    parent_id: str | None
    superseded: bool
    sources: list[CitedView]
    # Where the step has them.
    original_id: str
    based_on: list[str]
    resolves: list[str]
    refutes: list[str]
    confirms: list[str]
    retracts: list[str]
    merges_branch: str
    abandons_branch: str
    pinned: bool
    author: Author
    stage: str
    tags: list[str]
    confidence: float
    label: str
    details: dict[str, Any]
    legacy_metadata: dict[str, Any]
    # Where the content is cut.
    content_truncated: bool
    content_offset: int
    content_total_chars: int
    next_content_offset: int | None


def shown_branch(session: Session, step: Step) -> str:
    """mcp-sequential-thinking 0.7 shows the staged tools' branches with a prefix."""
    prefixed = session.id == LEGACY_SESSION and step.number and step.branch != MAIN
    return f"legacy-{step.branch}" if prefixed else step.branch


def brief_step(session: Session, step: Step) -> StepView:
    view = _common(session, step)
    view["content"] = step.text[:_RESUME_CHARS]
    view["content_truncated"] = len(step.text) > _RESUME_CHARS
    return view


def whole_step(session: Session, step: Step) -> StepView:
    view = _common(session, step)
    view["sequence"] = step.ordinal
    view["session_id"] = session.id
    view["parent_id"] = step.forks_from if step.number else next(iter(step.based_on), None)
    view["superseded"] = step.id in session.history.superseded_by
    view["sources"] = [_cited(source) for source in step.sources]
    optional: Any = {
        "original_id": step.original_id,
        "based_on": step.based_on,
        "resolves": step.resolves,
        "refutes": step.refutes,
        "confirms": step.confirms,
        "retracts": step.retracts,
        "merges_branch": step.merges,
        "abandons_branch": step.abandons,
        "label": step.label,
        "details": step.details,
    }
    view.update(_filled(optional))
    return view


def chunk(view: StepView, text: str, offset: int, length: int) -> StepView:
    end = min(offset + length, len(text))
    return {
        **view,
        "content": text[offset:end],
        "content_offset": offset,
        "content_total_chars": len(text),
        "next_content_offset": end if end < len(text) else None,
        "content_truncated": offset > 0 or end < len(text),
    }


def _common(session: Session, step: Step) -> StepView:
    view: Any = {
        "id": step.id,
        "branch_id": shown_branch(session, step),
        "position": step.position,
        "kind": step.kind,
        "content": step.text,
        "supersedes_id": step.supersedes,
        "created_at": step.at,
        **status_view(session.history, step.id),
    }
    view.update(_filled({"stage": step.stage, "tags": step.tags, "confidence": step.confidence}))
    if step.pinned:
        view["pinned"] = True
    if step.author and (step.person or step.shared_by is not None):
        view["author"] = step.author
    if step.number:
        view["legacy_metadata"] = _counters(session.history, step)
    return cast(StepView, view)


def _counters(history: History, step: Step) -> Any:
    revised, origin = thought_revised_by(history, step), history.by_id.get(step.forks_from or "")
    return _filled(
        {
            "stage": step.stage,
            "tags": step.tags,
            "axioms_used": step.axioms,
            "assumptions_challenged": step.challenged,
            "thought_number": step.number,
            "total_thoughts": step.total,
            "next_thought_needed": step.more,
            "is_revision": True if revised else None,
            "revises_thought_number": revised and number_of(revised),
            "branch_from_thought": origin and number_of(origin),
        }
    )


def _cited(source: Source) -> CitedView:
    view: CitedView = {
        "uri": source["uri"],
        "locator": source.get("locator", ""),
        "excerpt": source.get("excerpt", ""),
        "provenance": "caller_supplied_unverified",
    }
    if "fingerprint" in source and "commit" in source["fingerprint"]:
        view["commit"] = source["fingerprint"]["commit"]
    return view


def _filled(fields: dict[str, Any]) -> Any:
    return {name: value for name, value in fields.items() if value not in (None, (), [], {})}
