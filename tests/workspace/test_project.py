import shutil
import subprocess

import pytest

from seqthink import Journal
from seqthink.workspace.project import find_project


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


@pytest.fixture
def repository(project):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git(project, "init", "-q", "-b", "fix/uploads")
    git(project, "commit", "-q", "--allow-empty", "-m", "First")
    return project


def test_work_trees_and_subfolders_are_one_project(repository, tmp_path, store):
    git(repository, "worktree", "add", "-q", "-b", "other", tmp_path / "tree")
    (tmp_path / "tree" / "src").mkdir()
    session_id = Journal(store, project=repository).create_session("Goal")

    elsewhere = Journal(store, project=tmp_path / "tree" / "src")
    assert "on fix/uploads" in elsewhere.resume().text
    elsewhere.add_step(session_id, "From the other tree")
    assert "on other" in elsewhere.resume().text


def test_the_commit_is_found_loose_packed_and_detached(repository):
    commit = git(repository, "rev-parse", "HEAD")
    for change in (["status"], ["pack-refs", "--all"], ["checkout", "-q", "--detach"]):
        git(repository, *change)
        assert find_project(repository).commit() == commit
    assert "branch" not in find_project(repository).mark()


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://me:s3cr@t/x@github.com/a/b.git?token=1", "https://github.com/a/b.git"),
        ("git@github.com:a/b.git", "ssh://github.com/a/b.git"),
        ("ssh://git@example.com:2222/a/b", "ssh://example.com:2222/a/b"),
        ("/srv/git/b.git", None),
    ],
)
def test_a_remote_is_kept_without_its_credentials(repository, url, stored):
    git(repository, "remote", "add", "origin", url)
    assert find_project(repository).remote == stored


def test_the_root_and_home_are_no_project_even_with_dotfiles_in_git(scratch_home):
    (scratch_home / ".git").mkdir()
    (scratch_home / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (scratch_home / "notes").mkdir()
    assert find_project("/") is None
    assert find_project(scratch_home) is None
    assert find_project(scratch_home / "notes").path == str(scratch_home / "notes")


def test_the_clients_folder_comes_before_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    assert find_project().path == str(tmp_path)


def test_another_projects_session_is_never_resumed_by_accident(
    journal, store, tmp_path, scratch_home
):
    session_id = journal.add_step(None, "The upload offset overflows").session_id
    for folder in (tmp_path / "project-two", tmp_path / "pro", scratch_home):
        other = Journal(store, project=folder)
        assert other.resume() is None
        assert other.resume(query="upload") is None
        assert other.search("upload") == []
        assert other.resume(session_id).session_id == session_id
        assert other.resume() is None
