"""Starting the servers, timing them in turns, and stating a result."""

import itertools
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tests import peers
from tests.benchmarks.corpus import thought
from tests.support import RawServer

SEQTHINK = str(Path(sys.executable).with_name("seqthink"))


class Figure(NamedTuple):
    measure: str
    detail: str
    ratio: float
    limit: float | None = None

    @property
    def is_missed(self):
        return self.limit is not None and self.ratio > self.limit

    def row(self):
        limit = f"{self.limit:g}: {'missed' if self.is_missed else 'met'}" if self.limit else ""
        return f"| {self.measure} | {self.detail} | {self.ratio:.3g} | {limit} |"


def compared(measure, seconds, other_seconds, limit=None):
    return Figure(measure, f"{ms(seconds)}; {ms(other_seconds)}", seconds / other_seconds, limit)


class Bench(ExitStack):
    """A scratch folder, and servers that are killed when it closes."""

    def __init__(self, scratch, sessions):
        super().__init__()
        self.scratch, self.sessions = Path(scratch).absolute(), sessions
        self.project = self.folder("project")
        # A repository of its own, or it would count as a part of the checkout.
        (self.folder("project/.git") / "HEAD").write_text("ref: refs/heads/main\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder("home"))}
        self._numbers = itertools.count()

    def folder(self, name=None):
        folder = self.scratch / (name or f"store-{time.monotonic_ns()}")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def start(self, argv, **env):
        return self.enter_context(RawServer(argv, env=self.env | env, cwd=self.project))

    def run(self, argv, stdin=""):
        """The CPU time of a whole process and its children, and what it printed."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        printed = subprocess.check_output(argv, input=stdin, env=self.env, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, printed

    def seqthink(self, store=None, *options):
        return self.start([SEQTHINK, "--store", store or self.folder(), *options])

    def official(self):
        # Without its log of each thought on stderr, which only slows it.
        return self.start(peers.official_server(), DISABLE_THOUGHT_LOGGING="true")

    def predecessor(self):
        return self.start(peers.python_server("0.7.0"), MCP_STORAGE_DIR=str(self.folder()))

    def writer(self, server, session_id=None):
        """A function that times one `add_step`."""
        session_id = session_id or server.ok("create_session", title="Benchmark")["session_id"]
        return lambda: round_trip(
            server,
            "add_step",
            session_id=session_id,
            content=thought(),
            request_id=f"{os.getpid()}-{next(self._numbers)}",
        )


def round_trip(server, tool, **arguments):
    return exchange(server, tool, **arguments)[0]


def exchange(server, tool, **arguments):
    """Seconds from the request's first byte to the reply's last, and the tool's result."""
    params = {"name": tool, "arguments": arguments}
    line = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params})
    started = time.perf_counter()
    server.write(line.encode() + b"\n")
    reply = server.process.stdout.readline()
    seconds = time.perf_counter() - started
    if (result := json.loads(reply)["result"]).get("isError"):
        raise RuntimeError(reply)
    return seconds, result.get("structuredContent")


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*timers, rounds, block=1):
    """Each timer in turn, so that a slow moment of the machine falls on all of them."""
    samples = [[] for _ in timers]
    for _ in range(rounds):
        for timer, taken in zip(timers, samples, strict=True):
            taken.extend(timer() for _ in range(block))
    return [statistics.median(taken) for taken in samples]


def peak_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
