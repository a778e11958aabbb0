"""SIGKILL real stdio servers while four of them write to one session, and count what was lost.

    python -m tests.faults.soak --kills 1000

Each server is forked from this process, which has already imported the SDK, and then runs
`seqthink serve` on real pipes: a fresh interpreter would spend over a second on imports for each
kill. A kill comes at a random moment in a call. The writer then starts a new server and repeats
the call with its request_id. Needs `fork`. A kill leaves the page cache alone, so this says
nothing of power cuts: test_crashes.py simulates those.

Some steps cite a file and link to earlier sessions, and hooks for that file run all the while. So
the kills also hit the index, which must in the end agree with the logs.
"""

import argparse
import json
import os
import random
import selectors
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from importlib import import_module
from pathlib import Path

from seqthink import Journal, JournalError
from seqthink.cli import cli
from seqthink.read.why import citing

WRITERS, HOOKS = 4, 2
KILLS_PER_SESSION = 20  # a new server replays its session, so sessions are kept short
KILL_CHANCE = 0.1
KILL_WITHIN_SECONDS = 0.003, 0.03  # about a plain write, and one that updates the index
PATIENCE_SECONDS = 60
CITED_FILE = "cited.py"
FAULTS = ("lost", "doubled", "damaged logs", "wrong statuses", "failed hooks")
PRELOADED = (
    "cli.commands.setup",
    "cli.commands.serve",
    "hooks.answer",
    "importing.automatic",
    "server.stdio",
    "server.streams",
    "tools.notes",
)


