"""An OpenAI-compatible server on loopback that answers as a test tells it to."""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import anyio

# The mock's whole notion of meaning: a text points towards the topics that its words belong to.
TOPICS = (
    {"slow", "sluggish", "latency"},
    {"login", "credentials", "authentication"},
    {"disk", "volume", "storage"},
)
USAGE = {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42}


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def material(self):
        return self.body["messages"][-1]["content"]


class Answer(NamedTuple):
    body: object = None  # None for the usual answer
    status: int = 200
    headers: tuple = ()
    held: bool = False  # until `release`


def error(status, message="It went wrong.", headers=()):
    return Answer({"error": {"code": status, "message": message}}, status, headers)


def choice(content, **more):
    return Answer({"choices": [{"message": {"content": content}, **more}], "usage": USAGE})


def vector_of(text):
    words = set(re.findall(r"\w+", text.lower()))
    topics = [len(words & topic) for topic in TOPICS]
    return [*topics, 0 if any(topics) else 1]


def usual_answer(body):
    if "messages" in body:
        return choice(f"{body['model']} says so.").body
    rows = [{"index": i, "embedding": vector_of(text)} for i, text in enumerate(body["input"])]
    return {"data": rows[::-1]}  # the index counts, not the order


class MockEndpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.script = deque()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def will(self, *answers):
        self.script.extend(answers)

    def release(self):
        self.released.set()

    async def has_received(self, count):
        with anyio.fail_after(30):
            while len(self.requests) < count:
                await anyio.sleep(0.002)

    @property
    def models(self):
        return [request.body["model"] for request in self.requests]

    @property
    def embedded(self):
        return [text for request in self.requests for text in request.body.get("input", ())]

    def __exit__(self, *exception):
        self.release()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.script.popleft() if self.server.script else Answer()
        self.server.requests.append(Request(self.path, headers, body))
        if answer.held:
            self.server.released.wait()
        content = usual_answer(body) if answer.body is None else answer.body
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):  # the client gave up
            self.send_response(answer.status)
            for name, value in {"Content-Length": len(data), **dict(answer.headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        """Quiet."""
