"""A running agent learns of a person's step in its next result."""

import shutil

import pytest

from seqthink import Journal, JournalError
from seqthink.tools.context import Connection
from tests.repo.clones import git
from tests.support import Tools


def told(agent):
    return agent.list_sessions().get("warnings", [])


def test_the_next_result_says_it_once_with_what_to_recheck(working, tools, journal):
    journal.note("Three fail.", kind="evidence", refutes="s1")
    assert tools.add_step(content="Pushing.")["warnings"] == [
        f"Reviewer, a person, added {working}:s4 (evidence; refutes {working}:s1): Three fail.",
        "Because of that, recheck s2.",
    ]
    assert told(tools) == []
    assert "warnings" not in tools.add_step(content="Pushed.")


def test_each_caller_is_told_even_if_this_is_its_first_call(working, tools, journal):
    journal.note("Keep the format.", pinned=True)
    for agent in (tools, tools.by(conversationId="a"), tools.by(conversationId="b")):
        assert "(pinned note): Keep the format." in told(agent)[0]
        assert told(agent) == []


@pytest.mark.parametrize("remembers", [True, False])
def test_a_later_connection_is_told_when_it_writes_there(working, journal, remembers):
    journal.note("Mind the cache.")
    later = Tools(journal, Connection(remembers=remembers))
    assert told(later) == []
    assert "Mind the cache." in later.add_step(session_id=working, content="On.")["warnings"][0]
    assert "warnings" not in later.add_step(session_id=working, content="On.")


def test_what_the_brief_showed_is_not_told_again(working, journal):
    journal.note("Mind the cache.")
    later = Tools(journal)
    assert "Mind the cache." in later.resume()["brief"]
    assert "warnings" not in later.add_step(content="On.")


def test_only_what_bears_on_the_callers_work_is_told(working, tools, journal, project, tmp_path):
    other = journal.create_session("Other work")
    journal.note("For the other agent.", session_id=other)
    (tmp_path / "elsewhere").mkdir()
    with Journal(journal.store.root, project=tmp_path / "elsewhere") as elsewhere:
        elsewhere.note("For another project.", pinned=True)
    git(project, "checkout", "-qb", "review")
    journal.note("For another branch.")
    journal.note("Wrong.", refutes=f"{working}:s1")
    git(project, "checkout", "-q", "main")
    first, second = told(tools)
    assert first.endswith(f"refutes {working}:s1): Wrong.")
    assert second == "Because of that, recheck s2."


def test_it_is_brief_and_redacted_and_leaves_out_what_was_taken_back(working, tools, journal):
    journal.note("A slip.")
    journal.note("Never mind.", retracts="s4")
    for _ in range(3):
        journal.note(f"Use ghp_{'a1B2' * 9}\n" + "long " * 500)
    lines = told(tools)
    assert lines[0].endswith(f"1 step. read_session gives {working}:s5.")
    assert len(lines) == 4
    assert all(len(line) < 360 and "a1B2" not in line and "\n" not in line for line in lines)


def test_a_lost_cache_or_session_fails_no_call(working, tools, journal, store):
    other = journal.create_session("Other work")
    journal.note("Gone.", session_id=other, pinned=True)
    journal.delete_session(other)
    (store / "cache" / "notices" / ".DS_Store").touch()
    assert told(tools) == []
    shutil.rmtree(store / "cache" / "notices")
    journal.note("Again.")
    assert "Again." in told(tools)[0]


def test_it_survives_the_loss_of_the_index(working, tools, journal):
    journal.note("Three fail.", refutes="s1")
    journal.reader.catalog._database.discard()
    assert tools.add_step(content="On.")["warnings"][0].endswith("Three fail.")


def test_a_held_lock_does_not_lose_it(working, tools, journal):
    note = journal.note("Keep the format.", session_id=journal.create_session("Other"), pinned=True)
    with journal.reading(note.session_id):
        assert "Keep the format." in tools.add_step(content="On.")["warnings"][0]


def test_it_is_told_that_a_person_closed_its_session_and_reopened_it(working, tools, journal):
    journal.close_session(outcome="Wrong approach, stop.")
    with pytest.raises(JournalError, match=f"your session {working} was closed"):
        tools.add_step(content="Going on.", based_on="s1")
    assert told(tools) == [f"A person closed session {working}: Wrong approach, stop."]
    journal.reopen_session(working)
    assert told(tools)[0].startswith(f"A person reopened session {working}.")
    assert told(tools) == []
