import subprocess
import sys
import zipfile

import pytest

from seqthink import Journal
from seqthink.storage.backup import back_up, restore
from tests.support import command, refused

WRITER = """
import itertools, sys
from seqthink import Journal
store, session, name = sys.argv[1:]
journal = Journal(store)
for n in itertools.count():
    journal.add_step(session, "note", request_id=f"{name}-{n}")
    if n == 10:
        print(flush=True)
"""


@pytest.fixture
def session(journal):
    session = journal.create_session("Uploads", request_id="first")
    journal.add_step(session, "One.")
    return session


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


def test_a_backup_under_four_writers_restores_with_retry_keys(store, session, file, tmp_path):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, store, session, n], stdout=subprocess.PIPE)
        for n in "abcd"
    ]
    try:
        assert all(writer.stdout.readline() for writer in writers)
        assert command("backup", file, store=store).exit_code == 0
        assert all(writer.poll() is None for writer in writers)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert command("restore", file, tmp_path / "new").exit_code == 0
    assert command("verify", store=tmp_path / "new").exit_code == 0
    with Journal(tmp_path / "new") as restored:
        version = restored.load(session).version
        assert version > 44
        assert restored.create_session("Uploads", request_id="first") == session
        for name in "abcd":
            restored.add_step(session, "note", request_id=f"{name}-10")
        assert restored.load(session).version == version


def test_what_it_holds(journal, store, session, file):
    log = store / "sessions" / f"{session}.jsonl"
    log.write_bytes(log.read_bytes() + b"torn")
    kept = journal.repair(session)["file"]
    whole = log.read_bytes()
    log.write_bytes(whole + b'{"seq":')
    (store / "token").write_text("not for a backup")
    back_up(journal._store, str(file))
    with zipfile.ZipFile(file) as archive:
        name = f"sessions/{log.name}"
        assert set(archive.namelist()) == {name, f"quarantine/{kept}", "salt", "manifest.json"}
        assert archive.read(name) == whole
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_damaged_log_comes_back_as_it_was(journal, store, session, file, tmp_path):
    name = f"sessions/{session}.jsonl"
    damaged = (store / name).read_bytes().replace(b"Uploads", b"Changed")
    (store / name).write_bytes(damaged)
    back_up(journal._store, str(file))
    (tmp_path / "empty").mkdir()
    assert restore(str(file), str(tmp_path / "empty")).damaged == [name]
    assert (tmp_path / "empty" / name).read_bytes() == damaged


@pytest.mark.parametrize("fault", ["cut", "edited", "missing", "../outside", "token"])
def test_a_bad_backup_leaves_nothing(journal, session, file, tmp_path, fault):
    back_up(journal._store, str(file))
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if fault == "missing":
        del members["salt"]
    elif fault != "cut":
        members["salt" if fault == "edited" else fault] = b"other"
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    if fault == "cut":
        file.write_bytes(file.read_bytes()[:-40])
    before = set(tmp_path.rglob("*"))
    with refused("INVALID_INPUT", "cannot be restored"):
        restore(str(file), str(tmp_path / "new"))
    assert set(tmp_path.rglob("*")) == before


def test_only_a_backup_is_ever_overwritten(journal, store, session, file):
    assert back_up(journal._store, str(file)) == back_up(journal._store, str(file))
    with refused("CONFLICT", "not a backup"):
        back_up(journal._store, str(store / "salt"))
    with refused("CONFLICT", "new or empty"):
        restore(str(file), str(store))
