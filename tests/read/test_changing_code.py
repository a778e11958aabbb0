"""What hooks, `recall` and `why` say once the cited code has moved or changed."""

import itertools
import json
import shutil

import pytest

from seqthink.repo import git as git_module
from tests.read.conftest import UPLOAD
from tests.repo.repositories import commit, git, write
from tests.support import Tools, command

SEND, _, RETRY = UPLOAD.rpartition("\n\n")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def hook(store, repository):
    """What a new conversation is told when it reads a file."""
    numbers = itertools.count()

    def read(path):
        event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": str(repository)}
        event |= {"session_id": f"talk{next(numbers)}"}
        event |= {"tool_input": {"file_path": str(repository / path)}}
        return command("hook", "claude-code", store=store, input=json.dumps(event)).stdout

    return read


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_note_goes_with_its_function(first, repository, journal, store, hook, is_committed):
    write(repository, "src/upload.py", SEND)
    assert "Back off" in hook("src/upload.py")  # its lines are nowhere yet
    write(repository, "net/retry.py", RETRY.replace("2**", "3**"))
    if is_committed:
        commit(repository)

    for _ in ("with the cache", "without"):
        assert "Back off exponentially. [net/retry.py:1-3, changed since]" in hook("net/retry.py")
        assert "Back off" not in hook("src/upload.py")
        assert "Back off" in command("why", "net/retry.py:2", store=store).stdout
        assert f"{first}:s4" in Tools(journal).recall(paths=["net"])["step_ids"]
        journal.close()
        shutil.rmtree(store / "cache")


def test_a_warm_hook_runs_no_git(first, repository, hook, monkeypatch):
    git(repository, "mv", "src/upload.py", "src/send.py")
    write(repository, "src/send.py", SEND)
    write(repository, "src/retry.py", RETRY)
    commit(repository)
    paths = ["src/send.py", "src/retry.py", "src/other.py"]
    said = list(map(hook, paths))
    assert ["wire format" in said[0], "Back off" in said[1], said[2]] == [True, True, ""]
    runs = []
    monkeypatch.setattr(git_module, "_run", lambda *given: runs.append(given))
    assert (list(map(hook, paths)), runs) == (said, [])


def test_a_step_on_a_folder_reaches_every_file_in_it(repository, journal, store, hook):
    receipt = journal.add_step(None, "No sockets here.", kind="constraint", sources="src/")
    assert not receipt.warnings
    write(repository, "src/deep/new.py", "x = 1\n")
    write(repository, "srcs/new.py", "x = 1\n")
    assert "No sockets here. [src/]" in hook("src/deep/new.py")
    assert hook("srcs/new.py") == ""
    assert "No sockets" in command("why", "src/other.py:1", store=store).stdout
    git(repository, "mv", "src", "lib")
    assert "No sockets here. [lib/]" in hook("lib/other.py")


def test_why_names_the_commit_and_shows_the_lines_then_and_now(first, repository, journal, store):
    write(repository, "src/upload.py", UPLOAD.replace("2**attempt", f"wait('{SECRET}')"))
    culprit = commit(repository, f"Ask the server, with {SECRET}")
    shown = command("why", "src/upload.py:12", store=store).stdout
    assert f"  by {culprit[:10]} " in shown
    assert "│ -    delay = min(2**attempt, limit)\n  │ +    delay = min(wait(" in shown
    assert "Ask the server" in shown
    assert SECRET not in shown
    listed = json.loads(command("why", "src/upload.py:12", "--json", store=store).stdout)
    assert {each["source"]["changed_by"] for each in listed} == {culprit}

    steps, last_commit, reverts = journal.why("src/upload.py:12")
    assert (steps[0].id, steps[0].place.state) == (f"{first}:s4", "changed")
    assert (steps[0].change.commit, last_commit.id, reverts) == (last_commit, culprit, [])
    assert SECRET in steps[0].change.now  # a program gets the whole text


def test_why_ends_with_history_where_there_are_no_notes(repository, store):
    write(repository, "src/other.py", "NAME = 'another'\n")
    commit(repository)
    write(repository, "src/other.py", "NAME = 'other'\n")
    revert = commit(repository, "Keep the name\n\nClients look it up.")
    shown = command("why", "src/other.py:1", store=store).stdout
    assert shown.startswith("No step cites src/other.py:1.\n\nHistory, from git\n")
    assert f"last commit, a revert {revert[:10]} " in shown
    assert shown.endswith("Keep the name\n  │ Clients look it up.\n")
    assert json.loads(command("why", "src/other.py:1", "--json", store=store).stdout) == []


def test_closing_a_session_accepts_no_changed_lines(repository, journal, store, hook):
    journal.add_step(None, "Double each time.", kind="constraint", sources="src/upload.py:12")
    write(repository, "src/upload.py", UPLOAD.replace("2**", "3**"))
    assert command("close", store=store).exit_code == 0
    assert "changed since" in hook("src/upload.py")


def test_a_sparse_checkout_without_the_shared_notes_says_so(first, repository, journal, tmp_path):
    journal.share(first)
    commit(repository)
    git(repository, "sparse-checkout", "set", "src")
    why = ("why", "src/upload.py")
    assert "git sparse-checkout add .seqthink" in command(*why, store=tmp_path / "new").stderr
    git(repository, "sparse-checkout", "add", ".seqthink")
    result = command(*why, store=tmp_path / "new")
    assert ("Back off" in result.stdout, "sparse-checkout" in result.stderr) == (True, False)


def test_a_kept_note_comes_without_the_answer_that_kept_it(first, repository, store, hook):
    write(repository, "src/upload.py", UPLOAD.replace("2**", "3**"))
    assert (
        command("note", "It still holds.", "--confirms", f"{first}:s4", store=store).exit_code == 0
    )
    said = hook("src/upload.py")
    assert "Back off exponentially. [src/upload.py:11-13]" in said and "still holds" not in said


def test_what_a_person_refutes_is_not_called_an_attempt(first, store, hook, monkeypatch):
    monkeypatch.setenv("SEQTHINK_AUTHOR", "Reviewer")
    assert command("note", "No.", "--refutes", f"{first}:s4", store=store).exit_code == 0
    said = json.loads(hook("src/upload.py"))["hookSpecificOutput"]["additionalContext"]
    [line] = [line for line in said.splitlines() if "Back off" in line]
    assert "Reviewer" in line and "attempt" not in line and "one failed attempt" in said
    assert "why not: No. (by Reviewer, a person)" in command("recall", store=store).stdout
