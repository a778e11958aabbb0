"""When the clock steps back, the session written last still comes first."""

import shutil
from datetime import datetime, timedelta

import pytest

from seqthink import Journal, clock


@pytest.fixture
def set_clock(monkeypatch):
    def ahead_by(hours):
        class Shifted(datetime):
            @classmethod
            def now(cls, tz=None):
                return super().now(tz) + timedelta(hours=hours)

        monkeypatch.setattr(clock, "datetime", Shifted)

    return ahead_by


@pytest.fixture
def process(store, project):
    """A journal that remembers nothing, not even through cache/."""

    def started():
        shutil.rmtree(store / "cache", ignore_errors=True)
        return Journal(store, project=project)

    return started


def listed(journal):
    return [summary.id for summary in journal.list_sessions()]


def test_the_session_written_last_is_resumed_and_listed_first(process, set_clock):
    ids = []
    for hours in (8, 0, -3, -3, 9):
        set_clock(hours)
        ids.insert(0, process().add_step(None, "Work").session_id)
        assert (listed(process()), process().resume().session_id) == (ids, ids[0])
    set_clock(0)
    process().add_step(ids[2], "More")
    assert listed(process())[0] == ids[2]


def test_pages_follow_that_order(journal, set_clock):
    ids = []
    for hours in (8, 0, -1):
        set_clock(hours)
        ids.insert(0, journal.create_session("T"))
    first = journal.reader.view().sessions.page(limit=1)
    assert [s.id for s in first + journal.reader.view().sessions.page(after=first[0].cursor)] == ids


def test_only_an_event_behind_the_clock_has_the_field_and_its_time_stays_true(journal, set_clock):
    session_id = journal.create_session("T")
    for hours in (8, 0, 9):
        set_clock(hours)
        journal.add_step(session_id, "Work")
    _, ahead, behind, later = journal.events(session_id)
    assert behind["at"] < ahead["at"] < behind["ordered_at"] < later["at"]
    assert "ordered_at" not in ahead | later


def test_a_write_follows_a_log_from_a_clock_that_was_ahead(process, set_clock, store):
    set_clock(8)
    old = process().create_session("Written by a release, or restored from a backup")
    (store / "clock").unlink()
    set_clock(0)
    assert process().resume().session_id == old
    new = process().create_session("New")
    assert listed(process()) == [new, old]


def test_an_ephemeral_store_keeps_the_order_too(set_clock):
    with Journal(ephemeral=True) as journal:
        set_clock(8)
        old = journal.create_session("Old")
        set_clock(0)
        new = journal.create_session("New")
        assert listed(journal) == [new, old]
