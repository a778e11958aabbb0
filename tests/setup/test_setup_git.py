"""`setup` shows git no path of this machine, and what it writes still works."""

import json
import os
import sys
from itertools import product

import pytest

from seqthink.setup.entries import program
from tests.exhaustive import sampled
from tests.platforms import needs_symlinks
from tests.repo.repositories import commit, git, needs_git, write
from tests.setup.test_setup_hooks import files, setup
from tests.support import command

pytestmark = needs_git

USUAL_FILES = {
    "claude-code": [".mcp.json", ".claude/settings.json"],
    "copilot": [".mcp.json", ".github/hooks/seqthink.json"],
    "gemini": [".gemini/settings.json"],
    "opencode": ["opencode.json"],
    "cursor": [".cursor/mcp.json"],
    "vscode": [".vscode/mcp.json"],
    "zed": [".zed/settings.json"],
}
BIN = os.path.dirname(sys.executable)


@pytest.fixture(autouse=True)
def only_in_an_activated_environment(monkeypatch):
    others = [f for f in os.get_exec_path() if not os.path.exists(os.path.join(f, "seqthink"))]
    monkeypatch.setenv("PATH", os.pathsep.join([BIN, *others]))


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / os.path.basename(program()[0])).symlink_to(program()[0])
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)


def paths_shown_to_git(folder, tmp_path):
    names = git(folder, "ls-files", "-co", "--exclude-standard").splitlines()
    texts = {name: (folder / name).read_text() for name in names if (folder / name).exists()}
    return [name for name, text in texts.items() if BIN in text or tmp_path.name in text]


def finding(client):
    found = json.loads(command("doctor", "--json").stdout)["checks"][client]
    return f"{found['state']}: {found['detail']}"


def with_owners_files(project, client, state):
    commit(project)
    for name in USUAL_FILES[client] if state != "absent" else ():
        write(project, name, '{\n  "theirs": 1\n}\n')
    if state == "tracked":
        commit(project)


@pytest.mark.parametrize(
    ("client", "state"), sampled(product(USUAL_FILES, ["tracked", "absent", "untracked"]), every=5)
)
def test_no_path_reaches_git_and_remove_gives_back_every_byte(client, state, project, tmp_path):
    with_owners_files(project, client, state)
    before, status = files(tmp_path), git(project, "status", "--short")
    options = ["--hooks", "--write", "--store", tmp_path / "my notes", "--project", project]
    setup(client, *options)
    assert paths_shown_to_git(project, tmp_path) == []
    assert git(project, "status", "--short") == status or client == "opencode"  # its rules
    assert "Nothing was changed" in setup(client, "--hooks", "--write")
    assert finding(client).startswith("ok")
    assert ("has hooks" in finding(client)) == (client not in ("cursor", "vscode", "zed"))
    setup(client, "--remove")
    after = files(tmp_path)
    index = project / ".git" / "index"
    assert after | {index: b""} == before | {index: b""}


@needs_symlinks
@pytest.mark.parametrize("client", USUAL_FILES)
def test_a_command_on_the_path_is_named_alone(client, project, tmp_path, on_path):
    with_owners_files(project, client, "tracked")
    setup(client, "--hooks", "--write", "--project", project)
    assert paths_shown_to_git(project, tmp_path) == []
    assert all("seqthink" in (project / name).read_text() for name in USUAL_FILES[client])
    assert finding(client).startswith("ok")


@needs_symlinks
@pytest.mark.parametrize("client", sampled(USUAL_FILES, every=7))
def test_a_store_takes_an_uncommitted_entry_out_of_git(client, project, tmp_path, on_path):
    with_owners_files(project, client, "tracked")
    setup(client, "--hooks", "--write")
    setup(client, "--write", "--store", tmp_path / "mine")
    assert paths_shown_to_git(project, tmp_path) == []
    assert git(project, "diff", "--name-only") == ("opencode.json\n" * (client == "opencode"))
    assert finding(client).startswith("ok")


@needs_symlinks
def test_the_teams_entry_is_not_taken_away_for_one_persons_store(project, tmp_path, on_path):
    commit(project)
    setup("gemini", "--hooks", "--write")
    commit(project)
    before = files(tmp_path)
    result = command("setup", "gemini", "--write", "--store", tmp_path / "mine")
    assert (result.exit_code, files(tmp_path)) == (1, before)
    assert "SEQTHINK_STORE" in result.stderr


