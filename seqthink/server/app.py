"""The SDK's low-level server, wired to a toolbox."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio.to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext

from seqthink._version import __version__
from seqthink.cancellation import cancelling_on_exit
from seqthink.server import replies, resources
from seqthink.toolkit.toolbox import Reply, Toolbox

RequestContext = ServerRequestContext[Any, Any]
# Runs one call, by name and arguments, for the client that a request came from.
Runner = Callable[[RequestContext, str, dict[str, Any]], Awaitable[Reply]]
Wrapper = Callable[[Runner], Runner]


def client_name(request: RequestContext) -> str | None:
    params = request.session.client_params
    return None if params is None else replies.logged_name(params.client_info.name)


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
    listing = replies.listing(toolbox, calls_out=wrap is not None)

    async def list_tools(request: RequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(listing)

    async def call_tool(request: RequestContext, params: types.CallToolRequestParams) -> Any:
        reply = await run(request, params.name, params.arguments or {})
        return types.CallToolResult.model_validate(replies.wire_result(reply))

    server: Server[Any] = Server(
        "seqthink",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's tracing; the journal is the trace
    resources.register(server, toolbox.journal)
    return server
