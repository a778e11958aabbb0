"""The same calls give the same results and write the same logs."""

import re

import pytest

from tests.releases.recording import Recording
from tests.releases.scenarios import SCENARIOS

pytestmark = pytest.mark.release


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_same_calls_give_the_same_results_logs_and_schemas(release, scenario):
    released = release.recording(scenario)
    with Recording(release.today.start_empty(), released.flags) as today:
        today.repeat(released)
    release.assert_kept(f"tools/{scenario}", released.observed(), today.observed())


def test_the_calls_reach_every_tool_argument_and_refusal(release):
    offered, accepted, codes = set(), set(), set()
    for recording in map(release.recording, release.scenarios):
        for name, tool in recording.tools.items():
            offered |= {(name, argument) for argument in tool["inputSchema"]["properties"]}
        for number, (method, *call) in enumerate(recording.actions, 1):
            if method == "call":
                tool, arguments = call
                code = recording.answers[f"{number} {tool}"]["refused"]
                codes.add(code)
                accepted |= set() if code else {(tool, argument) for argument in arguments}
    assert offered - accepted == set()

    documented = set(re.findall(r"^\| `([A-Z_]+)` \|", release.page("tools.md"), re.MULTILINE))
    # These take a faulty disk, a held lock or a newer log, which tests/faults provides.
    of_the_store = {"STORAGE_BUSY", "STORAGE_ERROR", "SESSION_CORRUPT", "UNSUPPORTED_SCHEMA"}
    assert documented - codes == of_the_store


def test_a_planted_difference_is_found(release):
    """Today's server is started with a flag that changes one list in its results."""
    released = release.recording("thinkseq")
    flags = [*released.flags, "--max-thoughts", "2"]
    with Recording(release.today.start_empty(), flags) as today:
        today.repeat(released)
    with pytest.raises(pytest.fail.Exception, match=r"planted/\d+ thinkseq/result/.*became 2"):
        release.assert_kept("planted", released.answers, today.answers)
