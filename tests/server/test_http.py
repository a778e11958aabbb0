"""Both HTTP transports, through real servers on loopback."""

import json
import time

import httpx2
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from seqthink import Journal
from seqthink.domain import limits
from seqthink.storage.store import SESSIONS, Store
from tests.platforms import needs_sigterm
from tests.server.http_server import HELLO, TOKEN, HttpServer, message

TRANSPORTS = ["streamable-http", "sse"]


@pytest.fixture(scope="module", params=TRANSPORTS)
def server(request, tmp_path_factory):
    options = ["--tools", "all", "--allowed-host", "notes.example"]
    with HttpServer(tmp_path_factory.mktemp("http"), *options, transport=request.param) as running:
        yield running
        assert running.stop() == "", "nothing is printed for a call, good or bad"


def held(server, session_id):
    return Store(str(server.store)).lock(SESSIONS, session_id)


def texts(server, session_id):
    with Journal(server.store) as journal:
        return [step.text for step in journal.load(session_id).history.steps]


@pytest.mark.parametrize(
    "credentials",
    [None, "", "Bearer", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}é"],
)
def test_without_the_token_every_route_and_method_gets_401_and_no_more(server, credentials):
    client = server.client()
    headers = {**client.headers, "Authorization": credentials}
    call = message("tools/call", {"name": "create_session", "arguments": {"title": "Let in"}})
    for path in (server.path, client.path, "/", f"{server.path}?access_token={TOKEN}"):
        for method in ("POST", "GET", "DELETE", "OPTIONS", "HEAD"):
            answer = server.request(call, headers, method, path)
            assert (answer.status, answer.body) == (401, b"")
            assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert client.ok("list_sessions", search="Let in")["sessions"] == []


