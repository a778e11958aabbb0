import os

from seqthink.repo.git import _KEPT_VARIABLES, ask_git
from tests.repo.clones import clone, commit, git, init


def test_no_answer_if_git_fails_or_is_missing(project, monkeypatch):
    assert ask_git(str(init(project)), "cat-file", "-t", "HEAD") == b"commit\n"
    assert ask_git(str(project), "cat-file", "-t", "nothing") is None
    assert ask_git(str(project / "gone"), "cat-file", "-t", "HEAD") is None
    monkeypatch.setenv("PATH", str(project))
    assert ask_git(str(project), "cat-file", "-t", "HEAD") is None


def test_an_inherited_git_dir_is_ignored(project, tmp_path, monkeypatch):
    init(project, first="Ours")
    monkeypatch.setenv("GIT_DIR", str(init(tmp_path / "other", first="Theirs") / ".git"))
    assert ask_git(str(project), "log", "--format=%s") == b"Ours\n"


def test_a_diff_runs_none_of_the_repositorys_programs(project):
    init(project, first=None)
    (project / ".gitattributes").write_text("*.txt filter=mine diff=mine\n")
    (project / "a.txt").write_text("one\n")
    git(project, "add", ".")
    commit(project)
    (project / "a.txt").write_text("two\n")
    for setting in ("filter.mine.clean", "diff.mine.textconv", "diff.external", "core.fsmonitor"):
        git(project, "config", setting, "echo >> ran; true")

    assert b"+two" in ask_git(str(project), "diff", "HEAD")
    assert ask_git(str(project), "status", "--porcelain") == b" M a.txt\n"
    assert "ran" not in os.listdir(project)
    git(project, "diff", "HEAD")
    assert "ran" in os.listdir(project)


def test_a_partial_clone_fetches_nothing(project, tmp_path):
    init(project, first=None)
    (project / "a.txt").write_text("one\n")
    git(project, "add", ".")
    commit(project)
    git(project, "config", "uploadpack.allowFilter", "true")
    partial = clone(project, tmp_path / "partial", "--filter=blob:none", "--no-checkout")
    assert ask_git(str(partial), "cat-file", "-p", "HEAD:a.txt") is None
    assert git(partial, "cat-file", "-p", "HEAD:a.txt") == "one"


def test_settings_from_the_environment_count_beside_our_own(project, monkeypatch):
    init(project, first=None)
    (project / ".gitattributes").write_text("* filter=mine\n")
    git(project, "add", ".")
    commit(project)
    (project / ".gitattributes").write_text("* filter=mine\n# changed\n")
    git(project, "config", "filter.mine.clean", "echo >> ran; cat")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setattr("seqthink.repo.git._KEPT_VARIABLES", (*_KEPT_VARIABLES, "GIT_TEST"))
    assert ask_git(str(project), "status", "--porcelain") is None
    for name, value in {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "*"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert ask_git(str(project), "status", "--porcelain") == b" M .gitattributes\n"
    assert "ran" not in os.listdir(project)
