"""Each session's views as MCP resources, and a prompt that resumes a session."""

from collections.abc import Callable
from typing import Any, TypeVar

import anyio.to_thread
import orjson
from mcp import MCPError, types
from mcp.server import Server

from seqthink.domain.errors import JournalError, quoted
from seqthink.journal import Journal
from seqthink.views.structures import STRUCTURES
from seqthink.views.text import one_line

T = TypeVar("T")

_PREFIX = "seqthink://sessions/"
_VIEWS = {"resume": "text/markdown", **dict.fromkeys(STRUCTURES, "application/json")}
_SESSIONS_PER_PAGE = 25


def register(server: Server[Any], journal: Journal) -> None:
    async def list_resources(request: object, params: types.PaginatedRequestParams) -> Any:
        return await _answer(lambda: _resource_page(journal, params.cursor))

    async def list_templates(request: object, params: object) -> Any:
        template = types.ResourceTemplate(
            name="session-view",
            uri_template=_PREFIX + "{session_id}/{view}",
            description=f"One view of a session: {', '.join(_VIEWS)}.",
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(request: object, params: types.ReadResourceRequestParams) -> Any:
        return await _answer(lambda: _read(journal, params.uri))

    async def list_prompts(request: object, params: object) -> Any:
        which = types.PromptArgument(
            name="session_id",
            description="An id or a part of the title. Default: this project's latest.",
            required=False,
        )
        prompt = types.Prompt(
            name="resume", description="Continue a session from its brief.", arguments=[which]
        )
        return types.ListPromptsResult(prompts=[prompt])

    async def get_prompt(request: object, params: types.GetPromptRequestParams) -> Any:
        return await _answer(lambda: _prompt(journal, params))

    paged = types.PaginatedRequestParams
    server.add_request_handler("resources/list", paged, list_resources)
    server.add_request_handler("resources/templates/list", paged, list_templates)
    server.add_request_handler("resources/read", types.ReadResourceRequestParams, read_resource)
    server.add_request_handler("prompts/list", paged, list_prompts)
    server.add_request_handler("prompts/get", types.GetPromptRequestParams, get_prompt)


async def _answer(work: Callable[[], T]) -> T:
    try:
        return await anyio.to_thread.run_sync(work)
    except JournalError as error:
        ours = error.code.startswith("STORAGE")
        raise MCPError(types.INTERNAL_ERROR if ours else types.INVALID_PARAMS, str(error)) from None


def _resource_page(journal: Journal, cursor: str | None) -> types.ListResourcesResult:
    sessions = journal.sessions.page(all_projects=False, after=cursor, limit=_SESSIONS_PER_PAGE + 1)
    page = sessions[:_SESSIONS_PER_PAGE]
    resources = [
        types.Resource(
            uri=f"{_PREFIX}{session.id}/{view}",
            name=f"{session.id}/{view}",
            title=f"{one_line(session.title, 80)} ({view})",
            description=f"The {view} view of session {session.id}.",
            mime_type=mime_type,
        )
        for session in page
        for view, mime_type in _VIEWS.items()
    ]
    next_cursor = page[-1].cursor if len(sessions) > len(page) else None
    return types.ListResourcesResult(resources=resources, next_cursor=next_cursor)


def _read(journal: Journal, uri: str) -> types.ReadResourceResult:
    session_id, _, view = uri.removeprefix(_PREFIX).partition("/")
    if not uri.startswith(_PREFIX) or view not in _VIEWS:
        raise JournalError(
            "NOT_FOUND", f"{quoted(uri)} is no resource. Use {_PREFIX}ID/{'|'.join(_VIEWS)}."
        )
    if view in STRUCTURES:
        with journal.reading(session_id) as session:
            text = orjson.dumps(STRUCTURES[view](session.history, 0, None)).decode()
    else:
        brief = journal.resume(session_id)
        text = brief.text if brief else ""
    contents = types.TextResourceContents(uri=uri, mime_type=_VIEWS[view], text=text)
    return types.ReadResourceResult(contents=[contents])


def _prompt(journal: Journal, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if params.name != "resume":
        raise JournalError("NOT_FOUND", f"there is no prompt {quoted(params.name)}. Use resume.")
    named = (params.arguments or {}).get("session_id")
    brief = journal.resume(journal.sessions.resolve(named) if named else None)
    text = "There is no open seqthink session in this project to resume."
    if brief:
        text = (
            f"Continue the work in seqthink session {brief.session_id}, and record it there. "
            f"Start with any rechecks, then the next actions. This is its brief:\n\n{brief.text}"
        )
    message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
    return types.GetPromptResult(messages=[message])
