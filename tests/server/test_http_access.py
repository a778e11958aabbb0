"""The HTTP server's refusals at start, its token, and what it keeps of a client."""

import os
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from mcp.types import InitializeRequestParams

from seqthink import Journal
from seqthink.server.http import HttpOptions, serve_http
from seqthink.server.http_clients import Clients
from seqthink.server.http_gate import is_loopback, token_for
from tests.server.http_server import HELLO
from tests.support import refused

ON_LOOPBACK = HttpOptions("streamable-http", "127.0.0.1", 0, False, False, (), 1.0)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"host": "0.0.0.0"}, "add --allow-nonlocal-http"),
        ({"host": "0.0.0.0", "no_auth": True}, "loopback only"),
        ({"host": "0.0.0.0", "no_auth": True, "allow_nonlocal_http": True}, "loopback only"),
        ({"allowed_host": ["https://notes.example"]}, "takes a name"),
        ({"allowed_host": ["*"]}, "takes a name"),
    ],
)
def test_a_refused_combination_names_its_fix_before_it_listens(tools, monkeypatch, change, advice):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with refused("INVALID_INPUT", advice):
        serve_http(tools.toolbox, None, ON_LOOPBACK._replace(**change))


def test_a_port_in_use_is_refused(tools):
    with socket.create_server(("127.0.0.1", 0)) as taken, refused("INVALID_INPUT", "--port 0"):
        serve_http(tools.toolbox, None, ON_LOOPBACK._replace(port=taken.getsockname()[1]))


def test_only_loopback_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.0.0.2", "::1", "LOCALHOST"]))
    assert not any(
        map(is_loopback, ["", "::", "0.0.0.0", "127.0.0.1.example", "localhost.example"])
    )


def test_servers_that_start_at_once_generate_one_private_token(store):
    with ThreadPoolExecutor(8) as pool:
        [token] = set(pool.map(lambda _: token_for(Journal(store)), range(8)))
    assert token.secret == (store / "token").read_text()
    assert len(token.secret) >= 43
    assert token.secret not in token.shown_as
    if sys.platform != "win32":
        assert stat.S_IMODE(os.stat(store / "token").st_mode) == 0o600


def test_a_token_from_the_environment_is_neither_written_nor_shown(store, monkeypatch):
    monkeypatch.setenv("SEQTHINK_TOKEN", "chosen\n")
    assert token_for(Journal(store)) == ("chosen", "$SEQTHINK_TOKEN")
    assert not store.exists()


def test_an_ephemeral_servers_token_is_new_and_shown():
    first, second = (token_for(Journal(ephemeral=True)) for _ in range(2))
    assert first.shown_as == first.secret != second.secret


@pytest.mark.parametrize("content", [b"", b"\n", b"two words", b"\xff"])
def test_a_token_file_that_holds_no_token_stops_the_start(store, content):
    store.mkdir()
    (store / "token").write_bytes(content)
    with refused("INVALID_INPUT", "one word"):
        token_for(Journal(store))


@pytest.mark.anyio
async def test_a_clients_state_goes_with_its_mcp_session(tools):
    clients = Clients(tools.toolbox)
    session = SimpleNamespace(client_params=InitializeRequestParams.model_validate(HELLO))
    request = SimpleNamespace(
        session=session, protocol_version="2025-06-18", request=None, params={}
    )
    await clients.run(request, "add_step", {"content": "A note."})
    assert len(clients._by_handshake) == 1
    session.client_params = None
    assert not clients._by_handshake
