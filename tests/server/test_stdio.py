"""The real server process, over its real pipes."""

import json
import os
import signal
import subprocess

import pytest
from mcp import MCPError

from seqthink.storage.store import SESSIONS
from tests.platforms import WINDOWS
from tests.support import SEQTHINK, RawServer, sdk_client


def add_step(text, **arguments):
    return {"name": "add_step", "arguments": {"content": text, **arguments}}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_a_client_of_either_era_records_and_reads(store, journal, mode):
    from mcp.types import Implementation

    named = Implementation(name="the-client", version="1")
    async with sdk_client(store, mode=mode, client_info=named) as client:
        assert len((await client.list_tools()).tools) == 15
        first, second = [await client.call_tool("add_step", {"content": "A note"}) for _ in "12"]
        assert json.loads(second.content[0].text) == second.structured_content
        failed = await client.call_tool("add_step", {"content": "x", "refutes": ["s9"]})
        assert failed.is_error
        assert failed.content[0].text.startswith("INVALID_REFERENCE: ")

        resources = (await client.list_resources()).resources
        texts = [(await client.read_resource(r.uri)).contents[0].text for r in resources]
        assert "s2 A note" in texts[0]
        assert json.loads(texts[1])[0]["step_count"] == 2
        assert "s2 A note" in (await client.get_prompt("resume")).messages[0].content.text
        with pytest.raises(MCPError, match="UNKNOWN_SESSION"):
            await client.read_resource("seqthink://sessions/nope/resume")
    events = journal.events(first.structured_content["session_id"])
    assert [event["client"] for event in events] == ["the-client"] * 3


def test_calls_from_a_file_are_all_answered_in_order_before_exit(store, tmp_path):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    messages = [("initialize", {**hello, "clientInfo": {"name": "file", "version": "1"}})]
    messages += [("tools/call", add_step(f"Prüfe 缓存\u2028{n}")) for n in range(300)]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": n, "method": method, "params": params})
        for n, (method, params) in enumerate(messages)
    ]
    (tmp_path / "calls").write_text("\r\n".join(lines))  # and no newline at the end
    with (tmp_path / "calls").open() as calls:
        done = subprocess.run(
            [*SEQTHINK, "--store", store],
            stdin=calls,
            capture_output=True,
            env={**os.environ, "LANG": "C", "LC_ALL": "C"},
        )
    replies = [json.loads(line) for line in done.stdout.split(b"\n")[1:-1]]
    positions = [(r["id"], r["result"]["structuredContent"]["position"]) for r in replies]
    assert positions == [(n, n) for n in range(1, 301)]
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_client_may_send_everything_before_it_reads_and_then_terminate(store):
    with RawServer.on(store) as server:
        server.ok("add_step", content="first")
        sent = [server.send("tools/call", add_step("x" * 700)) for _ in range(400)]
        if WINDOWS:  # it has no SIGTERM
            server.process.stdin.close()
        else:
            server.process.send_signal(signal.SIGTERM)
        replies = [server.receive() for _ in sent]
        assert [reply["id"] for reply in replies] == sent
        assert replies[-1]["result"]["structuredContent"]["position"] == 401
        assert server.process.wait() == 0


def test_bad_lines_get_errors_and_stall_nothing(store):
    bad = [
        (b"not json", -32700),
        (
            b'{"jsonrpc":"2.0","id":1,"method":"ping","params":' + b"[" * 5000 + b"]" * 5000 + b"}",
            -32600,
        ),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":"' + b"x" * 5_000_000 + b'"}', -32600),
        (b'{"id":1,"method":7}', -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600),
        (b'{"jsonrpc":"2.0","id":"\\ud83d","method":"nope"}', -32601),
    ]
    with RawServer.on(store, stderr=subprocess.PIPE) as server:
        for line, code in bad:
            server.write(line + b"\n")
            assert server.receive()["error"]["code"] == code
            assert server.ok("add_step", content="still here")
        malformed = b'{"jsonrpc":"2.0","method":"notifications/progress","params":{}}\n'
        server.write(malformed * 2000)
        assert server.request("ping")["result"] == {}
        assert "U+FFFD" in server.ok("add_step", content="cut \ud83d")["warnings"][0]


def test_a_batch_is_refused_by_name_and_none_of_it_runs(store):
    with RawServer.on(store, handshake=False) as server:
        hello = {"capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
        server.request("initialize", hello | {"protocolVersion": "2025-03-26"})
        call = {"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": add_step("x")}
        server.write(json.dumps([call]).encode() + b"\n")
        error = server.receive()["error"]
        assert (error["code"], "no JSON-RPC batches" in error["message"]) == (-32600, True)
        assert server.ok("list_sessions")["sessions"] == []


def test_a_held_lock_keeps_the_order_but_not_ping_and_a_cancelled_call_gets_no_reply(
    store, journal
):
    with RawServer.on(store) as server:
        session_id = server.ok("add_step", content="first")["session_id"]
        with journal.store.lock(SESSIONS, session_id):
            waiting, cancelled, last = (server.send("tools/call", add_step(t)) for t in "abc")
            ping = server.send("ping")
            assert server.receive()["id"] == ping
            cancel = {"method": "notifications/cancelled", "params": {"requestId": cancelled}}
            server.write(json.dumps({"jsonrpc": "2.0", **cancel}).encode() + b"\n")
            assert server.request("ping")["result"] == {}
            server.process.stdin.close()
        assert [json.loads(line)["id"] for line in server.process.stdout] == [waiting, last]
        assert server.process.wait() == 0
    assert [step.text for step in journal.load(session_id).history.steps] == ["first", "a", "c"]


def test_the_drain_is_bounded_when_nobody_reads(store):
    with RawServer.on(store, "--shutdown-timeout-ms", "100") as server:
        for _ in range(50):
            server.send("tools/list")
        server.process.stdin.close()
        assert server.process.wait() == 1


def test_the_flags_reach_the_tools(store):
    flags = "--ephemeral --tools thinkseq,staged --max-thoughts 1 --stages Plan,Do,Check"
    flags += " --strict-stages --package-read-timeout-ms 5 --max-memory-mb 1"
    with RawServer.on(store, *flags.split()) as server:
        results = [server.ok("thinkseq", thought="x")["result"] for _ in range(2)]
        assert results[-1]["revisableThoughts"] == [2]
        server.ok("process_thought", thought="x", stage="plan")
        assert server.call("process_thought", {"thought": "x", "stage": "Check"})["isError"]
        assert server.call("add_step", {"content": "x"})["isError"]
    assert not store.exists()
