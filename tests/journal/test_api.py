from concurrent.futures import ThreadPoolExecutor

import pytest

import seqthink
from seqthink import Journal, Step
from tests.support import refused


def test_the_public_names_are_few():
    assert seqthink.__all__ == ["Journal", "JournalError", "Step", "__version__"]


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"colour": "red"}, "no 'colour'"),
        ({"id": "s9"}, "no 'id'"),
        ({"tags": [1]}, "tags"),
        ({"kind": "musing"}, "kind"),
        ({"sources": [{"locator": "1"}]}, "uri"),
        ({"details": {"x": object()}}, "cannot be stored"),
        ({"details": {"x": 2**70}}, "cannot be stored"),
        ({"label": "half \ud83d"}, ""),
    ],
)
def test_a_bad_step_is_refused_and_nothing_is_written(journal, fields, names):
    session_id = journal.create_session("Goal")
    with refused("INVALID_INPUT", names):
        journal.add_step(session_id, "text", **fields)
    with refused("INVALID_INPUT", "text"):
        journal.add_steps(session_id, [Step("fine"), Step(7)])
    assert len(list(journal.events(session_id))) == 1


def test_load_gives_an_earlier_version(journal):
    session_id = journal.create_session("Goal")
    journal.add_step(session_id, "A guess")
    journal.add_step(session_id, "No", refutes="s1")
    assert journal.load(session_id, at=1).history.fate("s1").status == "live"
    assert journal.load(session_id).history.fate("s1").status == "refuted"
    assert journal.load(session_id, at=0).history.steps == []


def test_threads_may_share_a_journal(journal):
    session_id = journal.create_session("Goal")
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda n: journal.add_step(session_id, f"note {n}"), range(60)))
    assert sorted(receipt.steps[0].position for receipt in receipts) == list(range(1, 61))


def test_the_store_comes_from_the_environment_in_order(tmp_path, scratch_home, monkeypatch):
    assert Journal()._store.root == str(scratch_home / ".seqthink")
    for name in ("MCP_STORAGE_DIR", "SEQTHINK_STORE"):
        monkeypatch.setenv(name, str(tmp_path / name))
        assert Journal()._store.root == str(tmp_path / name)


def test_an_ephemeral_journal_does_everything_and_writes_nothing(tmp_path, store):
    before = set(tmp_path.rglob("*"))
    with Journal(store, ephemeral=True) as journal:
        session_id = journal.create_session("Goal", request_id="r")
        journal.add_step(session_id, "A walrus")
        assert journal.search("walrus")[0].session_id == journal.resume().session_id == session_id
        assert journal.delete_session(session_id) == 1
        assert journal.list_sessions() == []
    assert set(tmp_path.rglob("*")) == before
