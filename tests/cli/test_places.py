"""What commands say about the store and the project that they were given."""

import sys

import pytest

from tests.repo.repositories import commit, git, needs_git
from tests.support import command

READS = [
    ("status", 0),
    ("list --json", 0),
    ("search upload", 0),
    ("resume", 0),
    ("why a.py", 0),
    ("verify", 0),
    ("replay --all", 0),
    ("replay", 1),
    ("export", 1),
]


@pytest.mark.parametrize(("line", "exit_code"), READS)
def test_a_read_names_a_store_that_does_not_exist(line, exit_code, store):
    result = command(*line.split(), store=store)
    assert result.exit_code == exit_code
    assert "store' does not exist. Check --store" in result.stderr
    assert not store.exists()
    assert "Check --store" not in command(*line.split()).stderr


@pytest.mark.parametrize(("line", "exit_code"), READS)
def test_a_read_names_a_project_that_does_not_exist(line, exit_code, store):
    command("note", "Keep it small.", store=store)
    result = command(*line.split(), "--project", "../typo", store=store)
    assert result.exit_code == exit_code
    assert "typo'. Check --project" in result.stderr


def test_a_write_makes_a_new_store_without_a_warning(store):
    assert "Warning" not in command("note", "Keep it small.", store=store).stderr
    assert command("status", store=store).stderr == ""


@needs_git
@pytest.mark.parametrize("name", ["status", "doctor"])
def test_a_second_work_tree_is_named_by_its_own_folder(name, project, tmp_path):
    commit(project)
    second = tmp_path / "second"
    git(project, "worktree", "add", second)
    assert f"{project} on main" in command(name).stdout
    shown = command(name, "--project", second).stdout
    assert f"{second} (a work tree of {project}) on second" in shown


def test_following_names_a_missing_store_before_it_waits(store, monkeypatch):
    monkeypatch.setattr("seqthink.cli.commands.replay.follow_project", lambda *_: sys.exit())
    assert "does not exist" in command("replay", "--follow", store=store).stderr
