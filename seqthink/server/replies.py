"""The shapes of results on the wire. This works before the SDK is loaded."""

from functools import lru_cache
from typing import Any

import orjson

from seqthink.toolkit.schemas import input_schema, output_schema
from seqthink.toolkit.tool import Tool
from seqthink.toolkit.toolbox import Reply, Toolbox
from seqthink.views.text import one_line


@lru_cache(maxsize=1)
def logged_name(client: str) -> str:
    return one_line(client.encode(errors="replace").decode(), 100)


def listing(toolbox: Toolbox, *, calls_out: bool) -> dict[str, Any]:
    return {"tools": [describe(tool, calls_out=calls_out) for tool in toolbox.tools.values()]}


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
        **({"_meta": {"anthropic/alwaysLoad": True}} if tool.always_loaded else {}),
    }


def wire_result(reply: Reply) -> dict[str, Any]:
    if reply.error is None:
        return wire_success(reply.result)
    failure = {"content": [{"type": "text", "text": str(reply.error)}], "isError": True}
    return failure if reply.result is None else failure | {"structuredContent": reply.result}


def wire_success(result: object) -> dict[str, Any]:
    # Some clients pass on only the text and some only the structure, so both say everything.
    content = [{"type": "text", "text": orjson.dumps(result).decode()}]
    return {"content": content, "isError": False, "structuredContent": result}
