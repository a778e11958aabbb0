import platform
import subprocess
import sys

import pytest

from tests.server.watching import WatchedServer
from tests.support import RawServer

# `malloc_stats` prints each of glibc's heaps on stderr, under the name "Arena".
REPORTING = """
import ctypes
from seqthink import cli
from seqthink.tools import toolbox
parse = toolbox.parse_arguments
toolbox.parse_arguments = lambda *given: (ctypes.CDLL(None).malloc_stats(), parse(*given))[1]
cli.main()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has a heap per thread")
def test_a_servers_threads_share_one_heap_so_that_the_budget_holds(store):
    argv = [sys.executable, "-c", REPORTING, "--store", store]
    with RawServer(argv, stderr=subprocess.PIPE) as server:
        server.ok("list_sessions")
        server.process.kill()
        assert server.process.stderr.read().count(b"Arena ") == 1


def test_an_unread_stderr_stalls_nothing(tmp_path):
    with WatchedServer(tmp_path, stderr=subprocess.PIPE) as server:
        for _ in range(300):  # each logs a traceback
            server.start("add_step", fail=True)
            assert "error" in server.receive()
        server.process.kill()
        printed = server.process.stderr.read()
    assert b"MemoryError" in printed and len(printed) <= 4000
