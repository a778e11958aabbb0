import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest

from seqthink import Journal
from seqthink.admin.install import Installer
from seqthink.importing.migrating import migrate
from seqthink.write.call_log import CallLog
from tests import peers
from tests.fixtures.old_stores import HERE, peer
from tests.fixtures.sessions import logs_in
from tests.support import SEQTHINK

STORE_0_5 = {
    "thoughts": [
        {
            "thought": "From 0.5.",
            "thoughtNumber": 1,
            "totalThoughts": 1,
            "nextThoughtNeeded": False,
            "stage": "Research",
            "tags": [],
            "axiomsUsed": [],
            "assumptionsChallenged": [],
            "timestamp": "2025-03-01T10:00:00.250000",
            "id": "0b0f7a52-6d5c-4f0e-9f6a-3f1f3c9a1e11",
        }
    ],
    "lastUpdated": "2025-03-01T10:00:01",
    "metadata": {"totalThoughts": 1},
}


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    return tmp_path / "old"


def files_in(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


def counts(journal):
    return sorted(session.step_count for session in journal.list_sessions())


def edited_snapshot(folder, statement):
    path = shutil.copy(HERE / "0.7.0" / "snapshot.sqlite3", folder / "worklog.sqlite3")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(statement)
    return str(path)


def test_0_5(journal, old, old_zone):
    (old / "current_session.json").write_text(json.dumps(STORE_0_5))
    assert migrate(journal, str(old)).errors == []
    step = journal.load("legacy").history.find("0b0f7a52-6d5c-4f0e-9f6a-3f1f3c9a1e11")
    assert (step.text, step.at) == ("From 0.5.", "2025-03-01T04:30:00.250000+00:00")
    last = list(journal.events("legacy"))[-1]
    assert (last["type"], last["arguments"]["metadata"]) == ("imported", {"totalThoughts": 1})
    assert journal.load("legacy").project_paths == []


def test_0_6_keeps_ids_text_and_times_and_can_be_continued(tools, journal, written_by, old_zone):
    folder = written_by("0.6.1")
    with (folder / "current_session.jsonl").open("ab") as log:
        log.write(b'{"type": "thought", "thought": "Torn')
    before = files_in(folder)
    report = migrate(journal, str(folder))
    assert report.warnings == ["Left out 1 torn or damaged record, at line 13."]
    assert files_in(folder) == before

    thoughts = json.loads((folder / "thoughts.json").read_bytes())["thoughts"]
    steps = journal.load("legacy").history.steps
    assert [(s.original_id, s.text, s.number, datetime.fromisoformat(s.at)) for s in steps] == [
        (
            t["id"],
            t["thought"],
            t["thoughtNumber"],
            datetime.fromisoformat(t["timestamp"] + "+05:30"),
        )
        for t in thoughts
    ]
    assert [s.supersedes for s in steps[-2:]] == ["s9", None]
    tools.process_thought(thought="Onwards.")
    steps = journal.load("legacy").history.steps
    assert len({(s.branch, s.position) for s in steps}) == len(steps) == 12


def test_0_7_reads_as_it_did_there_with_the_writes_in_its_wal(tools, journal, written_by):
    folder = written_by("0.7.0")
    assert b"The last write." not in (folder / "worklog.sqlite3").read_bytes()
    before = files_in(folder)
    report = migrate(journal, str(folder))
    assert (report.warnings, report.errors, counts(journal)) == ([], [], [1, 5, 7])
    assert files_in(folder) == before

    for theirs in json.loads((folder / "expected.json").read_bytes()):
        ours = tools.read_session(session_id=theirs["session_id"], view="steps")
        for key in ("title", "status", "version"):
            assert ours[key] == theirs[key]
        uuids = {None: None} | {step["id"]: step["original_id"] for step in ours["steps"]}
        for mine, step in zip(ours["steps"], theirs["steps"], strict=True):
            for key in ("id", "parent_id", "supersedes_id"):
                assert uuids[mine[key]] == step[key]
            for key in ("content", "kind", "position", "created_at", "sources", "superseded"):
                assert mine[key] == step[key]
            assert mine["branch_id"].removesuffix(" (branch)") == step["branch_id"]
            assert mine.get("legacy_metadata") == step.get("legacy_metadata")
        if theirs["completion"]:
            cited = [uuids[each] for each in ours["completion"]["evidence_step_ids"]]
            assert ours["completion"] | {"evidence_step_ids": cited} == theirs["completion"]


def test_a_snapshot_and_an_archive_give_the_same_sessions(journal, written_by):
    folder = written_by("0.7.0")
    migrate(journal, str(folder / "snapshot.sqlite3"))
    assert counts(journal) == [5, 7]
    other = Journal(ephemeral=True)
    (moved,) = migrate(other, str(folder / "archive.json")).sessions
    assert (
        other.load(moved.session_id).history.steps == journal.load(moved.session_id).history.steps
    )


def test_only_the_newest_generation_is_taken(old):
    def migrated():
        journal = Journal(ephemeral=True)
        return migrate(journal, str(old)).warnings, counts(journal)

    (old / "current_session.json").write_text(json.dumps(STORE_0_5))
    shutil.copy(HERE / "0.6.1" / "current_session.jsonl", old)
    assert migrated() == ([], [11])
    edited_snapshot(old, "")
    (warning,), found = migrated()
    assert ("current_session.jsonl is older" in warning, found) == (True, [5, 7])
    edited_snapshot(old, "DELETE FROM steps; DELETE FROM sessions")
    assert migrated() == ([], [11])


@pytest.mark.peer
def test_a_store_on_which_0_7_refused_to_start(journal, old):
    shutil.copy(HERE / "0.6.1" / "current_session.jsonl", old)
    start = subprocess.run(
        peers.python_server("0.7.0"),
        env={"MCP_STORAGE_DIR": str(old)},
        input=b"",
        capture_output=True,
    )
    assert start.returncode == 1
    migrate(journal, str(old))
    assert counts(journal) == [11]


@pytest.mark.peer
def test_a_store_that_0_7_took_over_from_0_5(journal, old):
    (old / "current_session.json").write_text(json.dumps(STORE_0_5))
    with peer("0.7.0", old) as server:
        server.ok("clear_history")
        report = migrate(journal, str(old))
    assert (report.sessions, report.warnings, report.errors) == ([], [], [])


def test_thoughts_of_the_users_own_are_never_replaced(tools, journal, store):
    tools.process_thought(thought="Mine.")
    before = logs_in(store)["legacy.jsonl"]
    report = migrate(journal, str(HERE / "0.6.1"))
    assert report.sessions[0].session_id in report.warnings[0]
    assert migrate(journal, str(HERE / "0.6.1")).sessions[0].outcome == "present"
    assert (logs_in(store)["legacy.jsonl"], counts(journal)) == (before, [1, 11])


def test_a_repeat_changes_nothing_even_after_a_clearing(tools, journal, store):
    migrate(journal, str(HERE / "0.7.0"))
    tools.clear_history()
    before = logs_in(store)
    report = migrate(journal, str(HERE / "0.7.0"), copy=True)
    assert (len(report.having("present")), report.warnings, logs_in(store)) == (3, [], before)


def test_a_source_that_has_grown_is_reported_and_copied_on_request(journal, old):
    source = old / "current_session.jsonl"
    shutil.copy(HERE / "0.6.1" / source.name, source)
    migrate(journal, str(old))
    with source.open("a") as log:
        log.write('{"type": "thought", "thought": "Later."}\n')
    assert "1 step that session legacy lacks" in migrate(journal, str(old)).warnings[0]
    for _ in range(2):
        assert migrate(journal, str(old), copy=True).warnings == []
        assert counts(journal) == [11, 12]


def test_an_outcome_recorded_after_the_migration_is_reported_and_copied(journal, old):
    archive = json.loads((HERE / "0.7.0" / "archive.json").read_bytes())
    source = old / "archive.json"
    source.write_text(json.dumps(archive | {"status": "active", "completion": None}))
    migrate(journal, str(source))
    source.write_text(json.dumps(archive | {"status": "finalized", "completion": {"outcome": "X"}}))
    assert "an outcome" in migrate(journal, str(source)).warnings[0]
    (copied,) = migrate(journal, str(source), copy=True).sessions
    assert journal.load(copied.session_id).completion["outcome"] == "X"


def test_a_thought_past_our_limit_is_kept_whole(journal, old):
    (old / "current_session.json").write_text(
        json.dumps({"thoughts": [{"thought": "a" * 150_000}]})
    )
    migrate(journal, str(old))
    assert len(journal.load("legacy").history.steps[0].text) == 150_000


@pytest.mark.parametrize(
    "after", [(Installer, "install", n) for n in (1, 2)] + [(CallLog, "append", 1)]
)
def test_an_interrupted_migration_is_finished_by_the_next(journal, monkeypatch, after):
    owner, name, left = after
    real = getattr(owner, name)

    def interrupting(*arguments):
        nonlocal left
        real(*arguments)
        left -= 1
        if not left:
            raise KeyboardInterrupt

    monkeypatch.setattr(owner, name, interrupting)
    with pytest.raises(KeyboardInterrupt):
        migrate(journal, str(HERE / "0.7.0"))
    assert migrate(journal, str(HERE / "0.7.0")).warnings == []
    assert counts(journal) == [1, 5, 7]


def test_two_processes_migrate_each_session_once(journal, store):
    argv = [*SEQTHINK, "migrate", HERE / "0.7.0", "--json", "--store", store]
    both = [subprocess.Popen(argv, stdout=subprocess.PIPE) for _ in range(2)]
    reports = [json.loads(process.communicate()[0]) for process in both]
    outcomes = sorted(moved["outcome"] for report in reports for moved in report["sessions"])
    assert (outcomes, counts(journal)) == (["migrated"] * 3 + ["present"] * 3, [1, 5, 7])


def test_one_unreadable_session_does_not_stop_the_others(journal, old):
    path = edited_snapshot(old, "UPDATE steps SET legacy = '{' WHERE session_id = 'legacy'")
    (error,) = migrate(journal, path).errors
    assert error.startswith(f"INVALID_INPUT: session 'legacy' of {path} was not migrated")
    assert counts(journal) == [5]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 2", "schema 2"), ("DROP TABLE sessions", "no such table")],
)
def test_a_database_that_is_not_understood(journal, old, statement, cause):
    (error,) = migrate(journal, edited_snapshot(old, statement)).errors
    assert cause in error
    assert counts(journal) == []
