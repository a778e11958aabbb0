"""Where a write without a session_id goes."""

import json

import pytest

from seqthink import Journal
from seqthink.tools.context import Connection
from tests.repo.clones import git, init
from tests.support import RawServer, Tools, command, refused
from tests.write.routing.world import finalize, start, think


def test_a_parent_and_its_sub_agent_each_keep_their_session(world):
    server = world.server(world.ui)
    parent, child = server.by(sessionId="a", threadId="a"), server.by(sessionId="a", threadId="b")
    ours, theirs = start(parent, "Parent's task"), start(child, "Child's task")
    result = parent.add_step(content="No.", refutes=["s1"])
    assert (result["session_id"], result.get("warnings")) == (ours, None)
    assert child.add_step(content="More.")["session_id"] == theirs


def test_a_hook_can_say_which_sub_agent_makes_a_call(world):
    server = world.server(world.ui, CLAUDE_CODE_SESSION_ID="talk")

    def announced(call_id, **agent):
        event = {"hook_event_name": "PreToolUse", "session_id": "talk", "tool_use_id": call_id}
        event |= {"tool_name": "mcp__plugin_seqthink_seqthink__add_step", **agent}
        command("hook", "claude-code", store=world.store, input=json.dumps(event))
        return server.by(**{"claudecode/toolUseId": call_id})

    ours = announced("t1").add_step(content="The parent's.")["session_id"]
    theirs = announced("t2", agent_id="x").add_step(content="The child's.")["session_id"]
    result = announced("t3").add_step(content="No.", refutes=["s1"])
    assert (result["session_id"], result.get("warnings")) == (ours, None)
    assert ours != theirs
    assert not list((world.store / "cache" / "callers").iterdir())


@pytest.mark.parametrize("environment", [{}, {"CLAUDE_CODE_SESSION_ID": "talk"}])
def test_callers_that_cannot_be_told_apart_are_warned_and_can_retract(world, environment):
    server = world.server(world.ui, **environment)
    ours = start(server, "Parent's task")
    assert "warnings" not in server.add_step(content="Only one session so far.")
    theirs = start(server, "Child's task")
    result = server.add_step(content="No.", refutes=["s1"], request_id="r")
    assert f"""went to session {theirs} "Child's task", the latest""" in result["warnings"][0]
    assert server.add_step(content="No.", refutes=["s1"], request_id="r") == result

    server.add_step(session_id=theirs, content="Wrong session.", retracts=[result["step_id"]])
    assert server.journal.load(theirs).history.fate("s1").status == "live"
    finalize(server, theirs)
    back = server.add_step(content="Back.")
    assert (back["session_id"], "last one is closed" in back["warnings"][0]) == (ours, True)
    assert "warnings" not in server.add_step(content="One session again.")


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID"])
def test_a_conversation_keeps_its_session_across_a_restart(world, variable):
    ours = start(world.server(world.ui, **{variable: "a"}), "Ours")
    start(world.server(world.ui, **{variable: "b"}), "Theirs, and later")
    result = world.server(world.ui, **{variable: "a"}).add_step(content="On we go.")
    assert (result["session_id"], result.get("warnings")) == (ours, None)


def test_a_session_that_was_only_resumed_is_kept_across_a_restart_too(world):
    older = start(world.server(world.ui), "Older")
    start(world.server(world.ui), "Newer")
    world.server(world.ui).by(sessionId="a").resume(session_id=older)
    assert world.server(world.ui).by(sessionId="a").add_step(content="x")["session_id"] == older


def test_looking_at_a_finalized_session_changes_nothing(world):
    server = world.server(world.ui)
    finalize(server, done := start(server, "Done"))
    ours = start(server, "Ours")
    assert "finalized" in server.resume(session_id=done)["brief"]
    result = server.add_step(content="Still ours.")
    assert (result["session_id"], result.get("warnings")) == (ours, None)


