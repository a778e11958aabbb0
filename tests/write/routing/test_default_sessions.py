"""Each project has its own session `legacy`, and lists only its own sessions."""

import json
from functools import partial

import anyio
import pytest

from seqthink import Journal
from tests.support import Tools, command, refused


@pytest.fixture
def agent_in(store, tmp_path):
    journals = []

    def agent(name):
        (tmp_path / name).mkdir(exist_ok=True)
        journals.append(Journal(store, project=tmp_path / name))
        return Tools(journals[-1])

    yield agent
    for journal in journals:
        journal.close()


def thoughts(agent):
    steps = agent.read_session(session_id="legacy", view="steps")["steps"]
    return [step["content"] for step in steps]


def test_no_tool_reaches_another_projects_default_session(agent_in):
    bakery, garage = agent_in("bakery"), agent_in("garage")
    bakery.process_thought(thought="Proof the dough overnight.")
    for ask in (garage.resume, partial(garage.export_session, summary=True)):
        with refused("UNKNOWN_SESSION"):
            ask(session_id="legacy")
    seen = [
        garage.generate_summary(),
        garage.clear_history(),
        garage.process_thought(thought="Proof the engine overnight."),
        garage.add_step(session_id="legacy", content="Then the brakes."),
        garage.search_steps(query="overnight"),
        garage.recall(query="overnight"),
    ]
    assert "dough" not in json.dumps(seen)
    assert thoughts(garage) == ["Proof the engine overnight.", "Then the brakes."]
    garage.delete_session(session_id="legacy", expected_version=2)
    assert thoughts(garage) == [] and thoughts(bakery) == ["Proof the dough overnight."]


def test_no_resource_or_prompt_does_either(agent_in):
    from mcp import Client, MCPError

    from seqthink.server.app import build_server

    async def read(agent):
        async with Client(build_server(agent.toolbox, "", None, None)) as client:
            found = []
            for ask in (
                lambda: client.read_resource("seqthink://sessions/legacy/resume"),
                lambda: client.get_prompt("resume", {"session_id": "legacy"}),
            ):
                try:
                    found.append((await ask()).model_dump_json())
                except MCPError as error:
                    found.append(str(error))
            return found

    agent_in("bakery").process_thought(thought="Proof the dough.")
    garage = agent_in("garage")
    assert all("UNKNOWN_SESSION" in text for text in anyio.run(read, garage))
    garage.process_thought(thought="Bleed the brakes.")
    assert all("brakes" in text and "dough" not in text for text in anyio.run(read, garage))


def test_it_outlasts_a_restart_and_the_deletion_of_the_first_projects(agent_in):
    agent_in("bakery").process_thought(thought="Dough.")
    agent_in("garage").process_thought(thought="Brakes.")
    agent_in("bakery").delete_session(session_id="legacy", expected_version=1)
    agent_in("garage").process_thought(thought="Tyres.")
    assert thoughts(agent_in("garage")) == ["Brakes.", "Tyres."]
    assert thoughts(agent_in("bakery")) == []


def test_a_command_means_this_projects_too(agent_in, store, tmp_path):
    agent_in("bakery").process_thought(thought="Dough.")
    agent_in("garage").process_thought(thought="Brakes.")
    shown = command("replay", "legacy", "--project", tmp_path / "garage", store=store).stdout
    assert "Brakes." in shown and "Dough." not in shown


@pytest.mark.parametrize("tool", ["process_thought", "import_session"])
def test_of_two_projects_that_find_it_free_only_one_gets_it(agent_in, monkeypatch, store, tool):
    bakery, garage = agent_in("bakery"), agent_in("garage")
    thought = {"thought": "Brakes.", "thought_number": 1, "total_thoughts": 1, "stage": "Research"}
    (store / "exports").mkdir(parents=True)
    saved = {"thoughts": [thought | {"next_thought_needed": True}]}
    (store / "exports" / "saved.json").write_text(json.dumps(saved))
    logs = garage.journal.writer.logs
    transaction = logs.transaction

    def overtaken(*arguments):
        monkeypatch.undo()
        bakery.process_thought(thought="Dough.")
        return transaction(*arguments)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(logs, "transaction", overtaken)
        if tool == "import_session":  # it would have replaced the other project's thoughts
            with refused("CONFLICT", "Retry"):
                garage.import_session(file_path="saved.json")
        garage.call(tool, thought if tool == "process_thought" else {"file_path": "saved.json"})
    assert (thoughts(bakery), thoughts(garage)) == (["Dough."], ["Brakes."])


def test_a_reference_to_legacy_means_this_projects(agent_in):
    bakery, garage = agent_in("bakery"), agent_in("garage")
    bakery.process_thought(thought="It is the yeast.")
    with refused("INVALID_REFERENCE"):
        garage.add_step(content="No.", refutes=["legacy:s1"])
    garage.process_thought(thought="It is the clutch.")
    garage.create_session(title="Why does it stall?")
    garage.add_step(content="The clutch is new.", refutes=["legacy:s1"])
    statuses = [a.journal.load("legacy").history.fate("s1").status for a in (bakery, garage)]
    assert statuses == ["live", "refuted"]


def test_a_log_of_no_project_goes_to_the_first_that_asks(agent_in, store, tmp_path):
    old = tmp_path / "old"
    old.mkdir()
    thought = {"thought": "Dough.", "thought_number": 1, "total_thoughts": 1, "stage": "Research"}
    saved = {"thoughts": [thought | {"next_thought_needed": True}]}
    (old / "current_session.json").write_text(json.dumps(saved))
    assert command("migrate", old, store=store).exit_code == 0
    assert thoughts(agent_in("bakery")) == ["Dough."]
    assert thoughts(agent_in("garage")) == []
    assert thoughts(agent_in("bakery")) == ["Dough."]


def test_list_sessions_shows_this_project_and_none_unless_all_are_asked_for(
    agent_in, store, scratch_home
):
    def titles(**arguments):
        return {each["title"] for each in garage.list_sessions(**arguments)["sessions"]}

    garage = agent_in("garage")
    garage.create_session(title="Fix the brakes")
    agent_in("bakery").create_session(title="Fix the oven")
    with Journal(store, project=scratch_home) as nowhere:
        assert nowhere.project is None
        nowhere.create_session("Plan a holiday")
    assert titles() == {"Fix the brakes", "Plan a holiday"}
    assert titles(search="oven") == set()
    assert titles(all_projects=True) == {"Fix the brakes", "Fix the oven", "Plan a holiday"}
