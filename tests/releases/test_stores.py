"""A store that a release wrote opens whole today."""

import json
import shutil

import pytest

from tests.releases.comparing import map_text
from tests.releases.scenarios import SCENARIOS

pytestmark = pytest.mark.release

READ_EVERYTHING = """
import json
from seqthink import Journal

seen = {}
with Journal() as journal:
    for summary in journal.list_sessions(all_projects=False):
        session = journal.load(summary.id)
        history = session.history
        seen[session.id] = {
            "state": [session.title, session.status, session.version, session.head],
            "damage": session.damage and session.damage.message,
            "completion": session.completion,
            "steps": [step._asdict() for step in history.steps],
            "statuses": [history.fate(step.id).status for step in history.steps],
            "events": list(journal.events(session.id)),
        }
print(json.dumps(seen))
"""


def log_bytes(root):
    return {log.relative_to(root): log.read_bytes() for log in root.glob("store/*/*.jsonl")}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_session_opens_whole_and_no_log_is_rewritten(release, scenario):
    def observe(sandbox):
        seen = {"with the released index": json.loads(sandbox.script(READ_EVERYTHING))}
        if scenario == "notes":
            shutil.rmtree(sandbox.store / "cache")
            seen["without an index"] = json.loads(sandbox.script(READ_EVERYTHING))
        assert log_bytes(sandbox.root) == log_bytes(release.left_by(scenario))
        return seen

    released = release.assert_same(f"stores/{scenario}", observe, after=scenario)
    assert set(released["with the released index"]) == set(release.today.logs()) - {"calls"}


@pytest.mark.parametrize("scenario", ["notes", "extended"])
def test_a_retry_of_a_released_write_gets_the_first_result(release, scenario):
    recording = release.recording(scenario)
    deleted = {call[2]["session_id"] for call in recording.actions if "delete_session" in call}
    writes, first_results = {}, {}
    for number, (method, *call) in enumerate(recording.actions, 1):
        if method == "call" and (call[1].get("request_id") or call[1].get("requestId")):
            tool, arguments = call
            answer = recording.answers[name := f"{number} {tool}"]
            if not answer["refused"] and not deleted & set(map(str, answer["result"].values())):
                writes[name] = (tool, map_text(arguments, recording.with_real_ids))
                # `related` is no part of the write, but what the caller has not been shown yet.
                result = {key: v for key, v in answer["result"].items() if key != "related"}
                first_results[name] = answer | {"result": result}
    assert len(writes) >= 10

    sandbox = release.today.start_from(release.left_by(scenario))
    before = state_changes(sandbox)
    with sandbox.server(*recording.flags) as server:
        retried = {name: recording.comparable(server.call(*call)) for name, call in writes.items()}
    release.assert_kept(f"retries/{scenario}", first_results, retried)
    assert state_changes(sandbox) == before


def state_changes(sandbox):
    return [
        event for _, log in sorted(sandbox.logs().items()) for event in log if "version" in event
    ]