def fork_command(*words):
    """The command's process id, and the descriptors of its input and its output."""
    (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(their_input)
        os.close(their_output)
        return pid, our_output, our_input
    status = 1
    try:
        os.dup2(their_input, 0)
        os.dup2(their_output, 1)
        os.closerange(3, 1024)
        cli(list(words))
    except SystemExit as ending:
        sys.stdout.flush()
        status = int(bool(ending.code))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


class Writer:
    """One client. It holds on to a call until that is acknowledged."""

    def __init__(self, soak):
        self._soak = soak
        self.call = None
        self.dies_at = None
        self._start()

    def _start(self):
        options = "--store", self._soak.store, "--project", self._soak.project, "--tools", "notes"
        self._pid, self._output, self._input = fork_command("serve", *options)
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
        self._soak.answered_at = time.monotonic()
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


class Hook:
    """One client's hook, which runs again as soon as it has ended."""

    def __init__(self, soak):
        self._soak = soak
        self._start()

    def _start(self):
        soak = self._soak
        soak.counts["hooks"] += 1
        self._pid, output, self._input = fork_command("hook", "claude-code", "--store", soak.store)
        soak.selector.register(self._input, selectors.EVENT_READ, self)
        self._said = b""
        event = {"session_id": f"conversation{soak.counts['hooks']}", "cwd": soak.project}
        if soak.counts["hooks"] % 4:
            path = {"file_path": os.path.join(soak.project, CITED_FILE)}
            event |= {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": path}
        else:
            event |= {"hook_event_name": "SessionStart", "source": "startup"}
        with open(output, "w") as stream:
            json.dump(event, stream)

    def read(self):
        if not self._receive():
            self.stop()
            self._start()

    def stop(self):
        while self._receive():
            pass
        self._soak.selector.unregister(self._input)
        os.close(self._input)
        self._soak.counts["failed hooks"] += os.waitpid(self._pid, 0)[1] != 0
        if self._said:
            context = json.loads(self._said)["hookSpecificOutput"]["additionalContext"]
            self._soak.counts["hooks that spoke"] += bool(context)

    def _receive(self):
        data = os.read(self._input, 1 << 16)
        self._said += data
        return data


class Soak:
    def __init__(self, folder, kills, seed):
        self.store, self.project = os.path.join(folder, "store"), os.path.join(folder, "project")
        os.mkdir(self.project)
        Path(self.project, CITED_FILE).write_text("first = 1\nsecond = 2\n")
        self.selector = selectors.PollSelector()
        self.counts = Counter()
        self.answered_at = time.monotonic()  # by any server
        self._kills = kills
        self._planned = self._calls = 0
        self._rng = random.Random(seed)
        sessions = range(kills // KILLS_PER_SESSION + 1)
        with Journal(self.store, project=self.project) as journal:  # closed before any fork
            self._sessions = [journal.create_session(f"Soak {number}") for number in sessions]
        self._acknowledged = {}  # request id: session, step id, length and links
        self._decisions = []  # the session and the step id of each that was acknowledged
        self._refuted = set()

    def next_call(self):
        if self.counts["kills"] == self._kills:
            return None
        self._calls += 1
        # The kernel can cut a write short only between pages.
        length = 90_000 if self._rng.random() < 0.1 else 760
        call = {
            "session_id": self._sessions[self.counts["kills"] // KILLS_PER_SESSION],
            "request_id": f"r{self._calls}",
            "content": f"r{self._calls} ".ljust(length, "x"),
        }
        if self._rng.random() < 0.3:
            call |= {"kind": "decision", "sources": [f"{CITED_FILE}:1-2"]}
        if self._decisions and self._rng.random() < 0.3:
            session_id, step_id = self._rng.choice(self._decisions)
            if session_id != call["session_id"]:
                call[self._rng.choice(["based_on", "refutes"])] = [f"{session_id}:{step_id}"]
        return call

    def next_kill(self):
        if self._planned == self._kills or self._rng.random() > KILL_CHANCE:
            return None
        self._planned += 1
        return time.monotonic() + self._rng.uniform(0, self._rng.choice(KILL_WITHIN_SECONDS))

    def is_acknowledged(self, call, result):
        if result.get("isError"):
            if not result["content"][0]["text"].startswith("STORAGE_BUSY"):
                raise SystemExit(result["content"][0]["text"])
            self.counts["busy"] += 1
            return False
        step_id = result["structuredContent"]["step_id"]
        written = (call["session_id"], step_id, len(call["content"]), links_of(call))
        self._acknowledged[call["request_id"]] = written
        if "sources" in call:
            self._decisions.append((call["session_id"], step_id))
        self._refuted.update(call.get("refutes", ()))
        return True

    def run(self):
        writers = [Writer(self) for _ in range(WRITERS)]
        hooks = [Hook(self) for _ in range(HOOKS)]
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
                if time.monotonic() - self.answered_at > PATIENCE_SECONDS:
                    raise SystemExit("No server answers.")
                for key, _ in ready:
                    key.data.read()
        finally:
            for process in (*writers, *hooks):
                process.stop()

    def wrong_statuses(self, journal):
        """How many decisions the index lacks, or has with another status than their links give."""
        _, citations = citing(journal.reader.view(), CITED_FILE, 0)
        found = {card.id: card.status for card in citations}
        ids = map(":".join, self._decisions)
        return sum(found.get(id_) != ("refuted" if id_ in self._refuted else "live") for id_ in ids)

    def report(self, journal):
        stored, types, damaged = Counter(), Counter(), 0
        for session_id in self._sessions:
            try:
                for event in journal.events(session_id):
                    types[event["type"]] += 1
                    for step in event.get("steps", ()):
                        key = step["text"].split()[0]
                        written = (session_id, step["id"], len(step["text"]), links_of(step))
                        stored[key, written] += 1
            except JournalError:
                damaged += 1
        lost = sum(pair not in stored for pair in self._acknowledged.items())
        return {
            "kills": self.counts["kills"],
            "acknowledged writes": len(self._acknowledged),
            "with links across sessions": sum(bool(w[-1]) for w in self._acknowledged.values()),
            "hooks": self.counts["hooks"],
            "hooks that spoke": self.counts["hooks that spoke"],
            "retries that found their first try": types["retried"],
            "torn tails recovered": types["tail_recovered"],
            "refused as busy": self.counts["busy"],
            "lost": lost,
            "doubled": stored.total() - len({key for key, _ in stored}),
            "damaged logs": damaged,
            "wrong statuses": self.wrong_statuses(journal),
            "failed hooks": self.counts["failed hooks"],
        }


def links_of(step):
    """Of a call's arguments, or of a stored step."""
    return tuple((name, *step[name]) for name in ("based_on", "refutes") if name in step)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for module in PRELOADED:
        import_module(f"seqthink.{module}")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(folder, options.kills, options.seed)
        soak.run()
        with Journal(soak.store, project=soak.project) as journal:
            report = soak.report(journal)
    for name, count in {**report, "seconds": round(time.monotonic() - started)}.items():
        print(f"{name:<36}{count:>8,}")
    raise SystemExit(any(report[fault] for fault in FAULTS) or not report["hooks that spoke"])


if __name__ == "__main__":
    main()
