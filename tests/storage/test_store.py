import errno
import os
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from seqthink import Journal
from seqthink.storage.disk import OsDisk
from seqthink.storage.files import read_file, write_atomically
from seqthink.storage.store import SESSIONS, Store
from tests.platforms import needs_modes
from tests.storage.logs import get, lines_of, put, texts
from tests.support import refused


@needs_modes
def test_folders_are_0700_and_files_0600_under_any_umask(tmp_path):
    old = os.umask(0)
    try:
        with Journal(tmp_path / "new" / "store") as journal:
            session_id = journal.create_session("Title", request_id="r")
            for tail in (b"torn", b"junk\n"):
                put(journal.store, session_id, get(journal.store, session_id) + tail)
                journal.repair(session_id)
            journal.delete_session(journal.create_session("Gone"))
            shutil.rmtree(journal.store.path("cache"))
            journal.list_sessions()
    finally:
        os.umask(old)
    paths = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert {".jsonl", ".torn", ".damaged", ".lock", ".sqlite3"} <= {path.suffix for path in paths}
    for path in paths:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_reading_a_store_that_is_not_there_leaves_none(journal, store):
    assert journal.list_sessions() == []
    with refused("UNKNOWN_SESSION"):
        journal.load("nothing")
    assert not store.exists()


def test_a_store_removed_under_a_process_is_made_again(journal, store):
    gone = journal.create_session("Gone")
    shutil.rmtree(store)
    with refused("UNKNOWN_SESSION"):
        journal.add_step(gone, "x")
    assert journal.add_step(None, "x").version == 1


def test_a_file_in_the_stores_place_is_an_error_without_the_path(journal, store):
    store.write_text("")
    with refused("STORAGE_ERROR") as error:
        journal.create_session("Title")
    assert str(store) not in str(error.value)


@pytest.mark.parametrize("name", ["../salt", "Notes", "a/b", "a.b", "", "a\n", "a\0", "x" * 65])
def test_an_id_never_names_another_file(journal, name):
    put(journal.store, "notes", lines_of("notes"))
    for act in (journal.load, journal.repair, journal.delete_session):
        with refused("UNKNOWN_SESSION"):
            act(name)


class _ReadOnlyLocks(OsDisk):
    def try_lock(self, path):
        raise OSError(errno.EROFS, "Read-only file system")


def test_a_read_only_store_is_read_and_refuses_a_write(store):
    put(Store(str(store)), "notes", lines_of("notes"))
    journal = Journal(Store(str(store), _ReadOnlyLocks()))
    assert len(texts(journal, "notes")) == 3
    with refused("STORAGE_ERROR", "Read-only"):
        journal.add_step("notes", "x")


def test_of_the_threads_that_wait_for_a_lock_only_one_polls(journal, monkeypatch):
    put(journal.store, "notes", lines_of("notes"))
    pollers, polls, nap = set(), threading.Semaphore(0), threading.Event().wait

    def sleep(seconds):
        pollers.add(threading.get_ident())
        polls.release()
        nap(seconds)

    monkeypatch.setattr("seqthink.storage.store.time.sleep", sleep)
    with ThreadPoolExecutor(8) as pool, journal.store.lock(SESSIONS, "notes"):
        writes = [pool.submit(journal.add_step, "notes", "x") for _ in range(8)]
        assert all(polls.acquire(timeout=5) for _ in range(40))
        assert len(pollers) == 1
    assert sorted(write.result().version for write in writes) == list(range(4, 12))


def test_an_atomic_write_that_fails_keeps_the_old_file_and_leaves_no_litter(project):
    def failing():
        yield b"half"
        raise ValueError

    disk, path = OsDisk(), str(project / "file")
    write_atomically(disk, path, [b"old"])
    with pytest.raises(ValueError):
        write_atomically(disk, path, failing())
    assert (read_file(disk, path), os.listdir(project)) == (b"old", ["file"])