def test_a_session_that_someone_else_closed_is_not_a_reason_to_lose_a_step(world):
    server = world.server(world.ui)
    finalize(world.server(world.ui), closed := start(server, "Closed by a person"))
    result = server.add_step(content="More.")
    assert result["session_id"] != closed
    assert f'session {closed} "Closed by a person" is closed' in result["warnings"][0]


def test_a_write_follows_the_brief_that_the_hook_gave(world):
    earlier = start(world.server(world.ui), "Earlier work")
    assert "Earlier work" in world.hook(world.ui, session_id="new")
    start(world.server(world.ui), "Begun since")
    result = world.server(world.ui, CLAUDE_CODE_SESSION_ID="new").add_step(content="On we go.")
    assert (result["session_id"], result.get("warnings")) == (earlier, None)
    other = world.server(world.ui, CLAUDE_CODE_SESSION_ID="never briefed")
    assert other.add_step(content="Mine.")["step_id"] == "s1"
    assert world.server(world.ui).add_step(content="Mine too.")["step_id"] == "s1"


def test_without_ids_a_recent_brief_on_this_branch_is_followed_with_a_warning(world, monkeypatch):
    earlier = start(world.server(world.ui), "Earlier work")
    world.hook(world.ui)
    assert world.server(world.pay).add_step(content="Another tree.")["session_id"] != earlier
    result = world.server(world.ui).add_step(content="On we go.")
    assert (result["session_id"], "a hook just gave" in result["warnings"][0]) == (earlier, True)
    monkeypatch.setattr("seqthink.tools.context.now", lambda: "2999-01-01T00:00:00+00:00")
    assert world.server(world.ui).add_step(content="Much later.")["session_id"] != earlier


def test_a_step_with_links_goes_to_the_one_open_session_on_this_branch(world):
    ours = start(world.server(world.pay), "Payments")
    start(world.server(world.ui), "Buttons, and later")
    think(world.server(world.pay), 1, more=False)
    result = world.server(world.pay).add_step(content="Done.", resolves=["s1"])
    assert result["session_id"] == ours
    assert '"Payments", the only open one on this branch' in result["warnings"][0]


def test_with_several_it_is_refused_and_they_are_named(world):
    ids = [start(world.server(world.pay), title) for title in ("Refunds", "Invoices")]
    with refused("INVALID_REFERENCE", f"{ids[1]} 'Invoices', {ids[0]} 'Refunds'. Send the"):
        world.server(world.pay).add_step(content="Done.", resolves=["s1"])
    assert [len(Journal(world.store).load(id_).history.steps) for id_ in ids] == [1, 1]


def test_links_never_lead_into_the_session_of_another_known_caller(world):
    server = world.server(world.pay)
    theirs = start(server.by(sessionId="a"), "Theirs")
    with refused("INVALID_REFERENCE", f"{theirs} 'Theirs'"):
        server.by(sessionId="b").add_step(content="Done.", resolves=["s1"])


def test_a_new_session_names_the_open_ones_of_this_branch_and_stores_no_title(world):
    start(world.server(world.ui), "Buttons")
    assert "warnings" not in (first := world.server(world.pay).add_step(content="Zebra refunds"))
    steps = [{"content": "A claim."}, {"content": "So.", "based_on": ["@1"]}]
    (warning,) = (second := world.server(world.pay).add_steps(steps=steps))["warnings"]
    assert f'on this branch: session {first["session_id"]} "Zebra refunds".' in warning
    assert b"Zebra" not in (world.store / "sessions" / f"{second['session_id']}.jsonl").read_bytes()


def test_two_known_callers_that_send_the_same_request_are_not_each_others_retry(world):
    call = {"content": "Tests pass.", "request_id": "1"}
    first, second = (world.server(world.ui).by(sessionId=id_).add_step(**call) for id_ in "ab")
    assert first["session_id"] != second["session_id"]
    assert world.server(world.ui).by(sessionId="a").add_step(**call) == first


