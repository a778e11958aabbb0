import json
import os

import pytest
import tomlkit

from tests.support import command

PLACES = {
    "claude-code": ("project/.mcp.json", "mcpServers"),
    "claude-desktop": ("home/.config/Claude/claude_desktop_config.json", "mcpServers"),
    "cursor": ("project/.cursor/mcp.json", "mcpServers"),
    "vscode": ("project/.vscode/mcp.json", "servers"),
    "zed": ("project/.zed/settings.json", "context_servers"),
    "windsurf": ("home/.codeium/windsurf/mcp_config.json", "mcpServers"),
    "gemini": ("project/.gemini/settings.json", "mcpServers"),
    "codex": ("home/.codex/config.toml", "mcp_servers"),
}


@pytest.mark.parametrize("client", PLACES)
def test_each_client_gets_its_own_form_in_its_own_place(client, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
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


def test_writing_keeps_everything_else_and_the_link_and_the_mode(project, tmp_path):
    before = {"é": 1, "mcpServers": {"other": {"command": "x"}, "seqthink": {"env": {"A": "b"}}}}
    real = tmp_path / "dotfiles.json"
    real.write_text(json.dumps(before, indent="\t"))
    real.chmod(0o640)
    (project / ".mcp.json").symlink_to(real)
    command("setup", "claude-code", "--write")
    after = json.loads(real.read_text())
    del after["mcpServers"]["seqthink"]["command"], after["mcpServers"]["seqthink"]["args"]
    assert after == before
    assert real.read_text().startswith('{\n\t"é"')
    assert real.stat().st_mode & 0o777 == 0o640


def test_toml_keeps_its_comments(scratch_home):
    path = scratch_home / ".codex" / "config.toml"
    path.parent.mkdir()
    before = '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "y"\n'
    path.write_text(before)
    for _ in range(2):
        command("setup", "codex", "--write")
    assert path.read_text().startswith(before)
    assert list(tomlkit.parse(path.read_text())["mcp_servers"]) == ["other", "seqthink"]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b'// mine\n{"a": 1}', "comments"),
        (b'{"a": 1,}', "not valid JSON"),
        (b'{"a": 1, "a": 2}', "repeats a key"),
        (b'{"mcpServers": []}', "not a table"),
        (b"[]", "not a table"),
        (b'{"mcpServers": {"seqthink": {"url": "http://localhost"}}}', "HTTP server"),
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
    assert args[-4:] == ["--tools", "notes", "--store", "/notes"]
