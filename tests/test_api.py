import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import seqthink
from seqthink import Journal, Step
from tests.support import refused


def test_the_public_names_are_few():
    assert seqthink.__all__ == ["Journal", "JournalError", "Step", "__version__", "project_page"]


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
    assert Journal().store.root == str(scratch_home / ".seqthink")
    for name in ("MCP_STORAGE_DIR", "SEQTHINK_STORE"):
        monkeypatch.setenv(name, str(tmp_path / name))
        assert Journal().store.root == str(tmp_path / name)


def test_an_ephemeral_journal_does_everything_and_writes_nothing(tmp_path, store):
    before = set(tmp_path.rglob("*"))
    with Journal(store, ephemeral=True) as journal:
        session_id = journal.create_session("Goal", request_id="r")
        journal.add_step(session_id, "A walrus")
        assert journal.search("walrus")[0].session_id == journal.resume().session_id == session_id
        assert journal.delete_session(session_id) == 1
        assert journal.list_sessions() == []
    assert set(tmp_path.rglob("*")) == before


def test_a_status_is_read_as_the_command_reads_it(journal):
    still_open, closed = journal.create_session("One"), journal.create_session("Two")
    journal.finalize_session(closed, {"outcome": "done"})
    for status in ("open", "active"):
        assert [found.id for found in journal.list_sessions(status=status)] == [still_open]
    with refused("INVALID_INPUT", "Use open, active or finalized"):
        journal.list_sessions(status="closed")


def test_half_of_a_surrogate_pair_is_replaced_in_any_argument(journal):
    half, whole = "zebra \ud83d", "zebra \ufffd"
    session_id = journal.create_session(half, request_id=half)
    assert journal.create_session(half, request_id=half) == session_id
    fields = {"tags": [half], "sources": [half], "details": {half: [half]}}
    receipt = journal.add_step(session_id, half, request_id=half, **fields)
    (step,) = receipt.steps
    assert (step.text, step.tags, step.details) == (whole, [whole], {whole: [whole]})
    assert step.sources == [{"uri": whole}]
    assert receipt.warnings == ["A text held half of a surrogate pair, now stored as U+FFFD."]
    assert journal.add_steps(session_id, [Step(half)]).steps[0].text == whole
    assert [found.title for found in journal.list_sessions(half)] == [whole]
    assert len(journal.search(half)) == 2
    assert whole in journal.resume(query=half).text
    journal.finalize_session(session_id, {"risks": [half]})
    assert journal.load(session_id).completion == {"risks": [whole]}
    for read in (journal.load, journal.repair, journal.resume, journal.adopt):
        with refused("UNKNOWN_SESSION"):
            read(half)
    assert journal.delete_session(session_id, request_id=half) == 2


@pytest.mark.parametrize("link", ["based_on", "resolves", "refutes", "confirms", "retracts"])
def test_an_empty_link_is_refused_and_not_dropped(journal, link):
    session_id = journal.add_step(None, "A guess").session_id
    for targets in ("", ["s1", ""]):
        with refused("INVALID_REFERENCE", f"{link} names ''"):
            journal.add_step(session_id, "text", **{link: targets})
    assert journal.load(session_id).version == 1


@pytest.mark.parametrize(
    "zone", [None, timezone(timedelta(hours=9)), timezone(-timedelta(hours=9))]
)
def test_since_may_be_the_first_or_last_datetime(journal, zone):
    journal.create_session("Goal")
    assert len([*journal.project_events(since=datetime.min.replace(tzinfo=zone))]) == 1
    assert [*journal.project_events(since=datetime.max.replace(tzinfo=zone))] == []


def test_the_largest_limit_gives_the_whole_status(journal):
    journal.add_step(None, "Try it.", kind="next_action")
    assert len(journal.status(limit=sys.maxsize)["open"]) == 1


@pytest.mark.parametrize("cursor", ["no-at-sign", "2026@\ud800"])
def test_a_made_up_cursor_is_refused(journal, cursor):
    journal.create_session("Goal")
    with refused("INVALID_INPUT", "cursor"):
        journal.reader.view().sessions.page(after=cursor)
