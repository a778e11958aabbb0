import os
import shutil
import subprocess

import pytest

from seqthink import Journal
from seqthink.repo import checkout
from seqthink.repo.project import find_project
from tests.repo.clones import clone, commit, git, init
from tests.repo.repositories import Cache


@pytest.fixture
def repository(project):
    return init(project, "-b", "fix/uploads")


@pytest.fixture
def programs(monkeypatch):
    """The command lines that are run."""
    lines, run = [], subprocess.run

    def recorded(line, **options):
        if "--no-pager" in line:  # not the test's own
            lines.append(line)
        return run(line, **options)

    monkeypatch.setattr(subprocess, "run", recorded)
    return lines


def test_work_trees_and_subfolders_are_one_project(repository, tmp_path, store):
    git(repository, "worktree", "add", "-q", "-b", "other", tmp_path / "tree")
    (tmp_path / "tree" / "src").mkdir()
    session_id = Journal(store, project=repository).create_session("Goal")

    elsewhere = Journal(store, project=tmp_path / "tree" / "src")
    assert elsewhere.resume() is None  # it is under way in the first tree
    assert "on fix/uploads" in elsewhere.resume(session_id).text
    elsewhere.add_step(session_id, "From the other tree")
    assert "s1 From the other tree" in Journal(store, project=repository).resume().text
    assert "on fix/uploads" in elsewhere.resume(session_id).text


def test_a_change_of_branch_is_seen_at_once(repository):
    found = find_project(repository)
    for name in ("one", "two", "six"):
        os.utime(repository / ".git" / "HEAD", (0, 0))  # so old that its reading is kept
        assert found.branch() != name
        git(repository, "checkout", "-q", "-b", name)
        assert found.branch() == name


def test_the_commit_is_found_loose_packed_and_detached(repository):
    expected = git(repository, "rev-parse", "HEAD")
    for change in (["status"], ["pack-refs", "--all"], ["checkout", "-q", "--detach"]):
        git(repository, *change)
        assert find_project(repository).commit() == expected
    assert "branch" not in find_project(repository).mark()


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://me:s3cr@t/x@github.com/a/b.git?token=1", "https://github.com/a/b.git"),
        ("git@github.com:a/b.git", "ssh://github.com/a/b.git"),
        ("ssh://git@example.com:2222/a/b", "ssh://example.com:2222/a/b"),
        ("/srv/git/b.git", None),
        ("file:///srv/git/b.git", None),
        ("hg::https://me:s3cret@example.com/b", None),
    ],
)
def test_a_remote_is_kept_without_its_credentials(repository, url, stored, monkeypatch):
    git(repository, "remote", "add", "origin", url)
    cache = Cache()
    mark = find_project(repository, cache).mark()
    assert mark.get("remote") == stored
    assert "s3cr" not in f"{mark} {cache}"
    monkeypatch.setenv("PATH", "")
    assert find_project(repository).remote == stored


@pytest.mark.parametrize(
    ("written", "short", "long"),
    [
        ("gh:o/r", "gh:", "https://github.com/"),
        ("https://github.com/o/r", "https://github.com/", "https://mirror.example/"),
    ],
)
def test_instead_of_spells_out_a_name_but_a_mirror_is_no_home(repository, written, short, long):
    git(repository, "remote", "add", "origin", written)
    git(repository, "config", f"url.{long}.insteadOf", short)
    assert find_project(repository).remote == "https://github.com/o/r"


def test_a_change_to_an_included_or_global_file_is_noticed(repository, scratch_home):
    included, cache = repository / ".git" / "remotes.inc", Cache()
    git(repository, "config", "include.path", "remotes.inc")
    git(repository, "config", "-f", included, "remote.origin.url", "https://gitlab.com/o/r")
    assert find_project(repository, cache).remote == "https://gitlab.com/o/r"
    git(repository, "config", "-f", included, "remote.origin.url", "hub:o/r")
    assert find_project(repository, cache).remote == "ssh://hub/o/r"
    git(repository, "config", "--global", "url.https://github.com/.insteadOf", "hub:")
    assert find_project(repository, cache).remote == "https://github.com/o/r"


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
@pytest.mark.parametrize(
    ("alias", "real", "stored"),
    [("work", "github.com", "github.com"), ("gitlab.example", "192.0.2.1", "gitlab.example")],
)
def test_an_ssh_alias_is_looked_up(repository, scratch_home, alias, real, stored):
    (scratch_home / ".ssh").mkdir()
    (scratch_home / ".ssh" / "config").write_text(f"Host {alias}\n  HostName {real}\n")
    git(repository, "remote", "add", "origin", f"git@{alias}:o/r")
    assert find_project(repository).remote == f"ssh://{stored}/o/r"


