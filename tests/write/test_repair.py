import pytest

from seqthink.storage.store import Store
from tests.exhaustive import sized
from tests.storage.logs import get, lines_of, note, put, quarantined, reopened, sealed, texts
from tests.support import refused

ID = "notes"
LINES = lines_of(ID, 4)


@sized("stride", plain=13, exhaustive=1)
def test_after_any_changed_byte_every_other_line_is_kept_and_no_id_is_reused(stride):
    data = b"".join(LINES[:3])
    for place, byte in list(enumerate(data))[::-stride]:
        store = Store.in_memory()
        put(store, ID, damaged := data[:place] + bytes([byte ^ 1]) + data[place + 1 :])
        journal = reopened(store)
        recovery = journal.repair(ID)
        lost = None if byte == 10 else data.count(b"\n", 0, place) + 1
        assert texts(journal, ID) == [f"note {n}" for n in (1, 2, 3) if n != lost], place
        assert quarantined(store) == {recovery["file"]: damaged}
        assert journal.add_step(ID, "x").steps[0].ordinal >= 4, place


@pytest.mark.parametrize(
    ("lines", "kept", "bad_lines", "missing"),
    [
        ([LINES[0], *LINES[2:]], [1, 3, 4], [], [[2, 2]]),
        ([LINES[0], LINES[2], LINES[1], LINES[3]], [1, 2, 3, 4], [], []),
        ([*LINES[:2], *LINES[1:]], [1, 2, 3, 4], [], []),
        ([*LINES[:2], b"junk\n", *LINES[2:]], [1, 2, 3, 4], [3], []),
        ([line.replace(b"\n", b"\r\n") for line in LINES], [1, 2, 3, 4], [1, 2, 3, 4], []),
        ([*LINES, sealed([note(ID, 1), note(ID, 2, "fork")])[1]], [1, 2, 3, 4], [5], []),
        (LINES[2:], [3, 4], [], [[1, 2]]),
        ([b"junk\n"], [], [1], []),
    ],
    ids=["removed", "swapped", "doubled", "junk", "crlf", "forked", "headless", "all junk"],
)
def test_the_gap_is_recorded_and_the_session_is_writable(journal, lines, kept, bad_lines, missing):
    put(journal.store, ID, lines)
    recovery = journal.repair(ID)
    assert (recovery["bad_lines"], recovery["missing"]) == (bad_lines, missing)
    assert list(journal.events(ID))[-1]["recovery"] == recovery
    journal.add_step(ID, "after")
    assert texts(reopened(journal.store), ID) == [*(f"note {n}" for n in kept), "after"]


def test_a_link_to_a_lost_step_is_harmless(journal):
    steps = [{"id": "s3", "text": "x", "based_on": ["s2"], "refutes": ["s2"], "supersedes": "s2"}]
    first, _, third = sealed([note(ID, 1), note(ID, 2), note(ID, 3, steps=steps)])
    put(journal.store, ID, [first, third])
    journal.repair(ID)
    assert "s3" in journal.resume(ID).text


def test_a_half_valid_event_costs_no_later_line(journal):
    steps = [{"id": "s9", "text": "half"}, {"id": "s1", "text": "again"}]
    put(journal.store, ID, sealed([note(ID, 1), note(ID, 2, steps=steps), note(ID, 3)]))
    assert journal.repair(ID)["missing"] == [[2, 2]]
    assert texts(journal, ID) == ["note 1", "note 3"]


@pytest.mark.parametrize("newer", [{"type": "steps_starred"}, {"format": 2}])
def test_a_newer_line_behind_the_damage_stops_the_repair(journal, newer):
    first, _, third = sealed([note(ID, 1), note(ID, 2), note(ID, 3, **newer)])
    put(journal.store, ID, [first, third])
    with refused("UNSUPPORTED_SCHEMA"):
        journal.repair(ID)
    assert get(journal.store, ID) == first + third


def test_a_sound_log_is_left_alone_and_a_torn_one_is_mended(journal):
    put(journal.store, ID, LINES)
    assert journal.repair(ID) is None
    assert get(journal.store, ID) == b"".join(LINES)
    put(journal.store, ID, [*LINES, b"{"])
    assert journal.repair(ID)["bytes"] == 1
    assert list(journal.events(ID))[-1]["type"] == "tail_recovered"


def test_a_process_that_saw_the_damage_sees_the_repair(journal):
    put(journal.store, ID, [LINES[0], *LINES[2:]])
    assert texts(journal, ID) == ["note 1"]
    reopened(journal.store).repair(ID)
    assert journal.add_step(ID, "x").steps[0].id == "s5"
