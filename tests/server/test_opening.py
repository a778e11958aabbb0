"""The opening is answered before the SDK is loaded, and as the SDK would answer it."""

import json

import pytest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from seqthink import Journal
from seqthink.server.opening import ENVELOPE_REVISIONS, HANDSHAKE_REVISIONS
from tests.server.watching import WatchedServer

CLIENT = {"name": "the-client", "version": "1"}
CAPABILITIES = {"roots": {"listChanged": True}, "elicitation": {"form": {}}}
WRITE = {"name": "add_step", "arguments": {"content": "A note"}}


def handshake(revision="2025-11-25", **more):
    return {"protocolVersion": revision, "clientInfo": CLIENT, "capabilities": CAPABILITIES} | more


def envelope(revision="2026-07-28", **more):
    parts = {"protocolVersion": revision, "clientInfo": CLIENT, "clientCapabilities": CAPABILITIES}
    return {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in (parts | more).items()}}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """One that can never load the SDK, one that always asks it, and one as it ships."""
    with (
        WatchedServer(tmp_path_factory.mktemp("direct"), "hold-sdk", handshake=False) as direct,
        WatchedServer(tmp_path_factory.mktemp("sdk"), "only-sdk", handshake=False) as sdk,
        WatchedServer(tmp_path_factory.mktemp("both"), handshake=False) as both,
    ):
        yield direct, sdk, both


def test_the_sdk_knows_every_revision_that_is_answered_without_it():
    assert set(HANDSHAKE_REVISIONS) <= set(HANDSHAKE_PROTOCOL_VERSIONS)
    assert set(ENVELOPE_REVISIONS) <= set(MODERN_PROTOCOL_VERSIONS)


@pytest.mark.parametrize("revision", HANDSHAKE_REVISIONS + ENVELOPE_REVISIONS)
def test_the_replies_equal_the_sdks_own(servers, revision):
    if revision in HANDSHAKE_REVISIONS:
        params, requests = {}, [("initialize", handshake(revision)), ("ping", {})]
    else:
        params = envelope(revision, logLevel="info")
        requests = [("server/discover", params)]
    written = {"name": "thinkseq", "arguments": {"thought": "x", "sessionId": revision}}
    refused = {"name": "add_step", "arguments": {}}
    requests += [("tools/list", params), *(("tools/call", params | c) for c in (written, refused))]
    direct, sdk, _ = servers
    for request in requests:
        assert direct.request(*request)["result"] == sdk.request(*request)["result"]
    assert (direct.runs(), sdk.runs()) == tuple(
        [f"thinkseq:{path}", f"add_step:{path}"] for path in ("direct", "sdk")
    )


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("initialize", handshake("2023-01-01")),
        ("initialize", handshake("2026-07-28")),
        ("initialize", handshake(clientInfo={"name": "no version"})),
        ("initialize", handshake(capabilities=[])),
        ("server/discover", {}),
        ("server/discover", envelope("2099-01-01")),
        ("server/discover", envelope("2025-11-25")),
        ("server/discover", envelope(clientCapabilities=None)),
        ("server/discover", envelope(clientInfo=None)),
        ("ping", envelope()),
        ("tools/list", {"cursor": 5}),
        ("tools/list", {"_meta": {"progressToken": {}}}),
        ("tools/call", {"name": ["add_step"]}),
        ("tools/call", {"name": "add_step", "arguments": "text"}),
    ],
)
def test_anything_unfamiliar_gets_the_sdks_reply(servers, method, params):
    replies = []
    for server in servers[1:]:
        server.initialize()
        replies.append(server.request(method, params) | {"id": None})
    assert replies[0] == replies[1]


def test_calls_run_directly_after_a_handshake_that_the_sdk_negotiated(servers):
    server = servers[2]
    server.request("initialize", handshake("2023-01-01"))
    server.ok("add_step", content="x")
    assert server.runs()[-1] == "add_step:direct"


@pytest.mark.parametrize("revision", ["2026-07-28", "2099-01-01"])
def test_initialize_is_served_after_an_abandoned_discover(tmp_path, revision):
    """The requests wait in the pipe, as they do when the server starts slowly."""
    with WatchedServer(tmp_path, handshake=False) as server:
        abandoned = server.send("server/discover", envelope(revision))
        server.cancel(abandoned)
        opened = server.send("initialize", handshake())
        sent = [server.send("prompts/list"), server.send("tools/call", WRITE)]
        server.process.stdin.close()
        replies = {reply["id"]: reply for reply in map(json.loads, server.process.stdout)}
    assert replies[opened]["result"]["protocolVersion"] == "2025-11-25"
    assert replies[sent[0]]["result"]["prompts"]
    assert replies[sent[1]]["result"]["structuredContent"]["step_id"] == "s1"


def test_what_needs_the_sdk_waits_for_it_and_the_sdk_learns_who_the_client_is(tmp_path):
    with WatchedServer(tmp_path, "hold-sdk") as server:
        session_id = server.ok("create_session", title="T")["session_id"]
        server.path = "sdk"
        sent = [server.start("add_step", content="First"), server.send("tools/call", WRITE)]
        assert server.request("ping")["result"] == {}
        (tmp_path / "sdk").touch()
        server.process.stdin.close()
        replies = [json.loads(line) for line in server.process.stdout]
        assert [(r["id"], r["result"]["isError"]) for r in replies] == [(n, False) for n in sent]
        assert server.runs() == ["create_session:direct", "add_step:sdk", "add_step:direct"]
    with Journal(tmp_path / "store") as journal:
        assert [event["client"] for event in journal.events(session_id)] == ["raw"] * 3


def test_a_slow_first_write_holds_up_no_ping(tmp_path):
    with WatchedServer(tmp_path, "hold-sdk") as server:
        slow = server.start("add_step", content="slow", hold=True)
        server.wait_for_a_run()
        assert server.request("ping")["result"] == {}
        server.release()
        assert server.receive()["id"] == slow
        assert server.runs() == ["add_step:direct"]


def test_a_client_that_only_uses_tools_never_waits_for_the_sdk(tmp_path):
    with WatchedServer(tmp_path, "hold-sdk", handshake=False) as server:
        assert server.request("ping")["result"] == {}
        server.cancel(server.send("server/discover", envelope()))
        assert server.receive()["result"]["supportedVersions"]
        server.send("tools/list", envelope())
        server.send("tools/call", {"name": "list_sessions"} | envelope())
        server.process.stdin.close()
        assert server.receive()["result"]["tools"]
        assert server.receive()["result"]["structuredContent"]["sessions"] == []
        assert server.process.wait() == 0
