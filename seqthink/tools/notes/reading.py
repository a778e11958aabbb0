"""`read_session`: a session in pages that keep to a budget.

A cursor names the last step shown, so paging neither repeats nor skips while others write.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal, cast

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain.card import (
    Card,
    StatusFields,
    card_of,
)
from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.references import is_legacy, parse_reference
from seqthink.domain.session import Session
from seqthink.domain.steps import MAIN, Author, Kind, Source, Step
from seqthink.domain.text import clip
from seqthink.tools.arguments import (
    DEFAULT_CHARS,
    SEPARATOR,
    Arguments,
    Count,
    Id,
    Limit,
    MaxChars,
    fill,
    size,
)
from seqthink.tools.context import Context
from seqthink.tools.notes.sessions import CompletionArguments
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.numbering import number_of, thought_revised_by
from seqthink.views.outcome import with_outcome_steps
from seqthink.views.resume import KINDS_BY_RANK, newest_live
from seqthink.views.structures import STRUCTURES, RevisionChain, StageSpan

_RESUME_CHARS = 500

View = Literal["resume", "steps", "timeline", "branches", "revisions"]

_GROUP_SPAN = 10**10  # a resume cursor is its group times this, plus a step's ordinal
_CURSOR_CHARS = 20
_ONE_STEP_CHARS = 800  # a page with the start of one step


class CitedView(TypedDict):
    uri: str
    locator: str
    excerpt: str
    provenance: str
    commit: NotRequired[str]


class StepView(StatusFields, total=False):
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
    prefixed = is_legacy(session.id) and step.number and step.branch != MAIN
    return f"legacy-{step.branch}" if prefixed else step.branch


def brief_step(session: Session, card: Card) -> StepView:
    view, step = _common(session, card), card.step
    view["content"] = step.text[:_RESUME_CHARS]
    view["content_truncated"] = len(step.text) > _RESUME_CHARS
    return view


def whole_step(session: Session, card: Card) -> StepView:
    view, step = _common(session, card), card.step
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


def _common(session: Session, card: Card) -> StepView:
    step = card.step
    view: Any = {
        "id": step.id,
        "branch_id": shown_branch(session, step),
        "position": step.position,
        "kind": step.kind,
        "content": step.text,
        "supersedes_id": step.supersedes,
        "created_at": step.at,
        **card.status_fields(),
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


class ReadSession(Arguments):
    session_id: Id
    view: View | None = None
    at: Count | None = Field(None, description="As of this version")
    kind: Kind | None = None
    step_id: Id | None = None
    active_only: bool = False
    cursor: Count = 0
    limit: Limit = 20
    max_chars: MaxChars = DEFAULT_CHARS
    content_offset: Count | None = None
    content_chars: Annotated[int, Field(ge=1, le=50_000)] = 4000
    include_completion: bool | None = None


class Origin(TypedDict):
    branch_id: str
    branch_from_step_id: str | None


class Page(Result):
    session_id: str
    status: str
    version: int
    view: str
    title: NotRequired[str]
    goal: NotRequired[str]
    steps: NotRequired[list[StepView]]
    branches: NotRequired[list[Origin]]
    timeline: NotRequired[list[StageSpan]]
    revisions: NotRequired[list[RevisionChain]]
    completion: Completion | None
    completion_available: bool
    cursor: int | None
    truncated: bool
    max_chars: int
    limit: int


def read_session(context: Context, given: ReadSession) -> Page:
    # `SESSION:STEP` names both, in whichever of the two arguments it is sent.
    if named := parse_reference(given.step_id or given.session_id):
        given = given.model_copy(update={"session_id": named[0], "step_id": named[1]})
    with context.reading(given.session_id, given.at) as session:
        if given.at == 0:
            context.warn("at=0 is the session before its first step. Leave it out for the latest.")
        is_unlisted = given.step_id is not None and not session.history.find(given.step_id)
        # Search and recall also name the items of an outcome by step ids.
        with_items = with_outcome_steps(session) if is_unlisted else session
        if with_items is session:
            return page_of(session, given, reserved=size(context.warnings))
    shown = context.journal.reader.view().laid_over(with_items, past=given.at is not None)
    return page_of(shown, given, reserved=size(context.warnings))


def page_of(session: Session, given: ReadSession, reserved: int = 0) -> Page:
    view = _view(given)
    page: Page = {
        "session_id": session.id,
        "status": session.status,
        "version": session.version,
        "view": view,
        "completion": None,
        "completion_available": session.completion is not None,
        "cursor": None,
        "truncated": False,
        "max_chars": given.max_chars,
        "limit": given.limit,
    }
    if view == "resume":
        page["goal"] = session.title
    else:
        page["title"] = session.title
    if view == "steps":
        _add_origins(page, session, (given.max_chars - _ONE_STEP_CHARS) // 2)
    wanted = given.cursor == 0 if given.include_completion is None else given.include_completion
    if session.completion is not None and wanted:
        _add_completion(page, session.completion)

    room = given.max_chars - size(page) - reserved - _CURSOR_CHARS - len(', "revisions": []')
    if room < 0:
        raise JournalError("RESPONSE_LIMIT", "max_chars leaves no room for the title. Raise it.")
    if view == "resume":
        _add_live_steps(page, session, given, room)
    elif view == "steps":
        _add_steps(page, session, given, room)
    else:
        items = STRUCTURES[view](session.history, given.cursor, given.cursor + given.limit + 1)
        shown, more = fill((_shortened(page, item, room) for item in items), given.limit, room)
        cast(dict[str, Any], page)[view] = shown
        page["cursor"] = given.cursor + len(shown) if more else None
    page["truncated"] |= page["cursor"] is not None
    return page


def _view(given: ReadSession) -> str:
    if given.content_offset and given.step_id is None:
        raise JournalError("INVALID_INPUT", "content_offset needs the step_id to read.")
    filtered = given.kind is not None or given.step_id is not None
    if filtered and given.view not in (None, "steps"):
        raise JournalError(
            "INVALID_INPUT", "kind and step_id filter only the steps view. Send view='steps'."
        )
    return given.view or ("steps" if filtered else "resume")


def _add_completion(page: Page, completion: Completion) -> None:
    whole = {**CompletionArguments().model_dump(), **completion}
    shown = whole
    if page["view"] == "resume":
        shown = {k: v[:3] if isinstance(v, list) else cast(str, v)[:500] for k, v in whole.items()}
    if size(page) + size(shown) <= page["max_chars"] // 2:
        page["completion"] = cast(Completion, shown)
    page["truncated"] |= page["completion"] != whole


def _add_origins(page: Page, session: Session, room: int) -> None:
    page["branches"] = []
    for branch in sorted(session.history.branches.values(), key=lambda branch: branch.name):
        if branch.origin is not None:
            name = shown_branch(session, branch.steps[0])
            origin: Origin = {"branch_id": name, "branch_from_step_id": branch.origin}
            room -= size(origin) + SEPARATOR
            if room < 0:
                page["truncated"] = True
                return
            page["branches"].append(origin)


def _add_live_steps(page: Page, session: Session, given: ReadSession, room: int) -> None:
    first_group, before = divmod(given.cursor, _GROUP_SPAN)
    places = (
        (group, step)
        for group, kinds in enumerate(KINDS_BY_RANK[first_group:], first_group)
        for step in newest_live(session.history, kinds)
        if group > first_group or not before or step.ordinal < before
    )
    found = list(islice(places, given.limit + 1))
    views = (
        _fitted(brief_step(session, card_of(session.history, step.id)), room) for _, step in found
    )
    page["steps"], more = fill(views, given.limit, room)
    page["truncated"] |= any(view["content_truncated"] for view in page["steps"])
    if more:
        group, last = found[len(page["steps"]) - 1]
        page["cursor"] = group * _GROUP_SPAN + last.ordinal


def _add_steps(page: Page, session: Session, given: ReadSession, room: int) -> None:
    def view_of(step: Step) -> StepView:
        card = card_of(session.history, step.id)
        view, text = whole_step(session, card), card.step.text
        if given.step_id and given.content_offset is not None:
            view = chunk(view, text, given.content_offset, given.content_chars)
        if size(view) + SEPARATOR <= room:
            return view
        return _fitted(chunk(view, text, given.content_offset or 0, len(view["content"])), room)

    steps = _filtered(session.history, given)
    page["steps"], more = fill(map(view_of, steps), given.limit, room)
    page["truncated"] |= any(view.get("content_truncated") for view in page["steps"])
    if more:
        page["cursor"] = page["steps"][-1]["sequence"]


def _filtered(history: History, given: ReadSession) -> Iterator[Step]:
    steps = history.steps
    if given.step_id is not None:
        steps = [step] if (step := history.find(given.step_id)) else []
    start = bisect_right(steps, given.cursor, key=lambda step: step.ordinal)
    for step in map(steps.__getitem__, range(start, len(steps))):
        if given.kind in (None, step.kind) and (not given.active_only or history.is_live(step.id)):
            yield step


def _fitted(view: StepView, room: int) -> StepView:
    """A step too large for a page of its own comes as the start of its content."""
    if size(view) + SEPARATOR <= room:
        return view
    view.pop("details", None)
    text = view["content"]
    spare = room - SEPARATOR - size({**view, "content": ""}) - _CURSOR_CHARS
    keep = bisect_right(range(1, len(text) + 1), spare, key=lambda n: size(text[:n]))
    if 0 < keep < len(text):
        view["content"], view["content_truncated"] = text[:keep], True
        if "content_offset" in view:
            view["next_content_offset"] = view["content_offset"] + keep
    return view


def _shortened(page: Page, item: dict[str, Any], room: int) -> dict[str, Any]:
    """An entry too large for a page keeps the start of each text, and the ends of each list."""
    for width in (500, 100):
        if size(item) + SEPARATOR > room:
            page["truncated"] = True
            for step in item.get("steps", ()):
                step["content"] = clip(step["content"], width)
    key = "steps" if "steps" in item else "recheck"
    while size(item) + SEPARATOR > room and len(item[key]) > 1:
        quarter = len(item[key]) // 4
        item[key] = item[key][:quarter] + item[key][-max(quarter, 1) :]
    return item


READ_SESSION = Tool(
    "read_session",
    "Read a session in full. view=steps is every step, and takes the filters. Follow cursor for "
    "more, and next_content_offset with step_id for a long note.",
    ReadSession,
    Page,
    read_session,
    effect="reads",
    independent=True,
    example='{"session_id": "…", "view": "steps"}',
)
