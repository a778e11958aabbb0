import ctypes
import shutil
import time

import pytest

from tests.fixtures.old_stores import HERE, WRITERS, ZONE
from tests.platforms import WINDOWS


@pytest.fixture
def old_zone():
    """The zone in which the old stores were written."""
    tzset = ctypes.cdll.ucrtbase._tzset if WINDOWS else time.tzset
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", ZONE)
        tzset()
        yield
    tzset()


@pytest.fixture(params=["kept", pytest.param("live", marks=pytest.mark.peer)])
def written_by(request, tmp_path):
    """A folder that this version wrote: the kept copy, or one that it writes now."""

    def written_by(version):
        if request.param == "live":
            WRITERS[version](tmp_path / version)
        else:
            shutil.copytree(HERE / version, tmp_path / version)
        return tmp_path / version

    return written_by
