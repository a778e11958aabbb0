"""With `--auto-share`, an agent only writes, a person only commits, and a fresh clone is told."""

import json
import os
from itertools import count

import pytest

from seqthink import Journal
from seqthink.admin import share
from tests.origins.shared.team import CACHE
from tests.support import RawServer, Tools, command

KEY = ["cache.py:1-2"]


@pytest.fixture
def agent(one):
    with Journal(one.store, project=one.root, auto_share=True) as journal:
        yield Tools(journal)


@pytest.fixture
def told(one, join):
    """Commits everything, and gives what a fresh clone of that commit is told of cache.py."""

    def commit_and_clone(names=count()):  # noqa: B008
        one.commit()
        one.git("push", "-qf", "origin", "HEAD:main")
        fresh = join(f"fresh{next(names)}")
        assert fresh.run("verify").exit_code == 0
        return fresh.agent.recall(paths=["cache.py"])["text"]

    return commit_and_clone


def decide(agent, text, **more):
    return agent.add_step(kind="decision", content=text, sources=KEY, **more)


def files(member):
    return sorted(path.name for path in member.folder.glob("*"))


def edit(member):
    (member.root / "cache.py").write_text(CACHE.replace("{user}:{page}", "{locale}:{user}:{page}"))


def start(member):
    member.run("hook", "claude-code", input=json.dumps({"hook_event_name": "SessionStart"}))


def test_a_task_adds_one_file_and_each_result_names_it(one, agent, told):
    assert "shared" not in agent.add_step(kind="hypothesis", content="Perhaps the key.")
    decide(agent, "Add the locale.")
    result = decide(agent, "Add the region too.", supersedes_step_id="s2")
    assert [result["shared"]] == [f".seqthink/shared/{name}" for name in files(one)]
    assert "region" in (text := told()) and "Add the locale" not in text


def test_what_git_knows_is_never_changed(one, agent, told):
    decide(agent, "First.")
    one.git("add", "-A")
    decide(agent, "Second.")
    one.commit()
    decide(agent, "Third.")
    assert len(files(one)) == 3 and one.git("diff", "--name-only", "HEAD") == ""
    one.git("add", "-A")
    one.git("commit", "-q", "--amend", "--no-edit")
    agent.finalize_session(completion={"rejected_options": ["Hashing the key hid the user."]})
    text = told()
    assert all(word in text for word in ("First", "Second", "Third", "Hashing"))


def test_a_stash_loses_nothing(one, agent, told):
    edit(one)
    decide(agent, "Before the stash.")
    one.git("stash", "-qu")
    decide(agent, "During it.")
    one.git("stash", "pop", "-q")
    decide(agent, "After it.")
    assert len(files(one)) == 1 and len(told().splitlines()) == 3


def test_the_file_leaves_with_its_work_and_comes_back_with_it(one, agent, told):
    one.git("checkout", "-qb", "spike")
    edit(one)
    decide(agent, "Add the locale.")
    one.git("commit", "-qam", "Only the code")
    one.git("checkout", "-q", "main")
    start(one)
    assert files(one) == [] and "locale" not in told()
    one.git("checkout", "-q", "spike")
    with RawServer.on(one.store, "--auto-share", "--project", one.root):
        assert "Add the locale." in told()


def test_a_file_that_a_person_shared_or_removed_is_left_so(one, agent):
    one.git("checkout", "-qb", "spike")
    edit(one)
    os.remove(one.root / decide(agent, "Private after all.")["shared"])
    by_hand = one.journal.share(decide(one.agent, "Shared by hand.")["session_id"]).path
    one.git("commit", "-qam", "Only the code")
    for branch in ("main", "spike"):
        one.git("checkout", "-q", branch)
        start(one)
        assert files(one) == [os.path.basename(by_hand)]


def test_deleting_a_session_takes_its_waiting_file_along(one, agent):
    one.git("checkout", "-qb", "spike")
    edit(one)
    session_id = decide(agent, "Zebra keys.")["session_id"]
    one.git("stash", "-q")
    one.git("checkout", "-q", "main")
    start(one)
    assert len([*one.store.glob("aside/*")]) == 1
    one.journal.delete_session(session_id)
    assert [*one.store.glob("aside/*")] == []


def test_two_agents_in_one_work_tree_keep_their_own_files(one, agent, told):
    with Journal(one.store, project=one.root, auto_share=True) as journal:
        other = Tools(journal)
        other.create_session(title="Other work")
        for number in range(2):
            session_id = decide(agent, f"Ours {number}.")["session_id"]
            decide(other, f"Theirs {number}.")
        decide(other, "In our session.", session_id=session_id)
    assert len(files(one)) == 2 and len(told().splitlines()) == 5