@pytest.mark.parametrize(
    ("headers", "refusal"),
    [
        ({"Host": "other.example"}, 421),
        ({"Host": "notes.example.other.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "notes.example", "Origin": "https://notes.example"}, None),
        ({"Host": "notes.example:8443", "Origin": "http://localhost:3000"}, None),
    ],
)
def test_host_and_origin_must_be_known_names(server, headers, refusal):
    client = server.client()
    status = server.request(message("ping"), client.headers | headers, path=client.path).status
    assert status in ([refusal] if refusal else [200, 202])
    if refusal:
        assert server.request(headers=headers, method="GET").status == refusal


def test_a_bad_body_is_refused_by_name_and_the_next_call_works(server):
    client = server.client()
    too_long = b" " * (limits.REQUEST_BYTES + 1)
    for body, status, named in [
        (too_long, 413, "4 MiB"),
        (iter([too_long]), 413, "4 MiB"),  # chunked, so with no length declared
        (message("ping", {"a": json.loads("[" * 63 + "]" * 63)}), 400, "64 levels"),
        ("[" * 100_000, 400, "64 levels"),
        (b"\xff{", 400, "not JSON"),
        (f"[{message('ping')}]", 400, "no JSON-RPC batches"),
    ]:
        answer = client.post(body)
        assert answer.status == status
        assert named in json.loads(answer.body)["error"]["message"]
    assert client.post('{"jsonrpc":"1.0"}').status == 400
    assert client.post(message("ping").ljust(limits.REQUEST_BYTES)).status in (200, 202)
    assert client.ok("list_sessions")["limit"] == 20


def test_half_an_emoji_is_stored_as_a_replacement_with_a_warning(server):
    added = server.client().ok("add_step", content="whole 🙂, cut here \ud83d")
    assert "U+FFFD" in added["warnings"][0]
    assert texts(server, added["session_id"]) == ["whole 🙂, cut here \ufffd"]


def test_clients_never_share_an_implicit_session(server):
    clients = [server.client(), server.client()]
    notes, chains = [], []
    for number in (1, 2):
        for client in clients:
            notes.append(client.ok("add_step", content="A note.")["session_id"])
            thought = client.ok("sequentialthinking", thought="A thought.", thoughtNumber=number)
            chains.append(thought["sessionId"])
            assert client.ok("thinkseq", thought="Another.")["result"]["thoughtNumber"] == number
            client.ok("resume", session_id=notes[-1])
    assert notes[:2] == notes[2:]
    assert chains[:2] == chains[2:]
    assert len({*notes, *chains}) == 4
    latecomer = server.client().ok("sequentialthinking", thought="Mine.", thoughtNumber=3)
    assert latecomer["sessionId"] not in chains


def test_one_clients_calls_at_once_start_one_session(server):
    client = server.client()
    waiting = [client.start("add_step", content=f"Note {n}.") for n in range(20)]
    [session_id] = {result()["structuredContent"]["session_id"] for result in waiting}
    assert len(texts(server, session_id)) == 20


def test_calls_that_wait_for_a_locked_session_stall_no_other(server):
    client = server.client()
    locked, free = (client.ok("create_session", title=title)["session_id"] for title in "ab")
    with held(server, locked):
        # More than the 40 threads that anyio offers by default.
        waiting = [client.start("add_step", session_id=locked, content="x") for _ in range(50)]
        client.ok("add_step", session_id=free, content="From the same client.")
        server.client().ok("add_step", content="From another.")
    # Had the two above waited for these, these would have given up with STORAGE_BUSY.
    assert not any(result()["isError"] for result in waiting)


@pytest.mark.parametrize("server", ["streamable-http"], indirect=True)
def test_a_stateless_request_has_no_current_session_even_with_a_session_header(server):
    other = server.client()
    session_id = other.ok("create_session", title="Theirs")["session_id"]

    def add_step(**arguments):
        prefix, version = "io.modelcontextprotocol/", "2026-07-28"
        meta = {"protocolVersion": version, "clientCapabilities": {}}
        meta = {prefix + k: v for k, v in (meta | {"clientInfo": HELLO["clientInfo"]}).items()}
        call = message("tools/call", {"name": "add_step", "arguments": arguments, "_meta": meta})
        headers = {"MCP-Protocol-Version": version, "Mcp-Method": "tools/call"}
        answer = server.request(call, other.headers | headers | {"Mcp-Name": "add_step"})
        return json.loads(answer.body)["result"]

    assert not add_step(session_id=session_id, content="Named \ud83d")["isError"]
    assert "stateless HTTP has no current session" in add_step(content="x")["content"][0]["text"]
    assert texts(server, session_id) == ["Named \ufffd"]
    assert server.request(message("ping"), {"Mcp-Session-Id": "made-up"}).status == 404


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdks_client_records_and_resumes(server, mode):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        if server.transport == "sse":
            transport = sse_client(server.url, headers)
        else:
            transport = streamable_http_client(server.url, http_client=http)
        async with Client(transport, mode=mode) as client:
            made = await client.call_tool("create_session", {"title": "Over HTTP"})
            here = {"session_id": made.structured_content["session_id"]}
            await client.call_tool("add_step", here | {"content": "Widen it.", "kind": "decision"})
            resumed = await client.call_tool("resume", here)
    assert "s1 Widen it." in resumed.structured_content["brief"]


@pytest.mark.parametrize("transport", TRANSPORTS)
@needs_sigterm
def test_sigterm_answers_the_calls_under_way_and_then_exits(tmp_path, transport):
    with HttpServer(tmp_path, transport=transport, token="") as server:
        assert str(server.store / "token") in server.token_line
        server.token = (server.store / "token").read_text()
        client = server.client()
        session_id = client.ok("create_session", title="Drained")["session_id"]
        with held(server, session_id):
            result = client.start("add_step", session_id=session_id, content="The last one.")
            client.start_request("ping", {})()  # so the call above has arrived
            server.process.terminate()
            while server.request().status != 503:
                pass
            time.sleep(0.8)  # longer than an event stream takes to see a signal
        assert result()["structuredContent"]["step_id"] == "s1"
        assert (server.process.wait(60), server.process.stderr.read()) == (0, "")
