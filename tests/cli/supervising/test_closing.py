import json
from datetime import timedelta

import pytest

from seqthink import Journal
from seqthink.write.calls import Call
from seqthink.write.person import close_idle, signed
from tests.support import command, refused


@pytest.fixture
def long_ago(monkeypatch, journal):
    def create(title):
        with monkeypatch.context() as patch:
            patch.setattr("seqthink.write.calls.now", lambda: "2020-01-01T00:00:00.000000+00:00")
            return journal.create_session(title)

    return create


def test_close_and_reopen(run, working, tools, journal, store):
    closed = command("close", "--outcome", "Merged.", store=store)
    assert closed.stdout == f"Closed {working} “Fix uploads”.\n"
    assert "left open: s3" in closed.stderr
    assert journal.search("merged")[0].session_id == working
    with refused("SESSION_FINALIZED"):
        tools.add_step(session_id=working, content="More.")

    assert run("reopen", "uploads") == f"Reopened {working} “Fix uploads”.\n"
    assert journal.search("merged") == []
    assert tools.resume()["session_id"] == working
    assert tools.add_step(content="More.")["step_id"] == "s4"
    assert not journal.reopen_session(working)
    assert "Reviewer, a person · reopen  REOPENED" in run("replay")
    journal.close_session(outcome="Reverted.")
    assert journal.search("reverted")[0].session_id == working
    run("verify")


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_reopened_session_can_be_exported_and_imported(run, working, tmp_path, suffix):
    run("close")
    run("reopen", working)
    run("export", "--output", file := tmp_path / f"session.{suffix}")
    assert command("import", file, store=tmp_path / "other").exit_code == 0
    with Journal(tmp_path / "other") as other:
        assert (other.load(working).status, other.load(working).version) == ("active", 3)


def test_close_never_guesses(journal):
    with refused("UNKNOWN_SESSION", "no session is open"):
        journal.close_session()
    first, second = journal.create_session("One"), journal.create_session("Two")
    with refused("INVALID_INPUT", f"{second} 'Two', {first} 'One'"):
        journal.close_session()
    with refused("UNKNOWN_SESSION"):
        journal.reopen_session("legacy")


def test_older_than_closes_only_this_projects_idle_sessions(
    run, long_ago, journal, tools, tmp_path
):
    idle, busy = long_ago("Idle"), long_ago("Busy")
    journal.add_step(busy, "Still here.")
    tools.process_thought(thought="One.", stage="Analysis")
    (tmp_path / "elsewhere").mkdir()
    with Journal(journal.store.root, project=tmp_path / "elsewhere") as elsewhere:
        foreign = elsewhere.create_session("Not ours")
    closed = json.loads(run("close", "--older-than", "7d", "--json"))["closed"]
    assert closed == [{"session_id": idle, "warnings": []}]
    assert [r.session_id for r in journal.close_idle_sessions(timedelta(0))] == [busy]
    assert {s.id for s in journal.list_sessions(status="open")} == {"legacy", foreign}


def test_a_session_that_wakes_up_meanwhile_stays_open(long_ago, journal):
    first, second = long_ago("First"), long_ago("Second")
    closing = close_idle(journal.writer, signed(Call("close"), journal.project), timedelta(7), "")
    assert next(closing).session_id == first
    journal.add_step(second, "Back.")
    assert list(closing) == []


@pytest.mark.parametrize("arguments", [["--older-than", "7"], ["x", "--older-than", "7d"]])
def test_wrong_usage(store, arguments):
    assert command("close", *arguments, store=store).exit_code == 2
