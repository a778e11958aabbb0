"""The options, and the real server process with and without them."""

import json
import os
import sys

import pytest

from seqthink.llm import ModelOptions, with_models
from seqthink.tools.toolbox import Toolbox
from tests.llm.mock import Answer
from tests.support import RawServer, refused

# Runs the command, and writes down what it imports of the models and any use of the network.
WATCHED = """
import socket, sys, traceback
seen = open(sys.argv.pop(1), "w", buffering=1)

def is_for_a_socket_pair():  # Windows builds an event loop's pair from loopback sockets
    return any("socketpair" in frame.name for frame in traceback.extract_stack())

def watch(event, given):
    if event == "import" and given[0] in ("openai", "dotenv", "seqthink.llm"):
        print(given[0], file=seen)
    if event in ("socket.getaddrinfo", "socket.gethostbyname") or (
        event == "socket.__new__" and given[1] in (socket.AF_INET, socket.AF_INET6)
    ) and not is_for_a_socket_pair():
        print("network", file=seen)

sys.addaudithook(watch)
from seqthink.cli import main
main()
"""


def watched(report, store, *options, **variables):
    argv = [sys.executable, "-c", WATCHED, report, "--store", store, "--tools", "all", *options]
    return RawServer(argv, env={**os.environ, **variables})


def thought(number):
    counters = {"thoughtNumber": number, "totalThoughts": 9, "nextThoughtNeeded": True}
    return {"name": "sequentialthinking", "arguments": {"thought": f"No. {number}", **counters}}


def test_without_a_flag_nothing_is_imported_and_no_socket_opened(store, tmp_path, endpoint):
    report = tmp_path / "seen"
    keys = dict.fromkeys(["OPENROUTER_API_KEY", "OPENAI_API_KEY", "SEQTHINK_MODEL_KEY"], "a-key")
    url = endpoint.url
    with watched(report, store, "--model-url", url, OPENAI_BASE_URL=url, **keys) as server:
        assert "analysis" not in server.ok("sequentialthinking", thought="Slow.")
        for _ in range(2):
            server.ok("process_thought", thought="Sluggish.")
        assert len(server.ok("search_steps", query="slow")["results"]) == 1
    assert report.read_text() == ""
    assert endpoint.requests == []


@pytest.mark.anyio
async def test_a_slow_model_holds_up_nothing_else(extra, store, tmp_path, endpoint, journal):
    report = tmp_path / "seen"
    with watched(report, store, "--analyze-with", "first", "--model-url", endpoint.url) as server:
        endpoint.will(Answer(held=True))
        held = server.send("tools/call", thought(1))
        await endpoint.has_received(1)
        assert server.request("ping")["result"] == {}

        later = [server.send("tools/call", thought(number)) for number in range(2, 7)]
        replies = {reply["id"]: reply["result"] for reply in (server.receive() for _ in later)}
        results = [replies[id_]["structuredContent"] for id_ in later]
        assert [result["thoughtHistoryLength"] for result in results] == [2, 3, 4, 5, 6]
        assert json.loads(replies[later[0]]["content"][0]["text"])["analysis"] == "first says so."

        cancel = {"method": "notifications/cancelled", "params": {"requestId": held}}
        server.write(json.dumps({"jsonrpc": "2.0", **cancel}).encode() + b"\n")
        server.process.stdin.close()
        assert server.process.wait() == 0

    session = journal.load(results[0]["sessionId"])
    assert [step.number for step in session.history.steps] == [1, 2, 3, 4, 5, 6]
    assert session.analyses.keys() == {"s2", "s3", "s4", "s5", "s6"}
    assert set(report.read_text().split()) == {"openai", "dotenv", "seqthink.llm", "network"}


@pytest.mark.parametrize("missing", ["openai", "dotenv"])
def test_a_flag_without_the_extra_names_the_install_command(tools, endpoint, monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    with refused("INVALID_INPUT", r'pip install "\.\[models\]"'):
        with_models(tools.toolbox, ModelOptions("first", None, None, endpoint.url, None, 45))


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"refine_with": "second"}, "Add --analyze-with"),
        ({"analyze_with": "first"}, "Add sequential to --tools"),
        ({"embed_with": "vectors"}, "Add notes or staged to --tools"),
        ({"embed_with": "vectors", "model_timeout": float("nan")}, "--model-timeout"),
    ],
)
def test_options_that_could_do_nothing_are_refused(extra, journal, endpoint, options, fix):
    chosen = ModelOptions(None, None, None, endpoint.url, None, 45)._replace(**options)
    with refused("INVALID_INPUT", fix):
        with_models(Toolbox(journal, []), chosen)
