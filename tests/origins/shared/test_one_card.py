"""Every tool, command, hook and export that shows a step says the same of it."""

import json
import re

import pytest

from seqthink.cli import cli
from seqthink.exporting import FORMATS
from seqthink.hooks.dialects import DIALECTS
from tests.hooks import test_dialects
from tests.support import Tools, command

TEXT = "Zebra keys hold the locale"
ORIGIN = "shared by one|shared_by"
FLAG = r"recheck( \(|<br)"  # where there is no room for the reason
# What is said of the step in each state. The two sides of a dispute close it in different ways.
MARKS = {
    "live": None,
    "refuted": "refuted|ruled out",
    "superseded": "superseded",
    "recheck": rf"rests on \S+, refuted|{FLAG}",
    "disputed": f"judged differently|{FLAG}",
}

TOOLS = {
    "resume": {"session_id": "{id}"},
    "recall": {"paths": ["cache.py"]},
    "read_session": {"session_id": "{id}", "view": "steps"},
    "search_steps": {"query": "zebra"},
    "create_session": {"title": "Zebra keys and the locale"},
    "add_step": {"content": "More.", "sources": ["cache.py:1-2"]},
    "add_steps": {"steps": [{"content": "More.", "sources": ["cache.py:1-2"]}]},
}
COMMANDS = [
    *("status", "status --json", "resume {id}", "replay {id} --view resume"),
    *("search zebra", "search zebra --json", "why {id}:s2", "recall", "recall --json"),
    *("why cache.py", "why cache.py --json", "why cache.py --markdown"),
    # A .jsonl export is the log as it was written.
    *(f"export {{id}} --format {name}" for name in FORMATS if name != "jsonl"),
]
# These give no step with its status, or give what one of those above does.
OTHER_TOOLS = """list_sessions finalize_session delete_session export_session import_session
process_thought generate_summary clear_history sequentialthinking thinkseq"""
OTHER_COMMANDS = """demo setup doctor list open review note close reopen adopt erase delete share
import migrate verify repair backup restore serve hook"""


def test_no_tool_or_command_is_left_out(tools):
    assert {*TOOLS, *OTHER_TOOLS.split()} == set(tools.toolbox.tools)
    named = {words.split()[0] for words in COMMANDS}
    assert {*named, *OTHER_COMMANDS.split()} == set(cli.list_commands(None))


def outputs(member, session_id):
    for words in COMMANDS:
        said = member.run(*words.format(id=session_id).split()).stdout
        if words.endswith("html"):  # the page's script names every status
            data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', said)[1])
            values = [data["steps"], data["statuses"], re.search(ORIGIN, said)[0]]
            said = json.dumps(values)
        yield words, said
    for client in DIALECTS:
        for moment, event in zip(("start", "read"), test_dialects.DIALECTS[client], strict=False):
            shown = {"tool_response": (member.root / "cache.py").read_text()}
            event = json.dumps({"cwd": str(member.root), **event, **shown}).replace(
                "a.py", "cache.py"
            )
            said = command("hook", client, store=member.store, input=event).stdout
            yield f"{client} at a {moment}", said
    for name, arguments in TOOLS.items():
        arguments = json.loads(json.dumps(arguments).replace("{id}", session_id))
        agent = Tools(member.journal)
        if name.startswith("add"):
            agent.create_session(title="Other work")
        result = agent.call(name, arguments)
        result.pop("title", None)
        yield name, json.dumps(result).replace('"superseded": false', "")


@pytest.mark.parametrize("state", MARKS)
def test_all_agree_on_a_step_from_the_repository(state, one, join):
    session_id = one.agent.create_session(title="Stale pages")["session_id"]
    decision = {"kind": "decision", "content": TEXT, "sources": ["cache.py:1-2"], "pinned": True}
    one.agent.add_steps(steps=[{"content": "A ground."}, {**decision, "based_on": "@1"}])
    one.publish(session_id)
    two = join("two")
    if state == "disputed":
        two.agent.add_step(session_id=session_id, content="Done.", resolves=["s2"])
        one.agent.add_step(content="No.", refutes=["s2"])
        one.publish(session_id)
        two.pull()
    elif state != "live":
        two.agent.create_session(title="Later")
        link = "supersedes_step_id" if state == "superseded" else "refutes"
        two.agent.add_step(content="No.", **{link: f"{session_id}:s{1 + (state != 'recheck')}"})

    said = dict(outputs(two, session_id))
    shown = {name: text.lower() for name, text in said.items() if TEXT in text}
    if state in ("live", "recheck"):
        assert shown.keys() == said.keys()
    assert shown.keys() >= {"read_session", "why cache.py --markdown", "search zebra"}
    if state == "live":
        any_mark = "|".join(filter(None, MARKS.values()))
        assert {n: m[0] for n, text in shown.items() if (m := re.search(any_mark, text))} == {}
    else:
        assert [name for name, text in shown.items() if not re.search(MARKS[state], text)] == []
    assert [name for name, text in shown.items() if not re.search(ORIGIN, text)] == []
