import pytest

from tests.write.routing.world import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)
