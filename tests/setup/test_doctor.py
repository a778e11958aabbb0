import json
import sys

import pytest

from tests.repo.repositories import commit, needs_git, write
from tests.support import command


def findings(*options):
    result = command("doctor", "--json", *options)
    checks = json.loads(result.stdout)["checks"]
    assert result.exit_code == any(check["state"] == "failed" for check in checks.values())
    return {name: f"{check['state']}: {check['detail']}" for name, check in checks.items()}


def configure(project, **entry):
    write(project, ".mcp.json", json.dumps({"mcpServers": {"seqthink": entry}}))


def python(code):
    return {"command": sys.executable, "args": ["-c", code]}


def test_what_setup_wrote_starts_and_hooks_that_were_left_behind_are_named(project, store):
    command("setup", "claude-code", "--hooks", "--write", "--tools", "sequential")
    path = project / ".mcp.json"
    path.write_text(
        path.read_text().replace('"--tools"', f'"--store", {json.dumps(str(store))}, "--tools"')
    )
    found = findings()
    assert found["claude-code"].startswith(
        f"warning: {path} starts a server with 2 tools, but its hooks"
    )
    assert not found.keys() & {"copilot", "codex"}
    assert not store.exists()


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"command": "/gone/seqthink"}, "runs '/gone/seqthink', which is not there"),
        ({}, "runs '', which is not there"),
        (python("print('Welcome')"), "not MCP: Welcome"),
        (python("exit('No such option')"), "status 1 and offers no tools: No such option"),
        ({**python("import os; exit(os.environ['A'])"), "env": {"A": "${UNSET:-b}"}}, "tools: b."),
        ({"command": "seqthink", "args": ["--health"]}, "runs the doctor"),
        ({"command": "seqthink", "args": ["--transport=streamable-http"]}, "--transport"),
        ({"command": "seqthink", "args": ["--store", ".mcp.json"]}, "has a store, but cannot use"),
        ({"command": "seqthink", "disabled": True}, "switched off"),
    ],
)
def test_an_entry_that_does_not_work_fails_with_its_cause(project, entry, why):
    configure(project, **entry)
    found = findings()["claude-code"]
    assert found.startswith("failed")
    assert why in found
    assert "claude-code" not in findings("--no-clients")
    assert command("serve", "--health").exit_code == 0


def test_an_entry_that_never_answers_fails(project, monkeypatch):
    monkeypatch.setattr("seqthink.setup.checking._START_SECONDS", 0.1)
    configure(project, **python("import time; time.sleep(60)"))
    assert "had not answered" in findings()["claude-code"]


def test_a_broken_file_counts_only_if_it_names_seqthink(project):
    write(project, ".mcp.json", '{"mcpServers": {"seqthink": }}')
    write(project, ".cursor/mcp.json", "{")
    found = findings()
    assert "is not valid JSON" in found["claude-code"]
    assert "cursor" not in found


@needs_git
def test_a_command_from_the_repository_runs_only_when_trusted(project):
    configure(project, **python("open('ran', 'w')"))
    commit(project)
    assert findings()["claude-code"].startswith("warning")
    assert not (project / "ran").exists()
    findings("--trust-project")
    assert (project / "ran").exists()


def test_having_no_entry_at_all_is_a_warning_that_names_setup():
    assert findings()["clients"].startswith("warning")
    assert "seqthink setup" in findings()["clients"]
    assert "clients" not in findings("--no-clients")
    command("setup", "cursor", "--write")
    assert "clients" not in findings()
