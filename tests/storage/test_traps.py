"""Ten ways in which an append-only log goes wrong."""

import errno
import os
from hashlib import sha256

import pytest

from seqthink import Journal, Step
from seqthink.storage import store as store_module
from seqthink.storage.lines import HashChain
from seqthink.storage.store import SESSIONS
from seqthink.write.calls import Call
from tests.platforms import needs_folder_sync
from tests.storage.logs import events_of, get, lines_of, note, put, reopened, sealed, texts
from tests.support import refused

ID = "notes"


@pytest.fixture
def journal(store):
    with Journal(store, project="/") as opened:
        put(opened.store, ID, lines_of(ID, 1))
        opened.add_step(ID, "note 2")
        yield opened


@pytest.fixture
def synced(monkeypatch):
    """The inode of everything that is synced."""
    inodes = []
    monkeypatch.setattr("seqthink.storage.disk._sync", lambda f: inodes.append(os.fstat(f).st_ino))
    return inodes


def test_only_a_newline_ends_a_line(journal):
    text = "a\u2028b\u2029c\x85d\x0be\x0cf\x1cg\rh\r\ni\0j"
    journal.add_step(ID, text)
    assert texts(reopened(journal.store), ID)[-1] == text
    assert get(journal.store, ID).count(b"\n") == 3


def test_a_torn_tail_is_cut_so_that_later_restarts_keep_everything(journal):
    for number in range(3, 6):
        put(journal.store, ID, get(journal.store, ID) + b'{"seq":%d' % number)
        reopened(journal.store).add_step(ID, f"note {number}")
    assert texts(reopened(journal.store), ID) == [f"note {n}" for n in range(1, 6)]


def test_the_hash_is_of_the_stored_bytes(journal):
    (line,) = lines_of(ID, 1)
    body = line[:-76].replace(b'"note 1"', b' "\\u006eote 1" ')
    put(journal.store, ID, body + line[-76:])
    with refused("SESSION_CORRUPT", "line 1 "):
        texts(journal, ID)
    put(journal.store, ID, body + b',"hash":"%s"}\n' % sha256(body).hexdigest().encode())
    assert texts(journal, ID) == ["note 1"]


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


@pytest.mark.parametrize("value", [2**64, _nested(300), {1: 2}, b"bytes"], ids=type)
def test_a_line_that_replay_could_not_read_is_never_written(journal, value):
    before = get(journal.store, ID)
    with refused("INVALID_INPUT"):
        journal.add_steps(ID, [Step("x", details={"value": value})], call=Call("tests"))
    assert get(journal.store, ID) == before
    assert journal.add_step(ID, "x").version == 3


@pytest.mark.parametrize("value", [float("nan"), (1, 2), 2**64 - 1, _nested(60)], ids=type)
def test_the_live_state_holds_what_replay_will_read(journal, value):
    receipt = journal.add_steps(ID, [Step("x", details={"value": value})], call=Call("tests"))
    assert receipt.steps[0] == journal.load(ID).history.steps[-1]


def test_short_writes_are_continued(journal, monkeypatch):
    write = os.write
    monkeypatch.setattr(os, "write", lambda descriptor, data: write(descriptor, data[:7]))
    journal.add_step(ID, "whole")
    assert texts(reopened(journal.store), ID)[-1] == "whole"


def test_a_failed_write_is_rolled_back(journal, monkeypatch):
    before, write, room = get(journal.store, ID), os.write, [40]

    def filling(descriptor, data):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[: room.pop()])

    with monkeypatch.context() as patch, refused("STORAGE_ERROR", "No space left"):
        patch.setattr(os, "write", filling)
        journal.add_step(ID, "lost")
    assert get(journal.store, ID) == before
    assert journal.add_step(ID, "kept").steps[0].id == "s3"


def test_a_failed_fsync_is_not_acknowledged_though_the_next_would_succeed(journal, monkeypatch):
    failures = [OSError(errno.EIO, "Input/output error")]

    def failing_once(descriptor):
        if failures:
            raise failures.pop()

    monkeypatch.setattr("seqthink.storage.disk._sync", failing_once)
    with refused("STORAGE_ERROR", "outcome is unknown"):
        journal.add_step(ID, "once", request_id="r")
    assert texts(journal, ID) == ["note 1", "note 2"]
    journal.add_step(ID, "once", request_id="r")
    assert [event["type"] for event in events_of(journal.store, ID)] == ["steps_added"] * 3


@needs_folder_sync
def test_the_folder_is_synced_after_a_create_a_rename_and_a_delete(journal, synced):
    folder = os.stat(journal.store.path(SESSIONS)).st_ino
    for act in (
        lambda: journal.create_session("Title"),
        lambda: journal.store.log(SESSIONS, "copy").replace(lines_of("copy")),
        lambda: journal.store.remove_session("copy"),
    ):
        synced.clear()
        act()
        assert folder in synced


def test_a_retry_syncs_before_it_answers(journal, synced):
    journal.add_step(ID, "once", request_id="r")
    synced.clear()
    journal.add_step(ID, "once", request_id="r")
    assert os.stat(journal.store.log_path(SESSIONS, ID)).st_ino in synced


def test_a_reader_keeps_no_line_that_is_rolled_back_and_no_writer_builds_on_it(journal):
    store, reader = journal.store, reopened(journal.store)
    before, last = get(store, ID), events_of(store, ID)[-1]
    unsynced, _ = HashChain(2, last["hash"]).seal(note(ID, 3))
    with store.lock("sessions", ID):
        put(store, ID, before + unsynced)
        assert reader.search("note", all_projects=True) and texts(reader, ID)  # it waits for nobody
        put(store, ID, before)
    assert len(texts(reader, ID)) == len(list(reader.events(ID))) == 2
    assert len(reader.search("note", all_projects=True)) == 2
    assert reader.add_step(ID, "next").steps[0].id == "s3"


def test_a_file_is_known_by_its_last_hash_and_not_by_inode_size_or_time(journal):
    path = journal.store.log_path(SESSIONS, ID)
    put(journal.store, ID, sealed([note(ID, 1, "old")]))
    assert texts(journal, ID) == ["old"]
    old = os.stat(path)
    put(journal.store, ID, sealed([note(ID, 1, "new")]))
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert (os.stat(path).st_ino, os.stat(path).st_size) == (old.st_ino, old.st_size)
    assert texts(journal, ID) == ["new"]


def test_the_lock_is_polled_often_and_is_a_file_that_outlives_its_log(journal, monkeypatch):
    path = journal.store.path("locks", f"sessions.{ID}.lock")
    inode, release, naps = os.stat(path).st_ino, journal.store.disk.try_lock(path), []
    monkeypatch.setattr(store_module.time, "sleep", lambda nap: (naps.append(nap), release()))
    journal.delete_session(ID)
    assert len(naps) == 1 and naps[0] <= 0.002
    assert os.stat(path).st_ino == inode
