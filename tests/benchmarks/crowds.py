"""Many clients at once."""

import http.client
import json
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import SEQTHINK, Figure, ms, timed


def together(measure, timers, calls_each):
    for timer in timers:
        timer()
    started = time.perf_counter()
    with ThreadPoolExecutor(len(timers)) as pool:
        runs = pool.map(lambda timer: [timer() for _ in range(calls_each)], timers)
        seconds = [taken for run in runs for taken in run]
    rate = len(seconds) / (time.perf_counter() - started)
    median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    return Figure(measure, f"{rate:,.0f} writes/s; median {ms(median)}, p99 {ms(p99)}")


def stdio_writers(bench):
    store = bench.folder()
    servers = [bench.seqthink(store) for _ in range(8)]
    session_id = servers[0].ok("create_session", title="Shared")["session_id"]
    writers = [bench.writer(server, session_id) for server in servers]
    yield together("8 stdio writers on one session", writers, 300)


class HttpClient:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {
            "Authorization": "Bearer benchmark",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        response, _ = self._post({"id": 0, "method": "initialize", "params": hello})
        self._headers["Mcp-Session-Id"] = response.getheader("Mcp-Session-Id")
        self._post({"method": "notifications/initialized"})

    def write(self):
        params = {"name": "add_step", "arguments": {"content": thought()}}
        return timed(lambda: self._call(params))

    def _call(self, params):
        _, body = self._post({"id": 1, "method": "tools/call", "params": params})
        if b"step_id" not in body:
            raise RuntimeError(body)

    def _post(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._connection.request("POST", "/mcp", body, self._headers)
        response = self._connection.getresponse()
        return response, response.read()


def http_clients(bench):
    argv = [SEQTHINK, "--store", bench.folder(), "--transport", "streamable-http", "--port", "0"]
    env = bench.env | {"SEQTHINK_TOKEN": "benchmark"}
    server = bench.enter_context(subprocess.Popen(argv, env=env, stderr=subprocess.PIPE, text=True))
    bench.callback(server.kill)
    port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
    writers = [HttpClient(port).write for _ in range(50)]
    yield together("50 HTTP clients on one server, a session each", writers, 40)
