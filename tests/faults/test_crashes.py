"""The real journal on a simulated disk, with a fault at every step, and more in the recovery."""

import itertools
import os

import pytest

from tests.exhaustive import sampled
from tests.faults.crashing import FAULTS, Explorer, attempt, start, state_of, write_to_all
from tests.faults.machine import CUTS, Machine
from tests.faults.scenarios import ID, LONG, SCENARIOS, append, with_session

DEPTH = int(os.environ.get("FAULT_DEPTH", "1"))  # faults in a row: CI runs 2, and 3 takes minutes


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_at_any_step_loses_nothing_and_halves_nothing(name, record_property):
    explorer = Explorer(SCENARIOS[name])
    explorer.explore(DEPTH)
    record_property("faults", explorer.faults)
    # With one fault, a plain write has only two steps to strike: its append and its fsync.
    assert explorer.faults > 10 if DEPTH > 1 else explorer.faults >= 2 * len(FAULTS)


@pytest.mark.parametrize("name", sampled(SCENARIOS, every=4))
def test_a_running_process_builds_safely_on_what_a_fault_left(name):
    """It has the session cached, and believes the file and its name to be synced."""
    scenario = SCENARIOS[name]
    for fault, is_own in [("kill", False), ("fail", False), ("fail", True)]:
        for step in itertools.count():
            veteran = start(machine := Machine())
            scenario.prepare(veteran)
            if not attempt(veteran if is_own else start(machine), scenario.act, step, fault)[0]:
                break
            written = write_to_all(veteran, LONG + "!")
            for cut in ("drop", "zero"):
                state = state_of(machine.after_power_cut(cut))
                for session_id in written:
                    assert state[session_id] == state_of(machine)[session_id], (step, fault, cut)


def test_a_repair_that_died_after_its_rename_is_finished_by_the_next_writer():
    """The repaired log begins with the very lines that this writer has cached."""
    veteran = start(machine := Machine())
    with_session(veteran)
    with veteran.store.lock("sessions", ID):
        file = veteran.store.disk.open(veteran.store.log_path("sessions", ID))
        file.append(b"junk\nmore\n")
        file.sync()
    trial = start(machine.copy())
    trial.repair(ID)
    attempt(start(machine), lambda j: j.repair(ID), len(trial.store.disk.steps) - 1, "kill")
    veteran.add_step(ID, "acknowledged")
    assert state_of(machine.after_power_cut("drop"))[ID][1][-1] == "acknowledged"


@pytest.mark.parametrize("second", range(1, 3))
def test_a_failed_fsync_whose_rollback_fails_too_leaves_no_hole(second):
    journal = start(machine := Machine())
    with_session(journal)
    trial = start(machine.copy())
    trial.add_step(ID, "warm")
    trial.store.disk.steps.clear()
    append(trial)
    fsync = len(trial.store.disk.steps) - 1
    journal.store.disk.plan(fsync + second, "fail")
    assert attempt(journal, append, fsync, "fail") == (True, False)
    append(journal)
    for cut in CUTS:
        assert state_of(machine.after_power_cut(cut))[ID][1:] == (state_of(machine)[ID][1], None)


def test_a_write_to_a_loaded_session_is_one_append_and_one_fsync():
    journal = start(Machine())
    with_session(journal)
    journal.store.disk.steps.clear()
    journal.add_step(ID, "short")
    assert [operation for operation, _ in journal.store.disk.steps] == ["append", "sync"]


@pytest.mark.parametrize(
    ("name", "operation", "ending"),
    [
        ("append", "sync", ".jsonl"),
        ("import a log", "sync", "copy.jsonl.tmp"),
        ("repair", "sync", ".jsonl.tmp"),
        ("repair", "sync", ".damaged.tmp"),
        ("recover a torn tail", "sync", ".torn.tmp"),
        ("delete", "sync", ".jsonl.tmp"),
        ("create the store", "sync_folder", "home"),
        ("create the store", "sync_folder", "store"),
        ("create", "sync_folder", "sessions"),
        ("import a log", "sync_folder", "sessions"),
        ("repair", "sync_folder", "sessions"),
        ("repair", "sync_folder", "quarantine"),
        ("delete", "sync_folder", "sessions"),
        ("delete", "sync_folder", "quarantine"),
        ("delete", "sync_folder", "calls"),
        ("erase a step", "sync", ".jsonl.tmp"),
        ("erase a step", "sync", ".torn.tmp"),
        ("erase a step", "sync_folder", "sessions"),
        ("erase a step", "sync_folder", "quarantine"),
    ],
)
def test_the_check_fails_when_an_fsync_is_taken_out(name, operation, ending):
    explorer = Explorer(SCENARIOS[name], machine := Machine())
    machine.skipped_sync = lambda done, path: done == operation and path.endswith(ending)
    with pytest.raises(AssertionError, match="lost"):
        explorer.explore(1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_kill_keeps_the_page_cache_and_a_failed_fsync_drops_it_from_the_next(fault):
    disk = start(machine := Machine()).store.disk
    file = disk.open(path := os.path.abspath("/file"), write=True)
    disk.sync_folder(os.path.dirname(path))
    file.append(b"data")
    disk.plan(0, fault)
    with pytest.raises(BaseException, match=r"^$|Input/output"):
        file.sync()
    assert machine.files()[path] == b"data"
    assert machine.after_power_cut("drop").files()[path] == b""
    start(machine).store.disk.open(path).sync()
    saved = machine.after_power_cut("drop").files()[path]
    assert saved == (b"data" if fault == "kill" else bytes(4))
