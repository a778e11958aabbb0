"""The package as a user gets it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import peers
from tests.support import RawServer

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent


def run(*argv, **options):
    return subprocess.check_output([str(word) for word in argv], text=True, **options)


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "clone"
    peers.copy_checkout(folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_and_every_part_that_ships_as_data_work(source, clone, tmp_path, store):
    environment = tmp_path / "environment"
    run("uv", "venv", "-q", "--python", sys.executable, environment)
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":  # by way of the source distribution
        run("uv", "build", "-q", "--python", sys.executable, "-o", tmp_path / "dist", clone)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run("uv", "pip", "install", "-q", "--python", environment, requirement)
    shutil.rmtree(clone)

    seqthink = environment / "bin" / "seqthink"
    assert "All 8 steps survived" in run(seqthink, "demo")
    run(seqthink, "migrate", ROOT / "tests" / "fixtures" / "0.6.1", "--store", store)
    assert "</html>" in run(seqthink, "export", "legacy", "--format", "html", "--store", store)
    assert not list(environment.glob("lib/*/site-packages/migrations"))
    without_extra = subprocess.run(
        [seqthink, "--ephemeral", "--embed-with", "m"], input="", capture_output=True, text=True
    )
    assert (without_extra.returncode, "[models]" in without_extra.stderr) == (1, True)


def test_the_plugins_own_command_serves(clone, store, tmp_path):
    manifest = json.loads((clone / ".claude-code" / ".mcp.json").read_text())
    entry = manifest["mcpServers"]["seqthink"]
    argv = [word.replace("${CLAUDE_PLUGIN_ROOT}", str(clone)) for word in entry["args"]]
    theirs = tmp_path / "their-environment"
    # What a person may have set for their own projects.
    env = dict.fromkeys(["UV_LOCKED", "UV_NO_SYNC", "UV_NO_SOURCES", "UV_NO_BUILD"], "1")
    env |= {"UV_PROJECT_ENVIRONMENT": str(theirs), "UV_PYTHON": "3.8", "UV_WORKING_DIR": "/"}
    env |= {"UV_ENV_FILE": "missing.env", "UV_PROJECT": "missing", "SEQTHINK_STORE": str(store)}
    env = {**os.environ, **env}
    with RawServer([entry["command"], *argv], env=env) as server:
        server.ok("add_step", content="A note")
        assert server.ok("list_sessions")["sessions"][0]["project"] == os.getcwd()
    hooks = json.loads((clone / ".claude-code" / "hooks" / "hooks.json").read_text())["hooks"]
    hook = hooks["SessionStart"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": os.getcwd()})
    shutil.rmtree(clone / ".claude-code" / ".venv")  # a hook may be the first to start
    env["CLAUDE_PLUGIN_ROOT"] = str(clone)
    assert "A note" in run(hook, shell=True, env=env, input=event)
    assert not theirs.exists()
    resolved = (clone / ".claude-code" / "uv.lock").read_text()
    assert [name for name in ("mcp", "openai", "pytest") if f'\nname = "{name}"' in resolved] == [
        "mcp"
    ]
