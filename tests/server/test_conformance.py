"""The scenarios of the official conformance suite that fit any server."""

import subprocess

import pytest

from tests import peers
from tests.server.http_server import HttpServer

pytestmark = pytest.mark.node

SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # The suite has no way to send a token.
    with HttpServer(tmp_path_factory.mktemp("http"), "--tools", "all", "--no-auth") as running:
        yield running


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario_passes(server, scenario):
    suite = peers.NODE_MODULES / "@modelcontextprotocol" / "conformance" / "dist" / "index.js"
    argv = [peers.node(), peers.installed(suite), "server", "--url", server.url]
    run = subprocess.run([*argv, "--scenario", scenario], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "SUCCESS" in run.stdout
    assert " 0 failed, 0 warnings" in run.stdout, run.stdout
