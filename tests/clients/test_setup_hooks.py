"""`setup --hooks` and `--remove`."""

import json
import subprocess

import pytest

from seqthink.clients.client import HookCommand
from tests.platforms import needs_sh
from tests.support import command
from tests.workspace.repositories import write

THEIR_HOOK = {"hooks": [{"type": "command", "command": "make lint"}]}
THEIR_FILES = {
    "claude-code": {
        "project/.mcp.json": {"mcpServers": {"docs": {"command": "x"}}},
        "project/.claude/settings.json": {
            "permissions": {"allow": ["Bash(ls)"]},
            "hooks": {"PostToolUse": [THEIR_HOOK]},
        },
    },
    "codex": {
        "home/.codex/config.toml": '# mine\nmodel = "m"\n',
        "home/.codex/hooks.json": {"hooks": {"SessionStart": [THEIR_HOOK]}},
    },
    "gemini": {
        "project/.gemini/settings.json": {
            "mcp": {"allowed": ["docs"]},
            "hooks": {"AfterTool": [THEIR_HOOK]},
        }
    },
    "copilot": {"project/.github/hooks/mine.json": {"version": 1}},
    "opencode": {"project/opencode.jsonc": '{\n  // mine\n  "model": "m",\n}\n'},
}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def setup(*words):
    result = command("setup", *words)
    assert result.exit_code == 0, result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize("has_files", [False, True])
@pytest.mark.parametrize("client", THEIR_FILES)
def test_it_is_safe_to_repeat_and_remove_gives_back_every_byte(client, has_files, tmp_path):
    for name, content in THEIR_FILES[client].items() if has_files else ():
        write(
            tmp_path, name, content if isinstance(content, str) else json.dumps(content, indent=2)
        )
    before = files(tmp_path)
    printed = setup(client, "--hooks")
    assert files(tmp_path) == before
    setup(client, "--hooks", "--write")
    once = files(tmp_path)
    assert any(b"hook" in content for path, content in once.items() if content != before.get(path))
    assert all(str(path) in printed for path in once.keys() - before.keys())
    assert "Nothing was changed" in setup(client, "--hooks", "--write")
    assert files(tmp_path) == once
    setup(client, "--remove")
    assert files(tmp_path) == before
    assert "nothing of seqthink's" in setup(client, "--remove")


@pytest.mark.parametrize("client", THEIR_FILES)
def test_the_hooks_follow_the_server_to_another_store(client, tmp_path):
    setup(client, "--hooks", "--write", "--store", tmp_path / "first-store")
    setup(client, "--write", "--store", tmp_path / "second-store")
    written = files(tmp_path).values()
    assert not any(b"first-store" in content for content in written)
    assert sum(content.count(b"second-store") for content in written) >= 2


def test_the_released_hook_is_replaced_and_its_neighbour_stays(project):
    ours = {"type": "command", "command": "seqthink resume --hook"}
    earlier = {"hooks": {"SessionStart": [{"hooks": [ours, *THEIR_HOOK["hooks"]]}]}}
    write(project, ".claude/settings.json", json.dumps(earlier))
    setup("claude-code", "--hooks", "--write")
    settings = json.loads((project / ".claude" / "settings.json").read_text())
    theirs, new = settings["hooks"]["SessionStart"]
    assert theirs == THEIR_HOOK
    assert " hook claude-code" in new["hooks"][0]["command"]
    assert not [
        rule for rule in settings["permissions"]["allow"] if "delete" in rule or "import" in rule
    ]


def test_one_bad_file_leaves_all_of_them_alone(project, tmp_path):
    write(project, ".claude/settings.json", '{"hooks": []}')
    before = files(tmp_path)
    result = command("setup", "claude-code", "--hooks", "--write")
    assert (result.exit_code, files(tmp_path)) == (1, before)
    assert "settings.json, hooks is not a table" in result.stderr


def test_an_entry_that_two_clients_use_stays_until_both_are_removed(project):
    for client in ("claude-code", "copilot"):
        setup(client, "--hooks", "--write")
    assert "copilot uses it too" in setup("claude-code", "--remove")
    assert (project / ".mcp.json").exists()
    setup("copilot", "--remove")
    assert not files(project)


def test_it_says_what_is_left_to_do():
    assert "/hooks in Codex" in setup("codex", "--hooks", "--write")
    assert "no hooks for zed" in setup("zed", "--hooks", "--write")


@needs_sh
def test_a_hook_whose_program_is_gone_does_not_fail_its_client(project):
    line = HookCommand([str(project / "it's gone"), "hook", "codex"], str(project)).line()
    assert subprocess.run(line, shell=True, capture_output=True).returncode == 0


def test_the_hooks_ignore_shared_sessions_if_the_server_does(project):
    entry = {"command": "seqthink", "args": ["--no-shared"]}
    write(project, ".mcp.json", json.dumps({"mcpServers": {"seqthink": entry}}))
    setup("claude-code", "--hooks", "--write")
    assert "hook claude-code --no-shared" in (project / ".claude" / "settings.json").read_text()
