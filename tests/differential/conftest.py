import os

import pytest

from tests import peers
from tests.differential.twins import Twins
from tests.support import RawServer


@pytest.fixture
def peer_store(tmp_path):
    return tmp_path / "peer"


@pytest.fixture
def peer_flags():
    return []


@pytest.fixture
def twins(tools, peer_store, peer_flags):
    """seqthink beside mcp-sequential-thinking 0.7.0."""
    env = {**os.environ, "MCP_STORAGE_DIR": str(peer_store)}
    with RawServer([*peers.python_server("0.7.0"), *peer_flags], env=env) as peer:
        yield Twins(tools, peer)


@pytest.fixture
def official(tools):
    with RawServer(peers.official_server()) as peer:
        yield Twins(tools, peer)
