"""Which citations a change hits, how their lines changed, and what git knows of any lines."""

import os

import pytest

from seqthink.repo.sources import Spot, lookup_keys
from seqthink.repo.sources.changes import Touched, change_of, history_of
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
    return [source for source, mark in marks.items() if touched.hits(mark)]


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


def edit(project, old, new, message="Work", path="a.py"):
    write(project, path, (project / path).read_text().replace(old, new))
    return commit(project, message)


def test_a_change_names_its_commit_and_gives_the_lines_then_and_now(project, marks):
    edit(project, "take(0)", "take(50)")
    edit(project, "take(1)", "take( 1 )")
    git(project, "mv", "a.py", "b.py")
    commit(project)
    culprit = edit(project, "take( 1 )", "take(100)", "Take more", "b.py")
    edit(project, "def job_0", "import os\ndef job_0", path="b.py")
    commit_, then, now = change_of(locator(project), marks["a.py:4-6"])
    assert (commit_.id, commit_.subject, commit_.author) == (culprit, "Take more", "Test")
    assert then == "def job_1(queue):\n    item = queue.take(1)\n    return item"
    assert now == then.replace("take(1)", "take(100)")


def test_a_change_that_was_merged_names_the_commit_and_not_the_merge(project, marks):
    edit(project, "take(0)", "take(50)")
    culprit = edit(project, "take(2)", "take(200)")
    edit(project, "take(5)", "take(500)")
    git(project, "checkout", "main")
    git(project, "merge", "--no-ff", "feature")
    assert change_of(locator(project), marks["a.py:7-9"]).commit.id == culprit


def test_a_change_that_is_not_committed_names_no_commit(project, marks):
    edit(project, "take(0)", "take(50)")
    write(project, "a.py", "")
    change = change_of(locator(project), marks["a.py:4-6"])
    assert (change.commit, change.then[:9], change.now) == (None, "def job_1", None)


def test_lines_that_were_cited_before_their_commit(project, marks):
    write(project, "a.py", CODE.replace("take(1)", "peek(1)"))
    mark = cite(project, "a.py:4-6")
    commit(project)
    culprit = edit(project, "peek(1)", "drop(1)")
    change = change_of(locator(project), mark)
    assert (change.commit.id, "peek(1)" in change.then) == (culprit, True)


def test_without_git_a_change_has_only_the_lines_now(project):
    write(project, "a.py", CODE)
    mark = cite(project, "a.py:4-6")
    write(project, "a.py", CODE.replace("take(1)", "peek(1)"))
    change = change_of(locator(project), mark)
    assert (change.commit, change.then, change.now[:9]) == (None, None, "def job_1")
    assert history_of(locator(project), Spot("a.py", (4, 4))) == (None, [])


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Take more"\n\nThis reverts commit 0123abcd.\n\nIt starved\nthe workers.',
        "fix(queue): reverted #12\n\nIt starved the workers.\n\nSigned-off-by: A <a@example.com>",
        "Back out the larger batches\n\nIt starved the workers.",
        "Use small batches\n\nIt starved the workers.",
    ],
)
def test_the_history_of_lines_has_their_reverts_whatever_the_subject(project, marks, message):
    edit(project, "take(1)", "take(100)", "Take more")
    revert = edit(project, "take(100)", "take(1)", message)
    last = edit(project, "queue.take(1)", "queue.take(1, wait=True)")
    edit(project, "take(4)", "take(400)")
    write(project, "a.py", "import os\n\n\n" + (project / "a.py").read_text())

    history = history_of(locator(project), Spot("a.py", (8, 8)))
    assert history.last.id == last
    assert [(c.id, c.reason) for c in history.reverts] == [(revert, "It starved the workers.")]
    assert history_of(locator(project), Spot("a.py", (5, 5))).reverts == []
    assert history_of(locator(project), Spot("a.py", (1, 1))) == (None, [])
    for path in ("a.py", "."):
        assert history_of(locator(project), Spot(path)).reverts == history.reverts
