"""Which citations a change hits."""

import os

import pytest

from seqthink.repo.sources import lookup_keys
from seqthink.repo.sources.touched import Touched
from tests.repo.repositories import cite, commit, git, locator, needs_git, write
from tests.support import refused

pytestmark = needs_git

CODE = "".join(
    f"def job_{n}(queue):\n    item = queue.take({n})\n    return item\n" for n in range(6)
)
PROSE = "".join(f"Rule number {n}.\n" for n in range(6))


@pytest.fixture
def marks(project):
    """Citations made on main, in a work tree that is now on another branch."""
    write(project, "a.py", CODE)
    write(project, "rules.md", PROSE)
    commit(project)
    git(project, "checkout", "-b", "feature")
    sources = ["a.py:1-3", "a.py:4-6", "a.py:7-9", "a.py", "rules.md:2", "rules.md"]
    return {source: cite(project, source) for source in sources}


def hit(project, marks):
    touched = Touched(locator(project), "main")
    return [
        source
        for source, mark in marks.items()
        if touched.hit({"uri": source, "fingerprint": mark})
    ]


def test_committed_and_uncommitted_edits_hit_only_their_lines(project, marks):
    edited = "import os\n" + CODE.replace("take(1)", "take(100)")
    write(project, "a.py", edited)
    commit(project)
    write(project, "rules.md", PROSE.replace("Rule number 1.\n", ""))
    write(project, "new.txt", "one\ntwo\n")
    assert hit(project, marks) == ["a.py:4-6", "a.py", "rules.md:2", "rules.md"]
    assert Touched(locator(project), "main").paths == ["a.py", "new.txt", "rules.md"]


def test_moving_or_saving_a_file_hits_nothing(project, marks):
    git(project, "mv", "a.py", "b.py")
    write(project, "rules.md", PROSE.replace("\n", "\r\n"))
    os.utime(project / "rules.md", (1_000_000_000, 1_000_000_000))
    assert hit(project, marks) == []
    assert Touched(locator(project), "main").paths == []
    write(project, "b.py", CODE.replace("take(2)", "take(200)"))
    assert hit(project, marks) == ["a.py:7-9", "a.py"]


def test_a_formatter_or_a_move_to_another_file_hits_no_lines(project, marks):
    second = "def job_1(queue):\n    item = queue.take(1)\n    return item\n"
    write(project, "a.py", CODE.replace(second, "").replace("take(0)", "take(\n        0,\n    )"))
    write(project, "b.py", second)
    assert hit(project, marks) == ["a.py"]

    commit(project)
    git(project, "branch", "-f", "main")
    write(project, "b.py", "")
    assert hit(project, marks) == ["a.py:4-6"]
    assert Touched(locator(project), "main").keys & lookup_keys(marks["a.py:4-6"])


def test_a_folder_is_hit_by_a_change_to_a_file_in_it(project, marks):
    write(project, "pkg/a.py", "")
    write(project, "lib/a.py", "")
    commit(project)
    git(project, "branch", "-f", "main")
    write(project, "pkg/a.py", "import requests\n")
    assert hit(project, {name: cite(project, name) for name in ("pkg/", "lib/")}) == ["pkg/"]


def test_deleting_a_file_hits_its_citations(project, marks):
    (project / "rules.md").unlink()
    assert hit(project, marks) == ["rules.md:2", "rules.md"]
    assert Touched(locator(project), "main").paths == ["rules.md"]


def test_changes_on_the_base_are_not_this_work_trees(project, marks):
    git(project, "checkout", "main")
    write(project, "a.py", CODE.replace("take(0)", "take(50)"))
    commit(project)
    git(project, "branch", "-f", "feature")
    write(project, "rules.md", "All new.\n")
    commit(project)
    git(project, "checkout", "feature")
    write(project, "a.py", CODE.replace("take(0)", "take(50)").replace("take(2)", "take(9)"))
    assert hit(project, marks) == ["a.py:7-9", "a.py"]


@pytest.mark.parametrize("base", ["nowhere", "--all", "", "main:a.py", "a\0b"])
def test_an_unknown_base_is_named(project, marks, base):
    with refused("NOT_FOUND", "git knows no branch, tag or commit"):
        Touched(locator(project), base)


def test_a_base_without_common_history(project, marks):
    git(project, "checkout", "--orphan", "apart")
    write(project, "b.py", "")
    commit(project)
    with refused("NOT_FOUND", "no commit in common"):
        Touched(locator(project), "main")


def test_without_a_repository(project):
    with refused("INVALID_INPUT", "needs git"):
        Touched(locator(project), "main")
