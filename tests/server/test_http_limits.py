"""Silent connections and abandoned sessions, against real servers on loopback."""

import http.client
import socket
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from seqthink.storage.store import SESSIONS, Store
from tests.platforms import needs_rlimit
from tests.server.http_server import HttpServer, message


def after(setup):
    """The command for a server that runs these statements first."""
    return [sys.executable, "-c", f"{setup}\nfrom seqthink.cli import main\nmain()"]


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)


def is_closed_by_the_server(connection):
    try:
        return connection.recv(1000) == b""
    except ConnectionError:
        return True


@needs_rlimit
def test_more_silent_connections_than_descriptors_stop_no_client(tmp_path):
    limited = after("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))")
    with HttpServer(tmp_path, command=limited, transport="sse") as server, ExitStack() as stack:
        early = server.client()  # its event stream is the oldest connection, and must stay
        silent = [stack.enter_context(connect(server)) for _ in range(70)]
        assert early.ok("add_step", content="x")["step_id"] == "s1"
        assert server.client().ok("add_step", content="y")["step_id"] == "s1"
        assert is_closed_by_the_server(silent[0])
        assert server.stop() == ""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    small = after(
        "from seqthink.server import http_clients, http_connections\n"
        "http_connections._REQUEST_SECONDS, http_clients._SESSIONS = 1, 3"
    )
    with HttpServer(tmp_path_factory.mktemp("http"), command=small) as running:
        yield running
        assert running.stop() == ""


def test_an_unfinished_request_times_out_but_a_slow_call_does_not(server):
    client = server.client()
    session_id = client.ok("create_session", title="Slow")["session_id"]
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
    with Store(str(server.store)).lock(SESSIONS, session_id), ExitStack() as stack:
        slow = client.start("add_step", session_id=session_id, content="x")
        stalled = [stack.enter_context(connect(server)) for _ in range(3)]
        stalled[1].sendall(head.encode())
        stalled[2].sendall(f"{head}Content-Length: 9\r\n\r\n{{".encode())
        stalled.append(stack.enter_context(connect(server)))
        stalled[3].sendall(f"{head}Content-Length: 1\r\n\r\n{{".encode())
        refusal = http.client.HTTPResponse(stalled[3])
        refusal.begin()
        refusal.read()
        stalled[3].sendall(b"POST")  # the start of a second request
        assert [is_closed_by_the_server(connection) for connection in stalled] == [True] * 4
    assert slow()["structuredContent"]["step_id"] == "s1"


def test_a_new_session_replaces_the_one_idle_for_longest(server):
    def statuses(*clients):
        return [client.post(message("ping")).status for client in clients]

    listening = server.client()
    stream = server.send(headers=listening.headers, method="GET")
    assert stream.getresponse().status == 200
    used, abandoned = server.client(), server.client()
    used.ok("list_sessions")
    new = server.client()
    assert statuses(abandoned, listening, used, new) == [404, 200, 200, 200]

    assert server.request(headers=new.headers, method="DELETE").status == 200
    assert statuses(server.client(), listening, used) == [200, 200, 200]
    stream.close()


def test_stderr_is_bounded(tmp_path):
    noisy = after("from seqthink.tools import toolbox\ntoolbox.parse_arguments = lambda *_: 1 / 0")
    with HttpServer(tmp_path, command=noisy) as server:
        client = server.client()
        for _ in range(30):
            assert client.start("list_sessions")()["isError"]
        printed = server.stop()
    assert "ZeroDivisionError" in printed and len(printed.encode()) <= 4000
