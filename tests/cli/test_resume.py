import json
import subprocess
import sys

import pytest

from seqthink import Journal, Step
from tests.support import command


def test_resume_prints_the_brief_and_changes_no_log(journal, store):
    session_id = journal.add_step(None, "Widen the offset.", kind="decision").session_id
    assert "## Decisions\ns1 Widen the offset." in command("resume", store=store).stdout
    assert json.loads(command("resume", "widen", "--json", store=store).stdout)["version"] == 1
    assert len(list(journal.events(session_id))) == 1


def test_the_hook_finds_the_project_from_its_input(journal, store, project, tmp_path, monkeypatch):
    steps = [Step("long " * 900, "decision")] * 50
    session_id = journal.add_steps(None, steps).session_id
    monkeypatch.chdir(tmp_path)
    sent = json.dumps({"cwd": str(project), "source": "compact"})
    result = command("resume", "--hook", "--max-chars", 50_000, store=store, input=sent)
    output = json.loads(result.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == "SessionStart"
    assert f"session_id {session_id}" in output["additionalContext"]
    assert 9000 < len(output["additionalContext"]) < 10_000


@pytest.mark.parametrize("sent", ["", "not json", "[]", '{"cwd": 7}', '{"cwd": "a\\u0000b"}'])
@pytest.mark.parametrize("kind", ["missing", "a file", "another project's"])
def test_the_hook_is_silent_with_nothing_to_say_and_never_fails(store, tmp_path, sent, kind):
    if kind == "a file":
        store.write_text("x")
    elif kind == "another project's":
        Journal(store, project=tmp_path).create_session("Theirs")
    result = command("resume", "--hook", store=store, input=sent)
    assert (result.exit_code, result.output) == (0, "")


def test_the_hook_imports_nothing_heavy(journal, store):
    journal.create_session("Goal")
    argv = [sys.executable, "-X", "importtime", "-m", "seqthink", "resume", "--hook"]
    done = subprocess.run([*argv, "--store", store], input="{}", capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Goal" in done.stdout
    assert "sqlite3" in imported
    assert not imported & {"mcp", "pydantic", "rich", "jinja2", "asyncio"}
