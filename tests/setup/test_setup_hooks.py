"""`setup --hooks` and `--remove`."""

import json
import re
import subprocess

import pytest

from seqthink.setup.client import HookCommand
from tests.platforms import needs_sh
from tests.repo.repositories import write
from tests.support import command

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


def session_start(path):
    return json.loads(path.read_text())["hooks"]["SessionStart"]


def with_hooks(project, *commands):
    group = {"hooks": [{"type": "command", "command": line, "timeout": 5} for line in commands]}
    write(project, ".claude/settings.json", json.dumps({"hooks": {"SessionStart": [group]}}))
    return project / ".claude" / "settings.json"


@pytest.mark.parametrize(
    "earlier",
    [
        "seqthink resume --hook",
        "'/opt/my tools/seqthink' resume --max-chars 900 --hook",
        "uvx --from . seqthink resume --hook",
        "/old/python -m seqthink hook claude-code --store '/a;b' ; exit 0",
        "& 'C:\\My Tools\\seqthink.exe' 'hook' 'claude-code' ; exit 0",
    ],
)
def test_an_earlier_hook_of_ours_is_updated_where_it_stands(project, earlier):
    path = with_hooks(project, "make lint", earlier, "make test")
    setup("claude-code", "--write")
    ((first, ours, last),) = (group["hooks"] for group in session_start(path))
    assert (first["command"], ours["timeout"], last["command"]) == ("make lint", 5, "make test")
    assert ours["command"].endswith(" hook claude-code ; exit 0")
    assert not re.search("delete|import", path.read_text())
    with_hooks(project, "make lint", earlier, "make test")
    setup("claude-code", "--remove")
    assert session_start(path) == [{"hooks": [first, last]}]


@pytest.mark.parametrize(
    "line",
    [
        "source .env; seqthink hook claude-code",
        "seqthink hook claude-code | tee -a hooks.log",
        "seqthink hook claude-code ; notify-send started",
        "seqthink hook claude-code 2>> errors.log",
        "LANG=C seqthink hook claude-code",
        "./with-secrets.sh seqthink hook claude-code",
        "bash -c 'git fetch && seqthink hook claude-code'",
        "git fetch\nseqthink hook claude-code",
    ],
)
def test_an_owners_command_that_runs_our_hook_stays_and_gets_no_twin(project, line):
    before = session_start(path := with_hooks(project, line))
    assert "other options" not in setup("claude-code", "--hooks", "--write")
    assert "has other options" in setup("claude-code", "--write", "--store", "elsewhere")
    assert session_start(path) == before
    setup("claude-code", "--remove")
    assert json.loads(path.read_text()) == {"hooks": {"SessionStart": before}}


@pytest.mark.parametrize("line", ["seqthink resume --hook", "make env && seqthink resume --hook"])
def test_doctor_names_a_hook_that_uses_the_option_that_is_gone(project, line):
    with_hooks(project, line)
    found = json.loads(command("doctor", "--json").stdout)["checks"]["claude-code"]
    assert found["state"] == "warning"
    assert f"`{line}` uses `resume --hook`" in found["detail"]
    assert (line in setup("claude-code", "--hooks", "--write")) == line.startswith("make")
    assert command("resume", "--hook").exit_code == 2


@pytest.mark.parametrize(
    ("client", "name", "event"),
    [
        ("codex", "home/.codex/hooks.json", "PostToolUse"),
        ("gemini", "project/.gemini/settings.json", "AfterTool"),
        ("copilot", "project/.github/hooks/seqthink.json", "postToolUse"),
    ],
)
def test_the_owners_hooks_around_ours_keep_their_places(tmp_path, client, name, event):
    setup(client, "--hooks", "--write")
    settings = json.loads((path := tmp_path / name).read_text())
    theirs = {"type": "command", "bash": "make lint"} if client == "copilot" else THEIR_HOOK
    settings["hooks"][event] = [theirs, *settings["hooks"][event], theirs]
    path.write_text(json.dumps(settings, indent=2))
    setup(client, "--write", "--store", "moved")
    first, ours, last = json.loads(path.read_text())["hooks"][event]
    assert first == last == theirs and "moved" in json.dumps(ours)
    assert ("/hooks in Codex" in setup(client, "--remove")) == (client == "codex")
    version = {"version": 1} if client == "copilot" else {}
    assert json.loads(path.read_text()) == {**version, "hooks": {event: [theirs, theirs]}}


@pytest.mark.parametrize("theirs", [[], THEIR_HOOK["hooks"]])
def test_the_hooks_of_1_1_0_get_the_new_tools_and_events_and_the_owners_do_not(project, theirs):
    setup("claude-code", "--hooks", "--write")
    today = json.loads((path := project / ".claude" / "settings.json").read_text())
    earlier = {"matcher": "Read|Edit|MultiEdit|Write|NotebookEdit"}
    hooks = {event: today["hooks"][event] for event in ("SessionStart", "PreToolUse")}
    hooks["PostToolUse"] = [{**earlier, "hooks": theirs + hooks["SessionStart"][0]["hooks"]}]
    path.write_text(json.dumps({**today, "hooks": hooks}))
    assert "out of date" in command("doctor").stdout
    setup("claude-code", "--write")
    today["hooks"]["PostToolUse"][:0] = [{**earlier, "hooks": theirs}] * len(theirs)
    assert json.loads(path.read_text()) == today


def test_a_plugin_that_the_owner_edited_is_left_alone(project):
    setup("opencode", "--hooks", "--write")
    path = project / ".opencode" / "plugins" / "seqthink.js"
    path.write_text(edited := path.read_text() + "console.log('mine');\n")
    assert "was edited" in setup("opencode", "--write", "--store", "moved")
    assert "was edited" in setup("opencode", "--remove")
    assert path.read_text() == edited


def test_codex_stops_depending_on_the_server_unless_its_owner_asked_for_that(scratch_home):
    path = scratch_home / ".codex" / "config.toml"
    write(scratch_home, path, '[mcp_servers.seqthink]\ncommand = "seqthink"\nrequired = true\n')
    assert "cannot start without" in setup("codex", "--hooks", "--write")
    assert "required" in path.read_text()
    # Beside our hooks, it is what an earlier version wrote.
    assert "was taken out" in setup("codex", "--write")
    assert "required" not in path.read_text()


@pytest.mark.parametrize(
    ("client", "name", "text", "setting"),
    [
        ("claude-code", "home/.claude/settings.json", '{"disableAllHooks": true}', "disableAll"),
        ("codex", "project/.codex/config.toml", "features.codex_hooks = false", "features.codex"),
        ("gemini", "home/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "enabled"),
        ("copilot", "project/.github/copilot/settings.json", '{"disableAllHooks": true}', "All"),
    ],
)
def test_a_setting_that_switches_hooks_off_is_named(tmp_path, client, name, text, setting):
    write(tmp_path, name, text)
    assert setting not in setup(client, "--write")
    result = command("setup", client, "--hooks", "--write")
    found = json.loads(command("doctor", "--json").stdout)["checks"][client]
    assert (result.exit_code, found["state"]) == (1, "warning")
    assert all(
        setting in said and str(tmp_path / name) in said
        for said in (result.stderr, found["detail"])
    )


def test_a_nearer_file_can_switch_the_hooks_on_again(tmp_path):
    write(tmp_path, "home/.claude/settings.json", '{"disableAllHooks": true}')
    write(tmp_path, "project/.claude/settings.local.json", '{"disableAllHooks": false}')
    assert "disableAllHooks" not in setup("claude-code", "--hooks", "--write")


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
