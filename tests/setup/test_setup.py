import glob
import json
import os
import sys

import pytest
import tomlkit

from seqthink.setup.files import SettingsFile
from tests.platforms import needs_symlinks
from tests.repo.repositories import git
from tests.support import command

DESKTOP = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(
    sys.platform, ".config"
)
PLACES = {
    "claude-code": ("project/.mcp.json", "mcpServers"),
    "claude-desktop": (f"home/{DESKTOP}/Claude/claude_desktop_config.json", "mcpServers"),
    "cursor": ("project/.cursor/mcp.json", "mcpServers"),
    "vscode": ("project/.vscode/mcp.json", "servers"),
    "zed": ("project/.zed/settings.json", "context_servers"),
    "windsurf": ("home/.codeium/windsurf/mcp_config.json", "mcpServers"),
    "gemini": ("project/.gemini/settings.json", "mcpServers"),
    "codex": ("home/.codex/config.toml", "mcp_servers"),
}


@pytest.fixture
def off_the_path(monkeypatch):
    """If the PATH has seqthink, an entry in the project starts it by name."""
    folders = [f for f in os.get_exec_path() if not glob.glob("seqthink*", root_dir=f)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


@pytest.mark.parametrize("client", PLACES)
@pytest.mark.usefixtures("off_the_path")
def test_each_client_gets_its_own_form_in_its_own_place(client, tmp_path):
    name, key = PLACES[client]
    printed = command("setup", client, "--tools", "notes").stdout
    assert not (tmp_path / name).exists()
    assert command("setup", client, "--tools", "notes", "--write").exit_code == 0
    assert (tmp_path / name).read_text() == printed
    entry = (tomlkit.parse if client == "codex" else json.loads)(printed)[key]["seqthink"]
    assert os.path.isabs(entry["command"])
    assert os.access(entry["command"], os.X_OK)
    assert "--tools notes" in " ".join(entry["args"])
    assert ("${workspaceFolder}" in entry["args"]) == (client == "cursor")


@pytest.mark.usefixtures("off_the_path")
def test_a_program_in_the_working_folder_is_not_taken_for_seqthink(project):
    for name in ("seqthink", "seqthink.exe", "seqthink.bat"):
        (project / name).touch(0o755)
    entry = json.loads(command("setup", "claude-code").stdout)["mcpServers"]["seqthink"]
    assert os.path.dirname(entry["command"]) == os.path.dirname(sys.executable)


@needs_symlinks
def test_writing_keeps_everything_else_and_the_link_and_the_mode(project, tmp_path):
    before = {"é": 1, "mcpServers": {"other": {"command": "x"}, "seqthink": {"env": {"A": "b"}}}}
    real = tmp_path / "dotfiles.json"
    real.write_text(json.dumps(before, indent="\t", ensure_ascii=False))
    real.chmod(0o640)
    (project / ".mcp.json").symlink_to(real)
    command("setup", "claude-code", "--write")
    after = json.loads(real.read_text())
    del after["mcpServers"]["seqthink"]["command"], after["mcpServers"]["seqthink"]["args"]
    assert after == before
    assert real.read_text().startswith('{\n\t"é"')
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b'// mine\n{"a": 1 "b": 2}', "line 2 column 9"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": [,]}', "not valid JSON"),
        (b'{"a": 1} /* open', "not valid JSON"),
        (b'{"a": 1, "a": 2}', "repeats a key"),
        (b'{"mcpServers": []}', "not a table"),
        (b"[]", "not a table"),
        (b'{"mcpServers": {"seqthink": {"url": "http://localhost"}}}', "HTTP server"),
        (b'{"mcpServers": {"seqthink": {"httpUrl": "http://localhost"}}}', "httpUrl"),
        (b'{"mcpServers": {"seqthink": {"serverUrl": "http://localhost"}}}', "serverUrl"),
        (b'{"mcpServers": {"seqthink": {"type": "sse"}}}', "HTTP server"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_merged_is_left_alone(project, content, why):
    (project / ".mcp.json").write_bytes(content)
    result = command("setup", "claude-code", "--write")
    assert (result.exit_code, (project / ".mcp.json").read_bytes()) == (1, content)
    assert why in result.stderr
    assert "seqthink" in json.loads(result.stdout)["mcpServers"]


def test_a_second_run_keeps_the_flags_that_it_does_not_give(project):
    command("setup", "claude-code", "--write", "--store", "/notes", "--tools", "staged")
    command("setup", "claude-code", "--write", "--tools", "notes")
    args = json.loads((project / ".mcp.json").read_text())["mcpServers"]["seqthink"]["args"]
    assert args[-4:] == ["--tools", "notes", "--store", os.path.abspath("/notes")]


def saved(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))
    return path


def written_entry(client, tmp_path, *options):
    name, key = PLACES[client]
    assert command("setup", client, "--write", *options).exit_code == 0
    return SettingsFile(tmp_path / name).settings[key]["seqthink"]


@pytest.mark.parametrize(
    ("earlier", "kept"),
    [
        (
            {"command": "C:\\bin\\seqthink.exe", "args": ["serve", "--tools=all"]},
            ["serve", "--tools=all"],
        ),
        ({"command": {"path": "seqthink", "args": ["--ephemeral"]}}, ["--ephemeral"]),
        ({"command": "/old/python", "args": ["-m", "seqthink"]}, []),
    ],
)
@pytest.mark.usefixtures("off_the_path")
def test_an_earlier_entry_gets_this_installation_and_keeps_its_tools(tmp_path, earlier, kept):
    saved(tmp_path / PLACES["zed"][0], {"context_servers": {"seqthink": earlier}})
    entry = written_entry("zed", tmp_path)
    assert os.path.dirname(entry["command"]) == os.path.dirname(sys.executable)
    assert entry["args"] == kept


@pytest.mark.parametrize(
    "words",
    [["uvx", "--from", ".", "seqthink", "--ephemeral"], ["docker", "run", "-i", "--rm", "notes"]],
)
def test_the_owners_launcher_stays(tmp_path, words):
    earlier = {"command": words[0], "args": words[1:]}
    saved(tmp_path / PLACES["zed"][0], {"context_servers": {"seqthink": earlier}})
    written_entry("zed", tmp_path, "--tools", "notes")
    entry = written_entry("zed", tmp_path, "--tools", "staged")
    assert [entry["command"], *entry["args"]] == [*words, "--tools", "staged"]


@pytest.mark.parametrize("client", PLACES)
def test_a_new_entry_gets_the_notes_tools_unless_told_otherwise(client, tmp_path):
    assert written_entry(client, tmp_path)["args"][:2] == ["--tools", "notes"]
    written_entry(client, tmp_path, "--tools", "staged")
    assert written_entry(client, tmp_path)["args"][:2] == ["--tools", "staged"]


@pytest.mark.parametrize("client", ["codex", "windsurf", "zed"])
@pytest.mark.parametrize("variable", ["SEQTHINK_STORE", "MCP_STORAGE_DIR"])
def test_a_client_without_the_shells_variables_gets_them_as_flags(
    client, variable, tmp_path, monkeypatch
):
    monkeypatch.setenv(variable, "~/notes")
    monkeypatch.setenv("SEQTHINK_TOOLS", "notes")
    wanted = ["--store", str(tmp_path / "home" / "notes"), "--tools", "notes"]
    assert written_entry(client, tmp_path)["args"] == wanted
    monkeypatch.setenv(variable, "/only/in/this/shell")
    assert written_entry(client, tmp_path)["args"] == wanted
    assert written_entry("claude-code", tmp_path)["args"] == []


def test_zeds_entry_suits_every_work_tree_and_an_earlier_pin_goes(project, tmp_path):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "First")
    git(project, "worktree", "add", tmp_path / "second")
    assert written_entry("zed", tmp_path)["args"] == ["--tools", "notes"]
    for folder, stays in [("second", False), ("gone", False), ("home", True)]:
        entry = {"command": "seqthink", "args": ["--project", str(tmp_path / folder)]}
        saved(tmp_path / PLACES["zed"][0], {"context_servers": {"seqthink": entry}})
        assert written_entry("zed", tmp_path)["args"] == (entry["args"] if stays else [])


