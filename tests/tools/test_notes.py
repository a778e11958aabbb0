import json

import pytest

from seqthink import Journal
from seqthink.tools.context import Connection
from tests.support import Tools, refused


@pytest.fixture
def session_id(tools):
    return tools.create_session(title="Why do uploads fail?")["session_id"]


@pytest.fixture
def restarted(store, project):
    return lambda: Tools(Journal(store, project=project))


def pages(tools, between=lambda: None, **arguments):
    cursor = 0
    while cursor is not None:
        page = tools.read_session(cursor=cursor, **arguments)
        assert len(json.dumps(page, ensure_ascii=False)) <= page["max_chars"]
        yield page
        cursor = page["cursor"]
        between()


def test_a_write_lists_what_needs_a_recheck_and_every_view_shows_it(tools, session_id):
    tools.add_step(content="It takes 2 s.", kind="evidence")
    tools.add_step(content="Cache it.", kind="decision", parent_step_id="s1")
    tools.add_step(content="Cache it well.", kind="decision", based_on=["s1"], supersedes_step_id=2)
    assert tools.add_step(content="It takes 2 ms.", supersedes_step_id="s1")["recheck"] == ["s3"]
    for view in ("resume", "steps", "revisions"):
        page = tools.read_session(session_id=session_id, view=view)
        assert '["rests on s1, superseded by s4"]' in json.dumps(page)
    for view in ("timeline", "branches"):
        assert tools.read_session(session_id=session_id, view=view)[view][0]["recheck"] == ["s3"]
    assert tools.search_steps(query="well")["results"][0]["recheck"]


def test_a_step_like_one_ruled_out_gets_a_warning(tools):
    tools.add_step(content="The proxy rejects the request body.", kind="hypothesis")
    assert "warnings" not in tools.add_step(content="The proxy rejects no body.", refutes=["s1"])
    again = tools.add_step(content="Maybe the proxy is rejecting large request bodies?")
    assert again["warnings"] == ["s3 resembles s1, which was refuted by s2."]
    assert "warnings" not in tools.add_step(content="The proxy logs to syslog.")


def test_a_batch_is_one_event_and_all_or_none(tools, session_id):
    with refused("INVALID_REFERENCE", "@3"):
        tools.add_steps(steps=[{"content": "a"}, {"content": "b", "based_on": ["@3"]}])
    with refused("INVALID_INPUT", "at most 50"):
        tools.add_steps(steps=[{"content": "a"}] * 51)
    result = tools.add_steps(steps=[{"content": "a"}, {"content": "b", "refutes": ["@1"]}])
    assert (result["step_ids"], result["version"]) == (["s1", "s2"], 1)
    kinds = [event["type"] for event in tools.journal.events(session_id)]
    assert kinds == ["session_created", "refused", "refused", "steps_added"]


def test_the_implicit_session_is_the_last_created_written_or_resumed(tools, restarted):
    first = tools.add_step(content="A first note\nof two lines")["session_id"]
    assert tools.list_sessions()["sessions"][0]["title"] == "A first note of two lines"
    second = tools.create_session(title="Second")["session_id"]
    tools.read_session(session_id=first)
    assert tools.add_step(content="x")["session_id"] == second
    tools.resume(session_id=first)
    assert tools.add_step(content="x")["session_id"] == first
    tools.finalize_session(session_id=first, completion="Done", expected_version=2)
    fallen_back = tools.add_step(content="x")
    assert fallen_back["session_id"] == second
    assert "since your last one is closed" in fallen_back["warnings"][0]


def test_stateless_http_has_no_implicit_session_and_says_so(journal):
    with refused("INVALID_INPUT", "stateless HTTP"):
        Tools(journal, Connection(remembers=False)).add_step(content="x")