@pytest.mark.parametrize("at", ["os.replace", "os.remove"])
def test_a_crash_in_mid_share_leaves_only_whole_files(one, agent, told, monkeypatch, at):
    def die(path, *more, real=getattr(os, at[3:])):  # noqa: B008
        if ".seqthink" in str([path, *more]):
            raise KeyboardInterrupt
        return real(path, *more)

    decide(agent, "First.")
    with monkeypatch.context() as patch:
        patch.setattr(at, die)
        with pytest.raises(KeyboardInterrupt):
            decide(agent, "Second.")
    assert "First." in told()
    assert all(name.endswith(".json") for name in files(one))
    decide(agent, "Third.")
    assert len(told().splitlines()) == 3


def test_a_failed_share_loses_no_step(one, agent, told, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(share, "save", full)
        result = decide(agent, "First.")
    assert "shared" not in result and "recorded, but not shared" in result["warnings"][0]
    decide(agent, "Second.")
    assert "First." in told()


def test_closing_a_shared_decision_travels_too(one, shared, agent, told):
    agent.create_session(title="Tidy up")
    assert "shared" in agent.add_step(content="No longer so.", supersedes_step_id=f"{shared}:s3")
    assert "Add the locale" not in told()


def test_older_sessions_and_numbered_thoughts_stay_private(one, written, agent):
    thought = {"thought": "Hm.", "thoughtNumber": 1, "totalThoughts": 2, "nextThoughtNeeded": True}
    chain = agent.sequentialthinking(**thought)["sessionId"]
    assert "numbered thoughts" in decide(agent, "In the chain.", session_id=chain)["warnings"][0]
    agent.process_thought(thought="Staged.")
    assert files(one) == []


def test_without_it_finalizing_and_status_name_what_is_not_shared(one, written):
    def named():
        return [each["session_id"] for each in one.journal.status()["not_shared"]]

    assert named() == []  # this repository shares nothing
    one.publish(written)
    one.agent.create_session(title="Later")
    session_id = decide(one.agent, "Add the region.")["session_id"]
    assert (
        f"`seqthink share {session_id}`"
        in one.agent.finalize_session(completion="Done.")["warnings"][-1]
    )
    assert named() == [session_id] and "Not shared" in one.run("status").stdout
    one.journal.share(session_id)
    assert named() == []


def test_it_needs_a_work_tree_to_write_to(store):
    refused = command("serve", "--auto-share", "--transport", "streamable-http", store=store)
    assert refused.exit_code == 2 and "needs stdio" in refused.stderr


def test_a_share_on_main_takes_no_draft_of_a_spike_along(one, agent, told):
    one.git("checkout", "-qb", "spike")
    edit(one)
    session_id = decide(agent, "Add the locale.")["session_id"]
    agent.finalize_session(completion={"rejected_options": ["Hashing the key hid the user."]})
    one.git("commit", "-qam", "Only the code")
    one.git("checkout", "-q", "main")
    one.journal.share(session_id)
    assert "Add the locale" not in told() and "Hashing" in next(one.folder.iterdir()).read_text()
    one.git("merge", "-q", "--no-edit", "spike")
    start(one)
    assert "Add the locale" in told()


def test_the_hook_takes_the_file_away_as_soon_as_the_agent_leaves_its_work(one, agent):
    def after(command):
        event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "session_id": "talk"}
        one.run(
            "hook", "claude-code", input=json.dumps(event | {"tool_input": {"command": command}})
        )

    one.git("checkout", "-qb", "spike")
    edit(one)
    decide(agent, "Add the locale.")
    one.git("commit", "-qam", "Only the code")
    after("git commit -am 'Only the code'")
    assert len(files(one)) == 1
    one.git("checkout", "-q", "main")
    after("git checkout main")
    assert files(one) == []


def test_a_link_to_a_shared_rejected_option_asks_for_nothing_more(one, agent):
    earlier = decide(agent, "First.")["session_id"]
    agent.finalize_session(completion={"rejected_options": ["Hashing the key hid the user."]})
    agent.create_session(title="Later")
    result = decide(agent, "Hash it with the user in front.", refutes=[f"{earlier}:s2"])
    assert result["shared"] and "warnings" not in result


@pytest.mark.parametrize("is_shared_by_hand", [False, True])
def test_a_session_that_left_a_spike_is_finalized_in_every_clone(
    one, agent, told, join, is_shared_by_hand
):
    one.git("checkout", "-qb", "spike")
    edit(one)
    session_id = decide(agent, "Add the locale.")["session_id"]
    one.commit()
    one.git("checkout", "-q", "main")
    one.git("branch", "-qD", "spike")
    (one.root / "cache.py").write_text(CACHE.replace("{user}:{page}", "{page}"))
    decide(agent, "Drop the user.", session_id=session_id)
    agent.finalize_session(session_id=session_id, completion="Pages are public.")
    if is_shared_by_hand:
        one.journal.share(session_id)
    assert "Drop the user" in (text := told()) and "locale" not in text
    read = join("other").agent.read_session(session_id=session_id)
    assert (read["status"], read["completion"]["outcome"]) == ("finalized", "Pages are public.")