def test_an_id_is_enough_over_stateless_http(world):
    server = Tools(Journal(world.store), Connection(remembers=False, alone=False))
    session_id = start(server.by(sessionId="a"), "Ours")
    assert server.by(sessionId="a").add_step(content="x")["session_id"] == session_id
    with refused("INVALID_INPUT", "stateless"):
        server.add_step(content="x")


def test_a_chain_just_begun_wins_over_an_old_one_at_the_same_number(world):
    old = think(world.server(world.ui), 1)
    server = world.server(world.ui)
    assert server.resume()["session_id"] == old
    new = {think(server, number) for number in (1, 2, 3)}
    assert (len(new), old in new) == (1, False)


def test_after_a_restart_a_chain_goes_on_only_for_its_own_caller_and_branch(world):
    ours, theirs = (think(world.server(world.ui).by(sessionId=id_), 1) for id_ in "ab")
    assert think(world.server(world.pay), 2) not in (ours, theirs)
    assert think(world.server(world.ui).by(sessionId="c"), 2) not in (ours, theirs)
    assert think(world.server(world.ui).by(sessionId="a"), 2) == ours


@pytest.mark.parametrize("key", ["sessionId", "conversationId", "threadId", "chatId", "clientId"])
def test_conversation_ids_keep_thinkseq_histories_apart(tools, key):
    said = [tools.by(**{key: id_}).thinkseq(thought="x")["result"] for id_ in ("a", 7, " a ")]
    assert [result["thoughtNumber"] for result in said] == [1, 1, 2]


def test_each_event_has_its_author(world, monkeypatch, tmp_path):
    session_id = start(world.server(world.ui).by(sessionId="a", threadId="b"), "Goal")
    world.server(world.ui).read_session(session_id=session_id)
    git(world.ui, "config", "user.name", "Git Name")
    for name in ("", "Chosen Name"):
        monkeypatch.setenv("SEQTHINK_AUTHOR", name)
        with (world.store / "sessions" / f"{session_id}.jsonl").open("ab") as log:
            log.write(b"{")
        command("repair", session_id, "--project", world.ui, store=world.store)
    assert [event["author"] for event in Journal(world.store).events(session_id)] == [
        *[{"role": "agent", "id": "a/b"}] * 2,
        {"role": "agent"},
        {"role": "person", "name": "Git Name"},
        {"role": "person", "name": "Chosen Name"},
    ]
    trail = command("replay", session_id, store=world.store).stdout
    assert "caller a/b · add_step" in trail
    assert "Git Name, a person · repair" in trail


def test_a_real_server_reads_the_ids_on_both_of_its_paths(world, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "talk")
    with RawServer.on(world.store, cwd=world.ui) as server:

        def write(meta):
            params = {"name": "add_step", "arguments": {"content": "x"}, "_meta": meta}
            return server.request("tools/call", params)["result"]["structuredContent"]["session_id"]

        ids = [write(meta) for meta in ({"sessionId": "a"}, {"sessionId": "b"}, {}) * 2]
    assert (ids[:3] == ids[3:], len(set(ids))) == (True, 3)
    assert next(Journal(world.store).events(ids[2]))["author"]["id"] == "talk"


def test_a_write_from_another_work_tree_leaves_the_session_on_its_branch(store, project, tmp_path):
    init(project)
    git(project, "worktree", "add", "-q", "-b", "other", tmp_path / "other")
    with Journal(store, project=project) as home, Journal(store, project=tmp_path / "other") as far:
        session_id = home.add_step(None, "Mine.").session_id
        far.add_step(session_id, "From afar.")
        assert home.list_sessions()[0].branch == "main"
        git(project, "checkout", "-q", "-b", "next")
        home.add_step(session_id, "It moves with its own work tree.")
        assert home.list_sessions()[0].branch == "next"
