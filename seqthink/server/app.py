"""The SDK's low-level server, with the tools, each session's views as resources, and a prompt."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio.to_thread
import orjson
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from seqthink._version import __version__
from seqthink.cancellation import cancelling_on_exit
from seqthink.domain.callers import Caller
from seqthink.domain.errors import JournalError, quoted, unknown_session
from seqthink.domain.references import LEGACY_SESSION
from seqthink.domain.text import one_line
from seqthink.read.resume import resume
from seqthink.read.view import Reader, View
from seqthink.server import opening
from seqthink.tools.toolbox import Reply, Toolbox
from seqthink.views.brief import DEFAULT_CHARS
from seqthink.views.inert import for_model
from seqthink.views.structures import STRUCTURES

RequestContext = ServerRequestContext[Any, Any]
# Runs one call, by name and arguments, for the client that a request came from.
Runner = Callable[[RequestContext, str, dict[str, Any]], Awaitable[Reply]]
Wrapper = Callable[[Runner], Runner]

_PREFIX = "seqthink://sessions/"
_VIEWS = {"resume": "text/markdown", **dict.fromkeys(STRUCTURES, "application/json")}
_SESSIONS_PER_PAGE = 25


def client_name(request: RequestContext) -> str | None:
    params = request.session.client_params
    return None if params is None else opening.logged_name(params.client_info.name)


def meta_of(request: RequestContext) -> Mapping[str, Any] | None:
    meta = (request.params or {}).get("_meta")
    return meta if isinstance(meta, Mapping) else None


async def run_read(
    call: Callable[[], Reply], threads: anyio.CapacityLimiter | None = None
) -> Reply:
    """If cancelled, this returns at once, and the call stops at its next `stop_if_cancelled`."""
    with cancelling_on_exit():
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)


def build_server(
    toolbox: Toolbox, instructions: str, wrap: Wrapper | None, run: Runner
) -> Server[Any]:
    run = wrap(run) if wrap else run
    listing = opening.listing(toolbox, calls_out=wrap is not None)

    async def list_tools(request: RequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(listing)

    async def call_tool(request: RequestContext, params: types.CallToolRequestParams) -> Any:
        reply = await run(request, params.name, params.arguments or {})
        return types.CallToolResult.model_validate(opening.wire_result(reply))

    server: Server[Any] = Server(
        "seqthink",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's tracing; the journal is the trace
    register(server, toolbox.journal.reader)
    return server


def register(server: Server[Any], reader: Reader) -> None:
    def serve(method: str, params_type: type[Any], answer: Callable[[View, Any], Any]) -> None:
        async def handle(request: object, params: object) -> Any:
            try:
                return await anyio.to_thread.run_sync(answer, reader.view(), params)
            except JournalError as error:
                code = types.INTERNAL_ERROR if error.is_storage_failure else types.INVALID_PARAMS
                raise MCPError(code, for_model(str(error))) from None

        server.add_request_handler(method, params_type, handle)

    serve("resources/list", types.PaginatedRequestParams, _resources)
    serve("resources/templates/list", types.PaginatedRequestParams, lambda *_: _templates())
    serve("resources/read", types.ReadResourceRequestParams, _read)
    serve("prompts/list", types.PaginatedRequestParams, lambda *_: _prompts())
    serve("prompts/get", types.GetPromptRequestParams, _prompt)


def _resources(view: View, params: types.PaginatedRequestParams) -> types.ListResourcesResult:
    limit = _SESSIONS_PER_PAGE + 1
    sessions = view.sessions.page(after=params.cursor, limit=limit)
    page = sessions[:_SESSIONS_PER_PAGE]
    resources = [
        types.Resource(
            uri=f"{_PREFIX}{session.id}/{name}",
            name=f"{session.id}/{name}",
            title=for_model(f"{one_line(session.title, 80)} ({name})"),
            description=f"The {name} view of session {session.id}.",
            mime_type=mime_type,
        )
        for session in page
        for name, mime_type in _VIEWS.items()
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


def _read(view: View, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    uri = params.uri
    session_id, _, name = uri.removeprefix(_PREFIX).partition("/")
    if not uri.startswith(_PREFIX) or name not in _VIEWS:
        raise JournalError(
            "NOT_FOUND", f"{quoted(uri)} is no resource. Use {_PREFIX}ID/{'|'.join(_VIEWS)}."
        )
    session_id = _own(view, session_id)
    if name in STRUCTURES:
        with view.session(session_id) as session:
            text = orjson.dumps(for_model(STRUCTURES[name](session.history, 0, None))).decode()
    else:
        brief = resume(view, Caller(), session_id, None, DEFAULT_CHARS)
        text = for_model(brief.text) if brief else ""
    contents = types.TextResourceContents(uri=uri, mime_type=_VIEWS[name], text=text)
    return types.ReadResourceResult(contents=[contents])


def _own(view: View, name: str) -> str:
    """To a client, `legacy` is never another project's."""
    if own := view.default_session() if name == LEGACY_SESSION else name:
        return own
    raise unknown_session(name)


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


def _prompt(view: View, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if params.name != "resume":
        raise JournalError("NOT_FOUND", f"there is no prompt {quoted(params.name)}. Use resume.")
    named = (params.arguments or {}).get("session_id")
    session_id = view.resolve(_own(view, named)) if named else None
    brief = resume(view, Caller(), session_id, None, DEFAULT_CHARS)
    text = "There is no open seqthink session in this project to resume."
    if brief:
        text = (
            f"Continue the work in seqthink session {brief.session_id}, and record it there. "
            f"Start with any rechecks, then the next actions. This is its brief:\n\n{brief.text}"
        )
    message = types.PromptMessage(
        role="user", content=types.TextContent(type="text", text=for_model(text))
    )
    return types.GetPromptResult(messages=[message])
