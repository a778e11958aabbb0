import json
import random
import subprocess
import sys
import tracemalloc
import zipfile
from hashlib import sha256
from types import SimpleNamespace

import pytest

from seqthink import Journal, JournalError
from seqthink.storage import lines
from seqthink.storage.backup import back_up, restore
from tests.platforms import WINDOWS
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
    back_up(journal.store, str(file))
    with zipfile.ZipFile(file) as archive:
        name = f"sessions/{log.name}"
        assert set(archive.namelist()) == {name, f"quarantine/{kept}", "salt", "manifest.json"}
        assert archive.read(name) == whole
    assert WINDOWS or file.stat().st_mode & 0o777 == 0o600


def test_a_damaged_log_comes_back_as_it_was(journal, store, session, file, tmp_path):
    name = f"sessions/{session}.jsonl"
    damaged = (store / name).read_bytes().replace(b"Uploads", b"Changed")
    (store / name).write_bytes(damaged)
    back_up(journal.store, str(file))
    (tmp_path / "empty").mkdir()
    assert restore(str(file), str(tmp_path / "empty")).damaged == [name]
    assert (tmp_path / "empty" / name).read_bytes() == damaged


@pytest.mark.parametrize("fault", ["cut", "edited", "missing", "../outside", "token"])
def test_a_bad_backup_leaves_nothing(journal, session, file, tmp_path, fault):
    back_up(journal.store, str(file))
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


def zip_of_log(file, content, method=zipfile.ZIP_DEFLATED, padding=0):
    files = {"sessions/a.jsonl": sha256(content).hexdigest()}
    manifest = json.dumps({"seqthink_backup": 1, "files": files, "damaged": []})
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr("sessions/a.jsonl", content)
        archive.writestr("manifest.json", " " * padding + manifest)
    return str(file)


@pytest.mark.parametrize(
    ("line", "padding", "cause"), [(24 << 20, 0, "at line 1"), (1, 24 << 20, "not a backup")]
)
def test_a_huge_line_or_manifest_is_refused_in_little_memory(file, tmp_path, line, padding, cause):
    path = zip_of_log(file, b"x" * line, padding=padding)
    tracemalloc.start()
    try:
        with refused("INVALID_INPUT", cause):
            restore(path, str(tmp_path / "new"))
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", [160, 161, 200, 333])
def test_long_lines_are_verified_piece_by_piece(
    journal, store, session, file, tmp_path, monkeypatch, limit
):
    monkeypatch.setattr(lines, "_LONG_LINE", limit)
    journal.add_step(session, "Two. " * 400)
    journal.add_step(session, "Three.")
    log = (store / "sessions" / f"{session}.jsonl").read_bytes()
    one, two, three, four = log.splitlines(keepends=True)
    torn = one + two + three[:100] + bytes(1500) + three[1600:]
    for place, sound in enumerate([log, log[:-1], torn]):
        restore(zip_of_log(file, sound), str(tmp_path / str(place)))
        assert (tmp_path / str(place) / "sessions" / "a.jsonl").read_bytes() == sound
    for damaged in (log.replace(b"Two.", b"Too.", 1), one + two + four, torn + four):
        with refused("INVALID_INPUT", "does not verify at line 3"):
            restore(zip_of_log(file, damaged), str(tmp_path / "new"))


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_another_compression_method_is_refused_unread(file, tmp_path, method):
    with refused("INVALID_INPUT", "other than Deflate"):
        restore(zip_of_log(file, b"x", method), str(tmp_path / "new"))


def test_a_backup_that_does_not_fit_is_refused_unread(file, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=1000))
    with refused("STORAGE_ERROR", "the disk has 1,000 free"):
        restore(zip_of_log(file, b"x" * 2000), str(tmp_path / "new"))


def test_a_folder_is_no_backup(tmp_path):
    with refused("NOT_FOUND", "there is no file"):
        restore(str(tmp_path), str(tmp_path / "new"))


def test_a_changed_byte_is_refused_in_words_or_harmless(journal, store, session, file, tmp_path):
    back_up(journal.store, str(file))
    whole, name, rng = file.read_bytes(), f"sessions/{session}.jsonl", random.Random(1)
    for place in rng.sample(range(len(whole) - 260, len(whole)), 80):  # the ZIP's directory
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        folder = tmp_path / str(place)
        try:
            restore(str(file), str(folder))
        except JournalError:
            assert not folder.exists()
        else:
            assert (folder / name).read_bytes() == (store / name).read_bytes()


def test_only_a_backup_is_ever_overwritten(journal, store, session, file):
    assert back_up(journal.store, str(file)) == back_up(journal.store, str(file))
    with refused("CONFLICT", "not a backup"):
        back_up(journal.store, str(store / "salt"))
    with refused("CONFLICT", "new or empty"):
        restore(str(file), str(store))