@pytest.mark.parametrize("client", sampled(USUAL_FILES, every=7))
def test_paths_that_were_committed_are_named_and_taken_out(client, project, tmp_path):
    setup(client, "--hooks", "--write", "--tools", "sequential", "--store", tmp_path / "mine")
    commit(project)
    assert "git would commit" in finding(client)
    setup(client, "--write")
    assert paths_shown_to_git(project, tmp_path) == []
    assert finding(client).startswith("ok") and "with 2 tools" in finding(client)
    assert ("has hooks" in finding(client)) == (client not in ("cursor", "vscode", "zed"))
    setup(client, "--remove")
    assert [path for path in files(tmp_path) if ".git" not in path.parts] == []


@pytest.mark.parametrize("client", ["claude-code", "copilot"])
def test_a_broken_file_of_hooks_is_named_and_not_passed_over(client, project, tmp_path):
    path = USUAL_FILES[client][1]
    write(project, path, '{"hooks": ')
    commit(project)
    before = files(tmp_path)
    result = command("setup", client, "--hooks", "--write")
    assert (result.exit_code, files(tmp_path)) == (1, before)
    assert f"{project / path} is not valid JSON" in result.stderr


def test_a_rule_that_brings_a_file_back_into_git_is_heeded(project, tmp_path):
    write(project, ".gitignore", "*.json\n!.mcp.json\n")
    commit(project)
    setup("claude-code", "--hooks", "--write")
    assert paths_shown_to_git(project, tmp_path) == []
    assert (project / ".claude" / "settings.json").exists()


def test_an_exclusion_stays_while_another_work_tree_needs_it(project, tmp_path):
    commit(project)
    git(project, "worktree", "add", tmp_path / "second")
    for tree in (project, tmp_path / "second"):
        setup("cursor", "--write", "--project", tree)
    setup("cursor", "--remove")
    assert (tmp_path / "second" / ".cursor" / "mcp.json").exists()
    assert paths_shown_to_git(tmp_path / "second", tmp_path) == []


def test_removing_a_projects_entry_spares_the_one_for_all_projects(scratch_home):
    setup("cursor", "--write")
    write(scratch_home, ".cursor/mcp.json", '{"mcpServers": {"seqthink": {"command": "x"}}}')
    setup("cursor", "--remove")
    assert "seqthink" in (scratch_home / ".cursor" / "mcp.json").read_text()


@needs_symlinks
def test_a_link_into_tracked_dotfiles_gets_no_path(scratch_home, tmp_path, request):
    write(tmp_path, "dotfiles/codex/config.toml", 'model = "m"\n')
    commit(tmp_path / "dotfiles")
    (scratch_home / ".codex").symlink_to(tmp_path / "dotfiles" / "codex")
    result = command("setup", "codex", "--hooks", "--write")
    assert (result.exit_code, git(tmp_path / "dotfiles", "status", "--short")) == (1, "")
    assert "on the PATH" in result.stderr
    request.getfixturevalue("on_path")
    setup("codex", "--hooks", "--write")
    assert paths_shown_to_git(tmp_path / "dotfiles", tmp_path) == []


@pytest.mark.parametrize("client", sampled([*USUAL_FILES], every=4))
def test_no_file_that_git_sees_turns_auto_share_on(client, project, scratch_home, on_path):
    commit(project)
    for more in (["--auto-share"], []):  # a later run keeps the choice
        assert command("setup", client, "--write", *more).exit_code == 0
        seen = git(project, "ls-files", "-co", "--exclude-standard").splitlines()
        assert not any("auto-share" in (project / name).read_text() for name in seen)
        everywhere = [*project.rglob("*.json"), *scratch_home.rglob("*.json")]
        assert sum(path.read_text().count("--auto-share") for path in everywhere) == 1


def test_auto_share_leaves_the_teams_entry_as_it_is(project, scratch_home, on_path):
    commit(project)
    command("setup", "claude-code", "--write")
    commit(project)
    assert command("setup", "claude-code", "--write", "--auto-share").exit_code == 0
    assert git(project, "status", "--porcelain") == ""
    assert "--auto-share" in (scratch_home / ".claude.json").read_text()
    assert command("doctor").exit_code == 0


@pytest.mark.parametrize("client", ["gemini", "copilot"])
def test_where_auto_share_has_no_place_the_refusal_says_what_to_do(client, project, on_path):
    commit(project)
    command("setup", client, "--write")
    commit(project)
    refused = command("setup", client, "--write", "--auto-share")
    assert refused.exit_code == 1 and git(project, "status", "--porcelain") == ""
    assert "`seqthink share`" in refused.stderr and "PATH" not in refused.stderr
