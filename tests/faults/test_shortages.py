"""A machine that runs short, or fails to read, is never taken for damage to the data."""

import errno
import itertools
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import product

import orjson
import pytest

from seqthink import JournalError, Step
from seqthink.admin.install import Installer
from seqthink.admin.verify import check_log
from seqthink.storage.disk import OsDisk
from seqthink.write.calls import Call
from tests.exhaustive import sampled
from tests.faults.crashing import start, state_of
from tests.faults.machine import SHORTAGES, Machine
from tests.faults.scenarios import ID, SCENARIOS, with_session
from tests.storage.logs import get, lines_of, put, quarantined, reopened, texts
from tests.support import SEQTHINK, Tools, command, refused

NO_MEMORY = "STORAGE_ERROR: there is not enough memory."


def short_runs(origin, act, shortage):
    """Run `act` on a copy, with the shortage beginning at each operation in turn."""
    for lasting in (False, True):
        for after in itertools.count():
            journal = start(machine := origin.copy())
            disk, code = journal.store.disk, None
            disk.run_short(shortage, after, lasting=lasting)
            try:
                act(journal)
            except JournalError as error:
                code = error.code
            disk.recover()
            if not disk.denied:
                break
            assert code in (None, "STORAGE_ERROR"), (after, lasting)
            assert (disk.open_files, machine.locks) == (0, {}), (after, lasting)
            yield journal, machine, code is None


@pytest.mark.parametrize(("name", "shortage"), sampled(product(SCENARIOS, SHORTAGES), every=5))
def test_a_shortage_at_any_point_loses_nothing_and_the_same_process_goes_on(name, shortage):
    scenario = SCENARIOS[name]
    scenario.prepare(start(origin := Machine()))
    scenario.act(start(done := origin.copy()))
    before, after = state_of(origin), state_of(done)
    runs = 0
    for journal, machine, acknowledged in short_runs(origin, scenario.act, shortage):
        runs += 1
        if not acknowledged:
            assert state_of(machine) in (before, after)
            scenario.act(journal)
        assert state_of(machine.after_power_cut("drop")) == after
    assert runs


def verify(journal):
    verdict = check_log(journal.reader.view().log(ID), iter)
    if verdict.error:
        raise verdict.error
    assert verdict.lines == 2


def repair(journal):
    assert journal.repair(ID) is None


def load(journal):
    session = journal.load(ID)
    assert (len(session.history.steps), session.damage) == (2, None)


def read(journal):
    assert len(Tools(journal).read_session(session_id=ID, view="steps")["steps"]) == 2


@pytest.mark.parametrize("shortage", ["memory", "descriptors", "reads"])
@pytest.mark.parametrize("act", [verify, repair, load, read])
def test_a_sound_log_is_read_whole_or_not_at_all(act, shortage):
    with_session(start(origin := Machine()))
    states = [state_of(machine) for _, machine, _ in short_runs(origin, act, shortage)]
    assert states
    assert all(state == state_of(origin) for state in states)


def test_a_reader_that_has_no_descriptor_for_the_lock_does_not_read_without_it():
    with_session(journal := start(Machine()))
    journal.store.disk.run_short("descriptors", lasting=False)
    with refused("STORAGE_ERROR", "ulimit -n"):
        texts(journal, ID)


@pytest.fixture(
    params=[
        orjson.JSONDecodeError("Not enough memory to allocate buffer for parsing", "", 0),
        orjson.JSONDecodeError("memory allocation failed", "", 0),
        SystemError("<built-in function loads> returned a result with an exception set"),
        MemoryError(),
    ],
    ids=["orjson 3.13", "orjson 3.10", "SystemError", "MemoryError"],
)
def little_memory(request, monkeypatch):
    """Inside it, orjson fails on any text with the word "large", in each way that it does."""
    real = orjson.loads

    def loads(text):
        if "large" in str(text):
            raise request.param
        return real(text)

    @contextmanager
    def limited():
        with monkeypatch.context() as patch:
            patch.setattr(orjson, "loads", loads)
            yield

    return limited