def test_a_retry_returns_the_first_result_after_a_restart(tools, restarted):
    created = tools.create_session(title="Goal", request_id="r")
    session_id = created["session_id"]
    calls = [
        ("create_session", {"title": "Goal"}),
        ("add_step", {"session_id": session_id, "content": "a", "sources": ["no.py"]}),
        ("finalize_session", {"session_id": session_id, "completion": {}, "expected_version": 1}),
    ]
    firsts = [tools.call(name, {**arguments, "request_id": "r"}) for name, arguments in calls]
    for (name, arguments), first in zip(calls, firsts, strict=True):
        assert restarted().call(name, {**arguments, "request_id": "r"}) == first
    with refused("IDEMPOTENCY_CONFLICT"):
        tools.add_step(session_id=session_id, content="b", request_id="r")
    with refused("IDEMPOTENCY_CONFLICT"):
        tools.create_session(title="Other", request_id="r")


def test_a_retry_that_names_no_session_finds_its_first_try(tools, restarted):
    firsts = [tools.add_step(content=f"note {n}", request_id=f"r{n}") for n in range(2)]
    for n, first in enumerate(firsts):
        assert restarted().add_step(content=f"note {n}", request_id=f"r{n}") == first
    assert restarted().add_step(content="another day", request_id="r0")["step_id"] == "s1"


def test_versions_guard_finalize_and_delete(tools, session_id):
    tools.add_step(content="a")
    tools.read_session(session_id=session_id)
    with refused("CONFLICT", "current_version=1"):
        tools.finalize_session(session_id=session_id, completion={}, expected_version=0)
    with refused("CONFLICT", "current_version=1"):
        tools.delete_session(session_id=session_id, expected_version=0)
    done = {"outcome": "Fixed", "evidence_step_ids": [1]}
    tools.finalize_session(session_id=session_id, completion=done, expected_version=1)
    completion = tools.read_session(session_id=session_id)["completion"]
    assert (completion["evidence_step_ids"], completion["risks"]) == (["s1"], [])
    with refused("SESSION_FINALIZED"):
        tools.add_step(session_id=session_id, content="late")


@pytest.mark.parametrize("view", ["resume", "steps"])
def test_paging_neither_repeats_nor_skips_while_another_writes(tools, session_id, restarted, view):
    kinds = ["decision", "next_action", "risk", "note"]
    tools.add_steps(steps=[{"content": "x" * 300, "kind": kinds[n % 4]} for n in range(30)])
    other = restarted()

    def write():
        other.add_step(session_id=session_id, content="new", kind="decision")

    seen = pages(tools, write, session_id=session_id, view=view, max_chars=2500)
    ids = [step["id"] for page in seen for step in page["steps"]]
    assert len(ids) == len(set(ids))
    assert {f"s{n}" for n in range(1, 31)} <= set(ids)


@pytest.mark.parametrize("view", ["resume", "steps", "timeline", "branches", "revisions"])
def test_every_view_pages_to_its_end_in_the_smallest_budget(tools, session_id, view):
    text = '"quoted"\n\x00' * 2000
    tools.add_step(content=text)
    for n in range(1, 30):
        tools.add_step(content=text, supersedes_step_id=2 * n - 2 or 1, stage=f"stage {n}")
        tools.add_step(content="x", branch_id=f"b{n}", branch_from_step_id="s1", based_on=["s1"])
    key = "steps" if view == "resume" else view
    seen = pages(tools, session_id=session_id, view=view, max_chars=1000)
    expected = {"resume": 30, "steps": 59, "timeline": 30, "branches": 30, "revisions": 1}
    assert sum(len(page[key]) for page in seen) == expected[view]


def test_a_long_note_comes_back_whole_in_chunks(tools, session_id):
    text = "".join(f'{n} "é"\n' for n in range(5000))
    tools.add_step(content=text)
    step = tools.read_session(session_id=session_id, view="steps", max_chars=2000)["steps"][0]
    read = step["content"]
    while (offset := step["next_content_offset"]) is not None:
        step = tools.read_session(session_id=session_id, step_id=1, content_offset=offset)["steps"][
            0
        ]
        read += step["content"]
    assert read == text


