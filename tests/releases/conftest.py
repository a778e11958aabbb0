import pytest

from tests import peers
from tests.releases.release import Release


@pytest.fixture(scope="session", params=peers.RELEASES)
def release(request, tmp_path_factory):
    return Release(request.param, tmp_path_factory.mktemp("release"))
