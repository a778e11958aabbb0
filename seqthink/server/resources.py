"""Each session's views as MCP resources, and a prompt that resumes a session."""

from collections.abc import Callable
from typing import Any

import anyio.to_thread
import orjson
from mcp import MCPError, types
from mcp.server import Server

from seqthink.domain.errors import JournalError, quoted
from seqthink.journal import Journal
from seqthink.views.structures import STRUCTURES
from seqthink.views.text import one_line

_PREFIX = "seqthink://sessions/"
_VIEWS = {"resume": "text/markdown", **dict.fromkeys(STRUCTURES, "application/json")}
_SESSIONS_PER_PAGE = 25


def register(server: Server[Any], journal: Journal) -> None:
    def serve(method: str, params_type: type[Any], answer: Callable[[Journal, Any], Any]) -> None:
        async def handle(request: object, params: object) -> Any:
            try:
                return await anyio.to_thread.run_sync(answer, journal, params)
            except JournalError as error:
                code = types.INTERNAL_ERROR if error.is_storage_failure else types.INVALID_PARAMS
                raise MCPError(code, str(error)) from None

        server.add_request_handler(method, params_type, handle)

    serve("resources/list", types.PaginatedRequestParams, _resources)
    serve("resources/templates/list", types.PaginatedRequestParams, lambda *_: _templates())
    serve("resources/read", types.ReadResourceRequestParams, _read)
    serve("prompts/list", types.PaginatedRequestParams, lambda *_: _prompts())
    serve("prompts/get", types.GetPromptRequestParams, _prompt)


def _resources(journal: Journal, params: types.PaginatedRequestParams) -> types.ListResourcesResult:
    limit = _SESSIONS_PER_PAGE + 1
    sessions = journal.sessions.page(all_projects=False, after=params.cursor, limit=limit)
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


def _templates() -> types.ListResourceTemplatesResult:
    template = types.ResourceTemplate(
        name="session-view",
        uri_template=_PREFIX + "{session_id}/{view}",
        description=f"One view of a session: {', '.join(_VIEWS)}.",
    )
    return types.ListResourceTemplatesResult(resource_templates=[template])


def _read(journal: Journal, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    uri = params.uri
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


def _prompts() -> types.ListPromptsResult:
    which = types.PromptArgument(
        name="session_id",
        description="An id or a part of the title. Default: this project's latest.",
        required=False,
    )
    prompt = types.Prompt(
        name="resume", description="Continue a session from its brief.", arguments=[which]
    )
    return types.ListPromptsResult(prompts=[prompt])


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
