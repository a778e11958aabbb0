"""What each client's hook tells the model. The events are as the real clients send them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from seqthink import Journal
from tests.repo.repositories import commit, git, write
from tests.support import Tools, command

RULE = "Never round the total"


def nested(name, **fields):
    return {"hook_event_name": name, "session_id": "a", **fields}


def claude_tool(tool, path="a.py", **fields):
    return nested("PostToolUse", tool_name=tool, tool_input={"file_path": path}, **fields)


def copilot_tool(tool, arguments):
    return {"sessionId": "a", "toolName": tool, "toolArgs": arguments, "toolResult": {}}


def opencode(event, **fields):
    return {"event": event, "sessionID": "a", **fields}


# A start, a read of a.py, and the events of a compaction.
DIALECTS = {
    "claude-code": (
        nested("SessionStart", source="startup"),
        claude_tool("Read"),
        [nested("SessionStart", source="compact")],
    ),
    "codex": (
        nested("SessionStart", source="startup"),
        nested(
            "PostToolUse",
            tool_name="Bash",
            tool_input={"command": "nl -ba a.py | head"},
            tool_response="     1\tx = 1\n",
        ),
        [nested("SessionStart", source="compact")],
    ),
    "gemini": (
        nested("SessionStart", source="startup"),
        {**claude_tool("read_file"), "hook_event_name": "AfterTool"},
        [
            nested("BeforeModel", llm_request={"messages": [{"content": "<state_snapshot>"}]}),
            nested("BeforeAgent"),
        ],
    ),
    "copilot": (
        {"sessionId": "a", "source": "new"},
        copilot_tool("view", '{"path": "a.py"}'),
        [{"sessionId": "a", "trigger": "auto"}, copilot_tool("bash", {})],
    ),
    "opencode": (
        opencode("start", source="startup"),
        opencode("tool.execute.after", tool="read", args={"filePath": "a.py"}),
        [opencode("start", source="compact")],
    ),
}


@pytest.fixture
def told(store, project):
    def tell(event, client="claude-code"):
        result = command(
            "hook", client, store=store, input=json.dumps({"cwd": str(project), **event})
        )
        assert (result.exit_code, result.stderr) == (0, "")
        reply = json.loads(result.stdout or "{}")
        if reply and client not in ("copilot", "opencode"):
            (reply,) = reply.values()
            assert reply["hookEventName"] == event["hook_event_name"]
        return reply.get("additionalContext", "")

    return tell


@pytest.fixture
def session(journal, project):
    write(project, "a.py", "x = 1\n")
    session_id = journal.create_session("The goal")
    journal.add_step(session_id, RULE, kind="constraint", sources=["a.py:1"])
    return session_id


@pytest.mark.parametrize("client", DIALECTS)
def test_a_brief_then_each_note_once_and_both_again_after_a_compaction(client, told, session):
    start, read, compaction = DIALECTS[client]
    assert f"session_id {session}" in told(start, client)
    assert [RULE in told(read, client) for _ in range(2)] == [True, False]
    assert "# The goal" in [told(event, client) for event in compaction][-1]
    assert [RULE in told(read, client) for _ in range(2)] == [True, False]


@pytest.mark.parametrize("client", DIALECTS)
def test_what_recall_gave_is_not_repeated_until_a_compaction(client, told, session, tools):
    start, read, compaction = DIALECTS[client]
    told(start, client)
    tools.by(conversationId="a").recall(paths=["a.py"])  # this may be one of its sub-agents
    tools.by(threadId="b").recall(paths=["a.py"])
    assert tools.journal.reader.hook_states.recalled("a") == []
    tools.by(threadId="a").recall(paths=["a.py"])
    assert told(read, client) == ""
    for event in compaction:
        told(event, client)
    assert RULE in told(read, client)


@pytest.mark.parametrize("client", DIALECTS)
def test_with_nothing_to_say_a_hook_is_silent_and_makes_no_store(client, told, store, project):
    write(project, "a.py", "x = 1\n")
    start, read, _ = DIALECTS[client]
    assert [told(start, client), told(read, client), store.exists()] == ["", "", False]


@pytest.mark.parametrize("client", DIALECTS)
def test_no_odd_field_and_no_unusable_store_fails_the_client(client, told, store):
    store.write_text("not a folder")
    start, read, _ = DIALECTS[client]
    for odd in (None, [[]], "\0\ud800"):
        assert {told({**read, key: odd}, client) for key in [*read, "cwd"]} == {""}
    assert told(start, client) == ""


def test_a_continued_conversation_gets_the_same_brief_and_no_note_twice(told, session, monkeypatch):
    brief = told(nested("SessionStart", source="startup"))
    told(claude_tool("Read"))
    monkeypatch.setattr("seqthink.read.resume.now", lambda: "2999-01-01T00:00:00.000Z")
    assert told(nested("SessionStart", source="resume")) == brief
    assert told(claude_tool("Read")) == ""


def test_pinned_steps_come_without_an_open_session_and_secrets_do_not(told, journal, session):
    secret = "ghp_" + "a1B2" * 9
    journal.add_step(
        session, f"Deploy with {secret}", kind="constraint", pinned=True, sources=["a.py"]
    )
    texts = [told(nested("SessionStart")), told(claude_tool("Read"))]
    journal.finalize_session(session, {"outcome": "Done."})
    texts.append(told(nested("SessionStart")))
    assert [("Deploy with" in text, secret in text) for text in texts] == [(True, False)] * 3
    assert RULE not in texts[-1]


def test_a_sub_agent_gets_its_parents_session_briefly_and_notes_of_its_own(told, journal, session):
    for number in range(40):
        journal.add_step(session, f"Choice {number}. " * 20, kind="decision", sources=["a.py"])
    told(nested("SessionStart"))
    notes = told(claude_tool("Read"))
    journal.add_step(journal.create_session("Someone else's"), "Later")
    brief = told(nested("SubagentStart", agent_id="b"))
    assert f"session_id {session}" in brief
    assert len(brief) < 1700
    assert told(claude_tool("Read", agent_id="b")) == notes
    assert RULE in notes
    assert len(notes) <= 800


def test_a_step_written_after_one_hook_reaches_the_next(told, journal, session):
    told(claude_tool("Read"))
    journal.add_step(session, "Use integers", kind="decision", sources=["a.py"])
    assert "Use integers" in told(claude_tool("Read"))


@pytest.mark.parametrize("first", ["start", "read"])
def test_shared_sessions_need_no_store_and_arrive_between_hooks(told, project, tmp_path, first):
    write(project, "a.py", "x = 1\n")
    with Journal(tmp_path / "their-store", project=project) as theirs:
        session = theirs.create_session("The goal")
        theirs.add_step(session, RULE, kind="constraint", sources=["a.py:1"])
        theirs.share(session)
        if first == "start":
            assert RULE in told(nested("SessionStart"))
        assert [RULE in told(claude_tool("Read")) for _ in range(2)] == [True, False]
        theirs.add_step(session, "Use integers", kind="decision", sources=["a.py"])
        theirs.share(session)
    assert "Use integers" in told(claude_tool("Read"))


def test_an_agent_that_enters_a_work_tree_leaves_its_briefed_session(told, journal, project, tools):
    commit(project)
    theirs = journal.add_step(None, "Another agent's task").session_id
    assert theirs in told(nested("SessionStart"))
    git(project, "worktree", "add", "-q", second := project.parent / "second")
    call = {"tool_name": "mcp__seqthink__add_step", "tool_use_id": "call"}
    told(nested("PreToolUse", cwd=str(second), **call))
    added = tools.by(**{"claudecode/toolUseId": "call"}).add_step(content="Its own task")
    assert added["session_id"] != theirs


def test_hooks_that_run_at_once_take_turns(session, store):
    def count(kept):
        before = kept.get("count", 0)
        time.sleep(0.005)  # time for another to read the same count
        kept["count"] = before + 1
        return before

    def hook(_):
        with Journal(store) as journal:
            return journal.reader.hook_states.revise("a", count)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(hook, range(4))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("client", "before"),
    [
        (
            "gemini",
            lambda who, tool, given: nested(
                "BeforeTool", session_id=who, tool_name=f"mcp_seqthink_{tool}", tool_input=given
            ),
        ),
        (
            "copilot",
            lambda who, tool, given: {
                "sessionId": who,
                "toolName": f"seqthink-{tool}",
                "toolArgs": given,
            },
        ),
        (
            "opencode",
            lambda who, tool, given: opencode(
                "tool.execute.before", sessionID=who, tool=f"seqthink_{tool}", args=given
            ),
        ),
    ],
)
def test_two_conversations_on_one_server_keep_their_own_sessions(client, before, told, journal):
    tools = Tools(journal)

    def call(who, tool, **given):
        told(before(who, tool, given), client)
        return tools.call(tool, given)["session_id"]

    created = [call(who, "create_session", title=f"Of {who}") for who in "ab"]
    assert [call(who, "add_step", content="A note") for who in "ab"] == created


def test_opencode_2_names_its_conversations_to_the_server(told, journal):
    tools = Tools(journal)
    agents = [tools.by(**{"ai.opencode/sessionID": who}) for who in "ab"]
    created = [agent.create_session(title="Task")["session_id"] for agent in agents]
    same_call = opencode("tool.execute.before", tool="seqthink_add_step", args={"content": "x"})
    told({**same_call, "sessionID": "b"}, "opencode")
    assert [agent.add_step(content="x")["session_id"] for agent in agents] == created
