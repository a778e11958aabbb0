"""Telling a torn tail from damage."""

import pytest

from seqthink import JournalError
from seqthink.storage.lines import Scan
from tests.storage.logs import lines_of, note, sealed
from tests.support import refused


def scanned(data, piece=1 << 20):
    """How many events are served, the torn bytes, and the error."""
    scan, served = Scan(), []
    try:
        served.extend(scan.events(data[at : at + piece] for at in range(0, len(data), piece)))
    except JournalError as error:
        return len(served), scan.torn, (error.code, error.line)
    return len(served), scan.torn, None


def test_every_changed_byte_is_damage_on_its_line():
    details = [{"id": "s1", "text": "x", "details": {"format": 7}}]
    lines = sealed([note("a", 1, steps=details), note("a", 2), note("a", 3)])
    data = b"".join(lines)
    for place, byte in enumerate(data):
        line = data.count(b"\n", 0, place) + 1
        for other in {byte ^ 1, byte ^ 0x20, byte ^ 0x80, *b'\n2"\0'} - {byte}:
            found = scanned(data[:place] + bytes([other]) + data[place + 1 :])
            if (place, other) == (len(data) - 1, 0):
                assert found == (3, b"\0", None)  # whole, and only its newline is missing
            else:
                assert found == (line - 1, b"", ("SESSION_CORRUPT", line)), (place, other)


@pytest.mark.parametrize("piece", [1, 7, 300])
def test_the_size_of_the_pieces_changes_nothing(piece):
    assert scanned(b"".join(lines_of("a")) + b"{", piece) == (3, b"{", None)


def test_a_cut_after_arguments_that_look_like_a_seal_is_torn():
    arguments = {"a": 1, "prev": "b" * 64, "hash": "c" * 64}
    first, last = sealed([note("a", 1), {"type": "read", "arguments": arguments}])
    for cut in range(len(last) - 1):
        assert scanned(first + last[:cut]) == (1, last[:cut], None)
    assert scanned(first + last[:-1] + b"x") == (1, b"", ("SESSION_CORRUPT", 2))


def test_a_changed_last_line_without_its_newline_is_damage():
    data = b"".join(lines_of("a"))[:-1].replace(b"note 3", b"nose 3")
    assert scanned(data) == (2, b"", ("SESSION_CORRUPT", 3))


def _zeroed(data, sector):
    return data[: sector * 512] + bytes(512) + data[(sector + 1) * 512 :]


def test_a_missed_sector_is_torn_in_the_last_line_and_damage_elsewhere():
    lines = sealed([note("a", 1), note("a", 2, "x" * 2000), note("a", 3)])
    holed = _zeroed(b"".join(lines[:2]), 2)
    assert scanned(holed) == (1, holed[len(lines[0]) :], None)
    assert scanned(holed + lines[2]) == (1, b"", ("SESSION_CORRUPT", 2))


@pytest.mark.parametrize("newline", [b"\n", b""])
def test_zeros_that_join_the_last_lines_are_damage(newline):
    """Only one line is ever unsynced, so the first of these had been acknowledged."""
    lines = sealed([note("a", 1), note("a", 2, "x" * 800), note("a", 3, "y" * 900)])
    holed = _zeroed(b"".join(lines), len(lines[0] + lines[1]) // 512)
    assert scanned(holed[:-1] + newline) == (1, b"", ("SESSION_CORRUPT", 2))


def test_an_error_names_the_fix():
    with refused("SESSION_CORRUPT", "line 1 .*seqthink repair"):
        list(Scan().events([b"junk\n"]))
