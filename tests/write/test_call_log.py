import pytest

from seqthink.domain.events import Read
from seqthink.storage.store import CALLS
from seqthink.write import call_log
from seqthink.write.calls import Call
from tests.storage.logs import get, lines_of, put, quarantined, reopened, sealed
from tests.support import refused

MONTH = "2031-05"
READ = {"type": "read"}


@pytest.fixture(autouse=True)
def in_one_month(monkeypatch):
    monkeypatch.setattr(call_log, "now", lambda: f"{MONTH}-01T00:00:00+00:00")


def append(journal):
    journal.writer.log_call(Call("tests"), None, Read())


def records(journal):
    return [record for month in journal.reader.logs.logs("calls") for record in month.records()]


def types(journal):
    return [event["type"] for event in records(journal)]


def test_it_holds_no_text_that_a_caller_sent(tools):
    tools.list_sessions(search="zebra")
    for name, arguments in [("zebra", {}), ("read_session", {"session_id": "zebra"})]:
        with refused("(INVALID_INPUT|UNKNOWN_SESSION)"):
            tools.call(name, arguments)
    assert types(tools.journal) == ["read", "refused", "refused"]
    assert b"zebra" not in get(tools.journal.store, MONTH, CALLS)


def test_a_call_on_a_damaged_session_is_recorded_here(tools):
    put(tools.journal.store, "notes", [*lines_of("notes"), b"junk\n"])
    assert "line 4 " in tools.read_session(session_id="notes")["warnings"][0]
    assert [event["session_id"] for event in records(tools.journal)] == ["notes"]


def test_processes_share_one_chain_and_each_month_has_its_own(journal, monkeypatch):
    for writer in (journal, reopened(journal.store), journal):
        append(writer)
    monkeypatch.setattr(call_log, "now", lambda: "2031-06-01T00:00:00+00:00")
    append(journal)
    assert [event["seq"] for event in records(journal)] == [1, 2, 3, 1]


def test_it_is_appended_to_after_a_cut_at_any_byte(journal):
    data = b"".join(sealed([READ, READ]))
    for cut in range(0, len(data) + 1, 3):
        put(journal.store, MONTH, data[:cut], CALLS)
        append(reopened(journal.store))
        assert types(journal).count("read") == (data[:cut] + data[cut : cut + 1]).count(b"\n") + 1


def test_damage_at_its_end_is_repaired_without_being_asked(journal):
    put(journal.store, MONTH, damaged := b"".join(sealed([READ])) + b"junk\n", CALLS)
    append(journal)
    assert types(journal) == ["read", "log_repaired", "read"]
    assert list(quarantined(journal.store).values()) == [damaged]


def test_a_newer_format_is_not_appended_to(journal):
    put(journal.store, MONTH, sealed([{**READ, "format": 2}, READ]), CALLS)
    with refused("UNSUPPORTED_SCHEMA"):
        append(journal)
