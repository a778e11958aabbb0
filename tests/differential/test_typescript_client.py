"""The official TypeScript SDK's client, which validates every result against its schema."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests import peers
from tests.support import SEQTHINK

pytestmark = pytest.mark.node


def test_it_lists_and_calls_every_tool(store, tools):
    script = Path(__file__).with_name("every_tool.cjs")
    run = subprocess.run(
        [peers.node(), script, *SEQTHINK, "--store", store, "--tools", "all"],
        env={**os.environ, "NODE_PATH": peers.installed(peers.NODE_MODULES)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.returncode == 0, run.stderr
    report = json.loads(run.stdout)
    assert report["listed"] == report["withSchema"] == list(tools.toolbox.tools)
    assert {call["name"] for call in report["calls"] if not call["error"]} == {*report["listed"]}
    refusals = [call["error"].partition(":")[0] for call in report["calls"] if call["error"]]
    assert refusals == ["E_REVISION_TARGET_NOT_FOUND", "UNKNOWN_SESSION"]
    assert report["failure"]["ok"] is False
    assert report["failure"]["error"]["code"] == refusals[0]
