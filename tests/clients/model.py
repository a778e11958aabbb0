"""Runs one client against a scripted model, in four providers' wire formats.

`unshare --net python model.py PLAN REQUESTS`. The plan has the client's `argv` and `env`, and the
tool calls that the model makes, in turn, for the `parent` and for its `child`. Each request that
the client sends is written to REQUESTS. This file is run by path, and needs only Python.
"""

import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

PORT = 8791  # any will do, since the namespace is this process's own
PARENT_TASK, CHILD_TASK = "PARENT-TASK", "CHILD-TASK"
SUMMARY = (
    f"## Objective\n<summary><state_snapshot>SUMMARY of {PARENT_TASK}</state_snapshot></summary>"
)
_SET_FLAGS, _UP = 0x8914, 1
_numbers = count(1)


def anthropic(call, text, tokens):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{next(_numbers)}", "role": "assistant", "model": "m", "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call, text, tokens):
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "content": content}
    if call:
        namespace, _, name = call[0].rpartition(".")
        item = {"call_id": f"call_{next(_numbers)}", "namespace": namespace, "name": name}
        if isinstance(call[1], str):
            item |= {"type": "custom_tool_call", "input": call[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[1])}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    response = {"id": f"resp_{next(_numbers)}", "usage": usage}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def chat(call, text, tokens):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        made = {"index": 0, "id": f"call_{next(_numbers)}", "type": "function"}
        delta = {"role": "assistant", "tool_calls": [{**made, "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    chunk = {"id": f"chat_{next(_numbers)}", "object": "chat.completion.chunk", "created": 1}
    return [{**chunk, "model": "m", "choices": [choice], "usage": usage}]


def gemini(call, text, tokens):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_FORMATS = {"/messages": anthropic, "/responses": responses, "/completions": chat}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path, body = self.path.partition("?")[0], json.loads(text)
        if "count" in path:
            return self._send("application/json", '{"input_tokens": 9, "totalTokens": 9}')
        plan = self.server.plan
        agent = "child" if CHILD_TASK in text and PARENT_TASK not in text else "parent"
        # Clients also ask for titles and summaries, which use up no turn.
        if plan["summarize"] in text or plan["offered"] not in text:
            agent = "aside"
        turn = plan[agent].pop(0) if plan.get(agent) else {}
        self.server.requests.append({"agent": agent, "turn": turn.get("label"), "body": body})
        written = _FORMATS.get(path[path.rfind("/") :], gemini)
        said = SUMMARY if agent == "aside" else "Done."
        events = written(turn.get("call"), said, turn.get("tokens", 10))
        if not body.get("stream") and "stream" not in path:
            whole = json.dumps(events[0]).replace('"delta":', '"message":')
            return self._send("application/json", whole)
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}"
            for event in events
        ]
        lines += ["data: [DONE]"] * (written is chat)
        return self._send("text/event-stream", "\n\n".join([*lines, ""]))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def main(plan_file, requests_file):
    import fcntl  # Windows lacks it, and must still be able to collect the tests

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("A client runs only in a network namespace that has just loopback.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.plan, server.requests = json.loads(Path(plan_file).read_text()), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        argv, env = server.plan["argv"], server.plan["env"]
        return subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, timeout=180).returncode
    finally:
        Path(requests_file).write_text(json.dumps(server.requests))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
