"""The differences that docs/switching.md lists, each shown on both servers."""

import pytest

pytestmark = pytest.mark.peer

THOUGHT = {"thought": "x", "total_thoughts": 5, "next_thought_needed": True, "stage": "Research"}
OFFICIAL = {"thought": "x", "totalThoughts": 5, "nextThoughtNeeded": True}
ON_ALT = {"branch_id": "alt", "branch_from_thought": 1}


def both(twins, name, arguments):
    return twins.theirs(name, arguments), twins.ours(name, arguments)


def test_thoughts_that_070_refuses_are_recorded(twins):
    for change, warned in [
        ({"total_thoughts": None}, "inferred counters"),
        ({"next_thought_needed": None}, "inferred counters"),
        ({"stage": None}, "inferred stage"),
        ({"thought_number": 9}, ""),
        ({"is_revision": True}, "plain one"),
        ({"is_revision": True, "revises_thought_number": 4, "thought_number": 5}, "unlinked"),
        ({"branch_id": "other", "branch_from_thought": 4}, "unlinked"),
        (ON_ALT | {"branch_from_thought": 2}, "keeps its origin"),
        (ON_ALT | {"is_revision": True, "revises_thought_number": 2}, ""),
        ({"branch_id": "alt"}, ""),
        (ON_ALT | {"branch_id": "any text"}, ""),
    ]:
        both(twins, "clear_history", {})
        for earlier in ({}, {}, ON_ALT):
            assert twins.call("process_thought", **THOUGHT | earlier)
        sent = {name: value for name, value in (THOUGHT | change).items() if value is not None}
        theirs, ours = both(twins, "process_thought", sent)
        assert theirs == {"refused": "INVALID_INPUT"}, change
        assert ours["analysis"]["total_thoughts_recorded"] == 4
        assert warned in " ".join(ours["warnings"]), change


def test_finalizing_needs_no_version(twins):
    session_id = twins.call("create_session", title="x")["session_id"]
    sent = {"session_id": session_id, "completion": {"outcome": "Done."}, "request_id": "r"}
    theirs, ours = both(twins, "finalize_session", sent)
    assert (theirs, ours["status"]) == ({"refused": "INVALID_INPUT"}, "finalized")


def test_a_second_revision_of_a_thought_replaces_the_first(twins):
    revision = THOUGHT | {"is_revision": True, "revises_thought_number": 1}
    for sent in (THOUGHT, revision, revision):
        assert twins.call("process_thought", **sent)
    assert twins.call("generate_summary")
    twins.assert_alike()
    pages = both(twins, "read_session", {"session_id": "legacy", "view": "steps"})
    assert [page["steps"][1]["superseded"] for page in pages] == [False, True]


def test_legacy_is_an_ordinary_session(twins):
    assert [len(listed["sessions"]) for listed in both(twins, "list_sessions", {})] == [1, 0]
    assert twins.call("process_thought", **THOUGHT)
    legacy = {"session_id": "legacy", "request_id": "r"}
    for name, given in [
        ("add_step", {"content": "x"}),
        ("delete_session", {"expected_version": 2}),
    ]:
        theirs, ours = both(twins, name, legacy | given)
        assert (theirs, ours["session_id"]) == ({"refused": "INVALID_INPUT"}, "legacy")


def test_a_branch_named_main_or_a_placeholder_is_the_mainline(twins):
    assert twins.call("process_thought", **THOUGHT)
    for name in ("main", "null", "none"):
        results = both(twins, "process_thought", THOUGHT | ON_ALT | {"branch_id": name})
        assert [result["analysis"]["branch_id"] for result in results] == [name, None]


def test_the_key_of_a_deleted_sessions_creation_creates_it_again(twins):
    creation = {"title": "Twice", "request_id": "c"}
    here = {"session_id": twins.call("create_session", **creation)["session_id"]}
    assert twins.call("delete_session", **here, expected_version=0, request_id="d")
    assert twins.call("create_session", **creation)
    twins.assert_alike()
    theirs, ours = both(twins, "read_session", here)
    assert (theirs, ours["goal"]) == ({"refused": "UNKNOWN_SESSION"}, "Twice")


def test_sequentialthinking_counts_each_chain_on_its_own(official):
    assert official.call("sequentialthinking", **OFFICIAL, thoughtNumber=1)
    branching = {"thoughtNumber": 2, "branchId": "alt", "branchFromThought": 1}
    assert official.call("sequentialthinking", **OFFICIAL, **branching)
    results = both(official, "sequentialthinking", OFFICIAL | {"thoughtNumber": 1})
    assert [(r["thoughtHistoryLength"], r["branches"]) for r in results] == [(3, ["alt"]), (1, [])]


def test_sequentialthinking_lists_no_branch_named_main_or_a_placeholder(official):
    for name in ("main", "null", "none"):
        sent = OFFICIAL | {"thoughtNumber": 2, "branchId": name, "branchFromThought": 1}
        theirs, ours = both(official, "sequentialthinking", sent)
    assert (theirs["branches"], ours["branches"]) == (["main", "null", "none"], [])


def test_a_placeholder_or_a_blank_counts_as_left_out(twins):
    here = {"session_id": twins.call("create_session", title="Blanks")["session_id"]}
    note = here | {"content": "x", "sources": [{"uri": "a", "locator": " "}], "request_id": "null"}
    both(twins, "add_step", note)
    assert [result["position"] for result in both(twins, "add_step", note)] == [1, 2]
    pages = both(twins, "read_session", here | {"view": "steps"})
    assert [page["steps"][0]["sources"][0]["locator"] for page in pages] == [" ", ""]


def test_an_exports_suffix_picks_its_format(twins, store, peer_store):
    assert twins.call("process_thought", **THOUGHT)
    assert twins.call("export_session", file_path="a.md")
    files = (folder / "exports" / "a.md" for folder in (peer_store, store))
    assert [file.read_text(encoding="utf-8")[0] for file in files] == ["{", "#"]


def test_a_search_of_titles_ignores_the_case_of_any_letter(twins):
    assert twins.call("create_session", title="Überlauf")
    found = both(twins, "list_sessions", {"search": "über"})
    assert [len(page["sessions"]) for page in found] == [0, 1]
