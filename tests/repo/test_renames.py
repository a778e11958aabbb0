"""Citations follow their files: through renames, lost history and removed work trees."""

import shutil

import pytest

from seqthink.repo import git as git_module
from seqthink.repo.sources import git_history, lookup_keys
from tests.repo.repositories import (
    Cache,
    cite,
    commit,
    former_paths,
    git,
    locator,
    needs_git,
    without_line_hashes,
    write,
)

pytestmark = needs_git

CODE = "".join(
    f"def job_{n}(queue):\n    item = queue.take({n})\n    return item\n" for n in range(8)
)
EDITED = "import os\n" + CODE.replace("take(1)", "take(1)\n    log(item)")
OTHER = "".join(f"def view_{n}(page):\n    page.show({n})\n    return item\n" for n in range(8))


@pytest.fixture(autouse=True)
def repository(project):
    write(project, "src/a.py", CODE)
    write(project, "src/other.py", OTHER)
    commit(project)


def rename(project, path="lib/b.py"):
    (project / "src/a.py").unlink()
    write(project, path, EDITED)


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("how", ["unstaged", "staged", "committed"])
def test_a_renamed_and_edited_file_is_followed(project, how, older):
    marks = [cite(project, f"src/a.py{lines}") for lines in (":1-3", ":4-6", "")]
    rename(project)
    if how == "staged":
        git(project, "add", "--all")
    elif how == "committed":
        commit(project)
    finder = locator(project)
    assert [finder.locate(without_line_hashes(m) if older else m) for m in marks] == [
        ("lib/b.py", (2, 4), "moved"),
        ("lib/b.py", (5, 8), "changed"),
        ("lib/b.py", None, "changed"),
    ]
    if how == "unstaged":  # git knows of no rename yet
        assert finder.keys_in(["lib/b.py"]) & lookup_keys(marks[0])
        assert finder.keys_in(["lib"]) & lookup_keys(marks[2])
    else:
        assert former_paths(finder, "lib/b.py", ["src/a.py"]) == ["lib/b.py", "src/a.py"]
        assert former_paths(finder, "lib", ["src/a.py"]) == ["lib", "src/a.py"]
    assert former_paths(finder, "src/other.py", ["src/a.py"]) == ["src/other.py"]


def test_the_brief_names_the_new_path(journal, project):
    journal.add_step(None, "x", sources="src/a.py:1-3")
    rename(project)
    assert "src/a.py:1-3 moved to lib/b.py:2-4" in journal.resume().text


def test_two_renames_and_a_new_file_under_the_first_name(project):
    mark = cite(project, "src/a.py:4-6")
    for old, new in (("a", "b"), ("b", "c")):
        git(project, "mv", f"src/{old}.py", f"src/{new}.py")
        commit(project)
    write(project, "src/a.py", "from c import *\n")
    assert locator(project).locate(mark) == ("src/c.py", (4, 6), "moved")
    assert locator(project).keys_in(["src/c.py"]) & lookup_keys(mark)


def test_a_long_history_is_read_once_and_over_several_hooks(project, monkeypatch):
    mark, cache = cite(project, "src/a.py"), Cache()
    for number in range(4):
        commit(project, f"Before {number}")
    git(project, "mv", "src/a.py", "src/b.py")
    commit(project)
    write(project, "src/b.py", OTHER.replace("view", "rewritten"))
    commit(project)

    read, renames_in = [], git_history.GitHistory._renames_in

    def slowly(history, commits):
        read.extend(commits)
        history._deadline = 0
        return renames_in(history, commits)

    monkeypatch.setattr(git_history, "_COMMITS_AT_ONCE", 2)
    monkeypatch.setattr(git_history.GitHistory, "_renames_in", slowly)
    places = [locator(project, cache, unasked=True).locate(mark) for _ in range(3)]
    assert [place.path for place in places] == ["src/a.py", "src/a.py", "src/b.py"]
    assert len(read) == len(set(read)) == 6


def test_a_file_that_was_absent_and_returns_renamed(project):
    git(project, "checkout", "-b", "feature")
    write(project, "new.py", CODE.replace("queue", "stack"))
    commit(project)
    mark, cache = cite(project, "new.py:4-6"), Cache()

    def hook():
        finder = locator(project, cache, unasked=True)
        return former_paths(finder, "newer.py", ["new.py"]), finder.locate(mark).path

    git(project, "checkout", "main")
    assert hook() == (["newer.py"], "new.py")
    git(project, "checkout", "feature")
    git(project, "mv", "new.py", "newer.py")
    commit(project)
    git(project, "checkout", "main")
    git(project, "merge", "feature")
    assert hook() == (["newer.py", "new.py"], "newer.py")


def test_a_shallow_clone_that_knows_neither_commit_nor_rename(project, tmp_path):
    mark, older = cite(project, "src/a.py:4-6"), without_line_hashes(cite(project, "src/a.py:7-12"))
    rename(project)
    commit(project)
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "clone")
    finder = locator(tmp_path / "clone")
    assert finder.locate(mark) == ("lib/b.py", (5, 8), "changed")
    assert finder.locate(older) == ("lib/b.py", (9, 14), "moved")
    assert all(finder.keys_in(["lib/b.py"]) & lookup_keys(cited) for cited in (mark, older))


def test_without_git_a_rename_is_found_by_content(project, monkeypatch):
    mark = cite(project, "src/a.py:4-6")
    rename(project)
    monkeypatch.setenv("PATH", str(project))
    assert locator(project).locate(mark) == ("lib/b.py", (5, 8), "changed")


