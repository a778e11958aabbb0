import pytest

from tests.faults.crashing import start
from tests.faults.machine import Machine
from tests.faults.scenarios import SECRET, with_quarantine
from tests.storage.logs import get, install, lines_of, put, quarantined, reopened, texts
from tests.support import refused

ID = "notes"


def test_no_text_of_a_deleted_session_stays_anywhere_in_the_store(tools, store):
    journal = tools.journal
    session_id = tools.create_session(title="zebratitle")["session_id"]
    tools.add_step(content="zebranote")
    for tail in (b'{"text":"zebratorn', b"zebrajunk\n"):
        put(journal.store, session_id, get(journal.store, session_id) + tail)
        journal.repair(session_id)
    assert tools.search_steps(query="zebranote")["results"]
    assert tools.delete_session(session_id=session_id, expected_version=1)["deleted_steps"] == 1
    with refused("UNKNOWN_SESSION"):
        tools.add_step(session_id=session_id, content="zebralate")
    holders = [p for p in store.rglob("*") if p.is_file() and b"zebra" in p.read_bytes()]
    assert holders == []


def test_other_sessions_keep_their_quarantine(journal):
    for name in (ID, f"{ID}2"):
        put(journal.store, name, [*lines_of(name), b"torn"])
        journal.repair(name)
    journal.delete_session(ID)
    assert [name.split(".")[0] for name in quarantined(journal.store)] == [f"{ID}2"]


def test_a_stale_version_deletes_nothing(journal):
    put(journal.store, ID, lines_of(ID))
    with refused("CONFLICT", "current_version=3"):
        journal.delete_session(ID, expected_version=2)
    assert len(texts(journal, ID)) == 3


def test_a_retry_gets_the_first_result(journal):
    put(journal.store, ID, lines_of(ID))
    assert journal.delete_session(ID, request_id="r") == 3
    assert reopened(journal.store).delete_session(ID, request_id="r") == 3
    with refused("IDEMPOTENCY_CONFLICT"):
        journal.delete_session(ID, request_id="r", expected_version=1)
    with refused("UNKNOWN_SESSION"):
        journal.delete_session(ID, request_id="other")


def test_a_late_retry_spares_the_session_that_has_the_id_now(journal):
    put(journal.store, ID, lines_of(ID))
    journal.delete_session(ID, request_id="r")
    install(journal, ID, 1)
    assert journal.delete_session(ID, request_id="r") == 3
    assert texts(journal, ID) == ["note 1"]


def test_a_process_that_had_it_cached_finds_it_gone(journal):
    put(journal.store, ID, lines_of(ID))
    journal.add_step(ID, "x")
    reopened(journal.store).delete_session(ID)
    with refused("UNKNOWN_SESSION"):
        journal.add_step(ID, "x")
    assert not journal.reader.view().has(ID)


@pytest.mark.parametrize("sound_lines", [0, 2])
def test_a_damaged_session_can_be_deleted(journal, sound_lines):
    put(journal.store, ID, [*lines_of(ID, sound_lines), b"junk\n"])
    assert journal.delete_session(ID) == sound_lines
    assert not journal.reader.view().has(ID)


@pytest.mark.parametrize("frees_space", [True, False])
def test_a_session_can_be_deleted_on_a_full_disk(monkeypatch, frees_space):
    with_quarantine(journal := start(machine := Machine()))
    disk, remove = journal.store.disk, journal.store.disk.remove

    def freeing(path):
        remove(path)
        if frees_space and path.endswith(".jsonl"):
            disk.recover()

    monkeypatch.setattr(disk, "remove", freeing)
    disk.run_short("space")
    assert journal.delete_session(ID, request_id="r") == 3
    after = machine.after_power_cut("drop")
    assert not any(SECRET.encode() in data for data in after.files().values())
    assert len(start(after).writer.logs.calls.tombstones(ID)) == frees_space
