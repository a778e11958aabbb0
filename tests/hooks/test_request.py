"""The one request to record, at a commit and at the end of a turn."""

import pytest

from seqthink import Journal
from tests.hooks.agent import CODE, PATH, Agent
from tests.platforms import needs_sh
from tests.repo.repositories import commit, write
from tests.support import Tools

COMMIT = "git -c user.name=Test -c user.email=test@example.com commit -qam Work"


@pytest.fixture(params=["a store", "no store yet"])
def agent(request, store, project):
    write(project, PATH, CODE)
    write(project, ".gitignore", "*.log\n")
    commit(project)
    if request.param == "a store":
        with Journal(store, project=project) as journal:
            journal.add_step(None, "From an earlier conversation.")
    agent = Agent(store, project)
    agent.event("SessionStart")
    return agent


def edit(agent, numbers):
    assert not any(agent.edit(f"rate_{n} ", f"share_{n} ") for n in numbers)


def test_five_edits_bring_one_request_at_the_end_of_a_turn(agent):
    edit(agent, range(4))
    assert agent.event("Stop") == ""
    edit(agent, [4])
    assert agent.event("Stop", stop_hook_active=True) == ""
    assert "has made 5 edits" in agent.event("Stop")
    agent.event("SessionStart", source="compact")
    edit(agent, range(5, 12))
    assert agent.event("Stop") == ""


@needs_sh
def test_a_commit_brings_it_once_and_no_other_move_of_head_does(agent):
    edit(agent, range(2))
    assert agent.run(COMMIT) == ""
    edit(agent, range(2, 5))
    assert [agent.run(line) for line in ("git checkout -qb side", "git commit --dry-run -a")] == [
        ""
    ] * 2
    assert "has made 5 edits" in agent.run(COMMIT)
    edit(agent, range(5, 10))
    assert agent.run(COMMIT) == ""
    assert "has made 10 edits" in agent.event("Stop")


@needs_sh
def test_a_commands_changes_count_but_not_those_of_others_or_of_ignored_files(agent, project):
    for n in range(4):
        agent.run(f"echo 'x = {n}' >> {PATH}")
    agent.run("echo ran > tests.log; echo ran > ../outside.txt; touch .gitignore")
    agent.tool("Write", file_path=str(project.parent / "plan.md"))
    write(project, PATH, "by_the_person = True\n")
    agent.event("UserPromptSubmit", prompt="Go on")
    agent.run(f"cat {PATH}")
    assert agent.event("Stop") == ""
    agent.run("echo 'y = 1' > new.py")
    assert "has made 5 edits" in agent.event("Stop")


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("writer", ["itself", "its sub-agent", "another agent"])
def test_it_never_comes_once_the_agent_has_written(agent, journal, when, writer):
    ids = {"sessionId": "other" if writer == "another agent" else agent.id}
    tools = Tools(journal).by(**ids, **({"threadId": "child"} if "sub" in writer else {}))
    edit(agent, range(5 if when == "after" else 0))
    tools.add_step(content="The person wants cents.", kind="constraint")
    edit(agent, range(5, 10))
    assert bool(agent.event("Stop")) == (writer == "another agent")


def test_a_step_counts_if_the_server_never_learned_who_wrote_it(agent, tools):
    edit(agent, range(5))
    tools.add_step(content="The person wants cents.")
    assert agent.event("Stop") == ""


def test_resuming_a_session_is_not_writing(agent, journal, store, project):
    session_id = journal.add_step(None, "Earlier.").session_id
    later = Agent(store, project)
    later.event("SessionStart")
    Tools(journal).by(sessionId=later.id).resume(session_id=session_id)
    edit(later, range(5))
    assert "recorded nothing" in later.event("Stop")
