"""Copies of a log that a sync service leaves in the store."""

import json
import shutil

import pytest

from seqthink.admin.folder import StoreFolder
from tests.storage.logs import lines_of, put
from tests.support import command

ID = "notes"
NAMES = [
    "notes.sync-conflict-20260131-093000-ABCDEFG.jsonl",
    "notes (Ana's conflicted copy 2026-01-31).jsonl",
    "notes 2.jsonl",
    "notes-DESKTOP-4F2K9.jsonl",
    "notes-laptop.jsonl",
    "Copy of notes.jsonl",
    "notes.jsonl.conflict1",
]


@pytest.fixture
def sessions(journal, store):
    for name in (ID, "notes-2"):
        put(journal.store, name, lines_of(name))
    return store / "sessions"


@pytest.mark.parametrize("name", NAMES)
def test_each_command_names_the_copy_and_its_advice_works(sessions, store, name):
    (sessions / name).write_bytes(b"".join(lines_of(ID, 4)))
    for words in (["verify"], ["verify", ID], ["doctor"], ["backup", "out.zip"]):
        said = command(*words, store=store).output
        assert f"sessions/{name}" in said, words
        assert "import --copy" in said, words
    assert json.loads(command("verify", "--json", store=store).stdout)["copies"] == [
        f"sessions/{name}"
    ]
    assert command("delete", "notes-2", "--yes", store=store).stderr == ""
    deleted = command("delete", ID, "--yes", store=store)
    assert f"sessions/{name}" in deleted.stderr
    assert "still holds its text" in deleted.stderr
    shutil.move(sessions / name, name)
    assert "4 steps" in command("import", "--copy", name, store=store).stdout


def test_the_tool_names_a_copy_that_a_deletion_left_even_if_it_is_unreadable(tools, sessions):
    (sessions / "notes 2.jsonl").write_bytes(b"junk")
    (warning,) = tools.delete_session(session_id=ID, expected_version=3)["warnings"]
    assert "'sessions/notes 2.jsonl'" in warning


def test_a_copy_of_the_call_log_is_a_warning_and_no_failure(sessions, store):
    (store / "calls" / "2026-01 2.jsonl").write_bytes(b"")
    result = command("verify", store=store)
    assert (result.exit_code, "calls/2026-01 2.jsonl" in result.stderr) == (0, True)
    assert "import" not in result.stderr


def test_other_files_are_no_copies(journal, sessions):
    for name in (".DS_Store", "._notes.jsonl", "notes.jsonl.tmp", "desktop.ini"):
        (sessions / name).write_bytes(b"".join(lines_of(ID)))
    assert StoreFolder(journal.store).copies() == {}
