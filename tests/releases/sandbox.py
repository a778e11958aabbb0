"""A scratch home, git repository and store in which one version of seqthink is run."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress

CACHE_PY = "".join(f"def lookup_{n}(key):\n    return table[key + {n}]\n\n" for n in range(12))
_FILES = {"src/cache.py": CACHE_PY, "src/proxy.conf": "limit 2g;\ntimeout 30;\n", "README": "Hi\n"}
_COMMITTER = {"NAME": "Ada", "EMAIL": "ada@example.com", "DATE": "2026-01-31T09:30:00Z"}


class Sandbox:
    """Each version gets the same paths and the same commit, so results can be compared on them."""

    def __init__(self, root, python):
        self.root, self.python = root, python
        self.home, self.project, self.store = root / "home", root / "shop", root / "store"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TZ": "UTC",
            "LANG": "C.UTF-8",
            "SEQTHINK_STORE": str(self.store),
            "PYTHONPATH": str(self.home),  # where a test puts a custom toolset
            # In b3d9df1, the order of a set breaks ties between related thoughts.
            "PYTHONHASHSEED": "0",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def start_empty(self):
        shutil.rmtree(self.root, ignore_errors=True)
        self.home.mkdir(parents=True)
        (self.project / "src").mkdir(parents=True)
        for path, text in _FILES.items():
            (self.project / path).write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", "https://github.com/example/shop.git")
        self.git("add", ".")
        self.git("commit", "-m", "Begin")
        return self

    def start_from(self, saved):
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(saved, self.root)
        return self

    def git(self, *arguments):
        people = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in _COMMITTER.items()
        }
        self._run("git", *arguments, env=self.environment | people).check_returncode()

    def command(self, *arguments, input=""):
        return self._run(self.python, "-m", "seqthink", *arguments, input=input)

    def script(self, source):
        """What a Python program prints."""
        done = self._run(self.python, "-c", source)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def logs(self):
        """The events of each session by its id, and those of the store-level log as `calls`."""
        found = {log.stem: _events(log) for log in self.store.glob("sessions/*.jsonl")}
        months = sorted(self.store.glob("calls/*.jsonl"))
        return found | {"calls": [event for month in months for event in _events(month)]}

    @contextmanager
    def server(self, *flags):
        process = subprocess.Popen(
            [self.python, "-m", "seqthink", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.project,
            env=self.environment,
        )
        try:
            yield Server(process)
            process.communicate(timeout=60)
            assert process.returncode == 0
        finally:
            process.kill()
            with suppress(BrokenPipeError):
                process.__exit__(None, None, None)

    def _run(self, *argv, **options):
        options = {"env": self.environment, "cwd": self.project, "timeout": 120} | options
        return subprocess.run(argv, capture_output=True, encoding="utf-8", **options)


class Server:
    """An MCP client in raw lines. tests.support has one too, but imports seqthink's internals."""

    def __init__(self, process):
        self._process, self._last_id = process, 0
        client = {"name": "releases", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self._send(method="notifications/initialized")

    def request(self, method, params):
        self._last_id += 1
        self._send(id=self._last_id, method=method, params=params)
        for line in self._process.stdout:
            if (message := json.loads(line)).get("id") == self._last_id:
                return message.get("result") or {"error": message["error"]}
        raise EOFError(f"The server ended before it answered {method} {params}.")

    def call(self, tool, arguments):
        """`refused` is the error code, or None. Then comes the `message` or the `result`."""
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        if "error" in reply:
            return {"refused": reply["error"]["code"], "message": reply["error"]["message"]}
        text, result = reply["content"][0]["text"], reply.get("structuredContent")
        if not reply.get("isError"):
            assert json.loads(text) == result
            return {"refused": None, "result": result}
        if result:  # only thinkseq refuses in structured content
            return {"refused": result["error"]["code"], "result": result}
        return {"refused": re.match(r"\w+", text)[0], "message": text}

    def _send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


def _events(log):
    return [json.loads(line) for line in log.read_bytes().splitlines()]
