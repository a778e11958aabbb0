"""`list_sessions` and `search_steps`."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from seqthink.domain.steps import Author, Kind
from seqthink.journal import Hit, SessionSummary
from seqthink.toolkit.arguments import Arguments, Id, Mark
from seqthink.toolkit.context import Context
from seqthink.toolkit.paging import Limit, fill
from seqthink.toolkit.tool import Result, Tool
from seqthink.views.text import from_repository

_LIST_CHARS = 12_000


class ListSessions(Arguments):
    search: Annotated[str, Mark.FREE_TEXT, Field(max_length=500)] = ""
    status: Literal["active", "finalized"] | None = None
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
    if hit.shared_by is not None:
        row["origin"] = from_repository(hit.shared_by)
    return row


def list_sessions(context: Context, given: ListSessions) -> SessionList:
    context.warn_of_shared_files()
    summaries = context.journal.sessions.page(
        given.search, given.status, after=given.cursor, limit=given.limit + 1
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
    context.warn_of_shared_files()
    hits = context.journal.search(
        given.query, kind=given.kind, all_projects=given.all_projects, limit=given.limit
    )
    return {"results": [found(hit) for hit in hits]}


LIST_SESSIONS = Tool(
    "list_sessions",
    "Sessions of all projects, latest first. search matches titles.",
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
