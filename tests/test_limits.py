"""Each stated limit refuses by name, in a real server whose memory is capped."""

import json
import sys

import pytest

from seqthink.domain import limits
from tests.support import RawServer

CAP = 250 * 1024 * 1024  # less than the largest file that may be imported


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
def test_each_limit_refuses_under_a_cap_on_memory(store):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    with RawServer.on(store, preexec_fn=cap) as server:
        server.ok("add_step", content="x" * limits.NOTE_CHARS)
        with (store / "exports" / "large.json").open("wb") as large:
            large.truncate(limits.IMPORT_BYTES + 1)
        for tool, arguments, named in [
            ("add_step", {"content": "x" * (limits.NOTE_CHARS + 1)}, "100,000 characters"),
            ("add_steps", {"steps": [{"content": "x"}] * 100_000}, "at most 50"),
            ("add_step", {"content": "x", "based_on": "1," * 1_000_000}, "at most 100"),
            ("create_session", {"title": "x" * 501}, "500 characters"),
            ("import_session", {"file_path": "large.json"}, "256 MiB"),
        ]:
            assert named in server.call(tool, arguments)["content"][0]["text"]

        deep = json.loads("[" * limits.NESTING + "]" * limits.NESTING)
        assert "64 levels" in server.request("ping", {"deep": deep})["error"]["message"]
        for _ in range(300):  # one line, longer than the cap
            server.write(b"x" * 1024 * 1024)
        server.write(b"\n")
        assert "4 MiB" in server.receive()["error"]["message"]
        assert server.ok("add_step", content="Still here")["step_id"] == "s2"
