"""The catalog is right whoever changed a log, and whichever files a work tree has."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from seqthink import Journal
from seqthink.index import rows
from tests.exhaustive import sized
from tests.repo.repositories import commit, git, write
from tests.support import SEQTHINK, command


@pytest.fixture
def decided(journal, project):
    write(project, "a.py", "x = 1\n")
    commit(project)
    return journal.add_step(None, "Use MD5.", kind="decision", sources="a.py:1").session_id


def replace(journal, session_id):
    journal.add_step(session_id, "Use argon2.", kind="decision", sources="a.py:1", supersedes="s1")


def read_event(project, conversation):
    read = {"tool_name": "Read", "tool_input": {"file_path": "a.py"}, "cwd": str(project)}
    return json.dumps({"hook_event_name": "PostToolUse", "session_id": conversation, **read})


def hashes_in(text):
    return [name for name in ("MD5", "argon2") if f"decision: Use {name}" in text]


@pytest.mark.parametrize("reader", ["recall", "hook"])
def test_a_log_that_a_second_installation_grew_is_noticed(
    reader, journal, decided, store, project, monkeypatch
):
    def told(conversation):
        if reader == "recall":
            return journal.recall("a.py").text
        event = read_event(project, conversation)
        return command("hook", "claude-code", store=store, input=event).stdout

    assert hashes_in(told("before")) == ["MD5"]
    with monkeypatch.context() as patch:
        patch.setattr("seqthink.index.schema.NAME", "catalog-999")
        with Journal(store, project=project) as other:
            replace(other, decided)
    assert len(list((store / "cache").glob("catalog-*.sqlite3"))) == 2
    assert hashes_in(told("after")) == ["argon2"]


@sized("hooks", plain=5, exhaustive=20)
def test_hooks_that_start_together_on_a_cold_index_all_answer(
    hooks, journal, decided, store, project
):
    replace(journal, decided)
    for number in range(hooks * 2):
        journal.create_session(f"Other work {number}")
    journal.close()
    shutil.rmtree(store / "cache")
    argv = [*SEQTHINK, "hook", "claude-code", "--store", store]
    with ExitStack() as stack:
        running = []
        for number in range(hooks):
            event = store.parent / f"event{number}.json"
            event.write_text(read_event(project, f"talk{number}"))
            stdin = stack.enter_context(event.open())
            process = subprocess.Popen(argv, stdin=stdin, stdout=subprocess.PIPE, text=True)
            running.append(stack.enter_context(process))
        assert [hashes_in(each.stdout.read()) for each in running] == [["argon2"]] * hooks


@pytest.fixture
def reading_store(journal, decided, project, tmp_path):
    """An empty one. Main has both shared files, its parent one, and the branch `old` none."""
    git(project, "branch", "old")
    journal.share(decided)
    commit(project)
    replace(journal, decided)
    journal.share(decided)
    commit(project)
    return tmp_path / "reading-store"


def test_two_work_trees_with_different_files_of_one_session_each_keep_their_own(
    reading_store, project, tmp_path, monkeypatch
):
    git(project, "worktree", "add", "-b", "earlier", tmp_path / "tree", "HEAD~1")
    with (
        Journal(reading_store, project=project) as later,
        Journal(reading_store, project=tmp_path / "tree") as earlier,
    ):
        # One view spans the other tree's call, as two servers' calls overlap.
        view = later.reader.view()
        assert len(view.candidates.citing(["a.py"])) == 2
        assert hashes_in(earlier.recall("a.py").text) == ["MD5"]
        assert len(view.candidates.citing(["a.py"])) == 2
        monkeypatch.setattr(rows, "store", indexing := Mock())
        for journal, expected in [(later, "argon2"), (earlier, "MD5")] * 2:
            assert hashes_in(journal.recall("a.py").text) == [expected]
        assert not indexing.called


def test_a_trip_to_a_branch_without_the_files_indexes_nothing_again(
    reading_store, project, monkeypatch
):
    def recalled():
        with Journal(reading_store, project=project) as journal:
            return hashes_in(journal.recall("a.py").text)

    assert recalled() == ["argon2"]
    monkeypatch.setattr("seqthink.origins.shared.SessionFiles.parse", parsing := Mock())
    for branch, expected in [("old", []), ("main", ["argon2"])]:
        git(project, "checkout", branch)
        assert recalled() == expected
    assert not parsing.called


def test_a_write_on_a_cold_index_has_the_rechecks_of_a_warm_one(journal, store, project):
    ground = journal.add_step(None, "It is idempotent.", kind="assumption").session_id
    resting = journal.create_session("Retries")
    journal.add_step(resting, "Retry freely.", kind="decision", based_on=f"{ground}:s1")
    refuting = journal.create_session("Double charges")
    journal.close()
    shutil.rmtree(store / "cache")
    with Journal(store, project=project) as cold:
        receipt = cold.add_step(refuting, "It is not.", refutes=f"{ground}:s1")
    assert list(receipt.recheck) == [f"{resting}:s1"]
