import json
import subprocess
import sys

import pytest

from seqthink import tools as toolsets
from seqthink.tools.context import Settings
from tests.support import SEQTHINK, command

OURS = "mcp__plugin_seqthink_seqthink__"


def answer(store, sent):
    result = command("hook", "claude-code", store=store, input=sent)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout and json.loads(result.stdout)["hookSpecificOutput"]


def event(tool, name="PreToolUse"):
    return json.dumps({"hook_event_name": name, "tool_name": tool})


def test_only_tools_that_read_add_or_export_are_allowed(store):
    for tool in toolsets.tools_of(toolsets.TOOLSETS, Settings()):
        reply = answer(store, event(OURS + tool.name))
        is_harmless = tool.effect != "destroys" or tool.name == "export_session"
        assert (reply and reply["permissionDecision"]) == ("allow" if is_harmless else ""), (
            tool.name
        )


@pytest.mark.parametrize(
    "sent",
    [
        event("Bash"),
        event("add_step"),
        event("mcp__other__add_step"),
        event(f"x{OURS}add_step"),
        event(f"{OURS}delete_session__add_step"),
        event([f"{OURS}add_step"]),
        event(f"{OURS}add_step", "PostToolUse"),
        json.dumps({"tool_name": f"{OURS}add_step"}),
        "",
        "[1]",
        "{",
    ],
)
def test_any_other_event_gets_no_answer(store, sent):
    assert answer(store, sent) == ""


def test_a_conversation_that_starts_gets_the_brief_and_writes_no_log(journal, store):
    session_id = journal.create_session("The goal")
    sent = "\ufeff" + json.dumps({"hook_event_name": "SessionStart", "session_id": "a"})
    assert "# The goal" in answer(store, sent)["additionalContext"]
    assert [event["type"] for event in journal.events(session_id)] == ["session_created"]


def test_a_hook_answers_while_its_input_stays_open(journal, store):
    journal.create_session("The goal")
    argv = [*SEQTHINK, "hook", "claude-code", "--store", store]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdin.write(event("", "SessionStart").encode())
        hook.stdin.flush()
        assert hook.wait(60) == 0
        assert b"# The goal" in hook.stdout.read()


@pytest.mark.parametrize("is_open", [True, False])
def test_a_secret_is_redacted_before_a_brief_cuts_it_in_half(journal, store, is_open):
    def text(lead):
        return f"{'word ' * lead}postgres://app:{'zebra' * 300}@db/main"

    journal.add_step(None, text(14))
    session_id = journal.add_step(None, text(13), kind="constraint", pinned=True).session_id
    journal.add_step(session_id, text(1), kind="hypothesis", sources=text(0))
    journal.add_step(session_id, text(2), kind="evidence", refutes="s2", sources=text(0))
    if not is_open:
        for session in journal.list_sessions():
            journal.finalize_session(session.id, {"outcome": "Done."})
    told = answer(store, json.dumps({"hook_event_name": "SessionStart"}))["additionalContext"]
    assert "postgres://app:[REDACTED]@db" in told and "zebra" not in told


@pytest.mark.parametrize("arguments", [{"share": True}, {"Share": "true"}])
def test_an_export_into_the_work_tree_is_left_to_the_person(store, arguments):
    sent = {**json.loads(event(f"{OURS}export_session")), "tool_input": arguments}
    assert answer(store, json.dumps(sent)) == ""


@pytest.mark.parametrize("folder", [None, 7, "a\0b"])
def test_a_store_or_folder_that_cannot_be_used_never_fails_the_hook(store, folder):
    store.write_text("x")
    assert answer(store, json.dumps({"hook_event_name": "SessionStart", "cwd": folder})) == ""


def test_the_start_hook_imports_nothing_heavy(journal, store):
    journal.create_session("Goal")
    argv = [sys.executable, "-X", "importtime", "-m", "seqthink", "hook", "claude-code"]
    sent = event("", "SessionStart")
    done = subprocess.run([*argv, "--store", store], input=sent, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Goal" in done.stdout
    assert not imported & {"mcp", "pydantic", "rich", "jinja2", "asyncio"}
