"""Another copy of a log, put in its place while a server runs."""

import pytest

from seqthink import Journal
from seqthink.write.rollbacks import LOST_WRITES
from tests.storage.logs import events_of, get, put, reopened, texts
from tests.support import Tools, command, refused


def rolled_back(journal):
    """A session that had s1 to s3, and whose log has only s1 again."""
    session_id = journal.add_step(None, "one").session_id
    older = get(journal.store, session_id)
    for text in ("two", "three"):
        journal.add_step(session_id, text)
    journal.add_step(None, "another session, which may take its place in the cache")
    put(journal.store, session_id, older)
    return session_id


@pytest.mark.parametrize("megabytes", [100, 0])
def test_the_next_write_says_so_once_and_reuses_no_id(store, megabytes):
    tools = Tools(journal := Journal(store, project="/", max_memory_mb=megabytes))
    session_id = rolled_back(journal)
    first, second = (tools.add_step(session_id=session_id, content=text) for text in "ab")
    assert (first["step_id"], first["warnings"]) == ("s4", [LOST_WRITES])
    assert (second["step_id"], second.get("warnings")) == ("s5", None)
    assert command("replay", session_id, store=store).stdout.count("LOST WRITES") == 1


def test_a_read_says_so_too_and_keeps_the_ids_from_other_processes(tools):
    session_id = rolled_back(tools.journal)
    for _ in range(2):
        assert tools.read_session(session_id=session_id)["warnings"] == [LOST_WRITES]
    types = [event["type"] for event in events_of(tools.journal.store, session_id)]
    assert types == ["steps_added", "writes_lost", "read", "read"]
    assert reopened(tools.journal.store).add_step(session_id, "x").steps[0].id == "s4"


def test_a_link_to_a_lost_step_is_refused_and_the_warning_waits(journal):
    session_id = rolled_back(journal)
    with refused("INVALID_REFERENCE"):
        journal.add_step(session_id, "x", based_on="s2")
    assert journal.add_step(session_id, "x").warnings == [LOST_WRITES]


def test_a_copy_that_went_on_elsewhere_is_noticed_though_it_is_longer(journal):
    session_id = rolled_back(journal)
    for text in "abc":
        reopened(journal.store).add_step(session_id, text)
    receipt = journal.add_step(session_id, "x")
    assert (receipt.steps[0].id, receipt.warnings) == ("s5", [LOST_WRITES])


def test_each_of_two_rollbacks_in_a_row_is_noticed(journal):
    session_id = journal.add_step(None, "one").session_id
    older = get(journal.store, session_id)
    journal.add_step(session_id, "two")
    for next_id in ("s3", "s4"):
        put(journal.store, session_id, older)
        receipt = journal.add_step(session_id, "x")
        assert (receipt.steps[0].id, receipt.warnings) == (next_id, [LOST_WRITES])


def test_a_lost_finalization_is_noticed(journal):
    session_id = journal.add_step(None, "one").session_id
    older = get(journal.store, session_id)
    journal.finalize_session(session_id, {"outcome": "done"})
    put(journal.store, session_id, older)
    assert journal.add_step(session_id, "x").warnings == [LOST_WRITES]


def test_a_repair_is_no_rollback(journal):
    session_id = journal.add_step(None, "one").session_id
    journal.add_step(session_id, "two")
    put(journal.store, session_id, get(journal.store, session_id).replace(b"two", b"twin"))
    journal.repair(session_id)
    receipt = journal.add_step(session_id, "x")
    assert (receipt.steps[0].id, receipt.warnings) == ("s3", ())


def test_a_new_session_under_the_same_id_is_no_rollback(journal):
    for text in "ab":
        journal.add_step("legacy", text)
    reopened(journal.store).delete_session("legacy")
    receipts = [journal.add_step("legacy", text) for text in "cd"]
    assert [(r.steps[0].id, r.warnings) for r in receipts] == [("s1", ()), ("s2", ())]
    assert texts(journal, "legacy") == ["c", "d"]