def test_gemini_lists_the_server_as_allowed_and_still_asks_before_deleting(tmp_path):
    path = saved(tmp_path / PLACES["gemini"][0], {"mcp": {"allowed": ["docs"]}})
    for _ in range(2):
        written_entry("gemini", tmp_path)
    settings = json.loads(path.read_text())
    assert settings["mcp"] == {"allowed": ["docs", "seqthink"]}
    assert settings["tools"]["confirmationRequired"] == [
        f"mcp_seqthink_{tool}" for tool in ("delete_session", "import_session", "clear_history")
    ]


@pytest.mark.parametrize(
    ("client", "file", "settings", "why"),
    [
        ("gemini", "home/.gemini/settings.json", {"mcp": {"allowed": ["docs"]}}, "mcp.allowed"),
        ("gemini", PLACES["gemini"][0], {"mcp": {"excluded": ["seqthink"]}}, "mcp.excluded"),
        ("cursor", PLACES["cursor"][0], {"mcpServers": {"seqthink": {"disabled": True}}}, "off"),
        ("zed", PLACES["zed"][0], {"context_servers": {"seqthink": {"enabled": False}}}, "off"),
        (
            "claude-code",
            "project/.claude/settings.local.json",
            {"disabledMcpjsonServers": ["seqthink"]},
            "disabledMcpjsonServers",
        ),
    ],
)
def test_a_setting_that_keeps_the_server_out_is_named(tmp_path, client, file, settings, why):
    saved(tmp_path / file, settings)
    result = command("setup", client, "--write")
    assert (result.exit_code, result.stdout) == (1, "")
    assert why in result.stderr


@pytest.mark.parametrize("client", PLACES)
def test_the_home_folder_is_warned_of_for_a_client_that_is_set_up_per_project(
    client, scratch_home, monkeypatch
):
    assert "is no project" not in command("setup", client).stderr
    monkeypatch.chdir(scratch_home)
    result = command("setup", client, "--write")
    assert result.exit_code == 0
    assert ("is no project" in result.stderr) == PLACES[client][0].startswith("project/")


@pytest.mark.parametrize("client", ["claude-code", "copilot", "gemini", "opencode", "windsurf"])
def test_removing_leaves_no_empty_folder(client, project, scratch_home):
    command("setup", client, "--hooks", "--write")
    command("setup", client, "--remove")
    assert [*project.iterdir(), *scratch_home.iterdir()] == []


def test_removing_keeps_a_folder_that_is_in_use_or_that_a_variable_names(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    (project / ".github" / "workflows").mkdir(parents=True)
    for client in ("codex", "copilot"):
        command("setup", client, "--hooks", "--write")
        command("setup", client, "--remove")
    assert os.listdir(tmp_path / "codex") == []
    assert os.listdir(project / ".github") == ["workflows"]
