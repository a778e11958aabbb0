"""Which stdio calls wait for which, whether they run directly or through the SDK."""

import json
import re
from contextvars import copy_context
from unittest.mock import Mock

import pytest

from seqthink import Step
from seqthink.cancellation import Cancelled, cancelling_on_exit
from seqthink.index import words
from tests.server.watching import WatchedServer
from tests.support import command


@pytest.fixture(scope="module", params=["direct", "sdk"])
def shared_server(request, tmp_path_factory):
    with WatchedServer(tmp_path_factory.mktemp("watched")) as running:
        running.path = request.param
        yield running


@pytest.fixture
def server(shared_server):
    (shared_server.folder / "release").unlink(missing_ok=True)
    shared_server.session_id = shared_server.ok("create_session", title="T")["session_id"]
    shared_server.runs()
    return shared_server


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_slow_write_runs_once_and_holds_up_later_calls_but_no_ping(server, cancelled):
    slow = server.start("add_step", content="slow", hold=True)
    server.wait_for_a_run()
    assert server.request("ping")["result"] == {}
    if cancelled:
        server.cancel(slow)
    later = server.start("add_step", content="later")
    assert server.request("ping")["result"] == {}
    server.release()
    expected = [later] if cancelled else [slow, later]
    assert [server.receive()["id"] for _ in expected] == expected
    assert server.runs() == [f"add_step:{server.path}"] * 2
    assert server.texts(server.session_id) == ["slow", "later"]


def test_a_crash_is_answered_and_serving_goes_on(server):
    server.start("add_step", fail=True)
    assert "error" in server.receive()
    assert server.ok("add_step", content="next")["step_id"] == "s1"
    assert server.runs() == [f"add_step:{server.path}", "add_step:direct"]


@pytest.mark.parametrize("tool", ["search_steps", "list_sessions", "read_session"])
def test_a_slow_read_holds_up_no_later_call(server, tool):
    arguments = {"search_steps": {"query": "x"}, "read_session": {"session_id": server.session_id}}
    slow = server.start(tool, hold=True, **arguments.get(tool, {}))
    assert server.ok("add_step", content="later")["step_id"] == "s1"
    server.release()
    reply = server.receive()
    assert (reply["id"], reply["result"]["isError"]) == (slow, False)


def test_a_read_waits_for_earlier_writes(server):
    write = server.start("add_step", content="An aardvark.", hold=True)
    search = server.start("search_steps", query="aardvark")
    assert server.request("ping")["result"] == {}
    assert f"search_steps:{server.path}" not in server.runs()
    server.release()
    written, found = server.receive(), server.receive()
    assert (written["id"], found["id"]) == (write, search)
    assert len(found["result"]["structuredContent"]["results"]) == 1


def test_a_slow_resume_still_decides_where_the_next_write_goes(server):
    server.ok("create_session", title="Another")
    server.start("resume", session_id=server.session_id, hold=True)
    server.start("add_step", content="later")
    assert server.request("ping")["result"] == {}
    server.release()
    sessions = [server.receive()["result"]["structuredContent"]["session_id"] for _ in "12"]
    assert sessions == [server.session_id] * 2


def test_a_call_that_is_cancelled_while_it_waits_never_runs(server):
    slow = server.start("add_step", content="slow", hold=True)
    server.cancel(str(server.start("add_step", content="cancelled")))
    assert server.request("ping")["result"] == {}
    server.release()
    assert server.receive()["id"] == slow
    assert server.texts(server.session_id) == ["slow"]


def test_an_id_in_use_is_refused(server):
    slow = server.start("add_step", content="slow", hold=True)
    server.write(json.dumps({"jsonrpc": "2.0", "id": slow, "method": "ping"}).encode() + b"\n")
    assert server.receive()["error"]["code"] == -32600
    server.release()
    assert server.receive()["result"]["structuredContent"]["step_id"] == "s1"


