"""Ways to drive seqthink: in this process, through a real server, and from the command line."""

import json
import subprocess
import sys
from contextlib import suppress
from functools import cache

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from seqthink import JournalError
from seqthink import tools as toolsets
from seqthink.cli import cli
from seqthink.domain.card import card_of
from seqthink.hooks.identify import identifier
from seqthink.tools.context import Connection, Settings
from seqthink.tools.schemas import output_schema
from seqthink.tools.toolbox import Toolbox

SEQTHINK = [sys.executable, "-m", "seqthink"]


@cache
def _validator(shape):
    return Draft202012Validator(output_schema(shape))


class Tools:
    """One client of every toolset, without a transport: `tools.add_step(content="…")`.

    A result is checked against its output schema, and a refusal is raised.
    """

    def __init__(self, journal, connection=None, environment=None, **settings):
        settings = Settings(**settings)
        self.journal = journal
        self.connection = connection or Connection()
        self.meta = None
        tools = toolsets.tools_of(toolsets.TOOLSETS, settings)
        self.toolbox = Toolbox(
            journal, tools, settings, identifier(journal.reader, environment or {})
        )

    def by(self, **meta):
        """The same server and connection, for a caller that sends this `_meta`."""
        caller = object.__new__(Tools)
        vars(caller).update(vars(self), meta=meta)
        return caller

    def call(self, name, arguments):
        reply = self.toolbox.call(name, arguments, self.connection, "tests", self.meta)
        if reply.error:
            raise reply.error
        result = json.loads(json.dumps(reply.result))
        _validator(self.toolbox.tools[name].result).validate(result)
        return result

    def __getattr__(self, name):
        return lambda **arguments: self.call(name, arguments)


def status_view(history, step_id):
    return card_of(history, step_id).status_fields()


def refused(code, match=""):
    """`with refused("CONFLICT", "current_version=2"): …`"""
    return pytest.raises(JournalError, match=f"^{code}: .*{match}")


def command(*arguments, store=None, input=None):
    """Run a command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    arguments = [*map(str, arguments), *(["--store", str(store)] if store else [])]
    return CliRunner().invoke(cli, arguments, input=input, catch_exceptions=False)


def sdk_client(store, *options, env=None, **client_options):
    """The SDK's client on a real server process: `async with sdk_client(store) as client`."""
    from mcp import Client, StdioServerParameters

    arguments = [*SEQTHINK[1:], "--store", str(store), *map(str, options)]
    server = StdioServerParameters(command=SEQTHINK[0], args=arguments, env=env)
    return Client(server, **client_options)


class RawServer:
    """A server process spoken to in raw lines, for what the SDK's client would never send."""

    def __init__(self, argv, env=None, handshake=True, stderr=subprocess.DEVNULL, **popen):
        self.process = subprocess.Popen(
            [str(word) for word in argv],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=env,
            **popen,
        )
        self._last_id = 0
        if handshake:
            self.initialize()

    @classmethod
    def on(cls, store, *options, **keywords):
        return cls([*SEQTHINK, "--store", store, *options], **keywords)

    def initialize(self):
        client = {"name": "raw", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        answer = self.request("initialize", hello)
        self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        return answer

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, params=None):
        self._last_id += 1
        message = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params or {}}
        self.write(json.dumps(message).encode() + b"\n")
        return self._last_id

    def receive(self):
        """The next response. Raises EOFError once the server is gone."""
        while (line := self.process.stdout.readline()).endswith(b"\n"):
            if "id" in (message := json.loads(line)):
                return message
        raise EOFError

    def request(self, method, params=None):
        self.send(method, params)
        return self.receive()

    def call(self, name, arguments):
        """The whole result, with `isError`, `content` and `structuredContent`."""
        return self.request("tools/call", {"name": name, "arguments": arguments})["result"]

    def ok(self, name, **arguments):
        result = self.call(name, arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        with suppress(BrokenPipeError):
            self.process.__exit__(*exception)
