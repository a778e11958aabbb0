"""Windows cannot remove or replace an open file, so no handle may outlive its call."""

import errno
import gc
import os
import sqlite3
import subprocess

import pytest

from seqthink import files
from seqthink.cli import _WindowsPipe
from seqthink.index import database
from seqthink.storage import disk
from tests.storage.logs import lines_of, note, put, sealed, texts
from tests.support import SEQTHINK, command, refused

ID = "notes"
DAMAGED = {
    "hash": [*lines_of(ID, 2), b"junk\n", *lines_of(ID, 2)],
    "event": sealed([note(ID, 1), note(ID, 2, steps=7), note(ID, 3), note(ID, 4)]),
}


@pytest.fixture
def open_files(monkeypatch):
    """Counts the logs and imported files that are open. The collector must not be what closes."""
    logs, imported = set(), []
    real_open, real_close = disk.OsDisk.open, disk._OsFile.close

    def opening(self, path, *, write=False):
        logs.add(file := real_open(self, path, write=write))
        return file

    def opening_import(*arguments, **keywords):
        imported.append(open(*arguments, **keywords))  # noqa: SIM115
        return imported[-1]

    monkeypatch.setattr(disk.OsDisk, "open", opening)
    monkeypatch.setattr(disk._OsFile, "close", lambda file: (logs.remove(file), real_close(file)))
    monkeypatch.setattr(files, "open", opening_import, raising=False)
    gc.disable()
    yield lambda: len(logs) + sum(not file.closed for file in imported)
    gc.enable()


@pytest.mark.parametrize("damage", DAMAGED)
def test_reading_a_damaged_session_leaves_no_file_open(tools, store, open_files, damage):
    put(tools.journal.store, ID, DAMAGED[damage])
    for suffix in ("md", "json", "jsonl"):
        assert tools.export_session(session_id=ID, file_path=f"out.{suffix}")["warnings"]
        assert open_files() == 0
    tools.read_session(session_id=ID, at=1)
    kept = tools.journal.load(ID), command("verify", store=store)
    assert (kept[0].damage.code, open_files()) == ("SESSION_CORRUPT", 0)


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_refused_import_leaves_no_file_open(tools, store, open_files, damage):
    (store / "exports").mkdir(parents=True)
    (store / "exports" / "in.jsonl").write_bytes(b"".join(DAMAGED[damage]))
    with refused("SESSION_CORRUPT") as kept:
        tools.import_session(file_path="in.jsonl")
    assert kept.value.line > 1
    assert open_files() == 0


def test_an_idle_process_on_windows_does_not_hold_the_index(journal, monkeypatch):
    connections, connect = [], sqlite3.connect

    def connecting(path, *arguments, **keywords):
        opened = connect(path, *arguments, **keywords)
        connections.extend([opened] * (path != ":memory:"))
        return opened

    monkeypatch.setattr(database, "_STAYS_OPEN", False)
    monkeypatch.setattr(sqlite3, "connect", connecting)
    journal.add_step(None, "A zebra")
    assert len(journal.search("zebra")) == len(journal.list_sessions()) == 1
    assert connections
    for connection in connections:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            connection.execute("SELECT 1")


@pytest.fixture
def held_open(monkeypatch):
    """Replacing a file with one of these names fails as it does on Windows."""
    names, real = set(), os.replace

    def replace(source, target):
        if os.path.basename(target) in names:
            error = PermissionError(errno.EACCES, "Access is denied", source, None, target)
            error.winerror = 5
            raise error
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    return names


def test_deleting_or_exporting_over_an_open_file_names_it(tools, store, held_open):
    put(tools.journal.store, ID, lines_of(ID))
    held_open.update([f"{ID}.jsonl", "out.md"])
    with refused("STORAGE_ERROR", "the file 'notes.jsonl' is open in another program"):
        tools.delete_session(session_id=ID, expected_version=3)
    with refused("STORAGE_ERROR", "the file 'out.md' is open in another program"):
        tools.export_session(session_id=ID, file_path="out.md")
    assert (
        "'out.md' is open in another" in command("export", ID, "-o", "out.md", store=store).stderr
    )
    assert len(texts(tools.journal, ID)) == 3


def test_a_closed_pipe_is_quiet(journal, store):
    put(journal.store, ID, lines_of(ID))
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*SEQTHINK, "replay", ID, "--store", store]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not hasattr(os, "eventfd"), reason="only Linux has eventfd, to give EINVAL")
def test_the_error_that_windows_gives_for_a_closed_pipe_counts_as_one():
    with _WindowsPipe(os.eventfd(0), "w") as pipe, pytest.raises(BrokenPipeError):
        pipe.write(b"x")