def test_a_resource_is_read_after_earlier_writes(server):
    server.start("add_step", content="An aardvark.", hold=True)
    server.send("resources/read", {"uri": f"seqthink://sessions/{server.session_id}/resume"})
    assert server.request("ping")["result"] == {}
    server.release()
    _, read = server.receive(), server.receive()
    assert "An aardvark." in read["result"]["contents"][0]["text"]


@pytest.mark.parametrize("path", ["direct", "sdk"])
def test_a_cancelled_read_gets_no_reply_and_stops(tmp_path, path):
    with WatchedServer(tmp_path) as server:
        server.path = path
        search = server.start("search_steps", query="x", hold=True)
        server.ok("add_step", content="later")
        server.cancel(search)
        server.process.stdin.close()
        # A thread that still ran would hold up the exit until the shutdown timeout, with code 1.
        assert (server.process.stdout.read(), server.process.wait()) == (b"", 0)


def test_a_cancelled_search_stops_indexing_and_the_next_one_finds_everything(journal, monkeypatch):
    for _ in range(5):
        journal.add_steps(journal.create_session("T"), [Step("An aardvark.")])
    with cancelling_on_exit():
        abandoned = copy_context()  # as a worker thread inherits it
    add_some = Mock(wraps=words._enter_some)
    monkeypatch.setattr(words, "_enter_some", add_some)
    with pytest.raises(Cancelled):
        abandoned.run(journal.search, "aardvark")
    assert add_some.call_count == 0
    assert (len(journal.search("aardvark")), add_some.call_count) == (5, 5)


@pytest.mark.parametrize("shared_server", ["sdk"], indirect=True)
@pytest.mark.parametrize("meta", [{"progressToken": {}}, {"progressToken": 1.5}, [], None])
def test_malformed_meta_is_left_to_the_sdk(server, meta):
    server.request("tools/call", {"name": "add_step", "arguments": {"content": "x"}, "_meta": meta})
    assert "add_step:direct" not in server.runs()


def results_of_the_same_calls(folder, mode):
    """Every result, with session ids and times made comparable, and the path of each call."""
    folder.mkdir()
    results = []
    with WatchedServer(folder, mode) as server:

        def call(name, **arguments):
            params = {"name": name, "arguments": arguments}
            results.append(server.request("tools/call", params)["result"])
            return results[-1].get("structuredContent")

        def think(chain, number):
            numbers = {"thoughtNumber": number, "totalThoughts": 5, "nextThoughtNeeded": True}
            return call(
                "sequentialthinking", thought=chain, requestId=f"{chain}{number}", **numbers
            )

        [chain_a] = {think("A", number)["sessionId"] for number in (1, 2, 3)}
        chain_b = think("B", 1)["sessionId"]
        assert command("delete", chain_b, "--yes", store=folder / "store").exit_code == 0
        orphan = think("B", 2)
        assert orphan["sessionId"] not in (chain_a, chain_b)
        assert orphan["warnings"]

        notes = call("add_step", content="Half \ud83d", request_id="r")["session_id"]
        call("add_step", content="Half \ud83d", request_id="r")
        call("add_step", content="Different", request_id="r")
        call("add_step", content="x", refutes=["s9"])
        call("add_step", content="x", confidence=float("nan"))
        call("add_step", content="x", expected_version=10**30)
        call("add_steps", steps='[{"content": "Sent as a string"}]')
        call("process_thought", thought="x", stage="Research")
        call("thinkseq", thought="x", sessionId="named")
        call("thinkseq", thought="")
        call("read_session", session_id=notes)
        call("no_such_tool")
        runs = server.runs()
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.+]+", "TIME", json.dumps(results))
    for number, session_id in enumerate([chain_a, chain_b, orphan["sessionId"], notes]):
        text = text.replace(session_id, f"SESSION{number}")
    return json.loads(text), runs


def test_both_paths_give_the_same_results(tmp_path):
    direct, direct_runs = results_of_the_same_calls(tmp_path / "direct", "hold-sdk")
    sdk, sdk_runs = results_of_the_same_calls(tmp_path / "sdk", "only-sdk")
    assert direct == sdk
    assert sdk_runs == [run.replace(":direct", ":sdk") for run in direct_runs]
