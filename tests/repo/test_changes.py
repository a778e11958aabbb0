"""How cited lines have changed, and what git knows of any lines."""

import pytest

from seqthink.repo.sources import Spot
from seqthink.repo.sources.changes import change_of, history_of
from tests.repo.repositories import cite, commit, git, locator, needs_git, write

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
