"""Whoever has the files sees the session, with nothing to import."""

import json

import pytest

from seqthink import Journal
from tests.origins.shared.team import CACHE, section
from tests.support import Tools, refused

ORIGIN = "from the repository, shared by one"


def hook(member, event, *flags, **fields):
    event = {"hook_event_name": event, "session_id": "talk", "cwd": str(member.root), **fields}
    reply = member.run("hook", "claude-code", *flags, input=json.dumps(event)).stdout
    return reply and json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def test_a_fresh_clone_resumes_it(two, shared):
    resumed = two.agent.resume()
    assert resumed["session_id"] == shared
    assert f"It is {ORIGIN}." in resumed["brief"]
    assert section(resumed["brief"], "Decisions").startswith("s3 Add the locale.")
    assert "warnings" not in resumed


def test_the_other_tools_show_it_with_its_author(two, shared):
    recalled = two.agent.recall(paths=["cache.py"])
    assert recalled["step_ids"] == [f"{shared}:{step}" for step in ("s1", "s3", "s2")]
    assert recalled["text"].count(ORIGIN) == 3
    [hit] = two.agent.search_steps(query="flush")["results"]
    assert (hit["session_id"], hit["step_id"], hit["origin"]) == (shared, "s4", ORIGIN)
    [listed] = two.agent.list_sessions()["sessions"]
    assert (listed["id"], listed["step_count"], listed["origin"]) == (shared, 4, ORIGIN)


@pytest.mark.parametrize("words", ["resume", "search locale", "why cache.py:2", "replay", "export"])
def test_a_command_shows_it_unless_told_not_to(two, words):
    shown = two.run(*words.split())
    assert shown.exit_code == 0
    [only_warning] = shown.stderr.splitlines()
    assert "has never held a session" in only_warning
    assert "omits the locale" in shown.stdout
    assert "omits the locale" not in two.run(*words.split(), "--no-shared").stdout


def test_ci_lists_the_decisions_that_a_change_touches_with_an_empty_store(two, shared):
    (two.root / "cache.py").write_text(CACHE.replace("{user}:", "{user}/"))
    listed = two.run("why", "--diff", "origin/main", "--markdown", "--fail")
    assert listed.exit_code == 1
    assert "Add the locale." in listed.stdout and "Keys stay under 250 bytes." in listed.stdout
    assert not (two.store / "sessions").exists()


def test_the_hooks_bring_it(two, shared):
    read = {"tool_name": "Read", "tool_input": {"file_path": str(two.root / "cache.py")}}
    assert hook(two, "PostToolUse", "--no-shared", **read) == ""
    assert f"{shared}:s1 constraint: Keys stay" in hook(two, "PostToolUse", **read)
    assert ORIGIN in hook(two, "SessionStart", source="startup")


def test_a_write_after_the_hooks_brief_continues_that_session(two, shared):
    hook(two, "SessionStart", source="startup")
    agent = Tools(two.journal, environment={"CLAUDE_CODE_SESSION_ID": "talk"})
    added = agent.add_step(content="Looked at the headers.")
    assert added["step_id"] == "s5"
    assert two.journal.load(added["session_id"]).continues == {shared: 4}


def test_a_running_server_follows_the_checkout(two, shared):
    assert two.agent.recall(paths=["cache.py"])["step_ids"]
    two.git("checkout", "-q", "HEAD~1")
    assert two.agent.recall(paths=["cache.py"])["step_ids"] == []
    assert two.agent.search_steps(query="locale")["results"] == []
    assert two.agent.resume()["session_id"] is None
    two.git("checkout", "-q", "main")
    assert len(two.agent.search_steps(query="locale")["results"]) == 2


def test_a_checkout_from_before_the_share_loses_nothing_local(one, two, shared):
    continued = two.agent.add_step(session_id=shared, content="No.", refutes="s2")["session_id"]
    briefs = [one.brief(shared), two.brief(continued)]
    for member in (one, two):
        member.git("checkout", "-q", "HEAD~1")
    unmarked = two.brief(continued).replace(" (on main, not merged here)", "")
    assert [one.brief(shared), unmarked] == briefs


def test_each_work_tree_of_a_store_sees_only_its_own_files(one, two, shared, tmp_path):
    two.git("worktree", "add", "-q", "--detach", tmp_path / "before", "HEAD~1")
    two.git("worktree", "add", "-q", "--detach", tmp_path / "first", "HEAD")
    one.agent.add_step(content="The locale is already in the page.", refutes="s2")
    one.publish(shared)
    two.pull()
    with (
        Journal(two.store, project=tmp_path / "before") as before,
        Journal(two.store, project=tmp_path / "first") as first,
    ):
        for _ in range(2):
            assert "s2 ruled out" in two.journal.recall("cache.py").text
            assert "s2 hypothesis" in first.recall("cache.py").text
            assert before.recall("cache.py").step_ids == before.list_sessions() == []
            found = [j.search("locale", all_projects=True) for j in (two.journal, before, first)]
            assert list(map(len, found)) == [3, 0, 2]


def test_a_deletion_in_another_project_leaves_its_words_searchable(two, shared, project):
    with Journal(two.store, project=project) as other:
        sessions = [other.add_step(None, "About a locale.").session_id for _ in range(2)]
        assert len(other.search("locale")) == len(two.journal.search("locale")) == 2
        other.delete_session(sessions[0])
        for _ in range(2):
            assert (len(other.search("locale")), len(two.journal.search("locale"))) == (1, 2)


def test_a_later_share_brings_the_outcome(one, two, shared):
    one.agent.finalize_session(completion="The key has the locale now.")
    one.publish(shared)
    two.pull()
    assert two.agent.resume()["session_id"] is None
    assert section(two.brief(shared), "Outcome") == "The key has the locale now."


def test_once_its_log_is_deleted_the_home_reads_the_files_too(one, shared):
    assert ORIGIN not in one.journal.recall("cache.py").text
    assert "is still read from its files in .seqthink" in one.run("delete", shared, "--yes").stderr
    assert ORIGIN in one.journal.recall("cache.py").text


def test_what_would_rewrite_it_is_refused(two, shared):
    for change in (two.journal.delete_session, two.journal.repair, two.journal.adopt):
        with refused("INVALID_INPUT", "only in the repository"):
            change(shared)
    assert two.git("status", "--porcelain") == ""


def test_a_log_that_another_process_deleted_gives_way_to_its_files(one, shared):
    one.brief(shared)
    with Journal(one.store, project=one.root) as other:
        other.delete_session(shared)
    assert [(each.id, each.shared_by) for each in one.journal.list_sessions()] == [(shared, "one")]


def test_a_replay_does_not_claim_that_a_shared_session_was_written_here(one, two, shared):
    assert f"in {one.root} on main" in one.run("replay", shared).stdout
    replayed = two.run("replay", shared).stdout
    assert "    on main\n" in replayed
    assert str(two.root) not in replayed


def test_a_mistyped_store_is_named_although_shared_sessions_answer(two, shared):
    for _ in range(2):
        assert "Check --store" in two.run("resume", shared).stderr