def test_a_file_that_was_never_committed_under_its_cited_name(project):
    write(project, "draft.py", CODE.replace("queue", "stack"))
    mark = cite(project, "draft.py:4-6")
    (project / "draft.py").rename(project / "final.py")
    commit(project)
    assert locator(project).locate(mark) == ("final.py", (4, 6), "moved")


def test_an_older_fingerprint_of_lines_that_were_committed_later(project):
    write(project, "src/a.py", EDITED)
    mark = without_line_hashes(cite(project, "src/a.py:5-8"))
    commit(project)
    write(project, "src/a.py", "\n" + EDITED.replace("job_1(queue)", "job_1(queue, wait)"))
    assert locator(project).locate(mark) == ("src/a.py", (6, 9), "changed")


@pytest.mark.parametrize("history", [True, False])
def test_a_deleted_file_is_not_found_in_another_that_shares_a_line(project, history):
    marks = [cite(project, "src/a.py:3"), cite(project, "src/a.py")]
    (project / "src/a.py").unlink()
    write(project, "a.py", "def new():\n    return item\n")
    if not history:
        shutil.move(project / ".git", project.parent / "moved.git")
    finder = locator(project)
    assert [finder.locate(mark) for mark in marks] == [("src/a.py", None, "missing")] * 2


def test_no_git_runs_for_former_paths_while_every_cited_file_is_there(project, monkeypatch):
    finder = locator(project)
    monkeypatch.setattr(git_module, "_run", lambda *_: pytest.fail("git was asked"))
    assert former_paths(finder, "src/a.py", ["src/a.py", "src/other.py"]) == ["src/a.py"]


def test_a_forged_commit_is_never_passed_to_git(project, monkeypatch):
    mark = without_line_hashes(cite(project, "src/a.py:4-6")) | {"commit": "--output=written"}
    rename(project)
    asked, run = [], git_module._run
    monkeypatch.setattr(git_module, "_run", lambda *given: asked.append(given) or run(*given))
    assert locator(project).locate(mark).path == "lib/b.py"
    assert asked
    assert "written" not in repr(asked)


@pytest.mark.parametrize("tree", [".claude/worktrees/fix", "side"])
def test_a_file_in_a_nested_work_tree_is_the_projects_file(project, tree):
    git(project, "worktree", "add", "-b", "fix", tree)
    write(project / tree, "src/a.py", EDITED)
    mark = cite(project, f"{project / tree}/src/a.py:5-8")
    assert mark["path"] == "src/a.py"
    assert locator(project).locate(mark) == ("src/a.py", (5, 8), "same")

    commit(project / tree)
    git(project, "merge", "fix")
    git(project, "worktree", "remove", tree)
    older = without_line_hashes(mark) | {"path": f"{tree}/src/a.py"}
    for cited in (mark, older):
        assert locator(project).locate(cited) == ("src/a.py", (5, 8), "same")
    assert older["path"] in former_paths(locator(project), "src/a.py", [older["path"]])


def test_another_repository_inside_the_project_keeps_its_folder(project):
    write(project, "vendor/lib/src/a.py", CODE)
    git(project / "vendor/lib", "init", "--separate-git-dir", project.parent / "lib.git")
    assert cite(project, "vendor/lib/src/a.py:1")["path"] == "vendor/lib/src/a.py"


def test_an_older_fingerprint_is_not_taken_for_a_twin_in_another_class(project):
    method = "    def close(self):\n        pass\n"
    code = f"class A:\n{method}\nclass B:\n    def close(self):\n        stop()\n"
    write(project, "src/a.py", code)
    commit(project)
    mark = without_line_hashes(cite(project, "src/a.py:2-3"))
    write(project, "src/a.py", f"class A:\n{method.replace('pass', 'go()')}\nclass B:\n{method}")
    assert locator(project).locate(mark) == ("src/a.py", (2, 3), "changed")


def test_a_deleted_copy_in_a_folder_is_not_taken_for_a_work_trees_file(project):
    write(project, "vendor/src/a.py", CODE)
    commit(project)
    mark = without_line_hashes(cite(project, "vendor/src/a.py:1-3"))
    shutil.rmtree(project / "vendor")
    assert locator(project).locate(mark).state == "missing"


@pytest.mark.parametrize("source", ["src", "src/", "./src/**", "`src/` and all in it"])
def test_a_folder_is_cited_and_reaches_its_files(project, source):
    mark = cite(project, source)
    write(project, "src/deep/new.py", CODE)
    assert locator(project).locate(mark) == ("src/", None, "same")
    assert "src/" in former_paths(locator(project), "src/deep/new.py", ["src/"])
    assert "src/" not in former_paths(locator(project), "src2/a.py", ["src/"])


def test_a_folder_is_followed_through_a_rename(project):
    mark = cite(project, "src/")
    git(project, "mv", "src", "lib")
    commit(project)
    assert locator(project).locate(mark) == ("lib/", None, "moved")
    assert locator(project).renewed(mark)["path"] == "lib/"
    assert "src/" in former_paths(locator(project), "lib/other.py", ["src/"])
    git(project, "rm", "-r", "lib")
    assert locator(project).locate(mark) == ("src/", None, "missing")


def test_files_that_a_sparse_checkout_leaves_out_are_not_missing(project):
    marks = [cite(project, source) for source in ("src/a.py:1-3", "src/a.py:4-6", "src/")]
    write(project, "src/a.py", EDITED)
    write(project, "web/page.py", "")
    commit(project)
    git(project, "sparse-checkout", "set", "web")
    assert not (project / "src").exists()
    cache = Cache()
    for _ in ("searched", "remembered"):
        assert list(map(locator(project, cache, unasked=True).locate, marks)) == [
            ("src/a.py", (2, 4), "moved"),
            ("src/a.py", (5, 8), "changed"),
            ("src/", None, "same"),
        ]
