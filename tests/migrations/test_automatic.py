import shutil
import sys

import pytest

from seqthink import Journal
from seqthink.importing.automatic import migrate_on_start
from seqthink.importing.migrating import migrate
from tests.fixtures.old_stores import HERE
from tests.support import RawServer


def test_with_nothing_to_do_nothing_is_made(journal, store):
    assert migrate_on_start(journal) == []
    assert not store.exists()


def test_once_it_is_done_no_reader_is_even_imported(journal, store, monkeypatch):
    shutil.copytree(HERE / "0.7.0", store)
    assert migrate_on_start(journal) == [
        f"Migrated 3 sessions (13 steps) from {store / 'worklog.sqlite3'}."
    ]
    monkeypatch.setitem(sys.modules, "seqthink.importing.migrating", None)
    assert migrate_on_start(journal) == []


def test_only_the_default_store_looks_in_the_old_default_folder(journal, scratch_home):
    shutil.copytree(HERE / "0.6.1", scratch_home / ".mcp_sequential_thinking")
    assert migrate_on_start(journal) == migrate_on_start(Journal(ephemeral=True)) == []
    with Journal() as default:
        assert migrate_on_start(default)[0].startswith("Migrated 1 session (11 steps)")


def test_a_deleted_session_comes_back_only_on_request(journal, store):
    shutil.copytree(HERE / "0.7.0", store)
    migrate_on_start(journal)
    for session in journal.list_sessions():
        journal.delete_session(session.id)
    journal.close()
    shutil.rmtree(store / "cache")
    with Journal(store) as restarted:
        assert (migrate_on_start(restarted), restarted.list_sessions()) == ([], [])
        assert len(migrate(restarted, str(store)).having("migrated")) == 3


def test_deleting_ones_own_thoughts_does_not_keep_older_ones_out(tools, journal, store):
    tools.process_thought(thought="Mine.")
    journal.delete_session("legacy")
    shutil.copy(HERE / "0.6.1" / "current_session.jsonl", store)
    migrate_on_start(journal)
    assert len(journal.load("legacy").history.steps) == 11


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("worklog.sqlite3", "not a database"),
        ("current_session.jsonl", "not JSON at line 1"),
        ("current_session.json", "not JSON at line 1"),
    ],
)
def test_an_unreadable_source_is_named_at_every_start(journal, store, name, cause):
    store.mkdir()
    (store / name).write_text("Not what it should be. " * 10)
    for _ in range(2):
        (line,) = migrate_on_start(journal)
        assert str(store / name) in line
        assert cause in line


def test_a_folder_in_place_of_a_source_is_named(journal, store):
    (store / "worklog.sqlite3").mkdir(parents=True)
    assert "Name a regular file" in migrate_on_start(journal)[0]


def test_a_server_serves_what_it_migrated_as_it_started(store):
    shutil.copytree(HERE / "0.6.1", store)
    with RawServer.on(store) as server:
        steps = server.ok("read_session", session_id="legacy", view="steps")["steps"]
    assert steps[0]["content"] == "Why is the cache stale?"