def test_no_command_takes_little_memory_for_damage(journal, store, little_memory):
    put(journal.store, ID, lines_of(ID, 1))
    journal.add_step(ID, "large")
    for name in ("out.json", "out.jsonl"):
        command("export", ID, "-o", name, store=store)
    command("backup", "out.zip", store=store)
    sound = get(journal.store, ID)
    for arguments in [
        ("verify",),
        ("verify", "out.jsonl"),
        ("repair", ID),
        ("replay", ID),
        ("export", ID),
        ("delete", ID, "--yes"),
        ("import", "out.json", "--copy"),
        ("import", "out.jsonl", "--copy"),
        ("backup", "again.zip"),
        ("restore", "out.zip", "restored"),
    ]:
        with little_memory():
            result = command(*arguments, store=store)
        assert (result.exit_code, result.stderr[: len(NO_MEMORY)]) == (1, NO_MEMORY), arguments
        assert "FAILED" not in result.stdout
    with little_memory():
        doctor = command("doctor", store=store)
    assert "could not be checked: there is not enough memory" in doctor.stdout
    assert doctor.stderr.startswith("STORAGE_ERROR")
    assert (get(journal.store, ID), quarantined(journal.store)) == (sound, {})


def test_repairing_real_damage_with_little_memory_drops_no_good_line(journal, little_memory):
    put(journal.store, ID, lines_of(ID, 2))
    journal.add_step(ID, "large")
    put(journal.store, ID, get(journal.store, ID).replace(b"note 2", b"nose 2"))
    with little_memory(), refused("STORAGE_ERROR", "memory"):
        reopened(journal.store).repair(ID)
    journal.repair(ID)
    assert texts(journal, ID) == ["note 1", "large"]


def test_a_tool_names_memory_and_works_once_there_is_enough(journal, little_memory):
    session_id = journal.add_step(None, "large").session_id
    tools = Tools(reopened(journal.store))
    with little_memory(), refused("STORAGE_ERROR", "not enough memory"):
        tools.add_step(session_id=session_id, content="next")
    assert tools.add_step(session_id=session_id, content="next")["step_id"] == "s2"


def test_a_migration_with_little_memory_leaves_no_thought_out(store, project, little_memory):
    lines = [{"type": "thought", "id": text, "thought": text} for text in ("a", "large", "c")]
    lines.insert(0, {"type": "header", "version": 2})
    (project / "current_session.jsonl").write_text("".join(f"{json.dumps(n)}\n" for n in lines))
    with little_memory():
        assert command("migrate", project, store=store).stderr.startswith(NO_MEMORY)
    assert "3 steps" in command("migrate", project, store=store).stdout


def test_a_read_error_does_not_hide_that_a_session_was_migrated_before(journal, monkeypatch):
    def broken(self, path, *, write=False):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    marker = {"id": "migrated", "digest": "d"}
    Installer(journal.writer.logs).add_marker(Call("migrate"), marker, ID)
    monkeypatch.setattr(OsDisk, "open", broken)
    with refused("STORAGE_ERROR", "Check the disk"):
        Installer(journal.writer.logs).has_marker(marker)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_under_a_real_memory_limit_repair_names_memory_and_changes_nothing(journal, store):
    import resource

    session_id = journal.add_steps(None, [Step("word " * 19990 + "\U0001f600")] * 50).session_id
    sound = get(journal.store, session_id)
    for megabytes in (70, 110):  # orjson alone reports a syntax error at one, and crashes at one
        done = subprocess.run(
            [*SEQTHINK, "repair", session_id, "--store", store],
            capture_output=True,
            text=True,
            preexec_fn=lambda size=megabytes << 20: resource.setrlimit(
                resource.RLIMIT_AS, (size, size)
            ),
        )
        assert (done.returncode, done.stderr[: len(NO_MEMORY)]) == (1, NO_MEMORY)
    assert get(journal.store, session_id) == sound
