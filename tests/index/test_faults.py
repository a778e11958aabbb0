"""The index under passing errors, stopped processes, damage and deletions."""

import errno
import random
import sqlite3
import threading
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest

from seqthink import Journal, Step
from seqthink.admin.verify import check_index
from seqthink.index import database, words
from tests.platforms import needs_rlimit, not_on_windows, only_on_windows
from tests.support import command, refused


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01)


@pytest.fixture
def other(store, project):
    with Journal(store, project=project) as opened:
        yield opened


@pytest.fixture
def indexed(journal):
    session_id = journal.create_session("Zebra title")
    journal.add_step(session_id, "A zebra note")
    assert journal.search("zebra")
    return session_id


def file_of(store, part):
    (path,) = (store / "cache").glob(f"{part}-*.sqlite3")
    return path


def holders(store, text):
    return [p.name for p in store.rglob("*") if p.is_file() and text in p.read_bytes().lower()]


def found(journal, query, **options):
    return [(hit.session_id, hit.step_id) for hit in journal.search(query, **options)]


@contextmanager
def failing_files(message):
    """Every connection to a file fails at its first change of rows."""
    connect = sqlite3.connect

    class Failing(sqlite3.Connection):
        def execute(self, sql, *values):
            if sql.startswith(("DELETE", "INSERT", "UPDATE", "REPLACE")):
                raise sqlite3.OperationalError(message)
            return super().execute(sql, *values)

    def failing(path, *more, **options):
        return connect(
            path, *more, **options | ({} if path == ":memory:" else {"factory": Failing})
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", failing)
        yield


@contextmanager
def held(path, lock):
    """As a process would that was stopped in a read, a write or a commit."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"BEGIN {lock}; SELECT * FROM sqlite_master")
        yield


@pytest.mark.parametrize(
    "message", ["database or disk is full", "unable to open database file", "disk I/O error"]
)
def test_a_passing_error_passes(journal, other, indexed, store, message):
    files = [file_of(store, part) for part in ("catalog", "words")]
    journal.close()
    before = {path: path.read_bytes() for path in files}
    with failing_files(message):
        journal.add_step(indexed, "A yak")
        assert found(journal, "yak") == [(indexed, "s2")]
    assert {path: path.read_bytes() for path in files} == before

    other.list_sessions()
    other.add_step(indexed, "A heron")
    assert found(journal, "heron") == [(indexed, "s3")]
    assert "words" in str(holders(store, b"heron")), "it did not return to the shared file"


@needs_rlimit
def test_without_file_descriptors_the_answer_is_an_error_and_not_nothing(journal, indexed, store):
    import resource

    inode = file_of(store, "catalog").stat().st_ino
    journal.add_step(indexed, "A yak")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with refused("STORAGE_ERROR", "Too many open files"):
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            journal.list_sessions()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert file_of(store, "catalog").stat().st_ino == inode
    assert found(journal, "yak") == [(indexed, "s2")]


@pytest.mark.parametrize("listed_first", [False, True])
def test_a_log_that_could_not_be_opened_is_found_afterwards(
    journal, indexed, store, project, monkeypatch, listed_first
):
    journal.add_step(indexed, "A yak")
    if listed_first:
        journal.list_sessions()
    with Journal(store, project=project) as fresh:
        with monkeypatch.context() as patch, refused("STORAGE_ERROR", "Too many"):
            patch.setattr(
                fresh.store.disk, "open", Mock(side_effect=OSError(errno.EMFILE, "Too many"))
            )
            fresh.search("yak")
        assert found(fresh, "yak") == [(indexed, "s2")]


@pytest.mark.parametrize("lock", ["DEFERRED", "IMMEDIATE", "EXCLUSIVE"])
@pytest.mark.parametrize("part", ["catalog", "words"])
def test_a_stopped_process_holds_up_nothing(journal, other, indexed, store, part, lock):
    other.list_sessions()
    with held(file_of(store, part), lock):
        newer = journal.add_step(None, "A yak", request_id="r").session_id
        assert journal.resume().session_id == newer
        assert found(journal, "yak") == [(newer, "s1")]
        journal.add_step(indexed, "A heron")
        assert found(journal, "heron") == [(indexed, "s2")]
    assert [summary.step_count for summary in other.list_sessions()] == [2, 1]
    assert found(other, "heron") == found(journal, "heron") == [(indexed, "s2")]


def test_a_first_search_holds_up_no_other_thread(journal, store, monkeypatch):
    doomed = journal.add_step(None, "A zebra").session_id
    kept = journal.add_steps(None, [Step("A walrus")] * 5).session_id
    done = []

    def others():
        journal.delete_session(doomed)
        done.append(journal.resume().session_id)

    def in_a_pause(seconds):
        if not done:
            thread = threading.Thread(target=others)
            thread.start()
            thread.join(5)
            assert done == [kept]

    journal.list_sessions()
    monkeypatch.setattr(words, "_STEPS_AT_ONCE", 2)
    monkeypatch.setattr(database, "_BATCH_SECONDS", -1)
    monkeypatch.setattr(database, "time", Mock(wraps=database.time, sleep=in_a_pause))
    assert len(found(journal, "walrus")) == 5
    assert (done, holders(store, b"zebra")) == ([kept], [])


@pytest.mark.parametrize("part", ["catalog", "words"])
@not_on_windows("Windows removes no file that is open")
def test_text_goes_though_a_stopped_process_holds_the_index(journal, indexed, store, part):
    with held(file_of(store, part), "IMMEDIATE"):
        journal.delete_session(indexed)
        assert holders(store, b"zebra") == []


@only_on_windows("only Windows refuses to remove an open file")
def test_a_deletion_names_an_index_that_cannot_be_removed(journal, indexed, store):
    named = refused("STORAGE_ERROR", "stays in the index.*catalog.* is open in another program")
    with held(file_of(store, "catalog"), "IMMEDIATE"), named:
        journal.delete_session(indexed)
    with refused("UNKNOWN_SESSION"):  # the log is gone, but the call still clears the index
        journal.delete_session(indexed)
    assert holders(store, b"zebra") == []


def test_text_goes_on_a_full_disk_and_from_other_versions_files(journal, indexed, store):
    for name in ("index-1.sqlite3", "index-1.sqlite3-journal", "words-1.sqlite3"):
        (store / "cache" / name).write_text("zebra")
    with failing_files("database or disk is full"):
        journal.delete_session(indexed)
    assert holders(store, b"zebra") == []


def test_a_deletion_that_leaves_text_fails_and_can_be_repeated(
    journal, indexed, store, monkeypatch
):
    remove = journal.store.disk.remove

    def keeping_the_index(path):
        if "sqlite3" in path:
            raise PermissionError(errno.EACCES, "Access denied")
        remove(path)

    with monkeypatch.context() as patch, failing_files("disk I/O error"):
        patch.setattr(journal.store.disk, "remove", keeping_the_index)
        with refused("STORAGE_ERROR", "stays in the index"):
            journal.delete_session(indexed)
    assert holders(store, b"zebra")
    with refused("UNKNOWN_SESSION"):
        journal.delete_session(indexed)
    assert holders(store, b"zebra") == []


@pytest.mark.exhaustive
def test_no_copy_of_a_deleted_row_stays_in_a_page(journal, store, monkeypatch):
    """Rows of many sizes make SQLite move them between pages, which leaves copies behind."""
    monkeypatch.setattr("seqthink.storage.disk._sync", lambda descriptor: None)
    chance = random.Random(1)
    secrets = [f"{chance.getrandbits(64):016x}" for _ in range(60)]
    ids = {w: journal.create_session(f"{w} " * chance.randint(1, 11)) for w in secrets}
    for word in chance.choices(secrets, k=60):
        journal.add_step(ids[word], f"A note on {word}")
        journal.list_sessions()
    chance.shuffle(secrets)
    for word in secrets:
        assert {session_id for session_id, _ in found(journal, word)} == {ids[word]}
        journal.delete_session(ids[word])
        assert holders(store / "cache", word[4:].encode()) == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE sessions SET status = 'activd'",
        "UPDATE sessions SET ordered_at = '1999' WHERE title = 'Newer'",
        "UPDATE members SET project = 7",
        "DELETE FROM members",
        "DELETE FROM sessions",
        "DROP TABLE requests",
    ],
)
def test_damage_that_still_parses_does_not_mislead_resume(journal, other, indexed, store, damage):
    newer = journal.create_session("Newer")
    journal.list_sessions()
    with closing(sqlite3.connect(file_of(store, "catalog"))) as db, db:
        db.execute(damage)
    assert other.resume().session_id == newer


@pytest.mark.parametrize(
    ("part", "damage", "is_reported"),
    [
        ("catalog", "UPDATE sessions SET status = 'activd' WHERE title LIKE 'Zebra%'", True),
        ("catalog", "UPDATE members SET project = replace(project, 'project', 'elsewhere')", True),
        ("words", "UPDATE entries SET entry_id = 's9'", False),
    ],
)
def test_a_check_mends_damage_in_any_session(
    journal, other, indexed, store, part, damage, is_reported
):
    for _ in range(15):
        journal.create_session("Newer")
    assert check_index(journal.reader)
    journal.search("zebra")
    with closing(sqlite3.connect(file_of(store, part))) as db, db:
        db.execute(damage)
    assert check_index(other.reader) != is_reported
    assert len(other.list_sessions(status="active", all_projects=False)) == 16
    assert found(other, "note") == [(indexed, "s1")]
    assert check_index(other.reader)


def test_doctor_says_that_it_rebuilt_a_damaged_index(journal, indexed, store):
    for _ in range(15):
        journal.create_session("Newer")
    journal.list_sessions()
    with closing(sqlite3.connect(file_of(store, "catalog"))) as db, db:
        db.execute("UPDATE sessions SET status = 'activd' WHERE id = ?", (indexed,))
    assert "was damaged; rebuilt" in command("doctor", store=store).stdout
    assert "was damaged" not in command("doctor", store=store).stdout


def test_without_fts5_only_search_fails(journal, other, indexed, store, monkeypatch):
    connect = sqlite3.connect

    class Lacking(sqlite3.Connection):
        def execute(self, sql, *values):
            if " words" in sql:
                raise sqlite3.OperationalError("no such module: fts5")
            return super().execute(sql, *values)

        def executescript(self, sql):
            return super().executescript(sql.replace("fts5", "absent"))

    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k | {"factory": Lacking}))
    with refused("STORAGE_ERROR", "search needs FTS5"):
        other.search("zebra")
    assert other.resume().session_id == other.resume(query="zebra title").session_id == indexed
    other.delete_session(indexed)
    assert holders(store, b"zebra") == []
