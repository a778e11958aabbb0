"""What a log promises, on files and in memory alike."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from seqthink import Step
from seqthink.storage.lines import GENESIS
from seqthink.storage.store import SESSIONS, Store
from tests.exhaustive import sized
from tests.storage.logs import (
    events_of,
    get,
    lines_of,
    note,
    put,
    quarantined,
    reopened,
    sealed,
    texts,
    write_as,
)
from tests.support import refused

ID = "notes"


@pytest.fixture(params=["files", "memory"])
def store(request, tmp_path):
    return Store(str(tmp_path / "store")) if request.param == "files" else Store.in_memory()


@pytest.fixture
def journal(store):
    with reopened(store) as opened:
        yield opened


def test_each_write_is_one_line_chained_to_the_one_before(store, journal):
    session_id = journal.create_session("Title")
    journal.add_steps(session_id, [Step("one"), Step("two")])
    first, second = events_of(store, session_id)
    assert (first["seq"], first["format"], first["prev"]) == (1, 1, GENESIS)
    assert (second["seq"], second["prev"]) == (2, first["hash"])
    assert texts(reopened(store), session_id) == ["one", "two"]


def test_writers_see_one_another(store, journal):
    put(store, ID, lines_of(ID, 1))
    writers = [journal, reopened(store)] * 2
    assert [writer.add_step(ID, "x").version for writer in writers] == [2, 3, 4, 5]


def test_threads_get_unique_positions(store, journal):
    put(store, ID, lines_of(ID, 1))
    writers = [journal, reopened(store)] * 20
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda writer: writer.add_step(ID, "x"), writers))
    assert sorted(receipt.steps[0].position for receipt in receipts) == list(range(1, 41))


def test_a_retry_from_another_process_gets_the_first_result(store, journal):
    put(store, ID, lines_of(ID, 1))
    first = journal.add_step(ID, "once", request_id="r")
    assert reopened(store).add_step(ID, "once", request_id="r").steps == first.steps
    assert texts(journal, ID) == ["note 1", "once"]
    with refused("IDEMPOTENCY_CONFLICT"):
        journal.add_step(ID, "other", request_id="r")


@sized("stride", plain=13, exhaustive=1)
def test_a_log_cut_at_every_byte_of_its_last_line_is_appended_to_and_reopened(store, stride):
    *whole, last = sealed([note(ID, 1), note(ID, 2, "é\u2028😀")])
    writer = reopened(store)
    for cut in [*range(0, len(last) - 1, stride), len(last) - 1]:
        put(store, ID, [*whole, last[:cut]])
        is_whole = cut == len(last) - 1
        writer.add_step(ID, "after")
        assert texts(reopened(store), ID) == ["note 1", *["é\u2028😀"] * is_whole, "after"]
        recoveries = [e["recovery"] for e in events_of(store, ID) if e["type"] == "tail_recovered"]
        if cut and not is_whole:
            file = store.disk.open(store.path("quarantine", recoveries[0]["file"]))
            assert (file.read(0, 1000), recoveries[0]["bytes"]) == (last[:cut], cut)
            file.close()
        else:
            assert not recoveries


@pytest.mark.parametrize("newline", [b"\n", b""])
def test_a_tail_of_zeros_is_set_aside(store, journal, newline):
    put(store, ID, b"".join(lines_of(ID))[:-1] + newline + bytes(5000))
    journal.add_step(ID, "after")
    assert texts(reopened(store), ID) == ["note 1", "note 2", "note 3", "after"]
    assert list(quarantined(store).values()) == [bytes(5000)]


def test_reading_changes_no_log(store, journal):
    put(store, ID, torn := b"".join(lines_of(ID))[:-9])
    assert texts(journal, ID) == ["note 1", "note 2"]
    assert len(list(journal.events(ID))) == 2
    assert get(store, ID) == torn


@pytest.mark.parametrize("data", [b"", lines_of(ID)[0][:-9], bytes(100)])
def test_without_a_whole_first_line_the_session_never_existed(store, journal, data):
    put(store, ID, data)
    with refused("UNKNOWN_SESSION"):
        journal.add_step(ID, "x")
    assert journal.list_sessions() == []
    write_as(journal, ID, "Anew", [Step("first")])
    assert texts(reopened(store), ID) == ["first"]


def _changed(lines):
    return [lines[0], lines[1].replace(b"note 2", b"nose 2"), *lines[2:]]


@pytest.mark.parametrize(
    "edit",
    [
        _changed,
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [lines[0], *lines],
        lambda lines: [lines[0], b"\n", *lines[1:]],
        lambda lines: [lines[0], lines_of("other")[1]],
    ],
    ids=["changed", "removed", "swapped", "doubled", "blank", "foreign"],
)
def test_damage_is_named_by_line_and_never_served_or_cut(store, journal, edit):
    put(store, "sound", lines_of("sound"))
    put(store, ID, damaged := edit(lines_of(ID)))
    with journal.reading(ID) as session:
        assert session.damage.line == 2
    assert texts(journal, ID) == ["note 1"]
    with refused("SESSION_CORRUPT", "line 2 "):
        journal.add_step(ID, "x")
    assert get(store, ID) == b"".join(damaged)
    assert journal.add_step("sound", "x").version == 4


NEWER = {
    "format": b'{"format":2,"checksum":"of another kind"}\n',
    "format, no newline": b'{"format": 2}',
    "format, sealed": sealed([note(ID, 1, format=2)]),
    "format, from line 2": sealed([note(ID, 1), note(ID, 2, format=2)]),
    "event type": sealed([note(ID, 1), note(ID, 2, type="steps_starred"), note(ID, 3)]),
    "step field": sealed([note(ID, 1, steps=[{"id": "s1", "text": "x", "mood": 1}])]),
    "step kind": sealed([note(ID, 1, steps=[{"id": "s1", "text": "x", "kind": "dream"}])]),
}


@pytest.mark.parametrize("newer", NEWER)
def test_a_newer_log_asks_for_an_upgrade_and_is_left_alone(store, journal, newer):
    put(store, ID, NEWER[newer])
    before = get(store, ID)
    for act in (
        lambda: texts(journal, ID),
        lambda: journal.load(ID),
        lambda: journal.add_step(ID, "x"),
        lambda: journal.repair(ID),
        lambda: journal.delete_session(ID),
    ):
        with refused("UNSUPPORTED_SCHEMA", "Upgrade"):
            act()
    assert (get(store, ID), quarantined(store)) == (before, {})


def test_an_unknown_event_field_is_passed_over(store, journal):
    put(store, ID, sealed([note(ID, 1, weather="fine")]))
    assert journal.add_step(ID, "x").version == 2


def test_a_held_lock_is_busy_for_that_log_alone(store, journal, monkeypatch):
    monkeypatch.setattr(Store, "_poll", lambda *_: None)  # as if the wait had run out
    put(store, ID, lines_of(ID))
    put(store, "other", lines_of("other"))
    with store.lock(SESSIONS, ID):
        with refused("STORAGE_BUSY"):
            journal.add_steps(ID, [Step("x")])
        assert journal.add_step("other", "x").version == 4
    assert journal.add_step(ID, "x").version == 4


def test_a_writer_waits_for_a_held_lock(store, journal):
    put(store, ID, lines_of(ID))
    with store.lock(SESSIONS, ID):
        writer = threading.Thread(target=journal.add_step, args=(ID, "x"))
        writer.start()
        writer.join(0.02)
        assert len(events_of(store, ID)) == 3
    writer.join()
    assert len(events_of(store, ID)) == 4


def test_a_stream_is_the_log_of_one_moment_though_its_torn_tail_is_replaced(store, journal):
    torn = b"".join(sealed([note(ID, 1, "x" * 300_000), note(ID, 2), note(ID, 3, "y" * 999)]))[:-9]
    put(store, ID, torn)
    stream = store.read_log(SESSIONS, ID)
    first = next(stream)
    journal.add_step(ID, "in its place")
    assert first + b"".join(stream) == torn


def test_a_stream_has_every_byte(store):
    put(store, ID, data := b"".join(lines_of(ID)))
    assert b"".join(store.read_log(SESSIONS, ID)) == data


def test_the_salt_is_the_stores_own_and_stays(store):
    assert store.salt() == Store(store.root, store.disk).salt() != Store.in_memory().salt()
