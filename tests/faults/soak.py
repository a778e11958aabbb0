"""SIGKILL real stdio servers while four of them write to one session, and count what was lost.

    python -m tests.faults.soak --kills 1000

Each server is forked from this process, which has already imported the SDK, and then runs
`seqthink serve` on real pipes: a fresh interpreter would spend over a second on imports for each
kill. A kill comes at a random moment in a call. The writer then starts a new server and repeats
the call with its request_id. Needs `fork`. A kill leaves the page cache alone, so this says
nothing of power cuts: test_crashes.py simulates those.
"""

import argparse
import json
import os
import random
import selectors
import signal
import tempfile
import time
import traceback
from collections import Counter
from importlib import import_module

from seqthink import Journal, JournalError
from seqthink.cli import cli

WRITERS = 4
KILLS_PER_SESSION = 20  # a new server replays its session, so sessions are kept short
KILL_CHANCE = 0.1
KILL_WITHIN_SECONDS = 0.003
PATIENCE_SECONDS = 60
PRELOADED = ("cli.serve", "server.stdio", "toolsets.notes", "migrations.automatic")


def fork_server(store):
    """The server's process id, and the descriptors of its input and its output."""
    (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(their_input)
        os.close(their_output)
        return pid, our_output, our_input
    try:
        os.dup2(their_input, 0)
        os.dup2(their_output, 1)
        os.closerange(3, 1024)
        cli(["serve", "--store", store, "--project", os.sep, "--tools", "notes"])
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


class Writer:
    """One client. It holds on to a call until that is acknowledged."""

    def __init__(self, soak):
        self._soak = soak
        self.call = None
        self.dies_at = None
        self._start()

    def _start(self):
        self._pid, self._output, self._input = fork_server(self._soak.store)
        self._soak.selector.register(self._input, selectors.EVENT_READ, self)
        self._received = b""
        client = {"name": "soak", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._send(id="hello", method="initialize", params=hello)

    def stop(self):
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._soak.selector.unregister(self._input)
        os.close(self._input)
        os.close(self._output)

    def kill_and_restart(self):
        self.stop()
        self.dies_at = None
        self._start()

    def read(self):
        data = os.read(self._input, 1 << 16)
        if not data:
            raise SystemExit("A server ended without being killed.")
        *lines, self._received = (self._received + data).split(b"\n")
        for message in map(json.loads, lines):
            if message["id"] == "hello":
                self._send(method="notifications/initialized")
            elif self._soak.is_acknowledged(self.call, message["result"]):
                self.call = None
            self._send_call()

    def _send_call(self):
        self.call = self.call or self._soak.next_call()
        if self.call:
            params = {"name": "add_step", "arguments": self.call}
            self._send(id=self.call["request_id"], method="tools/call", params=params)
            self.dies_at = self.dies_at or self._soak.next_kill()

    def _send(self, **message):
        data = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        while data:
            data = data[os.write(self._output, data) :]


class Soak:
    def __init__(self, store, kills, seed):
        self.store = store
        self.selector = selectors.PollSelector()
        self.counts = Counter()
        self._kills = kills
        self._planned = self._calls = 0
        self._rng = random.Random(seed)
        self._journal = Journal(store, project=os.sep)
        sessions = range(kills // KILLS_PER_SESSION + 1)
        self._sessions = [self._journal.create_session(f"Soak {number}") for number in sessions]
        self._acknowledged = {}  # request id: session, step id and length

    def next_call(self):
        if self.counts["kills"] == self._kills:
            return None
        self._calls += 1
        # The kernel can cut a write short only between pages.
        length = 90_000 if self._rng.random() < 0.1 else 760
        return {
            "session_id": self._sessions[self.counts["kills"] // KILLS_PER_SESSION],
            "request_id": f"r{self._calls}",
            "content": f"r{self._calls} ".ljust(length, "x"),
        }

    def next_kill(self):
        if self._planned == self._kills or self._rng.random() > KILL_CHANCE:
            return None
        self._planned += 1
        return time.monotonic() + self._rng.uniform(0, KILL_WITHIN_SECONDS)

    def is_acknowledged(self, call, result):
        if result.get("isError"):
            if not result["content"][0]["text"].startswith("STORAGE_BUSY"):
                raise SystemExit(result["content"][0]["text"])
            self.counts["busy"] += 1
            return False
        step_id = result["structuredContent"]["step_id"]
        self._acknowledged[call["request_id"]] = (call["session_id"], step_id, len(call["content"]))
        return True

    def run(self):
        writers = [Writer(self) for _ in range(WRITERS)]
        try:
            while self.counts["kills"] < self._kills or any(writer.call for writer in writers):
                doomed = min(writers, key=lambda writer: writer.dies_at or float("inf"))
                wait = doomed.dies_at - time.monotonic() if doomed.dies_at else PATIENCE_SECONDS
                if wait <= 0:
                    self.counts["kills"] += 1
                    doomed.kill_and_restart()
                    continue
                # Polling counts in whole milliseconds, so the wait for a kill is a spin.
                ready = self.selector.select(0 if doomed.dies_at else wait)
                if not ready and not doomed.dies_at:
                    raise SystemExit("No server answers.")
                for key, _ in ready:
                    key.data.read()
        finally:
            for writer in writers:
                writer.stop()

    def report(self):
        stored, types, damaged = Counter(), Counter(), 0
        for session_id in self._sessions:
            try:
                for event in self._journal.events(session_id):
                    types[event["type"]] += 1
                    for step in event.get("steps", ()):
                        key = step["text"].split()[0]
                        stored[key, (session_id, step["id"], len(step["text"]))] += 1
            except JournalError:
                damaged += 1
        lost = sum(pair not in stored for pair in self._acknowledged.items())
        return {
            "kills": self.counts["kills"],
            "acknowledged writes": len(self._acknowledged),
            "retries that found their first try": types["retried"],
            "torn tails recovered": types["tail_recovered"],
            "refused as busy": self.counts["busy"],
            "lost": lost,
            "doubled": stored.total() - len({key for key, _ in stored}),
            "damaged logs": damaged,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for module in PRELOADED:
        import_module(f"seqthink.{module}")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(os.path.join(folder, "store"), options.kills, options.seed)
        soak.run()
        report = soak.report()
    for name, count in {**report, "seconds": round(time.monotonic() - started)}.items():
        print(f"{name:<36}{count:>8,}")
    raise SystemExit(bool(report["lost"] or report["doubled"] or report["damaged logs"]))


if __name__ == "__main__":
    main()
