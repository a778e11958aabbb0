"""`read_session`: five views of a session, a page at a time.

A cursor names the last step shown, so paging neither repeats nor skips while others write.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal, cast

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain.errors import JournalError
from seqthink.domain.events import Completion
from seqthink.domain.history import History
from seqthink.domain.references import parse_reference
from seqthink.domain.session import Session
from seqthink.domain.steps import Kind, Step
from seqthink.toolkit.arguments import Arguments, Count, Id
from seqthink.toolkit.context import Context
from seqthink.toolkit.paging import DEFAULT_CHARS, SEPARATOR, Limit, MaxChars, fill, size
from seqthink.toolkit.tool import Result, Tool
from seqthink.toolsets.notes.sessions import CompletionArguments
from seqthink.toolsets.notes.step_views import (
    StepView,
    brief_step,
    chunk,
    shown_branch,
    whole_step,
)
from seqthink.views.resume import KINDS_BY_RANK, newest_live
from seqthink.views.revisions import RevisionChain
from seqthink.views.structures import STRUCTURES
from seqthink.views.text import clip
from seqthink.views.timeline import StageSpan

View = Literal["resume", "steps", "timeline", "branches", "revisions"]

_GROUP_SPAN = 10**10  # a resume cursor is its group times this, plus a step's ordinal
_CURSOR_CHARS = 20
_ONE_STEP_CHARS = 800  # a page with the start of one step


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
        return page_of(session, given, reserved=size(context.warnings))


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
    views = (_fitted(brief_step(session, step), room) for _, step in found)
    page["steps"], more = fill(views, given.limit, room)
    page["truncated"] |= any(view["content_truncated"] for view in page["steps"])
    if more:
        group, last = found[len(page["steps"]) - 1]
        page["cursor"] = group * _GROUP_SPAN + last.ordinal


def _add_steps(page: Page, session: Session, given: ReadSession, room: int) -> None:
    def view_of(step: Step) -> StepView:
        view = whole_step(session, step)
        if given.step_id and given.content_offset is not None:
            view = chunk(view, step.text, given.content_offset, given.content_chars)
        if size(view) + SEPARATOR <= room:
            return view
        return _fitted(
            chunk(view, step.text, given.content_offset or 0, len(view["content"])), room
        )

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
