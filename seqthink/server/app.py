"""The SDK's low-level server, wired to a toolbox."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio.to_thread
import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext

from seqthink._version import __version__
from seqthink.server import resources
from seqthink.toolsets.schemas import input_schema, output_schema
from seqthink.toolsets.tool import Connection, Tool
from seqthink.toolsets.toolbox import Reply, Toolbox, WouldWaitError
from seqthink.views.text import one_line

RequestContext = ServerRequestContext[Any, Any]
# Runs one call, by name and arguments, for the client that a request came from.
Runner = Callable[[RequestContext, str, dict[str, Any]], Awaitable[Reply]]


def client_name(request: RequestContext) -> str | None:
    params = request.session.client_params
    if params is None:
        return None
    return one_line(params.client_info.name.encode(errors="replace").decode(), 100)


def in_arrival_order(toolbox: Toolbox) -> Runner:
    """For a server with one client. A call that must wait keeps its place, but not the loop."""
    connection = Connection()
    turn = asyncio.Lock()  # first come, first served, and free of awaits when nobody holds it

    async def run(request: RequestContext, name: str, arguments: dict[str, Any]) -> Reply:
        call = partial(toolbox.call, name, arguments, connection, client_name(request))
        async with turn:
            if name in toolbox.tools and toolbox.tools[name].quick:
                try:
                    return call(wait=False)  # a hop to a thread costs as much as the fsync
                except WouldWaitError:
                    pass
            return await anyio.to_thread.run_sync(call)

    return run


def build_server(toolbox: Toolbox, run: Runner, instructions: str) -> Server[Any]:
    listing = [describe(tool) for tool in toolbox.tools.values()]

    async def list_tools(request: RequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": listing})

    async def call_tool(request: RequestContext, params: types.CallToolRequestParams) -> Any:
        return _wire_result(await run(request, params.name, params.arguments or {}))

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


def describe(tool: Tool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": input_schema(tool.advertised or tool.arguments),
        "outputSchema": output_schema(tool.result),
        "annotations": {
            "readOnlyHint": tool.effect == "reads",
            "destructiveHint": tool.effect == "destroys",
            "idempotentHint": tool.effect == "reads",
            "openWorldHint": False,
        },
    }


def _wire_result(reply: Reply) -> dict[str, Any]:
    # Some clients pass on only the text and some only the structure, so both say everything.
    text = str(reply.error) if reply.error else orjson.dumps(reply.result).decode()
    result: dict[str, Any] = {
        "content": [{"type": "text", "text": text}],
        "isError": reply.error is not None,
        "resultType": "complete",
    }
    if reply.result is not None:
        result["structuredContent"] = reply.result
    return result
