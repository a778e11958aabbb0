"""`recall`, `list_sessions` and `search_steps`, and the `related` that a write gives unasked."""

from collections.abc import Callable, Collection
from typing import Annotated, ClassVar, Literal

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain.statuses import Applies
from seqthink.domain.steps import Author, Kind
from seqthink.domain.text import from_repository
from seqthink.index.sessions import SessionSummary
from seqthink.read import recall as known
from seqthink.read.search import Hit, search
from seqthink.read.view import View
from seqthink.repo.sources import parse_source
from seqthink.tools.arguments import Arguments, Id, Limit, Mark, fill
from seqthink.tools.context import Context
from seqthink.tools.toolbox import Result, Tool
from seqthink.views.brief import MIN_CHARS
from seqthink.views.recall import RECALLED_CHARS
from seqthink.views.unasked import Noted

_LIST_CHARS = 12_000


class Recall(Arguments):
    synonyms: ClassVar = dict.fromkeys(("path", "file", "files"), "paths")

    paths: list[Annotated[str, Field(max_length=2000)]] = Field(default_factory=list, max_length=50)
    query: Annotated[str | None, Mark.FREE_TEXT, Field(max_length=500)] = None
    max_chars: Annotated[int, Field(ge=MIN_CHARS, le=1_000_000)] = RECALLED_CHARS


class Related(TypedDict):
    text: str
    step_ids: list[str]


class Known(Related, Result):
    pass


class WithRelated(Result):
    related: NotRequired[Related]


def recall(context: Context, given: Recall) -> Known:
    view = context.view()
    text, step_ids = known.recall(view, given.paths, given.query or "", given.max_chars)
    context.connection.change(lambda caller: caller.told_of(step_ids))
    caller = context.connection.caller
    if step_ids and caller.exact:  # else it may be a sub-agent, whose parent saw nothing
        view.reader.hook_states.note_recalled(caller.id, step_ids)
    return {"text": text or _nothing_about(view, given.paths), "step_ids": step_ids}


def _nothing_about(view: View, paths: list[str]) -> str:
    files = [source["uri"] for source in map(parse_source, paths) if "locator" in source]
    if files and known.recall(view, files, "", MIN_CHARS).step_ids:
        return "Nothing is recorded about these lines. Others have notes: recall the whole file."
    return "Nothing is recorded about this."


def related(context: Context, find: Callable[[View, Collection[str]], Noted]) -> Related | None:
    """`find` is given the steps that this caller was already shown."""
    view = context.journal.reader.view(unasked=True)
    text, step_ids, told = find(view, set(context.connection.caller.shown))
    if not step_ids:
        return None
    context.connection.change(lambda caller: caller.told_of(told))
    return {"text": text, "step_ids": list(step_ids)}


RECALL = Tool(
    "recall",
    "Before you change code or choose an approach: the constraints, decisions and dead ends that "
    "all of this project's sessions recorded about paths (file, folder or FILE:LINE) or a query.",
    Recall,
    Known,
    recall,
    effect="reads",
    independent=True,
    example='{"paths": ["src/cache.py"]}',
)


class ListSessions(Arguments):
    search: Annotated[str, Mark.FREE_TEXT, Field(max_length=500)] = ""
    status: Literal["active", "finalized"] | None = None
    all_projects: bool = False
    cursor: Id | None = None
    limit: Limit = 20


class SearchSteps(Arguments):
    query: Annotated[str, Mark.FREE_TEXT, Field(max_length=10_000)]
    kind: Kind | None = None
    all_projects: bool = False
    limit: Limit = 10


class Listed(TypedDict):
    id: str
    title: str
    status: str
    version: int
    created_at: str
    project: str | None
    branch: str | None
    last_activity: str
    step_count: int
    damaged: NotRequired[bool]
    origin: NotRequired[str]


class SessionList(Result):
    sessions: list[Listed]
    cursor: str | None
    limit: int
    max_chars: int
    truncated: bool


class Found(TypedDict):
    session_id: str
    step_id: str
    status: str
    excerpt: str
    kind: str
    title: str
    recheck: NotRequired[list[str]]
    matched: NotRequired[str]
    author: NotRequired[Author]
    origin: NotRequired[str]
    applies: NotRequired[Applies]
    similarity: NotRequired[float]


class SearchResults(Result):
    results: list[Found]


def listed(summary: SessionSummary) -> Listed:
    row: Listed = {
        "id": summary.id,
        "title": summary.title,
        "status": summary.status,
        "version": summary.version,
        "created_at": summary.created_at,
        "project": summary.project,
        "branch": summary.branch,
        "last_activity": summary.written_at,
        "step_count": summary.step_count,
    }
    if summary.damaged:
        row["damaged"] = True
    if summary.shared_by is not None:
        row["origin"] = from_repository(summary.shared_by)
    return row


def found(hit: Hit) -> Found:
    row: Found = {
        "session_id": hit.session_id,
        "step_id": hit.step_id,
        "status": hit.status,
        "excerpt": hit.excerpt,
        "kind": hit.kind,
        "title": hit.title,
    }
    if hit.recheck:
        row["recheck"] = list(hit.recheck)
    if hit.matched:
        row["matched"] = hit.matched
    if hit.author:
        row["author"] = hit.author
    if hit.origin:
        row["origin"] = hit.origin
    if hit.applies:
        row["applies"] = hit.applies
    return row


def list_sessions(context: Context, given: ListSessions) -> SessionList:
    summaries = context.view().sessions.page(
        given.search,
        given.status,
        among="all" if given.all_projects else "nearby",
        after=given.cursor,
        limit=given.limit + 1,
    )
    rows, more = fill(map(listed, summaries), given.limit, _LIST_CHARS - 400)
    return {
        "sessions": rows,
        "cursor": summaries[len(rows) - 1].cursor if more else None,
        "limit": given.limit,
        "max_chars": _LIST_CHARS,
        "truncated": more,
    }


def search_steps(context: Context, given: SearchSteps) -> SearchResults:
    hits = search(context.view(), given.query, given.kind, given.all_projects, given.limit)
    return {"results": [found(hit) for hit in hits]}


LIST_SESSIONS = Tool(
    "list_sessions",
    "This project's sessions, latest first. search matches titles.",
    ListSessions,
    SessionList,
    list_sessions,
    effect="reads",
    independent=True,
)
SEARCH_STEPS = Tool(
    "search_steps",
    "Search this project's notes, to learn what was already found or ruled out.",
    SearchSteps,
    SearchResults,
    search_steps,
    effect="reads",
    independent=True,
    may_call_models=True,
    example='{"query": "upload offset"}',
)
