"""Resuming, replaying, listing and searching, in large sessions and large stores."""

import hashlib
import itertools
from functools import partial

import orjson

from seqthink import Journal
from tests.benchmarks.corpus import (
    WORDS,
    linked_step,
    refuting_step,
    retracting_step,
    write_session,
)
from tests.benchmarks.harness import Figure, medians, memory_mib, ms, round_trip, timed
from tests.support import command

_SESSIONS = 10_000


def large_store(bench):
    """10,000 sessions of 30 steps, all of one project. Built once a run."""
    store = bench.folder("large")
    if not (store / "sessions").exists():
        for number in range(_SESSIONS):
            write_session(store, f"session{number}", 30, bench.project)
        with Journal(store, project=bench.project) as journal:
            journal.list_sessions()
    return store


def in_writes(measure, write, read, must, aim):
    """Each read follows a write, so that it cannot answer from what it said last time."""
    read()
    writing, reading = medians(lambda: medians(write, rounds=9)[0], read, rounds=40)
    return Figure(
        f"{measure}, in writes", f"{ms(reading)}; {ms(writing)}", reading / writing, must, aim
    )


def resume(bench):
    write_session(store := bench.folder(), "long", 20_000, bench.project)
    server = bench.seqthink(store)
    measure = "`resume` of a loaded 20,000-step session"
    yield in_writes(
        measure, bench.writer(server, "long"), lambda: round_trip(server, "resume"), 20, 5
    )


def cold_replay(bench):
    def floor(store):
        for line in (store / "sessions" / "long.jsonl").read_bytes().split(b"\n")[:-1]:
            orjson.loads(line)
            hashlib.sha256(line).digest()

    def replay(store):
        with Journal(store).reading("long") as session:
            if not session.history.needs_recheck:  # they are worked out only when asked for
                raise RuntimeError("no step needs a recheck")

    for name, step_at in (
        ("investigation", linked_step),
        ("refutations", refuting_step),
        ("retractions", retracting_step),
    ):
        write_session(store := bench.folder(), "long", 20_000, bench.project, step_at)
        timers = (partial(timed, partial(work, store)) for work in (replay, floor))
        mine, least = medians(*timers, rounds=7)
        measure = f"Cold replay of 20,000 steps ({name}) over `orjson.loads` plus SHA-256"
        yield Figure(measure, f"{ms(mine)}; {ms(least)}", mine / least, 6, 3)


def log_export(bench):
    write_session(store := bench.folder(), "long", 20_000, bench.project)

    def run(*words):
        assert command(*words, "long", store=store).exit_code == 0

    exporting, verifying = medians(
        lambda: timed(lambda: run("export", "--format", "jsonl")),
        lambda: timed(lambda: run("verify")),
        rounds=5,
    )
    measure = "A `.jsonl` export of 20,000 steps over `verify`"
    yield Figure(measure, f"{ms(exporting)}; {ms(verifying)}", exporting / verifying, 5, 1)


def finding(bench):
    server = bench.seqthink(large_store(bench))
    cold = round_trip(server, "search_steps", query=WORDS[500])
    write = bench.writer(server, "session0")

    def search(first_rank):
        ranks = itertools.count(first_rank, 2)
        return lambda: round_trip(server, "search_steps", query=" ".join(WORDS[next(ranks) :][:2]))

    for measure, read in (
        ("`list_sessions`", lambda: round_trip(server, "list_sessions")),
        ("`search_steps` for two rare words", search(3000)),
        ("`search_steps` for two common words", search(40)),
    ):
        yield in_writes(f"{measure}, 10,000 sessions of 30 steps", write, read, 100, 20)
    yield Figure("The first search, which builds the word index", f"{cold:.0f} s")


def memory_budget(bench):
    server = bench.seqthink(large_store(bench), "--max-memory-mb", "50")
    server.ok("read_session", session_id="session0")
    levels = [memory_mib(server, "VmRSS")]
    for number in range(4000):
        server.ok("process_thought", session_id=f"session{number}", thought="One more.")
        if number % 1000 == 999:
            levels.append(memory_mib(server, "VmRSS"))
    measure = "Memory under `--max-memory-mb 50`, at 0, 1,000 … 4,000 sessions written"
    yield Figure(measure, ", ".join(f"{level:.0f}" for level in levels) + " MiB")