def test_a_reftable_repository_is_as_any_other(project, tmp_path, programs):
    try:
        init(project, "--ref-format=reftable")
    except subprocess.CalledProcessError:
        pytest.skip("needs git 2.45 or later")
    git(project, "worktree", "add", "-q", "-b", "other", tmp_path / "tree")
    found, tree = find_project(project), find_project(tmp_path / "tree")
    first = git(project, "rev-parse", "HEAD")
    assert (found.branch(), found.commit(), found.mark()["first_commit"]) == ("main", first, first)
    assert (tree.branch(), tree.commit()) == ("other", first)
    commit(tree.root)
    assert tree.commit() == git(tree.root, "rev-parse", "HEAD") != first
    git(tree.root, "checkout", "-q", "--detach")
    assert (found.branch(), found.commit(), tree.branch()) == ("main", first, None)
    programs.clear()
    found.mark(), found.commit()
    assert programs == []


def test_git_is_asked_once_for_each_state_of_the_reftable(project, monkeypatch):
    """Runs with any git, by laying out the files by hand."""
    tables = project / ".git" / "reftable" / "tables.list"
    tables.parent.mkdir(parents=True)
    (project / ".git" / "HEAD").write_text("ref: refs/heads/.invalid\n")
    answers = {}
    monkeypatch.setattr(checkout, "ask_git", lambda _, command, *rest: answers.pop(command))
    found = find_project(project)
    for branch, head in (("main", "a" * 40), ("other", "b" * 40), (None, None)):
        tables.write_text(f"{branch}.ref\n")
        answers["symbolic-ref"] = branch and f"refs/heads/{branch}\n".encode()
        answers["rev-parse"] = head and f"{head}\n".encode()
        assert [(found.branch(), found.commit()) for _ in range(2)] == [(branch, head)] * 2


def test_history_is_walked_once_and_then_only_what_is_new(repository, programs):
    cache, first = Cache(), git(repository, "rev-parse", "HEAD")
    found = find_project(repository, cache)
    assert programs == []
    mark = found.mark()
    programs.clear()
    assert find_project(repository, cache).mark() == mark
    assert programs == []

    commit(repository)
    assert find_project(repository, cache).mark()["first_commit"] == first
    (walk,) = programs
    assert f"^{first}" in walk


@pytest.mark.parametrize("damage", [b"", b"\xff", b"7", b"[1, 2, 3, 4]", b"[[], [], [], {}]"])
def test_a_damaged_cache_is_asked_anew(repository, damage):
    cache = Cache()
    mark = find_project(repository, cache).mark()
    assert find_project(repository, Cache.fromkeys(cache, damage)).mark() == mark


def test_the_first_commit_follows_an_amend_but_not_a_merged_library(repository, tmp_path):
    found = find_project(repository)
    found.mark()
    git(repository, "commit", "-q", "--amend", "--allow-empty", "-m", "Better")
    first = git(repository, "rev-parse", "HEAD")
    library = init(tmp_path / "library", first="Library")
    git(
        repository, "pull", "-q", "--no-rebase", "--no-edit", "--allow-unrelated-histories", library
    )
    assert found.identities()[0].first_commit == first


def test_two_clones_may_name_each_other_as_remotes(repository, tmp_path):
    other = clone(repository, tmp_path / "other")
    git(repository, "remote", "add", "origin", other)
    paths = [each.path for each in find_project(repository).identities()]
    assert paths == [str(repository), str(other)]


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
