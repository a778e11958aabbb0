"""The SDK's low-level server, wired to a toolbox."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext

from seqthink._version import __version__
from seqthink.server import resources
from seqthink.toolkit.schemas import input_schema, output_schema
from seqthink.toolkit.tool import Tool
from seqthink.toolkit.toolbox import Reply, Toolbox
from seqthink.views.text import one_line

RequestContext = ServerRequestContext[Any, Any]
# Runs one call, by name and arguments, for the client that a request came from.
Runner = Callable[[RequestContext, str, dict[str, Any]], Awaitable[Reply]]
Wrapper = Callable[[Runner], Runner]


def client_name(request: RequestContext) -> str | None:
    params = request.session.client_params
    if params is None:
        return None
    return one_line(params.client_info.name.encode(errors="replace").decode(), 100)


def meta_of(request: RequestContext) -> Mapping[str, Any] | None:
    meta = (request.params or {}).get("_meta")
    return meta if isinstance(meta, Mapping) else None


def build_server(
    toolbox: Toolbox, instructions: str, wrap: Wrapper | None, run: Runner
) -> Server[Any]:
    run = wrap(run) if wrap else run
    listing = [describe(tool, calls_out=wrap is not None) for tool in toolbox.tools.values()]

    async def list_tools(request: RequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": listing})

    async def call_tool(request: RequestContext, params: types.CallToolRequestParams) -> Any:
        reply = await run(request, params.name, params.arguments or {})
        return types.CallToolResult.model_validate(wire_result(reply))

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


def describe(tool: Tool, *, calls_out: bool = False) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": input_schema(tool.advertised or tool.arguments),
        "outputSchema": output_schema(tool.result),
        "annotations": {
            "readOnlyHint": tool.effect == "reads",
            "destructiveHint": tool.effect == "destroys",
            "idempotentHint": tool.effect == "reads",
            "openWorldHint": calls_out and tool.may_call_models,
        },
    }


def wire_result(reply: Reply) -> dict[str, Any]:
    # Some clients pass on only the text and some only the structure, so both say everything.
    text = str(reply.error) if reply.error else orjson.dumps(reply.result).decode()
    result: dict[str, Any] = {
        "content": [{"type": "text", "text": text}],
        "isError": reply.error is not None,
    }
    if reply.result is not None:
        result["structuredContent"] = reply.result
    return result
