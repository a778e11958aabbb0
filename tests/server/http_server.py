"""A real HTTP server on loopback, and plain requests to it."""

import http.client
import json
import os
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.platforms import WINDOWS
from tests.support import SEQTHINK

TOKEN = "a-token-for-tests"
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "raw", "version": "1"},
}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def message(method, params=None):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})


class HttpServer:
    def __init__(
        self, folder, *options, transport="streamable-http", token=TOKEN, command=SEQTHINK
    ):
        self.store, self.transport, self.token = folder / "store", transport, token
        # Set here as well, because a fixture of wider scope starts before the scratch home is.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("SEQTHINK_", "CLAUDE_"))}
        env |= {"HOME": str(folder), "USERPROFILE": str(folder), "SEQTHINK_TOKEN": token}
        flags = ["--store", str(self.store), "--transport", transport, "--port", "0", *options]
        self.process = subprocess.Popen(
            [*command, "serve", *flags], env=env, cwd=folder, stderr=subprocess.PIPE, text=True
        )
        first = self.process.stderr.readline()
        assert "serving http://" in first, first + self.process.stderr.read()
        self.url = first.split()[-1]
        self.token_line = self.process.stderr.readline()
        self.path = urlsplit(self.url).path

    def send(self, body=None, headers=None, method="POST", path=None):
        """The connection, with the request on its way. A header set to None is left out."""
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            **(headers or {}),
        }
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        sent = {name: value for name, value in headers.items() if value is not None}
        connection.request(method, path or self.path, body, sent)
        return connection

    def request(self, *arguments, **keywords):
        return answer_on(self.send(*arguments, **keywords))

    def client(self):
        return SseClient(self) if self.transport == "sse" else StreamableClient(self)

    def stop(self):
        """What it printed since its greeting. Windows has no SIGTERM, so there it is killed."""
        self.process.terminate()
        assert self.process.wait(60) == (1 if WINDOWS else 0)
        return self.process.stderr.read()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)


def answer_on(connection):
    try:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class _Client:
    """One MCP session. `start` sends a call and returns a function that waits for its result."""

    def __init__(self, server, path, headers):
        self.server, self.path, self.headers = server, path, headers
        self._last_id = 1  # the id of every `message`
        self.post('{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def post(self, body):
        return self.server.request(body, self.headers, path=self.path)

    def start(self, name, **arguments):
        return self.start_request("tools/call", {"name": name, "arguments": arguments})

    def start_request(self, method, params):
        self._last_id = number = self._last_id + 1
        body = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        connection = self.server.send(body, self.headers, path=self.path)
        return lambda: self._response(answer_on(connection), number)["result"]

    def ok(self, name, **arguments):
        result = self.start(name, **arguments)()
        assert not result.get("isError"), result
        return result["structuredContent"]


class StreamableClient(_Client):
    def __init__(self, server):
        opened = server.request(message("initialize", HELLO))
        super().__init__(server, server.path, {"Mcp-Session-Id": opened.headers["Mcp-Session-Id"]})

    def _response(self, answer, number):
        return json.loads(answer.body)


class SseClient(_Client):
    def __init__(self, server):
        self._connection = server.send(method="GET")
        self._stream = self._connection.getresponse()
        self._responses = {}
        path = self._next_event()
        server.request(message("initialize", HELLO), path=path)
        self._next_event()
        super().__init__(server, path, {})

    def _response(self, answer, number):
        assert answer.status == 202
        while number not in self._responses:
            response = json.loads(self._next_event())
            self._responses[response["id"]] = response
        return self._responses.pop(number)

    def _next_event(self):
        for line in self._stream:
            if line.startswith(b"data:"):
                return line[5:].strip().decode()
        raise EOFError