def test_filters_and_time_travel(tools, session_id):
    tools.add_step(content="guess", kind="hypothesis")
    tools.add_step(content="no", kind="evidence", refutes=["s1"])

    def ids(**arguments):
        return [s["id"] for s in tools.read_session(session_id=session_id, **arguments)["steps"]]

    assert ids() == ids(view="steps", active_only=True) == ids(kind="evidence") == ["s2"]
    assert ids(at=1) == ids(step_id="s1") == ["s1"]
    with refused("INVALID_INPUT", "0 to 2"):
        ids(at=3)
    with refused("INVALID_INPUT", "view='steps'"):
        ids(view="resume", kind="note")


def test_sessions_are_listed_latest_first_a_page_at_a_time(tools, project):
    ids = [tools.create_session(title=f"Größe {n}")["session_id"] for n in range(5)]
    tools.add_step(session_id=ids[0], content="x")
    first = tools.list_sessions(limit=3, search="GRÖSSE")
    second = tools.list_sessions(limit=3, cursor=first["cursor"])
    listed = first["sessions"] + second["sessions"]
    assert [row["id"] for row in listed] == [ids[0], *ids[:0:-1]]
    assert (listed[0]["project"], listed[0]["step_count"]) == (str(project), 1)
    assert second["cursor"] is None
    assert tools.list_sessions(status="finalized")["sessions"] == []


def test_resume_picks_the_latest_open_session_and_names_five_others(tools, restarted):
    assert tools.resume()["session_id"] is None
    ids = [restarted().add_step(content=f"Task {n}")["session_id"] for n in range(8)]
    tools.finalize_session(session_id=ids[7], completion={}, expected_version=1)
    resumed = restarted().resume()
    assert resumed["session_id"] == ids[6]
    assert [other["session_id"] for other in resumed["other_sessions"]] == ids[5:0:-1]
    tools.add_step(session_id=ids[0], content="The walrus did it.")
    tools.add_step(session_id=ids[1], content="Later work.")
    assert tools.resume(query="walrus")["session_id"] == ids[0]
    assert "Nothing to resume" in tools.resume(query="zebra")["brief"]


def test_an_unknown_tool_or_session_is_a_clear_refusal(tools):
    with refused("INVALID_INPUT", "add_step"):
        tools.think(thought="x")
    for bad in ("nope", "../calls/2026-01", "A" * 200, "a\0"):
        with refused("UNKNOWN_SESSION", "list_sessions"):
            tools.read_session(session_id=bad)


def test_a_retry_after_resume_does_not_land_in_another_agents_session(tools, restarted):
    first = tools.add_step(content="Mine", request_id="r")
    restarted().add_step(content="Theirs")
    again = restarted()
    again.resume()
    assert again.add_step(content="Mine", request_id="r") == first


def test_a_create_key_belongs_to_the_project(tools, store, tmp_path):
    elsewhere = Tools(Journal(store, project=tmp_path))
    sessions = [
        client.create_session(title="Goal", request_id="r") for client in (tools, elsewhere)
    ]
    assert sessions[0] != sessions[1]


def test_a_refusal_is_logged_in_the_session_that_it_named_however_spelled(tools, session_id):
    current = tools.create_session(title="Other")["session_id"]
    with refused("INVALID_INPUT"):
        tools.add_step(sessionId=session_id, content="PRIVATE", kind="bogus")
    assert "PRIVATE" in json.dumps(list(tools.journal.events(session_id)))
    assert "PRIVATE" not in json.dumps(list(tools.journal.events(current)))


def test_version_zero_of_an_implicit_session_is_empty(tools):
    session_id = tools.add_step(content="x")["session_id"]
    assert tools.read_session(session_id=session_id, at=0)["steps"] == []


def test_two_http_clients_that_send_the_same_call_do_not_go_on_in_one_session(journal):
    clients = [Tools(journal, Connection(alone=False)) for _ in range(2)]
    for client in clients:
        client.add_step(content="same", request_id="1")
    assert len({client.add_step(content="mine")["session_id"] for client in clients}) == 2
