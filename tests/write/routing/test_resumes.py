"""Which session `resume` and the hook give."""

import json

from tests.repo.clones import git
from tests.support import command
from tests.write.routing.world import finalize, start, think

ANOTHER_BRANCH = "This was written on another git branch."


def test_each_work_tree_gets_its_own_branchs_session(world):
    ours = start(world.server(world.pay), "Payments")
    theirs = start(world.server(world.ui), "Buttons")
    server = world.server(world.pay)
    resumed = server.resume()
    assert resumed["brief"].startswith("# Payments")
    assert f"{theirs} Buttons (on ui)" in resumed["brief"]
    assert server.add_step(content="Done.", resolves=["s1"])["session_id"] == ours
    assert "# Payments" in world.hook(world.pay)
    for name in ("resume", "replay", "export"):
        assert "Payments" in command(name, "--project", world.pay, store=world.store).stdout[:60]


def test_the_callers_own_session_comes_before_a_later_one(world):
    ours = start(world.server(world.ui, CLAUDE_CODE_SESSION_ID="a"), "Ours")
    start(world.server(world.ui, CLAUDE_CODE_SESSION_ID="b"), "Theirs")
    assert world.server(world.ui, CLAUDE_CODE_SESSION_ID="a").resume()["session_id"] == ours
    assert "# Ours" in world.hook(world.ui, session_id="a", source="compact")
    assert "# Theirs" in world.hook(world.ui, session_id="c")


def test_another_branchs_session_says_so_first_and_the_next_write_warns_once(world):
    theirs = start(world.server(world.ui), "Buttons")
    server = world.server(world.pay)
    named = server.resume()
    assert named["session_id"] is None and f'{theirs} "Buttons" (on ui)' in named["brief"]
    git(world.ui, "checkout", "-qb", "next")
    assert server.resume()["brief"].startswith(ANOTHER_BRANCH)
    assert len(server.resume(max_chars=100)["brief"]) <= 100
    result = server.add_step(content="More.")
    assert (result["session_id"], "another branch" in result["warnings"][0]) == (theirs, True)
    assert "warnings" not in server.add_step(content="And more.")


def test_the_hook_only_names_a_session_that_another_work_tree_is_using(world):
    theirs = start(world.server(world.ui), "Buttons", "A private detail")
    told = world.hook(world.pay, session_id="a")
    assert f'{theirs} "Buttons" (on ui)' in told
    assert "A private detail" not in told
    assert (
        world.server(world.pay, CLAUDE_CODE_SESSION_ID="a").add_step(content="x")["step_id"] == "s1"
    )


def test_the_hook_briefs_a_session_whose_branch_is_not_checked_out(world):
    start(world.server(world.ui), "Buttons")
    git(world.ui, "switch", "-q", "main")
    assert f"{ANOTHER_BRANCH} For other work, start a new session.\n# Buttons" in world.hook(
        world.ui
    )


def test_the_hook_passes_over_completed_chains_and_finalized_sessions(world):
    server = world.server(world.ui, CLAUDE_CODE_SESSION_ID="a")
    work = start(world.server(world.ui), "Real work")
    chain = think(server, 1, more=False)
    told = world.hook(world.ui, session_id="a")
    assert ("# Real work" in told, chain in told) == (True, False)
    finalize(server, work)
    assert world.hook(world.ui, session_id="a").startswith("seqthink has notes from 2 sessions")
    assert (
        json.loads(command("resume", "--json", "--project", world.ui, store=world.store).stdout)[
            "session_id"
        ]
        == chain
    )
