"""Cited lines are followed into other files, and the search for them is remembered."""

import pytest

from seqthink.repo import git as git_module
from seqthink.repo.sources import lookup_keys
from tests.repo.repositories import (
    Cache,
    cite,
    commit,
    former_paths,
    git,
    locator,
    needs_git,
    without_line_hashes,
    without_tokens,
    write,
)

pytestmark = needs_git

FETCH = "def fetch(url):\n    return open_connection(url).read()\n\n\n"
RETRY = """\
def retry(call, attempts):
    for attempt in range(attempts):
        if result := call():
            return result
        time.sleep(BACKOFF_SECONDS)
    raise GaveUp(attempts)
"""
EDITED = RETRY.replace("attempts):", "attempts: int):", 1).replace("GaveUp", "Exhausted")


@pytest.fixture
def mark(project):
    write(project, "net.py", FETCH + RETRY)
    commit(project)
    return cite(project, "net.py:5-10")


@pytest.fixture
def git_runs(monkeypatch):
    runs, run = [], git_module._run
    monkeypatch.setattr(git_module, "_run", lambda *given: runs.append(given[1]) or run(*given))
    return runs


def move(project, code=RETRY, path="util/retry.py"):
    write(project, "net.py", FETCH)
    write(project, path, f"import time\n\n{code}")


@pytest.mark.parametrize("form", [dict, without_tokens, without_line_hashes])
@pytest.mark.parametrize(("code", "state"), [(RETRY, "moved"), (EDITED, "changed")])
def test_a_function_is_followed_into_another_file(project, mark, form, code, state):
    move(project, code)
    assert locator(project).locate(form(mark)) == ("util/retry.py", (3, 8), state)
    commit(project)
    assert locator(project).locate(form(mark)) == ("util/retry.py", (3, 8), state)
    assert locator(project).keys_in(["util/retry.py"]) & lookup_keys(mark)
    assert not locator(project).keys_in(["net.py"]) & lookup_keys(mark)


def test_a_split_takes_each_citation_its_own_way(project, mark):
    marks = [cite(project, "net.py:1-2"), mark, cite(project, "net.py:9")]
    (project / "net.py").unlink()
    write(project, "net/fetching.py", FETCH)
    write(project, "net/retrying.py", RETRY)
    commit(project)
    assert list(map(locator(project).locate, marks)) == [
        ("net/fetching.py", (1, 2), "moved"),
        ("net/retrying.py", (1, 6), "moved"),
        ("net/retrying.py", (5, 5), "moved"),
    ]


def test_a_copy_that_was_there_all_along_is_not_the_cited_code(project):
    write(project, "net.py", FETCH + RETRY)
    write(project, "vendored.py", RETRY)
    commit(project)
    mark = cite(project, "net.py:5-10")
    write(project, "net.py", FETCH)
    write(project, "vendored.py", f"# Touched.\n{RETRY}")
    finder = locator(project)
    finder.keys_in(["vendored.py"])
    assert finder.locate(mark) == ("net.py", None, "changed")


def test_of_two_new_copies_neither_is_taken(project, mark):
    move(project, path="one.py")
    move(project, path="other.py")
    assert locator(project).locate(mark) == ("net.py", None, "changed")


def test_a_stranger_of_the_same_name_is_not_taken(project, mark):
    move(project, "def retry(job):\n    queue.put(job)\n    return result\n")
    assert locator(project).locate(mark) == ("net.py", None, "changed")


def test_lines_that_stay_are_not_looked_for_in_their_copy(project, mark, git_runs):
    write(project, "copy.py", RETRY)
    finder = locator(project)
    finder.keys_in(["copy.py"])
    assert finder.locate(mark) == ("net.py", (5, 10), "same")
    assert git_runs == []


@pytest.mark.parametrize("form", [dict, without_line_hashes])
def test_a_hook_searches_once_for_a_commit(project, mark, git_runs, form):
    write(project, "gone.py", "UNRELATED_SETTING = 1\n")
    commit(project)
    marks, cache = [form(mark), form(cite(project, "gone.py:1"))], Cache()
    move(project)
    git(project, "rm", "gone.py")

    def hook():
        git_runs.clear()
        finder = locator(project, cache, unasked=True)
        finder.keys_in(["util/retry.py"])
        former_paths(finder, "util/retry.py", ["net.py", "gone.py"])
        assert [finder.locate(each).state for each in marks] == ["moved", "missing"]
        return bool(git_runs)

    assert [hook(), hook()] == [True, False]
    commit(project)
    assert [hook(), hook()] == [True, False]


def test_lines_that_turn_up_after_the_search_are_found(project, mark):
    cache = Cache()
    write(project, "net.py", FETCH)
    assert locator(project, cache, unasked=True).locate(mark).lines is None
    move(project)
    assert locator(project, Cache(cache)).locate(mark).path == "util/retry.py"

    hook = locator(project, cache, unasked=True)
    hook.keys_in(["util/retry.py"])
    assert hook.locate(mark).path == "util/retry.py"
    assert locator(project, cache, unasked=True).locate(mark).path == "util/retry.py"


def test_what_is_remembered_changes_no_answer(project, mark):
    cache = Cache()
    changes = [
        lambda: (move(project), commit(project)),
        lambda: git(project, "checkout", "-b", "side"),
        lambda: write(project, "util/retry.py", ""),
        lambda: git(project, "checkout", "."),
        lambda: (git(project, "mv", "util/retry.py", "again.py"), commit(project)),
        lambda: git(project, "checkout", "main"),
        lambda: git(project, "checkout", "HEAD~"),
        lambda: cache.update(dict.fromkeys(cache, b'{"torn')) or git(project, "checkout", "side"),
    ]
    places = []
    for change in changes:
        change()
        places.append(locator(project, cache).locate(mark))
        assert places[-1] == locator(project).locate(mark)
    assert len(set(places)) == 4


def test_a_hook_without_time_left_begins_no_search(project, mark, git_runs):
    move(project)
    finder = locator(project, Cache(), unasked=True)
    finder.git._deadline = 0
    assert finder.locate(mark) == ("net.py", None, "changed")
    assert git_runs == []
