"""A real client works in a second work tree, while another agent's task is open in the first."""

import json

import pytest

from seqthink import Journal
from tests.clients import drivers
from tests.repo.repositories import commit, git, write
from tests.support import Tools

pytestmark = pytest.mark.client


def entering(driver, second):
    """Claude Code starts its server in the first work tree, and then leaves that."""
    argv = [*driver.argv(), "--allowedTools", "EnterWorktree"]
    return argv, [("EnterWorktree", {"path": str(second)})]


def starting_in(driver, second):
    """Codex's server starts in the first all the same, so only the calls can name the second."""
    argv = driver.argv()
    argv[2:2] = ["--cd", str(second), "-c", f'mcp_servers.seqthink.cwd="{driver.project}"']
    return argv, [driver.shell("sleep 2")]  # a scripted model is quicker than the server's start


@pytest.mark.parametrize(
    ("client", "way"), [(drivers.ClaudeCode, entering), (drivers.Codex, starting_in)]
)
def test_each_work_tree_keeps_its_own_task_lines_and_notes(client, way, tmp_path_factory):
    do = client(tmp_path_factory.mktemp("client"))
    first, store = do.project, do.home / ".seqthink"
    write(first, ".gitignore", ".claude/worktrees/\n")
    write(first, "a.py", "retries = 1\n")
    commit(first)
    git(first, "worktree", "add", "-qb", "second", second := first / ".claude/worktrees/second")
    write(second, "a.py", "import backoff\nretries = backoff.limit()\n")
    commit(second)
    write(first, "a.py", "retries = 3\n")
    with Journal(store, project=first) as journal:
        other = Tools(journal).by(sessionId="another agent")
        theirs = other.add_step(content="FIRST: three retries", kind="decision", sources="a.py:1")
    do.prepare()
    do.connect()

    argv, calls = way(do, second)
    calls += [do.ours("add_step", content="SECOND: back off", kind="decision", sources=["a.py:2"])]
    calls += [do.read(second / "a.py"), do.ours("resume")]
    requests = do.run([{"call": call} for call in calls], argv=argv)
    after = [json.dumps(each["body"]) for each in requests if each["agent"] == "parent"][1:]

    assert "decision: SECOND: back off [a.py:2]" in after[-2]
    assert after[-1].count("s1 FIRST") == after[0].count("s1 FIRST")
    assert "decision: FIRST" not in after[-1]
    with Journal(store, project=first) as journal:
        (ours,) = [each for each in journal.list_sessions() if each.id != theirs["session_id"]]
        assert (ours.branch, ours.step_count) == ("second", 1)
        assert len(journal.load(theirs["session_id"]).history.steps) == 1
        live, unmerged = journal.recall("a.py").text.splitlines()
        assert "FIRST" in live and "on second, not merged here" in unmerged
