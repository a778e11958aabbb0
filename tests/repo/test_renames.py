"""Citations follow their files: through renames, lost history and removed work trees."""

import shutil

import pytest

from seqthink.repo import git as git_module
from tests.repo.repositories import (
    cite,
    commit,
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
    assert finder.former_paths("lib/b.py") == ["lib/b.py", "src/a.py"]
    assert finder.former_paths("lib/") == ["lib", "src/a.py"]
    assert finder.former_paths("src/other.py", among=["src/a.py"]) == ["src/other.py"]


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
    assert sorted(locator(project).former_paths("src/c.py")) == ["src/a.py", "src/b.py", "src/c.py"]


def test_a_shallow_clone_that_knows_neither_commit_nor_rename(project, tmp_path):
    mark, older = cite(project, "src/a.py:4-6"), without_line_hashes(cite(project, "src/a.py:7-12"))
    rename(project)
    commit(project)
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "clone")
    finder = locator(tmp_path / "clone")
    assert finder.locate(mark) == ("lib/b.py", (5, 8), "changed")
    assert finder.locate(older) == ("lib/b.py", (9, 14), "moved")
    cited = ["src/a.py", "src/other.py", "gone.md"]
    assert finder.former_paths("lib/b.py", among=cited) == ["lib/b.py", "src/a.py"]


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
    assert finder.former_paths("src/a.py", among=["src/a.py", "src/other.py"]) == ["src/a.py"]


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
    assert older["path"] in locator(project).former_paths("src/a.py", among=[older["path"]])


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
